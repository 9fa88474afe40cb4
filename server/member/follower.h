/* Reading the entries that have committed, in order, at the reader's own pace. A member has one
 * follower, and keeps the log for it as it would for a member that is down. Threads: the loop's. */
#pragma once

#include "replication/wal/wal.h"
#include "server/member/member.h"

/* Zero it, and set `member`. */
struct hf_follower {
    struct hf_member *member;
    uint64_t index; /* Of the last entry that was read or skipped. */
    struct hf_wal_cursor cursor;
};

static inline bool hf_follower_is_behind(const struct hf_follower *follower)
{
    return follower->index < hf_member_view(follower->member)->commit_index;
}

void hf_follower_skip_all(struct hf_follower *follower);

/* For a follower that is behind: passes on the effects of the next few entries, borrowed for the
 * call. Returns false if the log no longer has them, or cannot be read there. */
bool hf_follower_read(struct hf_follower *follower,
                      void (*visit)(void *context, struct hf_slice effects), void *context);
