#include "server/member/elections.h"

#include "base/log.h"
#include "server/member/state.h"

static const char *const causes[] = {
    [HF_CAUSE_UNKNOWN] = "a member of another release did not say why",
    [HF_CAUSE_FOUNDING] = "the group was founded",
    [HF_CAUSE_START] = "it started and found no primary",
    [HF_CAUSE_SILENCE] = "the primary fell silent",
    [HF_CAUSE_GONE] = "the primary's process was gone",
    [HF_CAUSE_LOST_MAJORITY] = "it had lost touch with the majority",
    [HF_CAUSE_SWITCHOVER] = "an operator asked for a switchover",
    [HF_CAUSE_STOP] = "the primary was told to stop",
    [HF_CAUSE_REMOVAL] = "the primary was being removed",
    [HF_CAUSE_STALLED_DISK] = "the primary's disk stalled",
    [HF_CAUSE_FULL_DISK] = "the primary's disk was short of room",
    [HF_CAUSE_DAMAGE] = "the primary's files were damaged",
    [HF_CAUSE_WITNESS] = "the primary was only a witness",
    [HF_CAUSE_ORDER] = "there was no primary, and an operator chose it",
    [HF_CAUSE_REGENCY] = "the chosen member had to be brought up to date",
    [HF_CAUSE_FORCE] = "an operator forced it",
    [HF_CAUSE_RESTORE] = "a restore moved the group to a higher epoch",
};
_Static_assert(HF_COUNT_OF(causes) == HF_CAUSE_COUNT, "every cause needs its wording");

const char *hf_cause_text(enum hf_election_cause cause)
{
    return causes[cause];
}

const struct hf_elections *hf_member_elections(const struct hf_member *member)
{
    return &member->elections;
}

static void record(struct hf_elections *elections, const struct hf_election *election)
{
    elections->total++;
    elections->count = hf_min(elections->count + 1, HF_RECENT_ELECTION_LIMIT);
    memmove(&elections->recent[1], &elections->recent[0],
            (elections->count - 1) * sizeof(*election));
    elections->recent[0] = *election;

    bool replaces = !hf_id_is_empty(&election->previous) &&
                    !hf_id_equal(&election->previous, &election->primary);
    hf_log_info("epoch %" PRIu64 ": member %s became the primary%s%s: %s", election->epoch,
                election->primary.text, replaces ? " in place of " : "",
                replaces ? election->previous.text : "", hf_cause_text(election->cause));
}

static void take_office(struct hf_member *member, uint64_t epoch)
{
    struct hf_elections *elections = &member->elections;
    if (elections->recent[0].epoch == epoch)
        return;
    record(elections, &(struct hf_election){.wall_ms = member->now.wall_ms,
                                            .epoch = epoch,
                                            .primary = member->config->id,
                                            .previous = elections->last_primary,
                                            .cause = elections->standing});
    elections->parting =
        elections->standing == HF_CAUSE_REGENCY ? HF_CAUSE_REGENCY : HF_CAUSE_SWITCHOVER;
    elections->last_primary = member->config->id;
    elections->standing = HF_CAUSE_SILENCE;
}

static enum hf_election_cause why_unfit(const struct hf_member *member)
{
    const struct hf_replica_view *view = member->view;
    if (member->repair.is_damaged)
        return HF_CAUSE_DAMAGE;
    if (view->stopping)
        return HF_CAUSE_STOP;
    for (size_t i = 0; i < view->group->seat_count; i++) {
        const struct hf_seat *seat = &view->group->seats[i];
        if (hf_id_equal(&seat->member, &member->config->id) && seat->tenure == HF_TENURE_LEAVING)
            return HF_CAUSE_REMOVAL;
    }
    if (view->health != HF_HEALTH_GOOD)
        return view->health == HF_HEALTH_STALLED ? HF_CAUSE_STALLED_DISK : HF_CAUSE_FULL_DISK;
    return HF_CAUSE_WITNESS;
}

void hf_elections_note(struct hf_member *member, const struct hf_news *news)
{
    struct hf_elections *elections = &member->elections;
    switch (news->kind) {
    case HF_NEWS_FOUNDED: elections->standing = HF_CAUSE_FOUNDING; break;
    case HF_NEWS_FORCED: elections->standing = HF_CAUSE_FORCE; break;
    case HF_NEWS_STANDING_AFTER_REFUSAL: elections->standing = HF_CAUSE_GONE; break;
    case HF_NEWS_STANDING_AFTER_HANDOVER: elections->standing = elections->told; break;
    case HF_NEWS_STANDING_BY_ORDER: elections->standing = HF_CAUSE_ORDER; break;
    case HF_NEWS_STANDING_AS_REGENT: elections->standing = HF_CAUSE_REGENCY; break;
    case HF_NEWS_LOST_MAJORITY: elections->standing = HF_CAUSE_LOST_MAJORITY; break;
    case HF_NEWS_STANDING_AFTER_SILENCE: /* So is every second try, which keeps the first's cause.
                                          */
        if (elections->standing == HF_CAUSE_UNKNOWN && hf_id_is_empty(&elections->last_primary))
            elections->standing = HF_CAUSE_START;
        break;
    case HF_NEWS_FOLLOWING:
        elections->last_primary = news->peer;
        elections->standing = HF_CAUSE_SILENCE;
        break;
    case HF_NEWS_ELECTED: take_office(member, news->epoch); break;
    case HF_NEWS_MAKING_WAY: elections->parting = why_unfit(member); break;
    case HF_NEWS_HANDED_OVER: elections->standing = elections->parting; break;
    case HF_NEWS_HANDOVER_FAILED: elections->parting = HF_CAUSE_SWITCHOVER; break;
    default: break;
    }
}

void hf_elections_attach(struct hf_member *member, const struct hf_message *message,
                         Hf__Election *room, Hf__Envelope *envelope)
{
    const struct hf_elections *elections = &member->elections;
    const struct hf_election *own = &elections->recent[0];
    if (message->kind == HF_MESSAGE_TAKE_OVER) {
        hf__election__init(room);
        room->cause = elections->parting;
        envelope->election = room;
    } else if (message->kind == HF_MESSAGE_HEARTBEAT) {
        take_office(member, message->epoch); /* The first heartbeat comes before the news. */
        hf__election__init(room);
        room->cause = own->cause;
        room->wall_ms = own->wall_ms;
        room->previous = (char *)own->previous.text;
        envelope->election = room;
    }
}

void hf_elections_hear(struct hf_member *member, const struct hf_id *sender,
                       const Hf__Envelope *envelope)
{
    struct hf_elections *elections = &member->elections;
    const Hf__ReplicaMessage *message = envelope->replica;
    const Hf__Election *said = envelope->election;
    enum hf_election_cause cause = said != NULL && said->cause < HF_CAUSE_COUNT
                                       ? (enum hf_election_cause)said->cause
                                       : HF_CAUSE_UNKNOWN;
    if (message->kind == HF_MESSAGE_TAKE_OVER)
        elections->told = cause;
    if (message->kind != HF_MESSAGE_HEARTBEAT || message->epoch <= elections->recent[0].epoch ||
        message->epoch < member->view->epoch)
        return;

    struct hf_election election = {.wall_ms = said != NULL ? said->wall_ms : message->wall_ms,
                                   .epoch = message->epoch,
                                   .primary = *sender,
                                   .cause = cause};
    if (said != NULL)
        (void)hf_id_parse(hf_slice_of_text(said->previous), &election.previous);
    record(elections, &election);
}
