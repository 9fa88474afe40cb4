/* The copies that administrators ask for. Each is made once a checkpoint holds all that had been
 * acknowledged, and then waits on this member's disk, whatever its role, while it is read.
 * Threads: the loop's. */
#pragma once

#include "server/member/member.h"
#include "server/member/pace.h"
#include "server/storage/copy.h"

enum {
    HF_BACKUP_LIMIT = 4 /* At once. */
};

enum hf_backup_step {
    HF_BACKUP_NONE,
    HF_BACKUP_CONFIRMING, /* That this member was the primary, and that its log commits. */
    HF_BACKUP_AWAITING_CHECKPOINT,
    HF_BACKUP_MAKING,
    HF_BACKUP_READY,
    HF_BACKUP_FAILED,
};

struct hf_backup {
    enum hf_backup_step step;
    uint64_t id;
    uint64_t taken_ms;
    struct hf_gate gate;
    struct hf_copy_file file; /* Open while READY. */
    struct hf_pace pace;
    uint64_t used_us;
    struct hf_error failure;
};

/* For a primary that is serving. NULL if there are too many. */
struct hf_backup *hf_backup_begin(struct hf_member *member);

/* NULL if there is none. One that nobody looks for is soon ended. */
struct hf_backup *hf_backup_find(struct hf_member *member, uint64_t id);

/* Of one that is READY. The second appends the bytes at an offset short of its size. */
bool hf_backup_may_read(const struct hf_member *member, struct hf_backup *backup);
enum hf_status hf_backup_read(const struct hf_member *member, struct hf_backup *backup,
                              uint64_t offset, struct hf_buffer *out, struct hf_error *err);

void hf_backup_end(struct hf_member *member, struct hf_backup *backup);

/* For this folder, in every pass: what hf_store_copy_poll() gave. The caller keeps *file. */
void hf_backups_advance(struct hf_member *member, enum hf_copy_state state,
                        const struct hf_copy_file *file, const struct hf_error *err);
