/* hf_txn_sweep(). There is no index of deadlines: it reads each one where it lies, and looks a key
 * up properly only if that one has passed. It skips the layers and databases where none can have.
 */
#include "base/clock.h"
#include "server/storage/internal.h"

enum {
    SLICE_US = 1000,
    EXPIRED_AT_ONCE = 256, /* Applying their entry holds up the loop of every member. */
    KEYS_BETWEEN_CLOCK_READINGS = 128,
    ROUNDS_BETWEEN_THOROUGH = 256,
};

struct sweeper {
    struct hf_txn *txn;
    void (*on_due)(struct hf_txn *txn, struct hf_slice key);
    struct hf_sweep_place *place;
    uint64_t end_us;
    bool out_of_time;
    struct hf_sweep result;
};

static void count_key(struct sweeper *sweeper)
{
    if (++sweeper->result.examined % KEYS_BETWEEN_CLOCK_READINGS == 0)
        sweeper->out_of_time = hf_clock_us() >= sweeper->end_us;
}

static bool goes_on(const struct sweeper *sweeper)
{
    return !sweeper->out_of_time && sweeper->result.expired < EXPIRED_AT_ONCE &&
           !hf_txn_failed(sweeper->txn);
}

static bool find_database(const struct sweeper *sweeper, struct hf_slice stored, unsigned *database)
{
    return hf_summary_find(&sweeper->txn->store->active->summary, hf_stored_key_generation(stored),
                           database);
}

/* Something newer may have renewed, replaced or deleted the key. */
static void expire_if_due(struct sweeper *sweeper, unsigned database, struct hf_slice stored,
                          struct hf_slice key)
{
    struct hf_txn *txn = sweeper->txn;
    struct hf_name name = hf_name_of(&txn->store->secret, stored, key);
    struct hf_found found;
    if (!hf_txn_find(txn, &name, HF_WANT_FACTS, &found) ||
        !hf_txn_has_passed(txn, found.item.deadline_ms))
        return;
    sweeper->result.expired++;
    if (database != HF_SHELF_SESSIONS) {
        hf_txn_expire(txn, database, &name);
        return;
    }
    sweeper->on_due(txn, key);
    sweeper->out_of_time = hf_clock_us() >= sweeper->end_us;
}

static uint32_t due_in(const struct sweeper *sweeper, const struct hf_layer *layer)
{
    return layer == NULL ? 0 : hf_horizon_due(&layer->horizon, sweeper->txn->now_ms);
}

static void sweep_layer(struct sweeper *sweeper, const struct hf_layer *layer)
{
    struct hf_sweep_place *place = sweeper->place;
    if (due_in(sweeper, layer) == 0 || !goes_on(sweeper) ||
        layer->base_index < place->layer_base_index || layer->base_index > place->last_base_index)
        return;
    if (layer->base_index > place->layer_base_index) {
        place->layer_base_index = layer->base_index;
        place->row = 0;
    }
    bool is_last = layer->base_index == place->last_base_index;
    size_t end = is_last ? place->last_row_count : layer->table.count;
    for (; place->row < end && goes_on(sweeper); place->row++) {
        const struct hf_row *row = hf_table_row(&layer->table, place->row);
        unsigned database;
        if (hf_txn_has_passed(sweeper->txn, row->deadline_ms) &&
            find_database(sweeper, row->stored, &database))
            expire_if_due(sweeper, database, row->stored, row->key);
        count_key(sweeper);
    }
}

static void expire_on_disk(struct sweeper *sweeper, unsigned database, const struct hf_walk *walk)
{
    struct hf_txn *txn = sweeper->txn;
    struct hf_slice key = hf_slice_skip(walk->stored, HF_GENERATION_SIZE);
    if (hf_stored_key_is_cut(walk->stored)) {
        struct hf_key_record record;
        struct hf_record_head head;
        hf_arena_reset(&txn->scratch);
        if (!hf_walk_decode(walk, &record) ||
            !hf_view_read_head(walk->view, record.address, &txn->scratch, &head, &key))
            return;
    }
    expire_if_due(sweeper, database, walk->stored, key);
}

/* These shelves are as large as that of the sessions. Their keys last for days or have no deadline,
 * and nobody waits to hear of their end. */
static bool is_passed_over(const struct sweeper *sweeper, unsigned database)
{
    return sweeper->place->round % ROUNDS_BETWEEN_THOROUGH != 0 &&
           (database == HF_SHELF_USERS || database == HF_SHELF_EVENTS ||
            database == HF_SHELF_FIELDS);
}

static bool is_in_round(const struct hf_sweep_place *place, unsigned database)
{
    return (place->databases >> database & 1) != 0;
}

/* Elements come after all else, and have no deadlines. */
static bool is_among_keys(const struct hf_walk *walk)
{
    return walk->valid && !hf_is_element_generation(hf_stored_key_generation(walk->stored));
}

/* Returns true if it reached the end. */
static bool sweep_disk(struct sweeper *sweeper)
{
    struct hf_view *view = &sweeper->txn->store->view;
    struct hf_stored_key *next = &sweeper->place->next_stored;
    struct hf_walk walk;
    if (sweeper->place->databases == 0)
        return true;
    hf_view_resume(view);
    hf_walk_open(&walk, view, hf_stored_key_view(next));
    uint64_t generation = UINT64_MAX;
    unsigned database = 0;
    while (is_among_keys(&walk) && goes_on(sweeper)) {
        count_key(sweeper);
        if (hf_stored_key_generation(walk.stored) != generation) {
            generation = hf_stored_key_generation(walk.stored);
            if (!find_database(sweeper, walk.stored, &database) ||
                !is_in_round(sweeper->place, database)) {
                hf_walk_skip_generation(&walk);
                continue;
            }
        }
        uint64_t deadline_ms = hf_key_record_deadline_hint(walk.record);
        hf_horizon_note(&sweeper->place->seen, database, deadline_ms);
        if (hf_txn_has_passed(sweeper->txn, deadline_ms))
            expire_on_disk(sweeper, database, &walk);
        hf_walk_next(&walk);
    }
    bool has_more = is_among_keys(&walk);
    if (has_more)
        hf_stored_key_copy(next, walk.stored);
    hf_walk_close(&walk);
    return !has_more;
}

static uint64_t count_round(const struct sweeper *sweeper)
{
    const struct hf_store *store = sweeper->txn->store;
    const struct hf_layer *layers[] = {store->frozen, store->sealed, store->active};
    uint64_t count = 0;
    for (size_t i = 0; i < HF_COUNT_OF(layers); i++)
        count += due_in(sweeper, layers[i]) != 0 ? layers[i]->table.count : 0;
    for (unsigned i = 0; i < HF_SHELF_END; i++)
        count += is_in_round(sweeper->place, i) ? store->durable.databases[i].count : 0;
    return count;
}

static void begin_round(struct sweeper *sweeper)
{
    const struct hf_store *store = sweeper->txn->store;
    struct hf_sweep_place *place = sweeper->place;
    *place = (struct hf_sweep_place){
        .begun = true,
        .round = place->round + 1,
        .last_base_index = store->active->base_index,
        .last_row_count = store->active->table.count,
        .horizon = place->horizon,
    };
    hf_horizon_clear(&place->seen);
    /* What is due in a layer may be in LMDB by the time that its turn comes. */
    uint32_t due = hf_horizon_due(&place->horizon, sweeper->txn->now_ms) |
                   due_in(sweeper, store->frozen) | due_in(sweeper, store->sealed) |
                   due_in(sweeper, store->active);
    for (unsigned i = 0; i < HF_SHELF_END; i++)
        place->databases |= is_passed_over(sweeper, i) ? 0 : due & UINT32_C(1) << i;
}

static void end_round(struct hf_sweep_place *place)
{
    for (unsigned i = 0; i < HF_SHELF_END; i++) {
        if (is_in_round(place, i))
            place->horizon.earliest_ms[i] = place->seen.earliest_ms[i];
    }
    place->begun = false;
}

struct hf_sweep hf_txn_sweep(struct hf_txn *txn,
                             void (*on_due)(struct hf_txn *txn, struct hf_slice key))
{
    struct hf_store *store = txn->store;
    struct sweeper sweeper = {
        .txn = txn, .on_due = on_due, .place = &store->sweep, .end_us = hf_clock_us() + SLICE_US};
    if (!store->sweep.begun)
        begin_round(&sweeper);
    sweeper.result.round_size = count_round(&sweeper);
    sweep_layer(&sweeper, store->frozen);
    sweep_layer(&sweeper, store->sealed);
    sweep_layer(&sweeper, store->active);
    if (goes_on(&sweeper) && sweep_disk(&sweeper)) {
        sweeper.result.wrapped = true;
        end_round(&store->sweep);
    }
    return sweeper.result;
}
