/* A share of one pass of the loop. Clients' work is cut into these so that heartbeats are on time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HF_BUDGET_US UINT64_C(5000)
/* While the member sheds. A write takes a few passes to be answered, so they must be short. */
#define HF_SHORT_BUDGET_US UINT64_C(1500)

/* Zero it for each pass; it starts to run at its first use. */
struct hf_budget {
    uint64_t until_us;
    bool spent; /* Work was turned away, so another pass is due at once. */
};

static inline bool hf_budget_allows(struct hf_budget *budget, uint64_t now_us)
{
    if (budget->until_us == 0)
        budget->until_us = now_us + HF_BUDGET_US;
    budget->spent = now_us >= budget->until_us;
    return !budget->spent;
}
