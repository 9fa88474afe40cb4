/* Restore and RestorePart. Every step goes by what the store says, so a request may be sent again,
 * to any primary. */
#include <inttypes.h>

#include "base/log.h"
#include "proto/frame.h"
#include "server/front/admin_steps.h"
#include "server/member/restore.h"
#include "server/member/versions.h"
#include "server/storage/restore.h"

#define EPOCH_LIMIT (UINT64_C(1) << 26) /* Half of what fencing tokens have room for. */

struct hf_transfer_task hf_restore_task(const Hf__Request *request)
{
    if (request->body_case == HF__REQUEST__BODY_RESTORE_PART) {
        const Hf__RestorePart *part = request->restore_part;
        struct hf_transfer_task task = {.id = part->id, .offset = part->offset};
        hf_buffer_append(&task.frame, hf_slice_of_field(part->frame));
        return task;
    }
    static const Hf__Manifest none = HF__MANIFEST__INIT;
    const Hf__Restore *restore = request->restore;
    const Hf__Manifest *manifest = restore->manifest != NULL ? restore->manifest : &none;
    struct hf_transfer_task task = {
        .id = restore->id,
        .copy_format = manifest->copy_format,
        .copy_size = manifest->copy_size,
        .taken_ms = manifest->taken_ms,
        .epoch = manifest->epoch,
        .above_epoch = restore->above_epoch,
    };
    hf_buffer_append(&task.frame, hf_slice_of_field(restore->summary));
    return task;
}

static uint64_t now_ms_of(const struct hf_member *member)
{
    return hf_replica_time_ms(hf_member_replica(member), hf_member_now_us(member));
}

static enum hf_status check_group(const struct hf_admin_task *task, const struct hf_member *member,
                                  struct hf_error *err)
{
    const struct hf_transfer_task *transfer = &task->transfer;
    if (hf_member_check_raise(member, err) != HF_OK)
        return HF_INCOMPATIBLE;
    if (hf_member_protocol(member) == 0) {
        hf_error_set(err, "unavailable: a restore needs every member: see `holdfast status`");
        return hf_admin_wait_or(task, member, HF_UNAVAILABLE);
    }
    if (hf_max(transfer->epoch, transfer->above_epoch) >= EPOCH_LIMIT)
        return hf_fail(err, HF_INVALID, "the epoch must be below %" PRIu64, EPOCH_LIMIT);
    uint64_t free_size = hf_store_room(hf_member_store(member)).free_size;
    if (free_size < transfer->copy_size)
        return hf_fail(err, HF_FULL,
                       "the backup has %" PRIu64 " bytes and the primary's disk %" PRIu64
                       " free, so nothing was restored",
                       transfer->copy_size, free_size);
    return HF_OK;
}

static enum hf_status begin(const struct hf_admin_task *task, const struct hf_config *config,
                            struct hf_member *member, struct hf_error *err)
{
    enum hf_status status = check_group(task, member, err);
    if (status != HF_OK)
        return status;
    const struct hf_transfer_task *transfer = &task->transfer;
    uint64_t now_ms = now_ms_of(member);
    uint64_t age_ms = now_ms - hf_min(transfer->taken_ms, now_ms);
    struct hf_restore_plan plan = {
        .id = transfer->id,
        .epoch = hf_max(hf_restored_epoch(transfer->epoch, age_ms),
                        hf_max(transfer->above_epoch, hf_member_view(member)->epoch) + 1),
        .format = transfer->copy_format,
        .summary = hf_buffer_view(&transfer->frame),
        .data_limit = config->data_limit,
    };
    struct hf_txn *txn = hf_member_begin_restore_step(member);
    status = hf_member_end_restore_step(member, txn, hf_restore_begin(txn, &plan, err), err);
    if (status == HF_OK)
        hf_log_warning("a restore has begun: the group serves nothing until it is finished");
    return status;
}

static enum hf_status load(const struct hf_admin_task *task, struct hf_member *member,
                           struct hf_error *err)
{
    if (hf_member_shortage(member) != HF_SHORTAGE_NONE)
        return hf_fail(err, HF_FULL, "a disk is nearly full: see `holdfast status`");
    struct hf_txn *txn = hf_member_begin_restore_step(member);
    enum hf_status status =
        hf_restore_load(txn, hf_buffer_view(&task->transfer.frame), now_ms_of(member), err);
    return hf_member_end_restore_step(member, txn, status, err);
}

static enum hf_status answer(const struct hf_admin_task *task, const struct hf_member *member,
                             const struct hf_restore *restore, struct hf_buffer *out)
{
    Hf__RestoreState state = HF__RESTORE_STATE__INIT;
    state.offset = restore->offset;
    state.done = restore->is_done;
    state.epoch = hf_member_view(member)->epoch;
    Hf__Response response = HF__RESPONSE__INIT;
    response.id = task->id;
    response.restore_state = &state;
    hf_frame_put(out, &response.base);
    if (restore->is_done)
        hf_log_info("the restore is finished");
    return HF_OK;
}

static enum hf_status await_group(const struct hf_admin_task *task, const struct hf_member *member,
                                  struct hf_error *err)
{
    hf_error_set(err, "unavailable: the members are not keeping up: see `holdfast status`");
    return hf_admin_wait_or(task, member, HF_UNAVAILABLE);
}

enum hf_status hf_admin_restore(struct hf_admin_task *task, const struct hf_config *config,
                                struct hf_dispatch *dispatch, struct hf_buffer *out,
                                struct hf_error *err)
{
    struct hf_member *member = dispatch->route.member;
    const struct hf_replica_view *view = hf_member_view(member);
    enum hf_status status = hf_admin_await_office(task, &dispatch->route, err);
    if (status != HF_OK)
        return status;
    if (!hf_member_can_write(member))
        return await_group(task, member, err);

    bool is_first = task->kind == HF__REQUEST__BODY_RESTORE;
    struct hf_restore restore;
    if (!hf_restore_find(hf_member_begin_restore_step(member), task->transfer.id, &restore)) {
        status = is_first ? begin(task, config, member, err)
                          : hf_fail(err, HF_INVALID, "another restore has taken this one's place");
    } else if (restore.is_done || view->epoch < restore.epoch) {
        if (restore.index > hf_min(view->commit_index, view->acknowledged_index))
            return await_group(task, member, err);
        if (restore.is_done)
            return answer(task, member, &restore, out);
        hf_member_leap(member, restore.epoch);
        return await_group(task, member, err);
    } else if (is_first || task->transfer.offset != restore.offset) {
        return answer(task, member, &restore, out);
    } else {
        status = load(task, member, err);
    }
    if (status != HF_OK)
        return status;
    hf_executor_forget(&dispatch->executor);
    return HF_ADMIN_WAITING;
}
