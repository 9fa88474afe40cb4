#include "server/commands/spaces/spaces.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "server/commands/call.h"
#include "server/commands/spaces/room.h"
#include "server/commands/spaces/tombstones.h"
#include "server/storage/journal.h"

enum {
    SLICE_US = 1000,
    STEPS_IN_SLICE = 8 /* Of a walk, even if the clock says that there is time for more. */
};

struct hf_spaces {
    struct hf_stats *stats;
    bool is_outdated;
    bool is_in_force; /* There is a space or a quota. */
    struct hf_position version;
    struct hf_policies policies;
    struct hf_ledger ledger;
    struct hf_evictor evictor;
    struct hf_room room;
};

struct hf_spaces *hf_spaces_create(uint64_t data_limit, size_t memory_limit, struct hf_stats *stats)
{
    struct hf_spaces *spaces = hf_alloc(sizeof(*spaces));
    spaces->stats = stats;
    spaces->room.ledger = &spaces->ledger;
    spaces->room.evictor = &spaces->evictor;
    spaces->room.data_limit = data_limit;
    hf_evictor_init(&spaces->evictor, &spaces->ledger, memory_limit);
    hf_spaces_reset(spaces);
    return spaces;
}

void hf_spaces_free(struct hf_spaces *spaces)
{
    hf_evictor_free(&spaces->evictor);
    hf_ledger_free(&spaces->ledger);
    free(spaces);
}

void hf_spaces_reset(struct hf_spaces *spaces)
{
    for (unsigned slot = 0; slot < HF_SPACE_LIMIT; slot++)
        hf_evictor_reset(&spaces->evictor, slot, spaces->policies.at[slot].eviction);
    hf_evictor_reset(&spaces->evictor, HF_GUESTS,
                     spaces->room.data_limit == 0 ? HF_EVICT_NONE : HF_EVICT_LRU);
    spaces->is_outdated = true;
}

void hf_spaces_outdate(struct hf_spaces *spaces)
{
    spaces->is_outdated = true;
}

/* Policies that cannot be read leave no spaces, so nothing is evicted by a guess. */
static void reload(struct hf_spaces *spaces, struct hf_txn *txn)
{
    struct hf_policies fresh;
    (void)hf_policies_load(txn, &fresh);
    for (unsigned slot = 0; slot < HF_SPACE_LIMIT; slot++) {
        const struct hf_key_policy *old = &spaces->policies.at[slot];
        if (old->eviction != fresh.at[slot].eviction ||
            !hf_slice_equal(hf_policy_prefix(old), hf_policy_prefix(&fresh.at[slot])))
            hf_evictor_reset(&spaces->evictor, slot, fresh.at[slot].eviction);
        else if ((spaces->policies.slots & ~fresh.slots) != 0) /* It may have inherited keys. */
            hf_evictor_search_again(&spaces->evictor, slot);
    }
    spaces->policies = fresh;
    spaces->version = hf_policies_version(txn);
    spaces->is_outdated = false;
    spaces->is_in_force = fresh.slots != 0 || spaces->room.data_limit != 0;
}

void hf_spaces_begin(struct hf_spaces *spaces, struct hf_txn *txn)
{
    if (spaces->is_outdated)
        reload(spaces, txn);
    if (!spaces->is_in_force)
        return;
    uint32_t databases = spaces->policies.slots != 0 ? UINT32_MAX : 1U << HF_SHELF_SESSIONS;
    hf_txn_keep_journal(
        txn, (struct hf_journal){databases, hf_evictor_on_read, .context = &spaces->evictor});
    hf_ledger_begin(&spaces->ledger, txn, &spaces->policies);
    hf_evictor_begin(&spaces->evictor);
}

void hf_spaces_end(struct hf_spaces *spaces)
{
    if (!spaces->is_in_force)
        return;
    hf_ledger_save(&spaces->ledger);
    hf_evictor_end(&spaces->evictor);
    spaces->stats->evicted_key_count += spaces->evictor.key_count;
    spaces->stats->evicted_session_count += spaces->evictor.session_count;
}

static void add_default_deadlines(struct hf_txn *txn, const struct hf_policies *policies)
{
    struct hf_deed deed;
    for (size_t i = 0; hf_txn_deed(txn, i, &deed); i++) {
        if (deed.kind != HF_DEED_PUT || deed.has_deadline || deed.database >= HF_DATABASE_COUNT)
            continue;
        const struct hf_key_policy *policy = hf_policies_find(policies, deed.key);
        struct hf_item item;
        if (policy != NULL && policy->ttl_ms != 0 &&
            hf_txn_peek(txn, deed.database, deed.key, &item) && item.deadline_ms == HF_NO_DEADLINE)
            hf_txn_set_deadline(txn, deed.database, deed.key, hf_txn_now_ms(txn) + policy->ttl_ms);
    }
}

static enum hf_status apply_rules(struct hf_spaces *spaces, struct hf_call *call)
{
    uint64_t dropped_count = hf_drop_late_saves(&spaces->ledger);
    add_default_deadlines(call->txn, &spaces->policies);
    enum hf_status status = hf_room_make(&spaces->room, call->reply);
    if (status == HF_OK) {
        /* After the judgment, so that a full store still serves a delete. */
        hf_raise_tombstones(call->txn, &spaces->policies);
        hf_ledger_save(&spaces->ledger);
    }
    if (!hf_check_txn(call))
        return HF_TOO_LARGE;
    if (status == HF_OK)
        spaces->stats->dropped_save_count += dropped_count;
    return status;
}

bool hf_spaces_settle(struct hf_spaces *spaces, struct hf_call *call)
{
    struct hf_deed deed;
    if (!spaces->is_in_force ||
        (!hf_txn_deed(call->txn, 0, &deed) && !hf_txn_growth(call->txn).has_put))
        return true;
    enum hf_status status = apply_rules(spaces, call);
    if (status != HF_OK) {
        hf_evictor_prepare_undo(&spaces->evictor);
        hf_txn_undo(call->txn);
        hf_ledger_begin(&spaces->ledger, call->txn, &spaces->policies);
        hf_evictor_begin(&spaces->evictor);
    }
    hf_spaces_end(spaces);
    return status != HF_REFUSED;
}

static bool measure_any(struct hf_spaces *spaces)
{
    struct hf_ledger *ledger = &spaces->ledger;
    for (uint64_t slots = spaces->policies.slots; slots != 0;) {
        unsigned slot = hf_slots_take(&slots);
        if (hf_balance_is_whole(&hf_ledger_account(ledger, slot)->balance))
            continue;
        hf_ledger_post(ledger); /* By the place where the walk is now. */
        hf_balance_measure(ledger->txn, &spaces->policies, slot, hf_ledger_change(ledger, slot));
        return true;
    }
    return false;
}

bool hf_spaces_tend(struct hf_spaces *spaces)
{
    bool is_untidy = hf_evictor_tidy(&spaces->evictor);
    if (!spaces->is_in_force)
        return is_untidy;
    uint64_t end_us = hf_clock_us() + SLICE_US;
    spaces->evictor.steps_left = STEPS_IN_SLICE;
    bool has_work = measure_any(spaces);
    bool evicts = true;
    do
        evicts = hf_room_tend(&spaces->room);
    while (evicts && hf_clock_us() < end_us && !hf_evictor_is_spent(&spaces->evictor));
    for (size_t i = 0; has_work && i < STEPS_IN_SLICE && hf_clock_us() < end_us; i++)
        has_work = measure_any(spaces);
    hf_spaces_end(spaces);
    return is_untidy || has_work || evicts;
}

bool hf_spaces_follow(struct hf_spaces *spaces, struct hf_txn *txn)
{
    if (!hf_position_equal(spaces->version, hf_policies_version(txn)))
        reload(spaces, txn);
    spaces->is_outdated = true; /* They may change again before this member takes office. */
    return hf_evictor_tidy(&spaces->evictor);
}

static const struct hf_key_policy *policy_of(const struct hf_spaces *spaces, struct hf_slice key)
{
    if (spaces == NULL || spaces->policies.slots == 0)
        return NULL;
    return hf_policies_find(&spaces->policies, key);
}

bool hf_spaces_is_cache(const struct hf_spaces *spaces, struct hf_slice key)
{
    const struct hf_key_policy *policy = policy_of(spaces, key);
    return policy != NULL && policy->eviction != HF_EVICT_NONE;
}

void hf_spaces_touch(struct hf_spaces *spaces, struct hf_txn *txn, unsigned database,
                     struct hf_slice key)
{
    struct hf_item item;
    if (hf_spaces_is_cache(spaces, key))
        (void)hf_txn_get(txn, database, key, &item);
}

/* Job queues warn unless it is "noeviction", and their keys are safe unless every key has a cache.
 */
const char *hf_spaces_redis_policy(const struct hf_spaces *spaces)
{
    static const char *const names[HF_EVICT_END] = {"noeviction", "allkeys-lru", "allkeys-lfu",
                                                    "allkeys-random"};
    const struct hf_key_policy *policy = policy_of(spaces, HF_LITERAL(""));
    return names[policy == NULL ? HF_EVICT_NONE : policy->eviction];
}

uint64_t hf_spaces_slack_ms(const struct hf_spaces *spaces, struct hf_slice key)
{
    const struct hf_key_policy *policy = policy_of(spaces, key);
    return policy == NULL ? 0 : policy->slack_ms;
}
