#include "replication/core/election.h"

#include "base/random.h"
#include "replication/core/founding.h"
#include "replication/core/primary.h"

#define SOUNDING_US UINT64_C(25000)
#define CANDIDACY_US UINT64_C(75000)
#define STAGGER_US UINT64_C(3000)
#define ENQUIRY_US UINT64_C(200000)
#define HOLD_BACK_US UINT64_C(300000) /* More than the others' silences differ. */
#define ORDER_US UINT64_C(5000000)

static bool is_ordered(const struct hf_replica *replica)
{
    return replica->now.us < replica->election.ordered_until_us;
}

static bool stands_in_own_right(const struct hf_replica *replica)
{
    const struct hf_group *group = &replica->history.group;
    return group->failover == HF_FAILOVER_AUTOMATIC ||
           hf_id_equal(&group->appointed, &replica->id) || is_ordered(replica);
}

static bool may_stand(const struct hf_replica *replica)
{
    return hf_own_seat(replica) != NULL && !replica->view.stopping &&
           (stands_in_own_right(replica) || replica->now.us < replica->election.patron_until_us);
}

/* How long to let fitter members go first. Not for ever: there may be none that can win. */
static uint64_t hold_back_us(const struct hf_replica *replica)
{
    const struct hf_group *group = &replica->history.group;
    if (replica->election.has_held_back || group->failover == HF_FAILOVER_MANUAL ||
        is_ordered(replica) || hf_group_voter_count(group) == 1)
        return 0;
    bool is_witness = hf_own_seat(replica)->kind == HF_SEAT_WITNESS;
    return HOLD_BACK_US * (2 * (uint64_t)replica->view.health + is_witness);
}

/* Positive if a log that ends at `last` is more complete than ours. */
static int compare_log(const struct hf_replica *replica, struct hf_position last)
{
    struct hf_position own = replica->history.last;
    if (last.epoch != own.epoch)
        return last.epoch > own.epoch ? 1 : -1;
    return (last.index > own.index) - (last.index < own.index);
}

/* Each failure doubles the wait, so that slow disks and links end up with time enough. */
static void retry_after(struct hf_replica *replica, uint64_t wait_us)
{
    wait_us <<= hf_min(replica->election.failures, 4);
    replica->election.stand_at_us =
        replica->now.us + hf_prng_between(&replica->random, wait_us, 2 * wait_us);
}

void hf_election_ask_everyone(struct hf_replica *replica, enum hf_message_kind kind)
{
    bool handed_over = replica->election.reason == HF_NEWS_STANDING_AFTER_HANDOVER;
    HF_FOR_EACH_PEER (peer, replica)
        hf_send(replica, &peer->id,
                (struct hf_message){.kind = kind,
                                    .position = replica->history.last,
                                    .round = replica->election.round,
                                    .handed_over = handed_over,
                                    .ordered = is_ordered(replica)});
}

void hf_election_begin_round(struct hf_replica *replica)
{
    replica->election.round++;
    hf_clear_mark(replica, HF_MARK_GRANTED);
}

static bool has_quorum(const struct hf_replica *replica)
{
    return hf_quorum(replica, HF_MARK_GRANTED, 1) == 1;
}

static void enter_candidacy(struct hf_replica *replica, uint64_t epoch)
{
    hf_become_secondary(replica, epoch);
    replica->view.role = HF_ROLE_CANDIDATE;
    replica->voted_for = replica->id;
}

void hf_election_proclaim(struct hf_replica *replica, struct hf_group *group, uint64_t epoch)
{
    if (group->failover == HF_FAILOVER_MANUAL)
        group->appointed = replica->id;
    enter_candidacy(replica, epoch);
    replica->election.as_regent = false;
    hf_append_group(replica, group);
    hf_save_vote(replica);
}

/* Votes are asked for only once ours is saved. That syncs the log too, so a restart cannot make us
 * the primary with less of it than the voters were shown. */
static void stand(struct hf_replica *replica, enum hf_news_kind reason)
{
    enter_candidacy(replica, replica->view.epoch + 1);
    replica->election.reason = reason;
    replica->election.has_held_back = true;
    replica->election.as_regent = !stands_in_own_right(replica);
    hf_election_begin_round(replica);
    hf_save_vote(replica);
    if (replica->election.as_regent)
        hf_announce(replica, HF_NEWS_STANDING_AS_REGENT, &replica->election.patron);
    else
        hf_announce(replica, reason, NULL);
}

static void sound_out(struct hf_replica *replica)
{
    if (replica->view.role == HF_ROLE_CANDIDATE) {
        replica->election.failures++;
        replica->election.reason = HF_NEWS_STANDING_AFTER_SILENCE;
    }
    /* A holder of the tie-break that has just started asks once, to hear a second wall clock. */
    bool must_ask = replica->view.role == HF_ROLE_SECONDARY && !replica->time_is_kept &&
                    hf_group_is_pair(&replica->history.group);
    /* Asking again keeps the round, or an answer that is slower than a retry would never count. */
    if (replica->view.role != HF_ROLE_SOUNDING ||
        replica->now.us >= replica->election.sounding_until_us) {
        hf_election_begin_round(replica);
        replica->election.sounding_until_us = replica->now.us + HF_SILENCE_MIN_US;
    }
    replica->view.role = HF_ROLE_SOUNDING;
    replica->view.primary = (struct hf_id){0};
    retry_after(replica, SOUNDING_US);
    if (has_quorum(replica) && !must_ask)
        stand(replica, replica->election.reason);
    else
        hf_election_ask_everyone(replica, HF_MESSAGE_PRE_VOTE);
}

/* The answers tell an operator who is there, and may bring word of a newer history. */
static void enquire(struct hf_replica *replica)
{
    hf_become_secondary(replica, replica->view.epoch);
    replica->election.stand_at_us = replica->now.us + ENQUIRY_US;
    if (replica->history.group.id != 0)
        hf_election_ask_everyone(replica, HF_MESSAGE_ENQUIRY);
}

void hf_election_start(struct hf_replica *replica)
{
    /* An answer meant for an earlier run of this member must not match a round of this one. */
    replica->election.round = hf_prng_next(&replica->random);
    hf_await_silence(replica);
    const struct hf_group *group = &replica->history.group;
    bool is_alone =
        group->id == 0 ? replica->peer_count == 0 && !replica->joining : hf_is_sole_voter(replica);
    replica->election.promised_until_us = is_alone ? 0 : replica->now.us + HF_LEASE_US;
    if (is_alone || group->id == 0)
        replica->election.stand_at_us = replica->now.us;
}

void hf_election_on_tick(struct hf_replica *replica)
{
    if (replica->now.us < replica->election.stand_at_us)
        return;
    if (hf_founding_is_ours(replica)) {
        hf_founding_call_roll(replica);
    } else if (!replica->vote_saved && (may_stand(replica) || replica->election.is_forcing)) {
        hf_await_silence(replica); /* More votes would only queue behind a slow disk. */
    } else if (!may_stand(replica)) {
        enquire(replica);
    } else if (replica->now.us < replica->election.promised_until_us) {
        replica->election.stand_at_us = replica->election.promised_until_us;
    } else if (hold_back_us(replica) > 0) {
        replica->election.stand_at_us = replica->now.us + hold_back_us(replica);
        replica->election.has_held_back = true;
    } else {
        sound_out(replica);
    }
}

void hf_election_on_refused(struct hf_replica *replica, const struct hf_id *peer)
{
    if (replica->view.role != HF_ROLE_SECONDARY || !hf_id_equal(peer, &replica->view.primary))
        return;
    replica->view.primary = (struct hf_id){0};
    replica->election.reason = HF_NEWS_STANDING_AFTER_REFUSAL;
    replica->election.stand_at_us = hf_max(replica->now.us, replica->election.promised_until_us) +
                                    (hf_rank(replica) + 1) * STAGGER_US;
}

void hf_election_on_order(struct hf_replica *replica)
{
    /* The order outlasts a primary that is only a regent, or has just died. */
    replica->election.ordered_until_us = replica->now.us + ORDER_US;
    if (replica->view.role == HF_ROLE_SECONDARY && hf_id_is_empty(&replica->view.primary)) {
        replica->election.reason = HF_NEWS_STANDING_BY_ORDER;
        replica->election.stand_at_us = replica->now.us;
    }
}

static void grant_vote(struct hf_replica *replica)
{
    hf_send(replica, &replica->voted_for,
            (struct hf_message){.kind = HF_MESSAGE_VOTE_REPLY, .accepted = true});
}

void hf_election_on_vote_saved(struct hf_replica *replica)
{
    replica->election.is_forcing = false;
    if (replica->election.reply_owed) {
        replica->election.reply_owed = false;
        grant_vote(replica);
    }
    if (replica->view.role != HF_ROLE_CANDIDATE)
        return;
    if (has_quorum(replica)) {
        hf_primary_take_office(replica);
    } else {
        retry_after(replica, CANDIDACY_US);
        hf_election_ask_everyone(replica, HF_MESSAGE_VOTE);
    }
}

void hf_election_on_enquiry(struct hf_replica *replica, const struct hf_message *message)
{
    hf_send(
        replica, &message->peer,
        (struct hf_message){.kind = HF_MESSAGE_ENQUIRY_REPLY, .position = replica->history.last});
}

void hf_election_on_enquiry_reply(struct hf_replica *replica, struct hf_peer *peer,
                                  const struct hf_message *message)
{
    peer->marks[HF_MARK_POLLED_US] = replica->now.us;
    peer->last = message->position;
}

static bool trusts_a_primary(const struct hf_replica *replica)
{
    if (replica->view.role == HF_ROLE_PRIMARY ||
        replica->now.us < replica->election.promised_until_us)
        return true;
    /* The asker's last heartbeat may have come a little before ours. */
    uint64_t patience_us = HF_SILENCE_MIN_US - 2 * HF_HEARTBEAT_US;
    return !hf_id_is_empty(&replica->view.primary) &&
           replica->now.us < replica->secondary.heard_us + patience_us;
}

/* For a better candidate, rather than split the vote. Not for ever: it may be one that can ask but
 * cannot hear. */
static void make_way(struct hf_replica *replica)
{
    if (replica->election.yielding_until_us == 0)
        replica->election.yielding_until_us = replica->now.us + HF_SILENCE_MIN_US;
    if (replica->now.us >= replica->election.yielding_until_us)
        return;
    uint64_t planned_us = replica->election.stand_at_us;
    hf_election_begin_round(replica);
    retry_after(replica, SOUNDING_US);
    replica->election.stand_at_us = hf_max(replica->election.stand_at_us, planned_us);
}

/* The asker cannot have our vote, and may be waiting for a member with our log to go first. */
static void step_in_for(struct hf_replica *replica, const struct hf_message *asker)
{
    const struct hf_group *group = &replica->history.group;
    const struct hf_peer *peer = hf_find_peer(replica, &asker->peer);
    if (replica->view.role != HF_ROLE_SECONDARY || peer == NULL ||
        hf_peer_seat(replica, peer) == NULL)
        return;
    bool hears_us = hf_is_recent(replica, peer->marks[HF_MARK_POLLED_US], HF_POLL_LIFE_US);
    if (group->failover == HF_FAILOVER_AUTOMATIC) {
        if (replica->election.has_held_back && replica->view.health == HF_HEALTH_GOOD)
            replica->election.stand_at_us = replica->now.us;
    } else if (hears_us && (asker->ordered || hf_id_equal(&group->appointed, &asker->peer))) {
        replica->election.patron = asker->peer;
        replica->election.patron_until_us = replica->now.us + 2 * HF_SILENCE_MAX_US;
    }
}

void hf_election_on_pre_vote(struct hf_replica *replica, const struct hf_message *message)
{
    int order = compare_log(replica, message->position);
    bool is_free = !trusts_a_primary(replica);
    bool granted = message->epoch >= replica->view.epoch && order >= 0 && is_free;
    hf_send(replica, &message->peer,
            (struct hf_message){.kind = HF_MESSAGE_PRE_VOTE_REPLY,
                                .position = replica->history.last,
                                .round = message->round,
                                .accepted = granted});

    bool better = order > 0 || strcmp(message->peer.text, replica->id.text) < 0;
    if (granted && better && replica->view.role != HF_ROLE_CANDIDATE)
        make_way(replica);
    else if (is_free && order < 0)
        step_in_for(replica, message);
}

void hf_election_on_pre_vote_reply(struct hf_replica *replica, struct hf_peer *peer,
                                   const struct hf_message *message)
{
    hf_election_on_enquiry_reply(replica, peer, message);
    if (replica->view.role != HF_ROLE_SOUNDING || !message->accepted ||
        message->round != replica->election.round)
        return;
    peer->marks[HF_MARK_GRANTED] = 1;
    if (has_quorum(replica) && may_stand(replica))
        stand(replica, replica->election.reason);
}

bool hf_election_must_ignore(const struct hf_replica *replica, const struct hf_message *vote)
{
    return !vote->handed_over && (replica->view.role == HF_ROLE_PRIMARY ||
                                  replica->now.us < replica->election.promised_until_us);
}

bool hf_election_would_vote(const struct hf_replica *replica, const struct hf_message *vote)
{
    return hf_id_is_empty(&replica->voted_for) && hf_id_is_empty(&replica->view.primary) &&
           compare_log(replica, vote->position) >= 0;
}

void hf_election_on_vote(struct hf_replica *replica, const struct hf_message *message)
{
    if (hf_election_would_vote(replica, message)) {
        hf_become_secondary(replica, replica->view.epoch);
        replica->voted_for = message->peer;
        hf_save_vote(replica);
    }
    if (!hf_id_equal(&replica->voted_for, &message->peer))
        return;
    if (replica->vote_saved)
        grant_vote(replica);
    else
        replica->election.reply_owed = true;
}

void hf_election_on_vote_reply(struct hf_replica *replica, struct hf_peer *peer,
                               const struct hf_message *message)
{
    if (replica->view.role != HF_ROLE_CANDIDATE || !message->accepted)
        return;
    peer->marks[HF_MARK_GRANTED] = 1;
    if (replica->vote_saved && has_quorum(replica))
        hf_primary_take_office(replica);
}

void hf_election_on_take_over(struct hf_replica *replica)
{
    replica->election.ordered_until_us = replica->now.us + HF_SILENCE_MAX_US;
    if (may_stand(replica))
        stand(replica, HF_NEWS_STANDING_AFTER_HANDOVER);
}

/* It is a handover to itself: stepping down gives up the lease, so the voters need not wait. */
void hf_election_leap(struct hf_replica *replica, uint64_t epoch)
{
    const struct hf_replica_view *view = &replica->view;
    if (!view->serving || view->handing_over || view->changing || view->epoch >= epoch ||
        !may_stand(replica))
        return;
    hf_become_secondary(replica, epoch - 1);
    stand(replica, HF_NEWS_STANDING_AFTER_HANDOVER);
}
