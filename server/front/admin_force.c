/* Forcing a primary on a group that has lost its majority, and saying first what that may drop. */
#include "server/front/admin_steps.h"

/* A primary that has just lost its majority stays in office for a while, and a member that has just
 * lost its primary has yet to hear from the others. So a state counts once it has lasted. */
#define REFUSE_AFTER_US (2 * HF_SILENCE_MAX_US)
#define CHOOSE_AFTER_US HF_SILENCE_MIN_US

/* Returns false if the member is out of reach or empty. */
static bool find_last(const struct hf_member *member, const struct hf_id *id,
                      struct hf_position *last)
{
    struct hf_peer_view peer = {.up = true, .last = hf_member_view(member)->last};
    if (!hf_id_equal(id, hf_member_id(member)) &&
        !hf_replica_peer(hf_member_replica(member), id, &peer))
        return false;
    *last = peer.last;
    return peer.up && peer.last.index != 0;
}

/* Between equals, the kind and then the id decide, so that every member makes the same choice. */
static const struct hf_seat *choose(const struct hf_member *member, const struct hf_id *named)
{
    const struct hf_group *group = hf_member_view(member)->group;
    const struct hf_seat *best = NULL;
    struct hf_position best_last = {0};
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_seat *seat = &group->seats[i];
        struct hf_position last;
        if ((!hf_id_is_empty(named) && !hf_id_equal(named, &seat->member)) ||
            !find_last(member, &seat->member, &last))
            continue;
        if (best == NULL || hf_position_is_before(best_last, last) ||
            (hf_position_equal(best_last, last) && seat->kind < best->kind)) {
            best = seat;
            best_last = last;
        }
    }
    return best;
}

/* HF_OK if the group cannot do without a force, as far as this member can tell. */
static enum hf_status check_need(const struct hf_member *member, struct hf_error *err)
{
    const struct hf_replica *replica = hf_member_replica(member);
    const struct hf_replica_view *view = hf_member_view(member);
    enum hf_ruling ruling = hf_replica_judge_force(replica);
    if (ruling == HF_RULING_HAS_PRIMARY)
        return hf_fail(err, HF_INVALID,
                       "the group has a primary, so nothing was forced: use `holdfast failover`");
    if (hf_replica_hears_quorum(replica))
        return hf_fail(err, HF_INVALID, "enough members are up, so nothing was forced: %s",
                       view->group->failover == HF_FAILOVER_MANUAL
                           ? "use `holdfast failover`, which loses nothing"
                           : "they are electing a primary");
    return HF_OK;
}

static enum hf_status await_steady_need(struct hf_admin_task *task, const struct hf_member *member,
                                        struct hf_error *err)
{
    uint64_t now_us = hf_member_now_us(member);
    enum hf_status need = check_need(member, err);
    /* An order is for the failure that its operator saw, and must not lie in wait for the next. */
    bool is_abandoned = task->heard_until_us != 0 && now_us >= task->heard_until_us;
    if (need != HF_OK && (task->was_needed || is_abandoned))
        return need;
    if (task->steady_since_us == 0 || task->was_needed != (need == HF_OK))
        task->steady_since_us = now_us;
    task->was_needed = need == HF_OK;
    bool is_steady =
        now_us - task->steady_since_us >= (need == HF_OK ? CHOOSE_AFTER_US : REFUSE_AFTER_US);
    return is_steady ? need : HF_ADMIN_WAITING;
}

static enum hf_status begin(struct hf_admin_task *task, struct hf_member *member,
                            struct hf_error *err)
{
    bool named = !hf_id_is_empty(&task->member);
    if (task->malformed || (named && hf_member_address(member, &task->member) == NULL))
        return hf_fail(err, HF_INVALID, HF_NO_SUCH_MEMBER);
    if (hf_member_view(member)->group->id == 0)
        return hf_fail(err, HF_UNAVAILABLE, "unavailable: member %s is empty; ask one with data",
                       hf_member_id(member)->text);
    enum hf_status status = await_steady_need(task, member, err);
    if (status != HF_OK)
        return status;

    if (hf_replica_judge_force(hf_member_replica(member)) == HF_RULING_BUSY) {
        hf_error_set(err, "unavailable: the member is starting or stopping; try again");
        return hf_admin_wait_or(task, member, HF_UNAVAILABLE);
    }
    const struct hf_seat *chosen = choose(member, &task->member);
    if (chosen == NULL)
        return hf_fail(err, HF_UNAVAILABLE, "unavailable: %s%s is empty or out of reach",
                       named ? "member " : "every member", task->member.text);
    task->member = chosen->member;
    if (!hf_id_equal(&task->member, hf_member_id(member)))
        return hf_admin_refer(task, err);
    if (task->is_plan)
        return HF_OK;
    hf_admin_mark_begun(task, member);
    if (!hf_member_force(member))
        return hf_fail(err, HF_UNAVAILABLE, "unavailable: member %s is busy; try again",
                       task->member.text);
    return HF_ADMIN_WAITING;
}

enum hf_status hf_admin_force(struct hf_admin_task *task, const struct hf_route *route,
                              struct hf_error *err)
{
    if (task->begun.epoch == 0)
        return begin(task, route->member, err);
    if (route->ready && route->epoch > task->begun.epoch)
        return HF_OK;
    hf_error_set(err, "outcome unknown: the member does not serve yet; see `holdfast status`");
    return hf_admin_wait_or(task, route->member, HF_OUTCOME_UNKNOWN);
}

Hf__ForcePlan *hf_force_report(struct hf_force_report *report, const struct hf_member *member)
{
    const struct hf_replica_view *view = hf_member_view(member);
    Hf__ForcePlan *plan = &report->plan;
    hf__force_plan__init(plan);
    plan->member = (char *)hf_member_id(member)->text;
    plan->last_epoch = view->last.epoch;
    plan->last_index = view->last.index;
    plan->last_time_ms = view->last_time_ms;
    plan->missing = report->missing;
    plan->ahead = report->ahead;
    for (size_t i = 0; i < view->group->seat_count; i++) {
        const struct hf_seat *seat = &view->group->seats[i];
        struct hf_peer_view peer;
        if (seat != hf_group_find(view->group, &seat->member) ||
            !hf_replica_peer(hf_member_replica(member), &seat->member, &peer))
            continue;
        if (!peer.up)
            plan->missing[plan->n_missing++] = (char *)seat->member.text;
        else if (hf_position_is_before(view->last, peer.last))
            plan->ahead[plan->n_ahead++] = (char *)seat->member.text;
    }
    return plan;
}
