/* What the store makes of the checkpointer's gauge. */
#include "server/storage/internal.h"

enum {
    /* Two layers may be in the log, and as many on their way into LMDB, with cleaning on top. */
    ROOM_PER_LAYER = 6,
    LEAST_LAYER_DIVISOR = 16,
    BYTES_PER_RECORD = 64, /* Besides a key or an element and its value: a head, and the tree. */
};

/* With no room at all, a layer is half a segment: two fit into either reserve. */
#define LEAST_LAYER_LIMIT (8 * HF_MIB)

void hf_store_judge_room(struct hf_store *store)
{
    const struct hf_workshop *shop = hf_checkpointer_shop(store->checkpointer);
    uint64_t free_size = atomic_load(&shop->gauge.free_size);
    uint64_t room_size = atomic_load(&shop->gauge.room_size);
    uint64_t reserve_size = shop->gauge.reserve_size;
    bool is_starved = atomic_load(&shop->is_starved);

    /* It takes more to end a shortage than to avoid one, or every checkpoint would do both. */
    uint64_t needed = store->room.is_short ? 2 * reserve_size : reserve_size + reserve_size / 2;
    size_t affordable =
        hf_max(hf_min(free_size, room_size) / ROOM_PER_LAYER,
               hf_min(store->checkpoint_size / LEAST_LAYER_DIVISOR, LEAST_LAYER_LIMIT));
    /* While no checkpoint can be made, only memory limits how many removals wait for one. */
    store->layer_limit = is_starved ? store->checkpoint_size + reserve_size
                                    : hf_min(store->checkpoint_size, affordable);
    store->room = (struct hf_store_room){
        .free_size = free_size,
        .is_short = is_starved || room_size < needed,
        .is_blocked = is_starved && hf_store_is_full(store),
    };
}

struct hf_store_room hf_store_room(const struct hf_store *store)
{
    return store->room;
}

static uint64_t estimate_live_size(const struct hf_store *store)
{
    const struct hf_summary *summary = hf_store_summary(store);
    uint64_t size = hf_summary_record_count(summary) * BYTES_PER_RECORD;
    for (unsigned i = 0; i < HF_SHELF_END; i++)
        size += summary->databases[i].size;
    return size;
}

uint64_t hf_store_room_to_send(const struct hf_store *store)
{
    return hf_room_to_make_copy(estimate_live_size(store));
}

uint64_t hf_store_room_to_refill(const struct hf_store *store)
{
    return hf_room_to_load_copy(estimate_live_size(store)) +
           2 * hf_checkpointer_shop(store->checkpointer)->gauge.reserve_size;
}

void hf_store_hurry(struct hf_store *store)
{
    store->is_hurried = true;
}

uint64_t hf_store_pulse(const struct hf_store *store)
{
    return hf_pulse_read(&hf_checkpointer_shop(store->checkpointer)->pulse);
}
