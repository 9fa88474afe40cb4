#include "server/member/follower.h"

#include "server/member/state.h"

#define RUN_SIZE (64 * HF_KIB)

void hf_follower_skip_all(struct hf_follower *follower)
{
    follower->index = hf_max(follower->index, follower->member->view->commit_index);
    follower->member->followed_index = follower->index;
}

bool hf_follower_read(struct hf_follower *follower,
                      void (*visit)(void *context, struct hf_slice effects), void *context)
{
    struct hf_member *member = follower->member;
    uint64_t first_index = follower->index + 1;
    struct hf_slice run;
    /* Damage is left to the scrub, which reads the same entries. */
    if (member->failed || first_index <= hf_wal_base(member->wal).index ||
        hf_wal_read(member->wal, &follower->cursor, first_index, RUN_SIZE, &run, NULL) != HF_OK)
        return false;
    for (struct hf_entry entry; hf_follower_is_behind(follower) && hf_entry_take(&run, &entry);) {
        struct hf_payload payload;
        if (entry.kind == HF_ENTRY_DATA && hf_payload_read(entry.payload, &payload))
            visit(context, payload.effects);
        member->followed_index = follower->index = entry.position.index;
    }
    return true;
}
