#include "server/member/backup.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "base/random.h"
#include "server/member/state.h"

#define PART_SIZE HF_MIB
#define IDLE_US UINT64_C(30000000)

struct hf_backup *hf_backup_begin(struct hf_member *member)
{
    for (size_t i = 0; i < HF_BACKUP_LIMIT; i++) {
        if (member->backups[i].step != HF_BACKUP_NONE)
            continue;
        member->backups[i] = (struct hf_backup){
            .step = HF_BACKUP_CONFIRMING,
            .id = hf_random_id(),
            .taken_ms = hf_replica_time_ms(member->replica, member->now.us),
            .gate = hf_member_gate(member, member->view->last.index, HF_EVIDENCE_ROUND),
            .used_us = member->now.us,
        };
        return &member->backups[i];
    }
    return NULL;
}

struct hf_backup *hf_backup_find(struct hf_member *member, uint64_t id)
{
    for (size_t i = 0; i < HF_BACKUP_LIMIT; i++) {
        struct hf_backup *backup = &member->backups[i];
        if (backup->step != HF_BACKUP_NONE && backup->id == id) {
            backup->used_us = member->now.us;
            return backup;
        }
    }
    return NULL;
}

bool hf_backup_may_read(const struct hf_member *member, struct hf_backup *backup)
{
    return hf_pace_allows(&backup->pace, member->view->last.index, member->now.us);
}

enum hf_status hf_backup_read(const struct hf_member *member, struct hf_backup *backup,
                              uint64_t offset, struct hf_buffer *out, struct hf_error *err)
{
    size_t size = hf_min(PART_SIZE, backup->file.size - offset);
    hf_pace_spend(&backup->pace, size, backup->file.size, member->now.us);
    return hf_file_read_at(backup->file.fd, "the copy", offset, size, out, err);
}

void hf_backup_end(struct hf_member *member, struct hf_backup *backup)
{
    if (backup->step == HF_BACKUP_READY)
        hf_copy_close(member, backup->file.fd);
    backup->step = HF_BACKUP_NONE;
}

static void fail(struct hf_backup *backup, const char *cause)
{
    hf_log_warning("a backup failed: %s", cause);
    hf_error_set(&backup->failure, "%s", cause);
    backup->step = HF_BACKUP_FAILED;
}

static void collect(struct hf_member *member, struct hf_backup *backup, enum hf_copy_state state,
                    const struct hf_copy_file *file, const struct hf_error *err)
{
    if (state == HF_COPY_FAILED) {
        fail(backup, err->message);
    } else if (state == HF_COPY_IDLE ||
               (state == HF_COPY_DONE && file->index < backup->gate.index)) {
        hf_store_copy_begin(member->store);
    } else if (state == HF_COPY_DONE && file->epoch != backup->gate.epoch) {
        fail(backup, "the primary changed; try again"); /* A restore may have begun, too. */
    } else if (state == HF_COPY_DONE) {
        backup->file = *file;
        backup->file.fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
        backup->step = HF_BACKUP_READY;
        if (backup->file.fd < 0)
            fail(backup, "too many files are open");
    }
}

static void await_checkpoint(struct hf_member *member, struct hf_backup *backup)
{
    if (backup->step == HF_BACKUP_CONFIRMING && hf_member_is_open(member, &backup->gate))
        backup->step = HF_BACKUP_AWAITING_CHECKPOINT;
    /* In async mode a gate opens before its entry commits, which it then may never do. */
    if (backup->step == HF_BACKUP_CONFIRMING || member->view->commit_index < backup->gate.index) {
        if (!member->view->serving || member->view->epoch != backup->gate.epoch)
            fail(backup, "the primary changed; try again");
    } else if (hf_store_checkpoint(member->store)->position.index < backup->gate.index) {
        hf_store_hurry(member->store);
    } else {
        backup->step = HF_BACKUP_MAKING;
        hf_store_copy_begin(member->store);
    }
}

void hf_backups_advance(struct hf_member *member, enum hf_copy_state state,
                        const struct hf_copy_file *file, const struct hf_error *err)
{
    for (size_t i = 0; i < HF_BACKUP_LIMIT; i++) {
        struct hf_backup *backup = &member->backups[i];
        if (backup->step == HF_BACKUP_NONE)
            continue;
        if (member->now.us - backup->used_us > IDLE_US)
            hf_backup_end(member, backup);
        else if (backup->step == HF_BACKUP_MAKING)
            collect(member, backup, state, file, err);
        else if (backup->step < HF_BACKUP_MAKING)
            await_checkpoint(member, backup);
    }
}
