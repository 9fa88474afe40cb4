#include "replication/core/membership.h"

#include "replication/core/pair.h"
#include "replication/core/primary.h"
#include "replication/core/stream.h"

bool hf_membership_is_changing(const struct hf_replica *replica)
{
    return !hf_group_is_committed(replica) || hf_group_is_joint(&replica->history.group);
}

void hf_membership_set_mode(struct hf_replica *replica, enum hf_mode mode)
{
    struct hf_group group = replica->history.group;
    if (!replica->view.serving || replica->view.draining || hf_membership_is_changing(replica) ||
        group.mode == mode)
        return;
    group.mode = mode;
    hf_primary_change_group(replica, &group);
}

static bool is_address_taken(const struct hf_group *group, const struct hf_amendment *amendment)
{
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_seat *seat = &group->seats[i];
        if (strcmp(seat->address.text, amendment->address.text) == 0 &&
            !hf_id_equal(&seat->member, &amendment->member))
            return true;
    }
    return false;
}

/* `seat` is the one that the member has, or NULL. */
static enum hf_ruling judge_listing(const struct hf_group *group, const struct hf_seat *seat,
                                    enum hf_seat_kind kind, const struct hf_amendment *amendment)
{
    if (seat != NULL && seat->kind == kind &&
        strcmp(seat->address.text, amendment->address.text) == 0)
        return HF_RULING_NEEDLESS;
    if (is_address_taken(group, amendment))
        return HF_RULING_ADDRESS_TAKEN;
    if (seat == NULL)
        return group->seat_count < HF_MEMBER_LIMIT ? HF_RULING_ALLOWED : HF_RULING_FULL;
    bool loses_vote = kind == HF_SEAT_NON_VOTING && seat->tenure != HF_TENURE_VOTELESS;
    return loses_vote ? HF_RULING_HAS_VOTE : HF_RULING_ALLOWED;
}

static bool leaves_live_majority(const struct hf_replica *replica, const struct hf_id *removed,
                                 uint64_t heard_within_us)
{
    size_t live = !hf_id_equal(removed, &replica->id);
    for (size_t i = 0; i < replica->peer_count; i++) {
        const struct hf_peer *peer = &replica->peers[i];
        live += !hf_id_equal(removed, &peer->id) && hf_primary_can_rely_on(replica, peer) &&
                hf_is_recent(replica, peer->marks[HF_MARK_HEARD_US], heard_within_us);
    }
    return 2 * live > hf_group_voter_count(&replica->history.group) - 1;
}

/* A removal that counts on a dead member never commits, and stops the group. So it waits while a
 * member has missed a heartbeat, or a new primary has yet to hear from it. */
static enum hf_ruling judge_removal(const struct hf_replica *replica, const struct hf_seat *seat)
{
    if (seat->tenure == HF_TENURE_VOTELESS ||
        leaves_live_majority(replica, &seat->member, HF_ANSWERING_US))
        return HF_RULING_ALLOWED;
    bool is_new = replica->peer_count > 0 &&
                  hf_is_recent(replica, replica->primary.elected_us, HF_SILENCE_MIN_US);
    return is_new || leaves_live_majority(replica, &seat->member, HF_SILENCE_MIN_US)
               ? HF_RULING_BUSY
               : HF_RULING_NO_MAJORITY;
}

enum hf_ruling hf_replica_judge_amendment(const struct hf_replica *replica,
                                          const struct hf_amendment *amendment)
{
    const struct hf_group *group = &replica->history.group;
    if (replica->view.role != HF_ROLE_PRIMARY)
        return HF_RULING_NOT_PRIMARY;
    if (!replica->view.serving || replica->view.handing_over || hf_membership_is_changing(replica))
        return HF_RULING_BUSY;
    if (amendment->kind == HF_AMEND_FAILOVER)
        return amendment->failover == group->failover ? HF_RULING_NEEDLESS : HF_RULING_ALLOWED;

    const struct hf_seat *seat = hf_group_find(group, &amendment->member);
    if (amendment->kind == HF_AMEND_ADD)
        return judge_listing(group, seat, amendment->seat_kind, amendment);
    if (seat == NULL)
        return HF_RULING_NOT_LISTED;
    return amendment->kind == HF_AMEND_REMOVE ? judge_removal(replica, seat)
                                              : judge_listing(group, seat, seat->kind, amendment);
}

/* The primary, which is known to work; or, if it is leaving, the first voter that stays. */
static void give_first_tie_break(const struct hf_replica *replica, struct hf_group *group)
{
    const struct hf_seat *seat = hf_group_find(group, &replica->id);
    for (size_t i = 0; seat->tenure != HF_TENURE_STAYING && i < group->seat_count; i++)
        seat = &group->seats[i];
    group->tie_break = hf_group_voter_count(group) == 2 ? seat->member : (struct hf_id){0};
}

static void list_member(struct hf_replica *replica, const struct hf_amendment *amendment)
{
    struct hf_group group = replica->history.group;
    const struct hf_seat *seat = hf_group_find(&group, &amendment->member);
    bool is_new = seat == NULL;
    enum hf_seat_kind kind =
        is_new || amendment->kind == HF_AMEND_ADD ? amendment->seat_kind : seat->kind;
    hf_announce(replica, is_new || kind != seat->kind ? HF_NEWS_ADDING : HF_NEWS_READDRESSING,
                &amendment->member);
    hf_group_list(&group, &amendment->member, kind, &amendment->address);
    hf_primary_change_group(replica, &group);
    if (is_new)
        hf_stream_begin(replica, hf_find_peer(replica, &amendment->member));
}

static void remove_member(struct hf_replica *replica, const struct hf_id *member)
{
    struct hf_group group = replica->history.group;
    hf_group_begin_removal(&group, member);
    if (hf_group_is_joint(&group))
        give_first_tie_break(replica, &group);
    hf_announce(replica, HF_NEWS_REMOVING, member);
    hf_primary_change_group(replica, &group);
}

static void set_failover(struct hf_replica *replica, enum hf_failover failover)
{
    struct hf_group group = replica->history.group;
    group.failover = failover;
    group.appointed = failover == HF_FAILOVER_MANUAL ? replica->id : (struct hf_id){0};
    hf_primary_change_group(replica, &group);
}

void hf_membership_amend(struct hf_replica *replica, const struct hf_amendment *amendment)
{
    switch (amendment->kind) {
    case HF_AMEND_ADD:
    case HF_AMEND_ADDRESS: list_member(replica, amendment); break;
    case HF_AMEND_REMOVE: remove_member(replica, &amendment->member); break;
    case HF_AMEND_FAILOVER: set_failover(replica, amendment->failover); break;
    }
}

/* It must have answered a new round: a late reply may come from a directory that is long gone. */
static bool awaits_admission(const struct hf_replica *replica, const struct hf_peer *peer)
{
    const struct hf_group *group = &replica->history.group;
    if (hf_peer_seat(replica, peer) != NULL ||
        hf_group_find(group, &peer->id)->kind == HF_SEAT_NON_VOTING)
        return false;
    /* If the lost directory held the tie-break, no entry can commit. */
    return hf_primary_is_near(replica, peer) && hf_primary_hears(replica, peer) &&
           peer->marks[HF_MARK_ROUND] > peer->met_round && peer->health != HF_HEALTH_STALLED &&
           !peer->stopping && !hf_id_equal(&group->tie_break, &peer->id);
}

/* The joint entry needs a quorum of the old seats, which the newcomer is no part of. */
static void admit(struct hf_replica *replica, const struct hf_peer *peer)
{
    struct hf_group group = replica->history.group;
    bool had_vote = hf_group_find(&group, &peer->id)->tenure != HF_TENURE_VOTELESS;
    hf_group_begin_readmission(&group, &peer->id, peer->incarnation);
    give_first_tie_break(replica, &group);
    hf_announce(replica, had_vote ? HF_NEWS_READMITTING : HF_NEWS_PROMOTING, &peer->id);
    hf_primary_change_group(replica, &group);
}

static void admit_next(struct hf_replica *replica)
{
    HF_FOR_EACH_PEER (peer, replica) {
        if (awaits_admission(replica, peer)) {
            admit(replica, peer);
            return;
        }
    }
}

/* A primary that is leaving hands over instead, and its heir ends the transition. */
static void end_transition(struct hf_replica *replica)
{
    if (hf_own_seat(replica)->tenure == HF_TENURE_LEAVING)
        return;
    struct hf_group group = replica->history.group;
    hf_group_end_transition(&group);
    hf_primary_change_group(replica, &group);
}

void hf_membership_advance(struct hf_replica *replica)
{
    const struct hf_group *group = &replica->history.group;
    if (!replica->view.serving || !hf_group_is_committed(replica))
        return;
    if (group->failover == HF_FAILOVER_MANUAL && !hf_id_equal(&group->appointed, &replica->id))
        set_failover(replica, HF_FAILOVER_MANUAL); /* Before the first write of the epoch. */
    else if (hf_group_is_joint(group))
        end_transition(replica);
    else if (!hf_pair_advance(replica) && !replica->view.handing_over)
        admit_next(replica);
}
