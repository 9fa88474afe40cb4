/* Moving a backup between a group and a file, for the tool alone. Both calls block, and give each
 * request after the first `patience_ms`. Threads: one at a time. */
#pragma once

#include <holdfast/holdfast.h>

#include "client/backup/file.h"

/* Replaces `path`, privately and durably, but only with a backup that has passed its check. The
 * caller frees *file, which is zeroed before and has no descriptor after. */
enum hf_status backup_fetch(struct hf_client *client, const char *path, uint32_t patience_ms,
                            struct backup_watcher watcher, struct backup_file *file,
                            struct hf_error *err);

struct restore_job {
    struct backup_file *file; /* It has been checked. */
    uint64_t above_epoch;
    uint32_t patience_ms;
    struct backup_watcher watcher;

    bool has_begun; /* The group was closed. After a failure it may be still. */
    uint64_t epoch;
};

enum hf_status backup_load(struct hf_client *client, struct restore_job *job, struct hf_error *err);
