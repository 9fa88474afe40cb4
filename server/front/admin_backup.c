/* Backup and ReadBackup. */
#include <inttypes.h>

#include "base/log.h"
#include "proto/copy.h"
#include "proto/frame.h"
#include "server/front/admin_steps.h"
#include "server/member/backup.h"
#include "server/member/restore.h"

#define HOLD_US UINT64_C(100000) /* A read of a copy that is not ready waits so long for it. */

struct hf_transfer_task hf_backup_task(const Hf__Request *request, uint64_t now_us)
{
    if (request->body_case == HF__REQUEST__BODY_BACKUP)
        return (struct hf_transfer_task){0};
    return (struct hf_transfer_task){request->read_backup->id, request->read_backup->offset, now_us,
                                     .frame = {0}};
}

static enum hf_status answer(const struct hf_admin_task *task, Hf__BackupPart *part,
                             struct hf_buffer *out)
{
    Hf__Response response = HF__RESPONSE__INIT;
    response.id = task->id;
    response.backup_part = part;
    hf_frame_put(out, &response.base);
    return HF_OK;
}

static enum hf_status begin(const struct hf_admin_task *task, const struct hf_route *route,
                            struct hf_buffer *out, struct hf_error *err)
{
    enum hf_status status = hf_admin_await_office(task, route, err);
    if (status != HF_OK)
        return status;
    if (hf_member_is_restoring(route->member))
        return hf_fail(err, HF_INVALID, HF_RESTORING_TEXT);
    const struct hf_backup *backup = hf_backup_begin(route->member);
    if (backup == NULL)
        return hf_fail(err, HF_REFUSED, "%d other backups are under way", HF_BACKUP_LIMIT);
    Hf__BackupPart part = HF__BACKUP_PART__INIT;
    part.id = backup->id;
    return answer(task, &part, out);
}

static Hf__Manifest manifest_of(const struct hf_backup *backup, const struct hf_config *config)
{
    Hf__Manifest manifest = HF__MANIFEST__INIT;
    manifest.group = (char *)config->group_name.text;
    manifest.release = (char *)HF_RELEASE;
    manifest.taken_ms = backup->taken_ms;
    manifest.epoch = backup->file.epoch;
    manifest.index = backup->file.index;
    manifest.key_count = backup->file.key_count;
    manifest.session_count = backup->file.session_count;
    manifest.copy_format = backup->file.format;
    manifest.copy_size = backup->file.size;
    return manifest;
}

static enum hf_status read_part(struct hf_admin_task *task, const struct hf_config *config,
                                struct hf_member *member, struct hf_buffer *out,
                                struct hf_error *err)
{
    struct hf_transfer_task *transfer = &task->transfer;
    struct hf_backup *backup = hf_backup_find(member, transfer->id);
    if (backup == NULL)
        return hf_fail(err, HF_UNAVAILABLE,
                       "unavailable: the member that had the copy has stopped, or has given up on "
                       "its reader; try again");
    if (backup->step == HF_BACKUP_FAILED) {
        hf_backup_end(member, backup);
        return hf_fail(err, HF_INVALID, "member %s made no copy: %s", config->id.text,
                       backup->failure.message);
    }
    Hf__BackupPart part = HF__BACKUP_PART__INIT;
    part.id = backup->id;
    if (backup->step != HF_BACKUP_READY && transfer->offset == UINT64_MAX) { /* It is abandoned. */
        hf_backup_end(member, backup);
        return answer(task, &part, out);
    }
    if (backup->step != HF_BACKUP_READY)
        return hf_member_now_us(member) < transfer->asked_us + HOLD_US ? HF_ADMIN_WAITING
                                                                       : answer(task, &part, out);

    Hf__Manifest manifest = manifest_of(backup, config);
    part.manifest = &manifest;
    if (transfer->offset >= backup->file.size) {
        hf_log_info("the backup of entry %" PRIu64 " is over", backup->file.index);
        hf_backup_end(member, backup);
    } else if (!hf_backup_may_read(member, backup)) {
        return HF_ADMIN_WAITING;
    } else if (hf_backup_read(member, backup, transfer->offset, &transfer->frame, err) != HF_OK) {
        return HF_INVALID;
    }
    part.bytes = hf_field_of(hf_buffer_view(&transfer->frame));
    return answer(task, &part, out);
}

enum hf_status hf_admin_back_up(struct hf_admin_task *task, const struct hf_config *config,
                                const struct hf_dispatch *dispatch, struct hf_buffer *out,
                                struct hf_error *err)
{
    return task->kind == HF__REQUEST__BODY_BACKUP
               ? begin(task, &dispatch->route, out, err)
               : read_part(task, config, dispatch->route.member, out, err);
}
