#include "server/storage/txn.h"

#include "base/bytes.h"
#include "server/storage/internal.h"

/* Room is held back for the totals that hf_txn_effects() adds. */
#define EFFECTS_ROOM (HF_EFFECTS_LIMIT - (size_t)HF_SHELF_END * HF_EFFECT_OVERHEAD_LIMIT)
/* And for a tagged write's answer, which is added once the write has had its share. */
#define ANSWER_ROOM (2 * HF_KEPT_REPLY_LIMIT)
/* Of values that are copied because they span blocks. */
#define GATHERED_LIMIT (256 * HF_MIB)
/* Of expired keys whose deletion an undo repeats, which must be quick. The sweep has the rest. */
#define EXPIRED_LIMIT (32 * HF_KIB)
#define KEPT_EFFECTS_CAPACITY HF_MIB

_Static_assert(HF_SHELF_END < 32, "changed_databases has a bit for each");

/* A key that exists, though perhaps past its deadline. */
struct found {
    struct hf_item item;
    bool on_disk; /* Then `record` says where the value is. */
    struct hf_key_record record;
};

void hf_txn_init(struct hf_txn *txn, struct hf_store *store)
{
    txn->store = store;
    hf_table_init(&txn->changes, HF_TABLE_BRIEF);
    hf_table_init(&txn->gathered, HF_TABLE_BRIEF);
}

void hf_txn_free(struct hf_txn *txn)
{
    hf_buffer_free(&txn->effects);
    hf_buffer_free(&txn->expired);
    hf_buffer_free(&txn->old_rows);
    hf_table_free(&txn->changes);
    hf_table_free(&txn->gathered);
    hf_merge_free(&txn->merge);
    hf_arena_free(&txn->places);
    hf_arena_free(&txn->scratch);
}

struct hf_txn *hf_txn_begin(struct hf_store *store, struct hf_position position, uint64_t now_ms)
{
    struct hf_txn *txn = &store->txn;
    hf_txn_forget_changes(txn);
    hf_buffer_shrink(&txn->old_rows, KEPT_EFFECTS_CAPACITY);
    hf_buffer_clear(&txn->expired);
    hf_buffer_shrink(&txn->effects, KEPT_EFFECTS_CAPACITY);
    hf_table_reset(&txn->changes);
    hf_table_reset(&txn->gathered);
    hf_arena_reset(&txn->places);
    txn->position = position;
    txn->now_ms = now_ms;
    txn->observed_index = 0;
    txn->listener = (struct hf_txn_listener){0};
    txn->last_sought.size = 0;
    return txn;
}

struct hf_position hf_txn_position(const struct hf_txn *txn)
{
    return txn->position;
}

uint64_t hf_txn_now_ms(const struct hf_txn *txn)
{
    return txn->now_ms;
}

void hf_txn_listen(struct hf_txn *txn, struct hf_txn_listener listener)
{
    txn->listener = listener;
}

static void announce(const struct hf_txn *txn, unsigned database, const struct hf_slice *key)
{
    if (txn->listener.on_change != NULL)
        txn->listener.on_change(txn->listener.context, database, key);
}

static bool has_changed(const struct hf_txn *txn, unsigned database)
{
    return (txn->changed_databases >> database & 1) != 0;
}

const struct hf_database *hf_txn_database(const struct hf_txn *txn, unsigned database)
{
    HF_ASSERT(database < HF_SHELF_END);
    return has_changed(txn, database) ? &txn->databases[database]
                                      : &txn->store->active->summary.databases[database];
}

static struct hf_database *change_database(struct hf_txn *txn, unsigned database)
{
    if (!has_changed(txn, database)) {
        hf_store_measure(txn->store);
        txn->databases[database] = *hf_txn_database(txn, database);
    }
    txn->changed_databases |= UINT32_C(1) << database;
    return &txn->databases[database];
}

static void observe(struct hf_txn *txn, uint64_t index)
{
    txn->observed_index = hf_max(txn->observed_index, index);
}

static struct hf_name name_in(struct hf_txn *txn, unsigned database, struct hf_slice key,
                              struct hf_stored_key *room)
{
    HF_ASSERT(key.size <= HF_KEY_LIMIT);
    const struct hf_database *current = hf_txn_database(txn, database);
    observe(txn, current->flushed_index);
    return hf_name_of(&txn->store->secret, hf_stored_key_make(room, current->generation, key), key);
}

static bool find_on_disk(struct hf_txn *txn, const struct hf_name *name, struct found *found)
{
    if (!hf_slice_equal(hf_stored_key_view(&txn->last_sought), name->stored)) {
        hf_view_resume(&txn->store->view);
        txn->last_found = hf_view_find(&txn->store->view, name->stored, &txn->last_record);
        hf_stored_key_copy(&txn->last_sought, name->stored);
    }
    const struct hf_key_record *record = &txn->last_record;
    *found = (struct found){
        .item = {.value_size = record->value_size,
                 .deadline_ms = record->deadline_ms,
                 .version = record->version},
        .on_disk = true,
        .record = *record,
    };
    return txn->last_found;
}

/* Returns the newest row that sets or deletes the key, or NULL. *renewal gets the newest row above
 * that one which only sets a deadline. */
static const struct hf_row *find_in_memory(struct hf_txn *txn, const struct hf_name *name,
                                           const struct hf_row **renewal)
{
    const struct hf_store *store = txn->store;
    const struct hf_table *tables[] = {&txn->changes, &store->active->table,
                                       store->sealed == NULL ? NULL : &store->sealed->table,
                                       store->frozen == NULL ? NULL : &store->frozen->table};
    if (store->frozen != NULL)
        hf_table_prefetch(&store->frozen->table, name);
    for (size_t i = 0; i < HF_COUNT_OF(tables); i++) {
        const struct hf_row *row = tables[i] == NULL ? NULL : hf_table_find(tables[i], name);
        if (row == NULL || row->kind == HF_ROW_BLANK)
            continue;
        if (tables[i] != &txn->changes)
            observe(txn, row->changed_index);
        if (row->kind != HF_ROW_DEADLINE)
            return row;
        if (*renewal == NULL)
            *renewal = row;
    }
    return NULL;
}

static bool find(struct hf_txn *txn, const struct hf_name *name, struct found *found)
{
    if (hf_txn_failed(txn))
        return false;
    const struct hf_row *renewal = NULL;
    const struct hf_row *row = find_in_memory(txn, name, &renewal);
    if (row == NULL ? !find_on_disk(txn, name, found) : row->kind == HF_ROW_DELETED)
        return false;
    if (row != NULL)
        *found = (struct found){.item = {.value = row->value,
                                         .value_size = row->value.size,
                                         .deadline_ms = row->deadline_ms,
                                         .version = row->version}};
    if (renewal != NULL)
        found->item.deadline_ms = renewal->deadline_ms;
    return true;
}

bool hf_txn_holds(struct hf_txn *txn, const struct hf_name *name, uint64_t *deadline_ms)
{
    struct found found;
    if (!find(txn, name, &found))
        return false;
    *deadline_ms = found.item.deadline_ms;
    return true;
}

static bool add_effect(struct hf_txn *txn, unsigned database, const struct hf_effect *effect)
{
    size_t size = HF_EFFECT_OVERHEAD_LIMIT + effect->key.size + effect->value.size;
    size_t room = database == HF_SHELF_ANSWERS ? EFFECTS_ROOM : EFFECTS_ROOM - ANSWER_ROOM;
    if (hf_buffer_size(&txn->effects) + size > room)
        hf_fault_set(&txn->refusal, HF_TOO_LARGE, "the request changes more than %zu MiB",
                     HF_EFFECTS_LIMIT / HF_MIB);
    if (hf_txn_failed(txn))
        return false;
    hf_effect_put(&txn->effects, effect);
    return true;
}

static bool change_key(struct hf_txn *txn, unsigned database, const struct hf_name *name,
                       struct hf_effect effect)
{
    effect.generation = hf_stored_key_generation(name->stored);
    effect.key = name->key;
    if (!add_effect(txn, database, &effect))
        return false;
    struct hf_row *row = hf_table_add(&txn->changes, name);
    if (txn->is_marked)
        hf_txn_keep_row(txn, row);
    hf_table_apply(&txn->changes, row, &effect, txn->position);
    announce(txn, database, &name->key);
    return true;
}

static void remove_found(struct hf_txn *txn, unsigned database, const struct hf_name *name,
                         const struct found *found)
{
    if (!change_key(txn, database, name, (struct hf_effect){.kind = HF_EFFECT_DELETE}))
        return;
    struct hf_database *totals = change_database(txn, database);
    totals->count--;
    totals->size -= name->key.size + found->item.value_size;
}

void hf_txn_remove(struct hf_txn *txn, unsigned database, const struct hf_name *name)
{
    struct found found;
    if (find(txn, name, &found))
        remove_found(txn, database, name, &found);
}

static bool find_live(struct hf_txn *txn, unsigned database, const struct hf_name *name,
                      struct found *found)
{
    if (!find(txn, name, found))
        return false;
    if (!hf_txn_has_passed(txn, found->item.deadline_ms) || database == HF_SHELF_SESSIONS)
        return true;
    remove_found(txn, database, name, found);
    if (hf_buffer_size(&txn->expired) < EXPIRED_LIMIT) {
        hf_put_u8(&txn->expired, (uint8_t)database);
        hf_put_sized(&txn->expired, name->key);
    }
    return false;
}

static bool read_value(struct hf_txn *txn, const struct hf_name *name,
                       const struct hf_key_record *record, struct hf_slice *value)
{
    struct hf_view *view = &txn->store->view;
    struct hf_arena *arena = &txn->gathered.values;
    struct hf_slice key;
    size_t size = hf_record_size(record->key_size, record->value_size);
    if (!hf_spans_blocks(record->address, size))
        return hf_view_read(view, record, arena, &key, value);

    /* However often a request reads a large value, it is gathered once. */
    struct hf_row *row = hf_table_add(&txn->gathered, name);
    if (row->kind == HF_ROW_BLANK) {
        if (arena->used + size > GATHERED_LIMIT)
            hf_fault_set(&txn->refusal, HF_TOO_LARGE, "the request reads more than %zu MiB",
                         GATHERED_LIMIT / HF_MIB);
        if (hf_txn_failed(txn) || !hf_view_read(view, record, arena, &key, &row->value))
            return false;
        row->kind = HF_ROW_VALUE;
    }
    *value = row->value;
    return true;
}

bool hf_txn_get(struct hf_txn *txn, unsigned database, struct hf_slice key, struct hf_item *item)
{
    struct hf_stored_key room;
    struct hf_name name = name_in(txn, database, key, &room);
    struct found found;
    if (!find_live(txn, database, &name, &found) ||
        (found.on_disk && !read_value(txn, &name, &found.record, &found.item.value)))
        return false;
    *item = found.item;
    return true;
}

bool hf_txn_peek(struct hf_txn *txn, unsigned database, struct hf_slice key, struct hf_item *item)
{
    struct hf_stored_key room;
    struct hf_name name = name_in(txn, database, key, &room);
    struct found found;
    if (!find_live(txn, database, &name, &found))
        return false;
    *item = found.item;
    item->value = (struct hf_slice){0};
    return true;
}

struct hf_position hf_txn_put(struct hf_txn *txn, unsigned database, struct hf_slice key,
                              struct hf_slice value, uint64_t deadline_ms)
{
    HF_ASSERT(value.size <= HF_VALUE_LIMIT);
    struct hf_stored_key room;
    struct hf_name name = name_in(txn, database, key, &room);
    struct found found;
    bool counted = find(txn, &name, &found);
    struct hf_effect effect = {.kind = HF_EFFECT_PUT, .value = value, .deadline_ms = deadline_ms};
    if (change_key(txn, database, &name, effect)) {
        struct hf_database *totals = change_database(txn, database);
        totals->count += !counted;
        totals->size += counted ? value.size - found.item.value_size : key.size + value.size;
        txn->has_put |= hf_is_charged(database);
    }
    return txn->position;
}

bool hf_txn_set_deadline(struct hf_txn *txn, unsigned database, struct hf_slice key,
                         uint64_t deadline_ms)
{
    struct hf_stored_key room;
    struct hf_name name = name_in(txn, database, key, &room);
    struct found found;
    if (!find_live(txn, database, &name, &found))
        return false;
    struct hf_effect effect = {.kind = HF_EFFECT_DEADLINE, .deadline_ms = deadline_ms};
    if (deadline_ms != found.item.deadline_ms)
        change_key(txn, database, &name, effect);
    else if (database < HF_DATABASE_COUNT)
        announce(txn, database, &key); /* To WATCH it is a change, however the clock fell. */
    return true;
}

bool hf_txn_delete(struct hf_txn *txn, unsigned database, struct hf_slice key)
{
    struct hf_stored_key room;
    struct hf_name name = name_in(txn, database, key, &room);
    struct found found;
    if (!find_live(txn, database, &name, &found))
        return false;
    remove_found(txn, database, &name, &found);
    return true;
}

uint64_t hf_txn_count(struct hf_txn *txn, unsigned database)
{
    hf_txn_observe_all(txn);
    return hf_txn_failed(txn) ? 0 : hf_txn_database(txn, database)->count;
}

void hf_txn_flush(struct hf_txn *txn, unsigned database)
{
    HF_ASSERT(database < HF_DATABASE_COUNT);
    if (hf_txn_count(txn, database) == 0)
        return;
    struct hf_effect effect = {
        .kind = HF_EFFECT_DATABASE,
        .database = database,
        .generation = txn->store->active->summary.next_generation + txn->flush_count,
    };
    if (!add_effect(txn, database, &effect))
        return;
    txn->flush_count++;
    *change_database(txn, database) = (struct hf_database){.generation = effect.generation};
    announce(txn, database, NULL);
}

enum hf_status hf_txn_status(const struct hf_txn *txn, struct hf_error *err)
{
    const struct hf_fault *damage = &txn->store->fault;
    return hf_fault_report(hf_faulted(damage) ? damage : &txn->refusal, err);
}

struct hf_growth hf_txn_growth(const struct hf_txn *txn)
{
    const struct hf_database *before = txn->store->active->summary.databases;
    struct hf_growth growth = {.has_put = txn->has_put};
    for (unsigned i = 0; txn->changed_databases >> i != 0; i++) {
        if (has_changed(txn, i) && hf_is_charged(i))
            growth.bytes += (int64_t)(txn->databases[i].size - before[i].size);
    }
    return growth;
}

/* Even totals that stay the same are stated, for an entry with none is taken for one of format 1.
 * A flush has stated those of an empty database. */
static bool needs_totals(const struct hf_txn *txn, unsigned database)
{
    const struct hf_database *before = &txn->store->active->summary.databases[database];
    const struct hf_database *after = &txn->databases[database];
    return after->generation == before->generation || after->count > 0;
}

struct hf_slice hf_txn_effects(struct hf_txn *txn)
{
    if (hf_txn_failed(txn))
        return (struct hf_slice){0};
    for (unsigned i = 0; txn->changed_databases >> i != 0; i++) {
        if (!has_changed(txn, i) || !needs_totals(txn, i))
            continue;
        struct hf_effect effect = {
            .kind = HF_EFFECT_DATABASE,
            .database = i,
            .generation = txn->databases[i].generation,
            .count = txn->databases[i].count,
            .size = txn->databases[i].size,
        };
        hf_effect_put(&txn->effects, &effect);
    }
    return hf_buffer_view(&txn->effects);
}

uint64_t hf_txn_observed_index(const struct hf_txn *txn)
{
    return txn->observed_index;
}
