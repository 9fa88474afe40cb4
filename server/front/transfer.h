/* An administrator's requests that move a backup out of the group, or into it. Each is one short
 * exchange; the member or the store remembers the rest. Threads: the loop's. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "proto/client.pb-c.h"

struct hf_admin_task;
struct hf_config;
struct hf_dispatch;

#define HF_RESTORING_TEXT                                                                          \
    "a restore is unfinished, so the group serves nothing: wait for `holdfast restore`, or run "   \
    "it again"

/* Its owner frees `frame`. */
struct hf_transfer_task {
    uint64_t id;
    uint64_t offset;
    uint64_t asked_us;

    struct hf_buffer frame;
    uint32_t copy_format;
    uint64_t copy_size;
    uint64_t taken_ms;
    uint64_t epoch;
    uint64_t above_epoch;
};

/* For a Backup or a ReadBackup, and for a Restore or a RestorePart. */
struct hf_transfer_task hf_backup_task(const Hf__Request *request, uint64_t now_us);
struct hf_transfer_task hf_restore_task(const Hf__Request *request);

/* Steps, as in admin_steps.h. With HF_OK they have appended the Response frame to `out`. */
enum hf_status hf_admin_back_up(struct hf_admin_task *task, const struct hf_config *config,
                                const struct hf_dispatch *dispatch, struct hf_buffer *out,
                                struct hf_error *err);
enum hf_status hf_admin_restore(struct hf_admin_task *task, const struct hf_config *config,
                                struct hf_dispatch *dispatch, struct hf_buffer *out,
                                struct hf_error *err);
