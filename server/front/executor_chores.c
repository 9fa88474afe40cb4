/* What the executor does between requests: expiring, measuring and evicting. */
#include "server/commands/spaces/spaces.h"
#include "server/front/executor_parts.h"
#include "server/sessions/sessions.h"

#define SWEEP_ROUND_US UINT64_C(3000000)
#define SWEEP_PAUSE_US UINT64_C(100000)
#define TENDING_PAUSE_US UINT64_C(100000)
#define HURRIED_TENDING_PAUSE_US UINT64_C(2000)
#define HURRIED_SWEEP_PAUSE_US UINT64_C(2000)

enum {
    HURRY_IF_ONE_IN = 20 /* Keys that the sweep finds expired. */
};

/* NULL while a restore is unfinished. A store that cannot be read stops the member even then. */
static struct hf_txn *begin_chore(struct hf_executor *executor)
{
    struct hf_txn *txn = hf_executor_begin_in_office(executor);
    if (!is_restoring(executor, txn))
        return txn;
    (void)take_effects(executor->member, txn);
    return NULL;
}

/* Paced so that an expiry is logged within seconds, however many other keys there are. */
static uint64_t pause_after(struct hf_sweep sweep)
{
    if (sweep.wrapped)
        return SWEEP_PAUSE_US;
    if (sweep.expired * HURRY_IF_ONE_IN > sweep.examined)
        return HURRIED_SWEEP_PAUSE_US;
    uint64_t share_us = SWEEP_ROUND_US * sweep.examined / (sweep.round_size + 1);
    return hf_min(hf_max(share_us, HURRIED_SWEEP_PAUSE_US), SWEEP_PAUSE_US);
}

uint64_t hf_executor_sweep(struct hf_executor *executor)
{
    struct hf_member *member = executor->member;
    uint64_t now_us = hf_member_now_us(member);
    if (!hf_member_can_write(member))
        return UINT64_MAX;
    if (now_us < executor->sweep_at_us)
        return executor->sweep_at_us;

    struct hf_sweep sweep = {.wrapped = true};
    struct hf_txn *txn = begin_chore(executor);
    if (txn != NULL) {
        sweep = hf_txn_sweep(txn, hf_session_on_due);
        hf_spaces_end(executor->host.spaces);
        log_any_effects(member, txn);
    }
    executor->sweep_at_us = now_us + pause_after(sweep);
    return executor->sweep_at_us;
}

uint64_t hf_executor_tend(struct hf_executor *executor)
{
    struct hf_member *member = executor->member;
    uint64_t now_us = hf_member_now_us(member);
    if (now_us < executor->tend_at_us)
        return executor->tend_at_us;

    bool has_more = false;
    if (hf_member_can_write(member)) {
        struct hf_txn *txn = begin_chore(executor);
        if (txn != NULL) {
            has_more = hf_spaces_tend(executor->host.spaces);
            log_any_effects(member, txn);
        }
    } else if (hf_member_is_sound(member)) {
        has_more = hf_spaces_follow(executor->host.spaces, hf_begin_txn(member));
    }
    executor->tend_at_us = now_us + (has_more ? HURRIED_TENDING_PAUSE_US : TENDING_PAUSE_US);
    return executor->tend_at_us;
}
