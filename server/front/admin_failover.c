/* Changing the primary without loss: a switchover or, under manual failover, an election. */
#include "server/front/admin_steps.h"
#include "server/member/condition.h"

static bool is_manual(const struct hf_member *member)
{
    return hf_member_view(member)->group->failover == HF_FAILOVER_MANUAL;
}

/* An heir that is less fit than another would hand over again at once. */
static unsigned unfitness(const struct hf_member *member, const struct hf_id *id,
                          const struct hf_peer_view *peer)
{
    struct hf_condition condition;
    bool is_damaged = hf_member_condition(member, id, &condition) && condition.is_damaged;
    return 2 * (peer->stopping ? HF_HEALTH_STALLED : peer->health) + is_damaged;
}

/* The named member or, with none named, the fittest and then the furthest along; NULL if nobody can
 * take over. */
static const struct hf_id *choose_heir(const struct hf_member *member, const struct hf_id *named)
{
    const struct hf_group *group = hf_member_group(member);
    const struct hf_id *best = NULL;
    unsigned best_rank = UINT_MAX;
    uint64_t best_index = 0;
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_id *id = &group->seats[i].member;
        bool is_wanted =
            hf_id_is_empty(named) ? group->seats[i].kind == HF_SEAT_VOTER : hf_id_equal(named, id);
        struct hf_peer_view peer;
        if (!is_wanted || !hf_replica_peer(hf_member_replica(member), id, &peer) || !peer.up ||
            !peer.admitted || peer.synced_index == 0)
            continue;
        unsigned rank = unfitness(member, id, &peer);
        if (rank < best_rank || (rank == best_rank && peer.synced_index > best_index)) {
            best = id;
            best_rank = rank;
            best_index = peer.synced_index;
        }
    }
    return best;
}

static enum hf_status check_heir(const struct hf_admin_task *task, const struct hf_member *member,
                                 struct hf_error *err)
{
    const struct hf_group *group = hf_member_group(member);
    const struct hf_seat *seat = hf_group_find(group, &task->member);
    bool named = !hf_id_is_empty(&task->member);
    if (task->malformed || (named && hf_member_address(member, &task->member) == NULL))
        return hf_fail(err, HF_INVALID, HF_NO_SUCH_MEMBER);
    if (!named && group->seat_count == 1)
        return hf_fail(err, HF_INVALID, "a group of one member has nobody to fail over to");
    if (seat != NULL && seat->kind == HF_SEAT_NON_VOTING)
        return hf_fail(err, HF_INVALID, "member %s is non-voting, so it leads only by --force",
                       seat->member.text);
    if (seat != NULL && seat->kind == HF_SEAT_WITNESS && !is_manual(member))
        return hf_fail(err, HF_INVALID, "member %s is a witness, and would hand straight back",
                       seat->member.text);
    return HF_OK;
}

static enum hf_status await_heir(const struct hf_admin_task *task, const struct hf_member *member,
                                 struct hf_error *err)
{
    hf_error_set(err, "unavailable: %s%s is down or still joining: see `holdfast status`",
                 hf_id_is_empty(&task->member) ? "every secondary" : "member ", task->member.text);
    return hf_admin_wait_or(task, member, HF_UNAVAILABLE);
}

static enum hf_status begin_switchover(struct hf_admin_task *task, const struct hf_route *route,
                                       struct hf_error *err)
{
    struct hf_member *member = route->member;
    enum hf_status status = hf_admin_await_office(task, route, err);
    if (status != HF_OK || hf_id_equal(&task->member, &route->primary))
        return status;

    const struct hf_id *heir = choose_heir(member, &task->member);
    if (heir == NULL)
        return await_heir(task, member, err);
    task->member = *heir;
    hf_admin_mark_begun(task, member);
    hf_member_hand_over(member, &task->member, task->heard_until_us);
    return HF_ADMIN_WAITING;
}

/* Any voter will do, since the core brings it up to date first. Every member makes the same choice,
 * by id, so that they do not send the operator back and forth. NULL if none is up. */
static const struct hf_id *choose_candidate(const struct hf_member *member,
                                            const struct hf_id *named)
{
    const struct hf_group *group = hf_member_view(member)->group;
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_seat *seat = &group->seats[i];
        struct hf_peer_view peer;
        bool is_up = hf_replica_peer(hf_member_replica(member), &seat->member, &peer)
                         ? peer.up
                         : seat->incarnation == hf_member_incarnation(member);
        bool is_wanted =
            hf_id_is_empty(named) ? seat->kind == HF_SEAT_VOTER : hf_id_equal(named, &seat->member);
        if (is_up && is_wanted && seat->tenure != HF_TENURE_VOTELESS)
            return &seat->member;
    }
    return NULL;
}

static enum hf_status begin_election(struct hf_admin_task *task, const struct hf_route *route,
                                     struct hf_error *err)
{
    struct hf_member *member = route->member;
    if (!hf_replica_hears_quorum(hf_member_replica(member)))
        return hf_admin_await_office(task, route, err);
    const struct hf_id *candidate = choose_candidate(member, &task->member);
    if (candidate == NULL)
        return await_heir(task, member, err);
    task->member = *candidate;
    if (!hf_id_equal(candidate, hf_member_id(member)))
        return hf_admin_refer(task, err);
    hf_admin_mark_begun(task, member);
    hf_member_stand(member);
    return HF_ADMIN_WAITING;
}

static enum hf_status follow(const struct hf_admin_task *task, const struct hf_route *route,
                             struct hf_error *err)
{
    const struct hf_replica_view *view = hf_member_view(route->member);
    if (view->serving && view->epoch == task->begun.epoch && !view->handing_over)
        return hf_fail(err, HF_UNAVAILABLE,
                       "unavailable: member %s did not catch up in time, so the primary stays",
                       task->member.text);
    if (route->ready && route->epoch > task->begun.epoch) {
        if (hf_id_equal(&route->primary, &task->member))
            return HF_OK;
        return hf_fail(err, HF_OUTCOME_UNKNOWN, "member %s was elected rather than %s: try again",
                       route->primary.text, task->member.text);
    }
    hf_error_set(err, "outcome unknown: no new primary has appeared yet; see `holdfast status`");
    return hf_admin_wait_or(task, route->member, HF_OUTCOME_UNKNOWN);
}

enum hf_status hf_admin_fail_over(struct hf_admin_task *task, const struct hf_route *route,
                                  struct hf_error *err)
{
    if (task->begun.epoch != 0)
        return follow(task, route, err);
    if (check_heir(task, route->member, err) != HF_OK)
        return HF_INVALID;
    if (is_manual(route->member) && hf_id_is_empty(&route->primary))
        return begin_election(task, route, err);
    return begin_switchover(task, route, err);
}
