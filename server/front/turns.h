/* Sharing the loop with a connection whose commands are too long for a share of one pass: while
 * others have work, it rests for as long as it ran. Threads: the loop's. */
#pragma once

#include "server/front/budget.h"

#define HF_LONG_TURN_US (2 * HF_BUDGET_US)
#define HF_COMPANY_US UINT64_C(1000000)

/* The member's. Zero it. */
struct hf_turns {
    uint64_t last_owner;
    uint64_t company_until_us;
};

/* One connection's. Zero it. */
struct hf_stint {
    bool was_long;
    uint64_t rest_until_us;
};

/* A connection, which `owner` stands for, has had a request run. */
static inline void hf_turns_note(struct hf_turns *turns, uint64_t owner, uint64_t now_us)
{
    if (turns->last_owner != 0 && turns->last_owner != owner)
        turns->company_until_us = now_us + HF_COMPANY_US;
    turns->last_owner = owner;
}

/* A single long turn may be the machine's fault. */
static inline void hf_stint_end(struct hf_stint *stint, const struct hf_turns *turns,
                                uint64_t begun_us, uint64_t now_us)
{
    bool is_long = now_us - begun_us >= HF_LONG_TURN_US;
    if (is_long && stint->was_long && begun_us < turns->company_until_us)
        stint->rest_until_us = now_us + (now_us - begun_us);
    stint->was_long = is_long;
}
