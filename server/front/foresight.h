/* Looking at requests before they run, so that the store can fetch all their keys at once: with a
 * million keys, most of a lookup is waiting for memory. It is only a hint, so it may be wrong about
 * a request's database, or whether it will run at all. Threads: the loop's. */
#pragma once

#include "server/commands/command.h"
#include "server/member/member.h"

/* Set `count` to 0. It borrows the keys until hf_foresight_fetch(). */
struct hf_foresight {
    size_t count;
    struct hf_wish wishes[HF_WISH_LIMIT];
};

static inline bool hf_foresight_is_full(const struct hf_foresight *foresight)
{
    return foresight->count == HF_WISH_LIMIT;
}

/* Adds as many of a request's keys as fit. `words` are not empty, and need not be admitted. */
void hf_foresight_add(struct hf_foresight *foresight, struct hf_words words, unsigned database);

/* Leaves it empty. */
void hf_foresight_fetch(struct hf_foresight *foresight, struct hf_member *member);
