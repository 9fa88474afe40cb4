#include "server/commands/spaces/room.h"

#include <inttypes.h>

#include "server/commands/call.h"

#define RESERVATION_MS UINT64_C(2000)

enum {
    HEADROOM_SHARE = 50 /* Caches keep out of the last 2% of the store. */
};

static uint64_t now_ms(const struct hf_room *room)
{
    return hf_txn_now_ms(room->ledger->txn);
}

static uint64_t reserved(const struct hf_room *room, struct hf_reservation reservation)
{
    return now_ms(room) < reservation.until_ms ? reservation.size : 0;
}

static enum hf_status reserve(const struct hf_room *room, struct hf_reservation *reservation,
                              uint64_t size)
{
    *reservation = (struct hf_reservation){hf_max(size, reserved(room, *reservation)),
                                           now_ms(room) + RESERVATION_MS};
    return HF_REFUSED;
}

static uint64_t size_of(const struct hf_room *room, unsigned slot)
{
    return hf_ledger_account(room->ledger, slot)->balance.total.size;
}

/* How much of `growth` must be freed again, if it has brought something to `size`. */
static uint64_t excess_of(int64_t growth, uint64_t size, uint64_t limit)
{
    return growth <= 0 || limit == 0 || size <= limit ? 0 : hf_min((uint64_t)growth, size - limit);
}

static enum hf_status make_room_in(struct hf_room *room, const struct hf_key_policy *policy,
                                   struct hf_reply *reply)
{
    const struct hf_space_account *account = hf_ledger_account(room->ledger, policy->slot);
    int64_t growth = account->growth;
    if (growth <= 0)
        return HF_OK;
    /* The balance may not cover these keys yet. */
    uint64_t before = account->opening_size;
    uint64_t excess = excess_of(growth, before + (uint64_t)growth, policy->max_data);
    if (excess == 0)
        return HF_OK;

    bool can_fit = hf_max((uint64_t)growth, account->largest) <= policy->max_data;
    enum hf_attempt attempt =
        can_fit && policy->eviction != HF_EVICT_NONE ? HF_ATTEMPT_EVICTED : HF_ATTEMPT_EMPTY;
    while (attempt == HF_ATTEMPT_EVICTED && account->growth > growth - (int64_t)excess)
        attempt = hf_evict(room->evictor, policy->slot);
    if (attempt == HF_ATTEMPT_EVICTED)
        return HF_OK;
    if (attempt == HF_ATTEMPT_SPENT)
        return reserve(room, &room->in_spaces[policy->slot], (uint64_t)growth);
    hf_reply_error(reply, HF_FULL,
                   "OOM command not allowed when the space '%.*s' is full: it would add %" PRId64
                   " bytes to %" PRIu64 ", and its max-data is %" PRIu64 "; nothing changed, so %s",
                   HF_QUOTE(hf_policy_prefix(policy)), growth, before, policy->max_data,
                   policy->eviction == HF_EVICT_NONE ? "remove data, raise that or let it evict"
                                                     : "write less at once or raise that");
    return HF_FULL;
}

static uint64_t size_of_caches(const struct hf_room *room)
{
    uint64_t size = 0;
    for (uint64_t slots = room->ledger->policies->caches; slots != 0;)
        size += size_of(room, hf_slots_take(&slots));
    return size;
}

static enum hf_attempt evict_from_largest_cache(struct hf_room *room)
{
    for (uint64_t left = room->ledger->policies->caches; left != 0;) {
        uint64_t slots = left;
        unsigned largest = hf_slots_take(&slots);
        while (slots != 0) {
            unsigned slot = hf_slots_take(&slots);
            largest = size_of(room, slot) > size_of(room, largest) ? slot : largest;
        }
        enum hf_attempt attempt = hf_evict(room->evictor, largest);
        if (attempt != HF_ATTEMPT_EMPTY)
            return attempt;
        left &= ~hf_slot_bit(largest);
    }
    return HF_ATTEMPT_EMPTY;
}

static enum hf_status make_room_in_store(struct hf_room *room, struct hf_reply *reply)
{
    struct hf_txn *txn = room->ledger->txn;
    struct hf_growth growth = hf_txn_growth(txn);
    if (growth.bytes <= 0 || !growth.has_put)
        return HF_OK;
    uint64_t size = hf_txn_data_size(txn);
    uint64_t excess = excess_of(growth.bytes, size, room->data_limit);
    if (excess == 0)
        return HF_OK;

    bool caches_suffice = size_of_caches(room) >= excess + (uint64_t)growth.bytes;
    enum hf_attempt attempt =
        (uint64_t)growth.bytes <= room->data_limit ? HF_ATTEMPT_EVICTED : HF_ATTEMPT_EMPTY;
    while (attempt == HF_ATTEMPT_EVICTED && hf_txn_data_size(txn) > size - excess) {
        attempt = evict_from_largest_cache(room);
        if (attempt == HF_ATTEMPT_EMPTY)
            attempt = hf_evict(room->evictor, HF_GUESTS);
    }
    if (attempt == HF_ATTEMPT_EVICTED)
        return HF_OK;
    /* Nothing is evicted for a request that may never fit. A search goes on without a reservation,
     * since the store is nearly full. */
    if (attempt == HF_ATTEMPT_SPENT && caches_suffice)
        return reserve(room, &room->in_store, (uint64_t)growth.bytes);
    if (attempt == HF_ATTEMPT_SPENT && room->evictor->evictions_left > 0)
        return HF_REFUSED;
    hf_reply_error(reply, HF_FULL,
                   "OOM command not allowed when used memory > 'maxmemory': it would add %" PRId64
                   " bytes to %" PRIu64 ", and --max-data is %" PRIu64
                   "; nothing changed, so remove data or raise the quota",
                   growth.bytes, size - (uint64_t)growth.bytes, room->data_limit);
    return HF_FULL;
}

enum hf_status hf_room_make(struct hf_room *room, struct hf_reply *reply)
{
    hf_ledger_post(room->ledger);
    for (uint64_t slots = room->ledger->opened; slots != 0;) {
        const struct hf_key_policy *policy = &room->ledger->policies->at[hf_slots_take(&slots)];
        enum hf_status status = make_room_in(room, policy, reply);
        if (status != HF_OK)
            return status;
    }
    return room->data_limit == 0 ? HF_OK : make_room_in_store(room, reply);
}

static bool tend_store(struct hf_room *room)
{
    uint64_t size = hf_txn_data_size(room->ledger->txn);
    uint64_t headroom = hf_max(room->data_limit / HEADROOM_SHARE, reserved(room, room->in_store));
    if (room->data_limit == 0 || size + headroom <= room->data_limit)
        return false;
    if (evict_from_largest_cache(room) != HF_ATTEMPT_EMPTY)
        return true;
    if (size > room->data_limit)
        return hf_evict(room->evictor, HF_GUESTS) != HF_ATTEMPT_EMPTY;
    return hf_evictor_search_ahead(room->evictor, HF_GUESTS);
}

bool hf_room_tend(struct hf_room *room)
{
    const struct hf_policies *policies = room->ledger->policies;
    for (uint64_t slots = policies->caches; slots != 0;) {
        unsigned slot = hf_slots_take(&slots);
        uint64_t limit = policies->at[slot].max_data;
        if (limit != 0 && size_of(room, slot) + reserved(room, room->in_spaces[slot]) > limit &&
            hf_evict(room->evictor, slot) != HF_ATTEMPT_EMPTY)
            return true;
    }
    return tend_store(room);
}
