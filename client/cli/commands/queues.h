/* What the files of the family `queue` share. */
#pragma once

#include "client/cli/readers.h"

#define QUEUE_LEASE_LIMIT_MS DAY_MS

enum {
    QUEUE_BATCH_LIMIT = 1000 /* Messages in one call. */
};

extern const struct command queue_put_command, queue_take_command, queue_ack_command,
    queue_nack_command, queue_extend_command, queue_peek_command;

static inline struct hf_slice queue_of(const struct job *job)
{
    return hf_text(job->operands[0]);
}
