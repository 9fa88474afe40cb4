#include "vote_checks.h"

#include "group_checks.h"
#include "member.h"
#include "trace.h"

/* A lease on the fastest clock, less what rounding may take. */
#define PROMISE_US (HF_LEASE_US * SIM_TRUE_RATE / (SIM_TRUE_RATE + SIM_DRIFT_LIMIT) - 10)

void vote_checks_note_start(const struct sim *sim, struct sim_member *member)
{
    const struct hf_group *group = member->disk.current.last->group;
    bool votes_alone = group != NULL && !hf_group_is_joint(group) &&
                       hf_group_voter_count(group) == 1 &&
                       hf_group_seat(group, &member->id, member->disk.incarnation) != NULL;
    member->said.promised_until_us = votes_alone ? 0 : sim->now_us + PROMISE_US;
    member->said.has_followed = false;
}

static bool is_bound_by_promise(struct sim *sim, const struct sim_member *member)
{
    SIM_FOR_EACH (other, sim) {
        if (other->said.handed_over_epoch >= member->said.promised_epoch)
            return false;
    }
    return sim->now_us < member->said.promised_until_us;
}

static bool is_behind(struct hf_position position, const struct sim_entry *last)
{
    return position.epoch != epoch_of(last) ? position.epoch < epoch_of(last)
                                            : position.index < index_of(last);
}

void check_vote(struct sim *sim, struct sim_member *member, const struct hf_vote *vote)
{
    const char *name = member->id.text;
    const struct hf_vote *old = &member->disk.current.vote;
    if (vote->epoch < old->epoch || (vote->epoch == old->epoch && old->member.text[0] != '\0' &&
                                     !hf_id_equal(&old->member, &vote->member)))
        sim_fail(sim, "%s took back its vote of epoch %" PRIu64, name, old->epoch);

    const struct sim_member *candidate = sim_member_named(sim, &vote->member);
    if (candidate == NULL)
        return;
    if (candidate == member)
        check_standing(sim, member);
    /* A late vote in the epoch that it has promised can unseat nobody. */
    if (vote->epoch > member->said.promised_epoch && is_bound_by_promise(sim, member))
        sim_fail(sim, "%s voted within a lease of a heartbeat or of its start", name);
    if (candidate != member && candidate->said.standing_epoch == vote->epoch &&
        is_behind(candidate->said.standing_with, member->disk.current.last))
        sim_fail(sim, "%s voted for %s, whose log is behind its own", name, candidate->id.text);
}

static bool has_saved_vote(const struct sim_member *member, uint64_t epoch,
                           const struct hf_id *candidate)
{
    const struct hf_vote *saved = &member->disk.synced.vote;
    return saved->epoch > epoch ||
           (saved->epoch == epoch && hf_id_equal(&saved->member, candidate));
}

void check_election_message(struct sim *sim, struct sim_member *from,
                            const struct hf_message *message)
{
    struct sim_statements *said = &from->said;
    if (message->kind == HF_MESSAGE_VOTE) {
        said->standing_epoch = message->epoch;
        said->standing_with = message->position;
    } else if (message->kind == HF_MESSAGE_HEARTBEAT_REPLY && message->round != 0) {
        said->has_followed = true;
        said->promised_epoch = message->epoch;
        said->promised_until_us = sim->now_us + PROMISE_US;
    } else if (message->kind == HF_MESSAGE_TAKE_OVER) {
        said->handed_over_epoch = message->epoch;
    } else if (message->kind == HF_MESSAGE_VOTE_REPLY && message->accepted &&
               !has_saved_vote(from, message->epoch, &message->peer)) {
        sim_fail(sim, "%s cast a vote that a power cut would undo", from->id.text);
    }
}

static bool backs_until(struct sim *sim, const struct sim_member *primary,
                        const struct hf_group *group, uint64_t end_us)
{
    bool backs[HF_SEAT_LIMIT] = {0};
    for (size_t seat = 0; seat < group->seat_count; seat++) {
        const struct sim_member *member = sim_member_named(sim, &group->seats[seat].member);
        backs[seat] = member == primary || member->said.promised_until_us >= end_us;
    }
    return checks_quorum(group, backs);
}

void check_lease_is_backed(struct sim *sim, const struct sim_member *primary)
{
    uint64_t end_us = clock_reaches(&primary->clock, primary->view->lease_until_us);
    if (member_has_lease(sim, primary) && !backs_until(sim, primary, primary->view->group, end_us))
        sim_fail(sim, "the lease of %s outlasts what a quorum has promised", primary->id.text);
}
