/* Group commit. In sync mode, the primary's new entries gather while its own disk syncs the batch
 * before them. Sent as they came, they would cost a secondary more syncs and commit no sooner.
 * Threads: the loop's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct hf_member;

/* Of the batch that was last sent off. */
struct hf_group_commit {
    uint64_t last_index;
    uint64_t overdue_us; /* From then on a slow disk no longer keeps entries from the others. */
};

/* Whether there are new entries, which must not be flushed or streamed yet. */
bool hf_group_commit_is_gathering(const struct hf_member *member);
