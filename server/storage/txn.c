#include "server/storage/txn.h"

#include "base/bytes.h"
#include "server/storage/internal.h"
#include "server/storage/notices.h"

/* Room is held back for the totals that hf_txn_effects() adds. */
#define EFFECTS_ROOM (HF_EFFECTS_LIMIT - (size_t)HF_SHELF_END * HF_EFFECT_OVERHEAD_LIMIT)
/* And for a tagged write's answer, which is added once the write has had its share. */
#define ANSWER_ROOM (2 * HF_KEPT_REPLY_LIMIT)
/* Of expired keys whose deletion an undo repeats, which must be quick. The sweep has the rest. */
#define EXPIRED_LIMIT (32 * HF_KIB)
#define KEPT_EFFECTS_CAPACITY HF_MIB

_Static_assert(HF_SHELF_END < 32, "changed_databases has a bit for each");

void hf_txn_init(struct hf_txn *txn, struct hf_store *store)
{
    txn->store = store;
    hf_table_init(&txn->changes, HF_TABLE_BRIEF);
    hf_table_init(&txn->gathered, HF_TABLE_BRIEF);
}

void hf_txn_free(struct hf_txn *txn)
{
    hf_buffer_free(&txn->effects);
    hf_buffer_free(&txn->deeds);
    hf_buffer_free(&txn->remarks);
    hf_buffer_free(&txn->expired);
    hf_buffer_free(&txn->old_rows);
    hf_buffer_free(&txn->element_key);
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
    if (txn->journal.databases != 0)
        hf_buffer_shrink(&txn->deeds, KEPT_EFFECTS_CAPACITY);
    hf_buffer_clear(&txn->expired);
    hf_buffer_shrink(&txn->effects, KEPT_EFFECTS_CAPACITY);
    hf_table_reset(&txn->changes);
    hf_table_reset(&txn->gathered);
    hf_arena_reset(&txn->places);
    txn->position = position;
    txn->now_ms = now_ms;
    txn->observed_index = 0;
    txn->listener = (struct hf_txn_listener){0};
    txn->journal.databases = 0;
    txn->notices = 0;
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

void hf_txn_announce(const struct hf_txn *txn, unsigned database, struct hf_slice key)
{
    announce(txn, database, &key);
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

static enum hf_status check_raise(const struct hf_txn *txn, struct hf_error *err)
{
    if (txn->store->active->summary.format == HF_STORE_FORMAT_NEWER ||
        txn->listener.check_raise == NULL)
        return HF_OK;
    return txn->listener.check_raise(txn->listener.context, err);
}

static struct hf_database *change_database(struct hf_txn *txn, unsigned database)
{
    if (!has_changed(txn, database)) {
        if (hf_needs_newer_format(database) && !hf_txn_failed(txn))
            txn->refusal.status = check_raise(txn, &txn->refusal.error);
        hf_store_measure(txn->store);
        txn->databases[database] = *hf_txn_database(txn, database);
    }
    txn->changed_databases |= UINT32_C(1) << database;
    return &txn->databases[database];
}

void hf_txn_raise_format(struct hf_txn *txn)
{
    if (txn->store->active->summary.format != HF_STORE_FORMAT_NEWER)
        (void)change_database(txn, HF_SHELF_SPACES);
}

bool hf_txn_may_raise_format(const struct hf_txn *txn)
{
    return check_raise(txn, NULL) == HF_OK;
}

static struct hf_name name_in(struct hf_txn *txn, unsigned database, struct hf_slice key,
                              struct hf_stored_key *room)
{
    HF_ASSERT(key.size <= HF_KEY_LIMIT);
    const struct hf_database *current = hf_txn_database(txn, database);
    hf_txn_observe(txn, current->flushed_index);
    return hf_name_of(&txn->store->secret, hf_stored_key_make(room, current->generation, key), key);
}

static bool add_effect(struct hf_txn *txn, unsigned database, const struct hf_effect *effect)
{
    size_t size = HF_EFFECT_OVERHEAD_LIMIT + effect->key.size + effect->value.size;
    size_t room = database == HF_SHELF_ANSWERS ? EFFECTS_ROOM : EFFECTS_ROOM - ANSWER_ROOM;
    if (hf_buffer_size(&txn->effects) + size > room)
        hf_fault_set(&txn->refusal, HF_TOO_LARGE, "the request would change more than %zu MiB",
                     HF_EFFECTS_LIMIT / HF_MIB);
    if (hf_txn_failed(txn))
        return false;
    hf_effect_put(&txn->effects, effect);
    return true;
}

void hf_txn_publish(struct hf_txn *txn, struct hf_slice channel, struct hf_slice message)
{
    HF_ASSERT(channel.size <= HF_CHANNEL_LIMIT && message.size <= HF_VALUE_LIMIT);
    add_effect(txn, 0,
               &(struct hf_effect){.kind = HF_EFFECT_MESSAGE, .key = channel, .value = message});
}

bool hf_txn_change(struct hf_txn *txn, unsigned database, const struct hf_name *name,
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
    if (!hf_is_element_generation(effect.generation))
        announce(txn, database, &name->key);
    return true;
}

/* All zeros unless the key holds a spread collection. */
static struct hf_root root_of(struct hf_txn *txn, const struct hf_name *name,
                              struct hf_found *found)
{
    if (!found->item.is_spread || !hf_txn_load(txn, name, found))
        return (struct hf_root){0};
    return hf_root_decode(found->item.value);
}

uint64_t hf_txn_weigh(struct hf_txn *txn, const struct hf_name *name, struct hf_found *found)
{
    return name->key.size + found->item.value_size + root_of(txn, name, found).size;
}

/* Takes a key's old value out of the totals, and returns its size. Its elements go too, unless they
 * are `kept`. */
static uint64_t release(struct hf_txn *txn, unsigned database, const struct hf_name *name,
                        struct hf_found *old, const struct hf_root *kept)
{
    struct hf_root root = root_of(txn, name, old);
    uint64_t size = name->key.size + old->item.value_size + root.size;
    struct hf_database *totals = change_database(txn, database);
    totals->count--;
    totals->size -= size;
    totals->element_count -= root.count;
    if (root.generation != 0 && root.generation != kept->generation)
        add_effect(txn, database,
                   &(struct hf_effect){.kind = HF_EFFECT_DROP, .generation = root.generation});
    return size;
}

static void remove_found(struct hf_txn *txn, unsigned database, const struct hf_name *name,
                         struct hf_found *found, struct hf_root kept)
{
    if (!hf_txn_change(txn, database, name, (struct hf_effect){.kind = HF_EFFECT_DELETE}))
        return;
    uint64_t old_size = release(txn, database, name, found, &kept);
    if (hf_txn_journals(txn, database))
        hf_txn_add_deed(
            txn, (struct hf_deed){HF_DEED_DELETE, database, name->key, .old_size = old_size});
}

static void expire_found(struct hf_txn *txn, unsigned database, const struct hf_name *name,
                         struct hf_found *found)
{
    remove_found(txn, database, name, found, (struct hf_root){0});
    hf_txn_notify(txn, HF_NOTIFY_EXPIRED, "expired", database, name->key);
}

void hf_txn_expire(struct hf_txn *txn, unsigned database, const struct hf_name *name)
{
    struct hf_found found;
    if (hf_txn_find(txn, name, HF_WANT_FACTS, &found))
        expire_found(txn, database, name, &found);
}

static bool find_live(struct hf_txn *txn, unsigned database, const struct hf_name *name,
                      enum hf_want want, struct hf_found *found)
{
    if (!hf_txn_find(txn, name, want, found))
        return false;
    if (!hf_txn_has_passed(txn, found->item.deadline_ms) || database == HF_SHELF_SESSIONS)
        return true;
    expire_found(txn, database, name, found);
    if (hf_buffer_size(&txn->expired) < EXPIRED_LIMIT) {
        hf_put_u8(&txn->expired, (uint8_t)database);
        hf_put_sized(&txn->expired, name->key);
    }
    return false;
}

bool hf_txn_get(struct hf_txn *txn, unsigned database, struct hf_slice key, struct hf_item *item)
{
    struct hf_stored_key room;
    struct hf_name name = name_in(txn, database, key, &room);
    struct hf_found found;
    if (!find_live(txn, database, &name, HF_WANT_VALUE, &found) || !hf_txn_load(txn, &name, &found))
        return false;
    *item = found.item;
    if (hf_txn_journals(txn, database) && !txn->journal.is_muted)
        txn->journal.on_read(txn->journal.context, database, key, item->value);
    return true;
}

bool hf_txn_peek(struct hf_txn *txn, unsigned database, struct hf_slice key, struct hf_item *item)
{
    struct hf_stored_key room;
    struct hf_name name = name_in(txn, database, key, &room);
    struct hf_found found;
    if (!find_live(txn, database, &name, HF_WANT_FACTS, &found))
        return false;
    *item = found.item;
    item->value = (struct hf_slice){0};
    return true;
}

static struct hf_root root_in(const struct hf_item *item)
{
    return item->is_spread ? hf_root_decode(item->value) : (struct hf_root){0};
}

/* `old` is NULL if there was no such key. A plain SET may replace one that has expired unseen. */
static void notify_if_new(struct hf_txn *txn, unsigned database, struct hf_slice key,
                          const struct hf_item *old)
{
    bool has_expired = old != NULL && hf_txn_has_passed(txn, old->deadline_ms);
    if (has_expired)
        hf_txn_notify(txn, HF_NOTIFY_EXPIRED, "expired", database, key);
    if (has_expired || old == NULL)
        hf_txn_notify(txn, HF_NOTIFY_NEW, "new", database, key);
}

void hf_txn_put_item(struct hf_txn *txn, unsigned database, struct hf_slice key,
                     const struct hf_item *item)
{
    HF_ASSERT(item->value.size <= HF_VALUE_LIMIT);
    struct hf_stored_key room;
    struct hf_name name = name_in(txn, database, key, &room);
    struct hf_found old;
    bool replaces = hf_txn_find(txn, &name, HF_WANT_FACTS, &old);
    struct hf_effect effect = {
        .kind = HF_EFFECT_PUT,
        .shape = {(uint8_t)item->type, item->is_spread},
        .value = item->value,
        .deadline_ms = item->deadline_ms,
    };
    if (!hf_txn_change(txn, database, &name, effect))
        return;
    struct hf_root root = root_in(item);
    uint64_t old_size = replaces ? release(txn, database, &name, &old, &root) : 0;
    uint64_t size = key.size + item->value.size + root.size;
    struct hf_database *totals = change_database(txn, database);
    totals->count++;
    totals->size += size;
    totals->element_count += root.count;
    txn->has_put |= hf_is_charged(database);
    if (hf_txn_journals(txn, database))
        hf_txn_add_deed(txn, (struct hf_deed){HF_DEED_PUT, database, key, old_size, size,
                                              .is_new = !replaces,
                                              .has_deadline = item->deadline_ms != HF_NO_DEADLINE});
    if (txn->notices != 0)
        notify_if_new(txn, database, key, replaces ? &old.item : NULL);
}

struct hf_position hf_txn_put(struct hf_txn *txn, unsigned database, struct hf_slice key,
                              struct hf_slice value, uint64_t deadline_ms)
{
    hf_txn_put_item(txn, database, key,
                    &(struct hf_item){.value = value, .deadline_ms = deadline_ms});
    return txn->position;
}

bool hf_txn_move(struct hf_txn *txn, unsigned database, struct hf_slice key, unsigned to_database,
                 struct hf_slice to_key)
{
    struct hf_stored_key room;
    struct hf_name name = name_in(txn, database, key, &room);
    struct hf_found found;
    if (!find_live(txn, database, &name, HF_WANT_VALUE, &found) || !hf_txn_load(txn, &name, &found))
        return false;
    if (database == to_database && hf_slice_equal(key, to_key))
        return true;
    struct hf_root root = root_in(&found.item);
    hf_txn_put_item(txn, to_database, to_key, &found.item);
    remove_found(txn, database, &name, &found, root);
    return true;
}

bool hf_txn_set_deadline(struct hf_txn *txn, unsigned database, struct hf_slice key,
                         uint64_t deadline_ms)
{
    struct hf_stored_key room;
    struct hf_name name = name_in(txn, database, key, &room);
    struct hf_found found;
    if (!find_live(txn, database, &name, HF_WANT_FACTS, &found))
        return false;
    struct hf_effect effect = {.kind = HF_EFFECT_DEADLINE, .deadline_ms = deadline_ms};
    if (deadline_ms != found.item.deadline_ms)
        hf_txn_change(txn, database, &name, effect);
    else if (database < HF_DATABASE_COUNT)
        announce(txn, database, &key); /* To WATCH it is a change, however the clock fell. */
    hf_txn_note(txn, HF_DEED_DEADLINE, database, key);
    return true;
}

bool hf_txn_delete(struct hf_txn *txn, unsigned database, struct hf_slice key)
{
    struct hf_stored_key room;
    struct hf_name name = name_in(txn, database, key, &room);
    struct hf_found found;
    if (!find_live(txn, database, &name, HF_WANT_FACTS, &found))
        return false;
    remove_found(txn, database, &name, &found, (struct hf_root){0});
    return true;
}

uint64_t hf_txn_count(struct hf_txn *txn, unsigned database)
{
    hf_txn_observe_all(txn);
    return hf_txn_failed(txn) ? 0 : hf_txn_database(txn, database)->count;
}

uint64_t hf_txn_new_generation(struct hf_txn *txn)
{
    return txn->store->active->summary.next_generation + txn->new_generation_count++;
}

void hf_txn_flush(struct hf_txn *txn, unsigned database)
{
    if (hf_txn_count(txn, database) == 0)
        return;
    struct hf_effect effect = {
        .kind = HF_EFFECT_DATABASE,
        .database = database,
        .generation = hf_txn_new_generation(txn),
    };
    if (!add_effect(txn, database, &effect))
        return;
    *change_database(txn, database) = (struct hf_database){.generation = effect.generation};
    announce(txn, database, NULL);
    hf_txn_note(txn, HF_DEED_FLUSH, database, HF_LITERAL(""));
}

void hf_txn_remark(struct hf_txn *txn, struct hf_slice text)
{
    hf_put_sized(&txn->remarks, text);
}

struct hf_slice hf_txn_remarks(const struct hf_txn *txn)
{
    return hf_buffer_view(&txn->remarks);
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

uint64_t hf_txn_data_size(const struct hf_txn *txn)
{
    return hf_store_data_size(txn->store) + (uint64_t)hf_txn_growth(txn).bytes;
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
            .element_count = txn->databases[i].element_count,
        };
        hf_effect_put(&txn->effects, &effect);
    }
    return hf_buffer_view(&txn->effects);
}

uint64_t hf_txn_observed_index(const struct hf_txn *txn)
{
    return txn->observed_index;
}
