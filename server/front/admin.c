#include "server/front/admin.h"

#include "base/clock.h"
#include "proto/frame.h"
#include "server/front/admin_steps.h"
#include "server/front/outlook.h"
#include "server/front/status.h"

/* Once begun, a change gets this long: more than the core allows a switchover. */
#define CHANGE_US UINT64_C(8000000)

#define UNCONFIRMED "outcome unknown: a majority did not confirm the change; "

static void read_member(struct hf_admin_task *task, const char *id)
{
    task->malformed = id[0] != '\0' && !hf_id_parse(hf_slice_of_text(id), &task->member);
}

static bool is_backup(const struct hf_admin_task *task)
{
    return task->kind == HF__REQUEST__BODY_BACKUP || task->kind == HF__REQUEST__BODY_READ_BACKUP;
}

static bool is_restore(const struct hf_admin_task *task)
{
    return task->kind == HF__REQUEST__BODY_RESTORE || task->kind == HF__REQUEST__BODY_RESTORE_PART;
}

struct hf_admin_task hf_admin_begin(const Hf__Request *request, uint64_t now_us,
                                    uint64_t timeout_us)
{
    struct hf_admin_task task = {
        .kind = request->body_case, .id = request->id, .until_us = now_us + timeout_us};
    if (request->timeout_ms != 0)
        task.heard_until_us = now_us + request->timeout_ms * HF_US_PER_MS;
    if (task.kind == HF__REQUEST__BODY_FAILOVER) {
        read_member(&task, request->failover->to);
    } else if (task.kind == HF__REQUEST__BODY_FORCE_FAILOVER) {
        read_member(&task, request->force_failover->to);
        task.is_plan = !request->force_failover->confirmed;
    } else if (task.kind == HF__REQUEST__BODY_REMOVE_MEMBER) {
        read_member(&task, request->remove_member->id);
    } else if (task.kind == HF__REQUEST__BODY_SET_FAILOVER) {
        task.failover = request->set_failover->manual ? HF_FAILOVER_MANUAL : HF_FAILOVER_AUTOMATIC;
    } else if (task.kind == HF__REQUEST__BODY_SET_REPLICATION) {
        Hf__Replication wanted = request->set_replication->replication;
        task.mode = wanted == HF__REPLICATION__REPLICATION_ASYNC ? HF_MODE_ASYNC : HF_MODE_SYNC;
        task.malformed = task.mode == HF_MODE_SYNC && wanted != HF__REPLICATION__REPLICATION_SYNC;
    }
    if (task.kind == HF__REQUEST__BODY_CHECK)
        task.check.wait_ms = hf_min(request->check->wait_ms, HF_WAIT_LIMIT_MS);
    else if (is_backup(&task))
        task.transfer = hf_backup_task(request, now_us);
    else if (is_restore(&task))
        task.transfer = hf_restore_task(request);
    return task;
}

void hf_admin_end(struct hf_admin_task *task)
{
    hf_buffer_free(&task->transfer.frame);
    *task = (struct hf_admin_task){0};
}

enum hf_status hf_admin_wait_or(const struct hf_admin_task *task, const struct hf_member *member,
                                enum hf_status failure)
{
    return hf_member_now_us(member) < task->until_us ? HF_ADMIN_WAITING : failure;
}

enum hf_status hf_admin_await_office(const struct hf_admin_task *task, const struct hf_route *route,
                                     struct hf_error *err)
{
    const struct hf_replica_view *view = hf_member_view(route->member);
    if (route->link != NULL && route->ready)
        return hf_fail(err, HF_UNAVAILABLE, "unavailable: ask the primary, member %s",
                       route->primary.text);
    if (view->serving && !view->handing_over && !view->changing)
        return HF_OK;
    if (view->serving) {
        hf_error_set(err, "unavailable: another change is under way; try again");
    } else {
        struct hf_error advice;
        hf_outlook_advise_outage(route->member, &advice);
        hf_error_set(err, "unavailable: there is no primary; %s", advice.message);
    }
    return hf_admin_wait_or(task, route->member, HF_UNAVAILABLE);
}

enum hf_status hf_admin_refer(struct hf_admin_task *task, struct hf_error *err)
{
    task->is_referred = true;
    return hf_fail(err, HF_UNAVAILABLE, "unavailable: ask member %s", task->member.text);
}

void hf_admin_mark_begun(struct hf_admin_task *task, struct hf_member *member)
{
    task->begun = hf_member_gate(member, hf_member_view(member)->last.index, HF_EVIDENCE_ROUND);
    task->until_us = hf_member_now_us(member) + CHANGE_US;
}

/* A real commit, so that after a change to sync every earlier write is on a majority too. */
static enum hf_status await_commit(const struct hf_admin_task *task, const struct hf_member *member,
                                   struct hf_error *err)
{
    const struct hf_replica_view *view = hf_member_view(member);
    if (hf_member_is_open(member, &task->begun) && view->commit_index >= task->begun.index)
        return HF_OK;
    hf_error_set(err, UNCONFIRMED "repeat the command");
    bool in_office = view->serving && view->epoch == task->begun.epoch;
    return in_office ? hf_admin_wait_or(task, member, HF_OUTCOME_UNKNOWN) : HF_OUTCOME_UNKNOWN;
}

static enum hf_status change_mode(struct hf_admin_task *task, const struct hf_route *route,
                                  struct hf_error *err)
{
    if (task->begun.epoch != 0)
        return await_commit(task, route->member, err);
    if (task->malformed)
        return hf_fail(err, HF_INVALID, "replication is either sync or async");
    enum hf_status status = hf_admin_await_office(task, route, err);
    if (status != HF_OK)
        return status;
    hf_member_set_mode(route->member, task->mode);
    hf_admin_mark_begun(task, route->member);
    return HF_ADMIN_WAITING;
}

static enum hf_status begin_amendment(struct hf_admin_task *task, const struct hf_route *route,
                                      enum hf_amendment_kind kind, struct hf_error *err)
{
    if (task->malformed)
        return hf_fail(err, HF_INVALID, HF_NO_SUCH_MEMBER);
    enum hf_status status = hf_admin_await_office(task, route, err);
    if (status != HF_OK)
        return status;
    struct hf_amendment amendment = {
        .kind = kind, .member = task->member, .failover = task->failover};
    enum hf_ruling ruling = hf_member_amend(route->member, &amendment, err);
    if (ruling == HF_RULING_BUSY)
        return hf_admin_wait_or(task, route->member, HF_UNAVAILABLE);
    if (ruling != HF_RULING_ALLOWED && ruling != HF_RULING_NEEDLESS)
        return HF_INVALID;
    hf_admin_mark_begun(task, route->member);
    return HF_ADMIN_WAITING;
}

static enum hf_status change_failover(struct hf_admin_task *task, const struct hf_route *route,
                                      struct hf_error *err)
{
    return task->begun.epoch == 0 ? begin_amendment(task, route, HF_AMEND_FAILOVER, err)
                                  : await_commit(task, route->member, err);
}

/* A member that died just before the request still counts as up, and a removal that relied on it
 * would leave the group without a majority. So the primary first waits until it would know. */
static bool may_miss_a_loss(struct hf_admin_task *task, const struct hf_member *member)
{
    const struct hf_replica_view *view = hf_member_view(member);
    const struct hf_seat *seat = hf_group_find(view->group, &task->member);
    if (task->steady_since_us == 0)
        task->steady_since_us = hf_member_now_us(member);
    return view->serving && seat != NULL && seat->tenure != HF_TENURE_VOTELESS &&
           hf_member_now_us(member) - task->steady_since_us <= HF_SILENCE_MIN_US;
}

/* It may end under another primary, and does if this one is the member in question. */
static enum hf_status remove_member(struct hf_admin_task *task, const struct hf_route *route,
                                    struct hf_error *err)
{
    const struct hf_member *member = route->member;
    bool is_listed = hf_member_lists(member, &task->member);
    if (task->begun.epoch != 0) {
        hf_error_set(err, UNCONFIRMED "see `holdfast member list`");
        return is_listed ? hf_admin_wait_or(task, member, HF_OUTCOME_UNKNOWN) : HF_OK;
    }
    if (hf_member_view(member)->serving && !is_listed)
        return hf_fail(err, HF_INVALID, HF_NO_SUCH_MEMBER);
    if (is_listed && hf_member_view(member)->group->seat_count == 1)
        return hf_fail(err, HF_INVALID, "the last member cannot be removed: stop it instead");
    if (may_miss_a_loss(task, member))
        return HF_ADMIN_WAITING;
    return begin_amendment(task, route, HF_AMEND_REMOVE, err);
}

static enum hf_status advance(struct hf_admin_task *task, const struct hf_route *route,
                              struct hf_error *err)
{
    switch (task->kind) {
    case HF__REQUEST__BODY_FAILOVER: return hf_admin_fail_over(task, route, err);
    case HF__REQUEST__BODY_FORCE_FAILOVER: return hf_admin_force(task, route, err);
    case HF__REQUEST__BODY_SET_REPLICATION: return change_mode(task, route, err);
    case HF__REQUEST__BODY_SET_FAILOVER: return change_failover(task, route, err);
    case HF__REQUEST__BODY_REMOVE_MEMBER: return remove_member(task, route, err);
    default: return HF_OK;
    }
}

static const struct hf_address *referral(const struct hf_admin_task *task,
                                         const struct hf_route *route)
{
    if (task->is_referred)
        return hf_member_address(route->member, &task->member);
    return route->link != NULL && route->ready ? route->address : NULL;
}

void hf_admin_continue(struct hf_admin_task *task, const struct hf_config *config,
                       struct hf_dispatch *dispatch, struct hf_buffer *out)
{
    const struct hf_route *route = &dispatch->route;
    if (task->kind == HF__REQUEST__BODY_CHECK) {
        if (hf_check_continue(&task->check, task->id, task->until_us, route, out))
            *task = (struct hf_admin_task){0};
        return;
    }
    struct hf_error err;
    enum hf_status status = is_backup(task)    ? hf_admin_back_up(task, config, dispatch, out, &err)
                            : is_restore(task) ? hf_admin_restore(task, config, dispatch, out, &err)
                                               : advance(task, route, &err);
    if (status == HF_ADMIN_WAITING)
        return;
    if (status == HF_OK && (is_backup(task) || is_restore(task))) {
        hf_admin_end(task);
        return;
    }

    struct hf_status_report report;
    struct hf_force_report force;
    Hf__Response response = HF__RESPONSE__INIT;
    response.id = task->id;
    response.code = (Hf__Code)status;
    if (status == HF_OK)
        response.status = hf_status_report(&report, config, dispatch);
    else
        response.message = err.message;
    if (status == HF_OK && task->is_plan)
        response.force_plan = hf_force_report(&force, route->member);
    const struct hf_address *next = referral(task, route);
    if (next != NULL)
        response.primary_address = (char *)next->text;
    hf_frame_put(out, &response.base);
    hf_admin_end(task);
}
