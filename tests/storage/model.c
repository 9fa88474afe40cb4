#include "model.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/random.h"
#include "elements.h"
#include "files.h"
#include "proto/limits.h"
#include "server/storage/audit.h"

enum {
    ORDERED_PREFIX_SIZE = 400, /* Keys that share this much may be scanned in any order. */
    NUMBER_SIZE = sizeof(uint32_t)
};

enum call {
    PUT,
    RENEW,
    DELETE,
    GET,
    PEEK,
    EDIT,
    MOVE,
    WIDE
};

struct model_value {
    bool present;
    enum hf_type type;
    bool is_spread;
    const struct model_elements *elements; /* Of a collection; a string has the next two. */
    uint64_t seed;
    size_t size;
    uint64_t deadline_ms;
    struct hf_position version;
};

struct overwritten {
    uint64_t index;
    struct model_value *place;
    struct model_value before;
};

/* One transaction on both sides. */
struct pair {
    struct model *model;
    struct rig *rig;
    struct hf_txn *txn;
};

static uint64_t pick(struct model *model, uint64_t count)
{
    return hf_prng_next(&model->random) % count;
}

/* Key 0 is empty. Every other is a run of one letter and then its number. */
static struct hf_slice make_key(struct model *model, size_t number)
{
    static const size_t long_sizes[] = {471, 472, 502, 503, 504, 512, 700, HF_KEY_LIMIT};
    if (number == 0)
        return HF_LITERAL("");
    size_t size = pick(model, 10) == 0 ? long_sizes[pick(model, HF_COUNT_OF(long_sizes))]
                                       : NUMBER_SIZE + pick(model, 40);
    char *key = memset(hf_arena_alloc(&model->key_bytes, size), "\0a\xff"[pick(model, 3)], size);
    hf_store_u32(key + size - NUMBER_SIZE, (uint32_t)number);
    return hf_slice_of(key, size);
}

static size_t number_of(struct hf_slice key)
{
    return key.size == 0 ? 0 : hf_load_u32(key.data + key.size - NUMBER_SIZE);
}

void model_init(struct model *model, uint64_t seed, size_t key_count)
{
    *model = (struct model){
        .random = seed,
        .key_count = key_count,
        .flushes = true,
        .keys = hf_alloc(key_count * sizeof(*model->keys)),
        .values = hf_alloc(MODEL_DATABASE_COUNT * key_count * sizeof(*model->values)),
    };
    for (size_t i = 0; i < key_count; i++)
        model->keys[i] = make_key(model, i);
}

void model_free(struct model *model)
{
    free(model->keys);
    free(model->values);
    hf_buffer_free(&model->history);
    hf_buffer_free(&model->found_expired);
    hf_buffer_free(&model->value_room);
    hf_arena_free(&model->key_bytes);
    hf_arena_free(&model->elements);
}

static struct model_value *value_at(const struct model *model, unsigned database, size_t number)
{
    return &model->values[database * model->key_count + number];
}

/* Remembers what was there, and returns `place` for the caller to change. */
static struct model_value *change(const struct pair *pair, struct model_value *place)
{
    struct overwritten record = {pair->rig->last_index + 1, place, *place};
    hf_buffer_append(&pair->model->history, hf_slice_of(&record, sizeof(record)));
    return place;
}

void model_rewind(struct model *model, uint64_t index)
{
    struct overwritten record;
    for (size_t size = hf_buffer_size(&model->history); size > 0; size -= sizeof(record)) {
        memcpy(&record, hf_buffer_data(&model->history) + size - sizeof(record), sizeof(record));
        if (record.index <= index)
            return;
        *record.place = record.before;
        hf_buffer_truncate(&model->history, size - sizeof(record));
    }
}

/* As in the store, finding a key past its deadline deletes it. */
static bool is_live(const struct pair *pair, struct model_value *value)
{
    if (value->present && value->deadline_ms != 0 && value->deadline_ms < pair->rig->now_ms)
        change(pair, value)->present = false;
    return value->present;
}

/* The same for a key that was asked for by name, whose expiry outlasts an undo. */
static bool ask(const struct pair *pair, struct model_value *value)
{
    bool was_present = value->present;
    if (!is_live(pair, value) && was_present) {
        size_t place = (size_t)(value - pair->model->values);
        hf_put_u32(&pair->model->found_expired, (uint32_t)place);
    }
    return value->present;
}

static void undo(const struct pair *pair)
{
    struct model *model = pair->model;
    hf_txn_undo(pair->txn);
    model_rewind(model, pair->rig->last_index);
    struct hf_buffer places = model->found_expired;
    model->found_expired = (struct hf_buffer){0};
    for (struct hf_reader reader = {.rest = hf_buffer_view(&places)}; reader.rest.size > 0;)
        ask(pair, &model->values[hf_take_u32(&reader)]);
    hf_buffer_free(&places);
}

static struct hf_slice bytes_of(struct model *model, const struct model_value *value)
{
    hf_buffer_clear(&model->value_room);
    fill_bytes(&model->value_room, value->size, value->seed);
    return hf_buffer_view(&model->value_room);
}

static void compare_key(const struct pair *pair, unsigned database, size_t number, bool with_value)
{
    struct model_value *value = value_at(pair->model, database, number);
    struct hf_item item = {0};
    struct hf_slice key = pair->model->keys[number];
    bool found = (with_value ? hf_txn_get : hf_txn_peek)(pair->txn, database, key, &item);
    assert_int_equal(found, ask(pair, value));
    if (!found)
        return;
    assert_int_equal(item.type, value->type);
    assert_int_equal(item.deadline_ms, value->deadline_ms);
    assert_true(hf_position_equal(item.version, value->version));
    struct hf_collection collection;
    if (value->type == HF_TYPE_STRING) {
        assert_int_equal(item.value_size, value->size);
        assert_true(!with_value || hf_slice_equal(item.value, bytes_of(pair->model, value)));
    } else if (with_value) {
        assert_true(hf_collection_open(&collection, pair->txn, database, key, value->type));
        elements_compare(value->elements, &collection, &pair->model->random);
    }
}

static void compare_count(const struct pair *pair, unsigned database)
{
    uint64_t count = 0;
    for (size_t i = 0; i < pair->model->key_count; i++)
        count += value_at(pair->model, database, i)->present;
    assert_int_equal(hf_txn_count(pair->txn, database), count);
}

struct tally {
    struct model *model;
    bool *seen;
    size_t previous; /* The number of the last key. The empty one comes before all. */
};

static struct hf_slice ordered_part(struct hf_slice key)
{
    return hf_slice_of(key.data, hf_min(key.size, ORDERED_PREFIX_SIZE));
}

static bool tally_key(void *context, struct hf_slice key)
{
    struct tally *tally = context;
    size_t number = number_of(key);
    assert_true(number < tally->model->key_count);
    assert_true(hf_slice_equal(key, tally->model->keys[number]));
    assert_false(tally->seen[number]);
    struct hf_slice previous = tally->model->keys[tally->previous];
    assert_true(hf_slice_compare(ordered_part(previous), ordered_part(key)) <= 0);
    tally->seen[number] = true;
    tally->previous = number;
    return pick(tally->model, 50) != 0;
}

static void compare_scan(const struct pair *pair, unsigned database, struct hf_slice prefix)
{
    struct model *model = pair->model;
    struct tally tally = {.model = model, .seen = hf_alloc(model->key_count)};
    struct hf_scan scan = {
        .database = database, .prefix = prefix, .visit = tally_key, .context = &tally};
    do {
        assert_true(scan.place.size <= HF_SCAN_PLACE_LIMIT);
        scan.budget = 1 + pick(model, 100);
    } while (hf_txn_scan(pair->txn, &scan));

    for (size_t i = 0; i < model->key_count; i++) {
        bool expected = hf_slice_starts_with(model->keys[i], prefix) &&
                        is_live(pair, value_at(model, database, i));
        assert_int_equal(tally.seen[i], expected);
    }
    free(tally.seen);
}

/* Half of database 0, which is never flushed, is like a long session: often renewed and seldom
 * replaced. Those are the records that cleaning has to move. */
static bool is_lasting(unsigned database, size_t number)
{
    return database == 0 && number % 2 == 1;
}

static uint64_t pick_deadline(const struct pair *pair, unsigned database, size_t number)
{
    uint64_t earliest_ms = pair->rig->now_ms + (is_lasting(database, number) ? 1000000 : 0);
    return pick(pair->model, 2) == 0 ? HF_NO_DEADLINE : earliest_ms + pick(pair->model, 500);
}

static void put(const struct pair *pair, unsigned database, size_t number)
{
    struct model *model = pair->model;
    struct model_value *value = change(pair, value_at(model, database, number));
    size_t size_limit = pick(model, 500) == 0 ? 200 * HF_KIB : HF_MIB / 2 / model->key_count + 200;
    *value = (struct model_value){.present = true, .seed = hf_prng_next(&model->random)};
    value->size = pick(model, 20) == 0 ? 0 : pick(model, size_limit);
    value->deadline_ms = pick_deadline(pair, database, number);
    value->version = (struct hf_position){pair->rig->epoch, pair->rig->last_index + 1};
    hf_txn_put(pair->txn, database, model->keys[number], bytes_of(model, value),
               value->deadline_ms);
}

static void edit(const struct pair *pair, unsigned database, size_t number)
{
    struct model *model = pair->model;
    struct model_value *value = value_at(model, database, number);
    enum hf_type type = number % 3 == 0 ? HF_TYPE_SET : HF_TYPE_HASH;
    struct hf_collection collection;
    bool opened = hf_collection_open(&collection, pair->txn, database, model->keys[number], type);
    assert_int_equal(opened, !ask(pair, value) || value->type == type);
    if (!opened)
        return;
    struct model_elements *elements = hf_arena_alloc(&model->elements, sizeof(*elements));
    *elements = value->present ? *value->elements : (struct model_elements){0};
    bool wrote = elements_edit(elements, &collection, &model->random);
    hf_collection_close(&collection);
    if (!wrote)
        return;
    struct model_value edited = {
        .present = elements->count > 0,
        .type = type,
        .is_spread = collection.is_spread,
        .elements = elements,
        .deadline_ms = value->present ? value->deadline_ms : HF_NO_DEADLINE,
        .version = hf_txn_position(pair->txn),
    };
    *change(pair, value) = edited;
}

static void move(const struct pair *pair, unsigned database, size_t number)
{
    struct model *model = pair->model;
    unsigned to_database = (unsigned)pick(model, MODEL_DATABASE_COUNT);
    size_t to_number = pick(model, model->key_count);
    struct model_value *from = value_at(model, database, number);
    struct model_value *to = value_at(model, to_database, to_number);
    bool found =
        hf_txn_move(pair->txn, database, model->keys[number], to_database, model->keys[to_number]);
    assert_int_equal(found, ask(pair, from));
    if (!found || from == to)
        return;
    *change(pair, to) = *from;
    to->version = hf_txn_position(pair->txn);
    change(pair, from)->present = false;
}

static void set_deadline(const struct pair *pair, unsigned database, size_t number)
{
    struct model_value *value = value_at(pair->model, database, number);
    uint64_t deadline_ms = pick_deadline(pair, database, number);
    bool found = hf_txn_set_deadline(pair->txn, database, pair->model->keys[number], deadline_ms);
    assert_int_equal(found, ask(pair, value));
    if (found && deadline_ms != value->deadline_ms)
        change(pair, value)->deadline_ms = deadline_ms;
}

static void delete_key(const struct pair *pair, unsigned database, size_t number)
{
    struct model_value *value = value_at(pair->model, database, number);
    bool found = hf_txn_delete(pair->txn, database, pair->model->keys[number]);
    assert_int_equal(found, ask(pair, value));
    if (found)
        change(pair, value)->present = false;
}

static void flush(const struct pair *pair, unsigned database)
{
    hf_txn_flush(pair->txn, database);
    for (size_t i = 0; i < pair->model->key_count; i++)
        if (value_at(pair->model, database, i)->present)
            change(pair, value_at(pair->model, database, i))->present = false;
}

/* Calls that cost as much as there are keys, and so are made the less often the more there are. */
static void make_wide_call(const struct pair *pair, unsigned database, struct hf_slice key)
{
    struct model *model = pair->model;
    switch (pick(model, 8)) {
    case 0:
        if (model->flushes && database != 0)
            flush(pair, database);
        break;
    case 1: undo(pair); break;
    case 2:
    case 3: compare_count(pair, database); break;
    default: compare_scan(pair, database, hf_slice_of(key.data, pick(model, key.size + 1)));
    }
}

static void make_call(const struct pair *pair)
{
    struct model *model = pair->model;
    unsigned database = (unsigned)pick(model, MODEL_DATABASE_COUNT);
    size_t number = pick(model, model->key_count);
    static const enum call calls[] = {PUT,   PUT,    PUT, PUT, PUT,  RENEW,
                                      RENEW, DELETE, GET, GET, PEEK, MOVE};
    enum call call = calls[pick(model, HF_COUNT_OF(calls))];
    if (call == PUT && number % 4 >= 2 && pick(model, 10) != 0)
        call = EDIT;
    bool spared = is_lasting(database, number) && value_at(model, database, number)->present &&
                  pick(model, 50) != 0;
    if (spared && (call == PUT || call == DELETE || call == MOVE))
        call = RENEW;
    if (pick(model, model->key_count) == 0)
        call = WIDE;
    switch (call) {
    case PUT: put(pair, database, number); break;
    case RENEW: set_deadline(pair, database, number); break;
    case DELETE: delete_key(pair, database, number); break;
    case GET:
    case PEEK: compare_key(pair, database, number, call == GET); break;
    case EDIT: edit(pair, database, number); break;
    case MOVE: move(pair, database, number); break;
    case WIDE: make_wide_call(pair, database, model->keys[number]); break;
    }
}

void model_transact(struct model *model, struct rig *rig, size_t call_count)
{
    struct pair pair = {model, rig, rig_begin(rig)};
    hf_buffer_clear(&model->found_expired);
    for (size_t i = 0; i < call_count; i++)
        make_call(&pair);
    assert_ok(hf_txn_status(pair.txn, &rig->err));
    rig_append(rig, hf_txn_effects(pair.txn), HF_LITERAL(""));
}

void model_sweep(struct model *model, struct rig *rig)
{
    struct pair pair = {model, rig, rig_begin(rig)};
    while (!hf_txn_sweep(pair.txn, NULL).wrapped)
        assert_ok(hf_txn_status(pair.txn, &rig->err));
    for (unsigned database = 0; database < MODEL_DATABASE_COUNT; database++) {
        for (size_t i = 0; i < model->key_count; i++)
            is_live(&pair, value_at(model, database, i));
        compare_count(&pair, database);
    }
    rig_commit(rig, pair.txn);
}

static uint64_t data_size(const struct model *model)
{
    uint64_t size = 0;
    for (size_t i = 0; i < MODEL_DATABASE_COUNT * model->key_count; i++) {
        const struct model_value *value = &model->values[i];
        if (!value->present)
            continue;
        size += model->keys[i % model->key_count].size + value->size;
        if (value->type != HF_TYPE_STRING)
            size += elements_size(value->elements, value->type, value->is_spread);
    }
    return size;
}

void model_check_file(const struct model *model, struct rig *rig)
{
    size_t count = 0;
    for (size_t i = 0; i < MODEL_DATABASE_COUNT * model->key_count; i++) {
        const struct model_value *value = &model->values[i];
        count += value->present ? 1 + (value->is_spread ? value->elements->count : 0) : 0;
    }
    files_await_key_count(rig, count);
    rig_close(rig);
    struct hf_audit_findings findings;
    assert_ok(hf_audit_whole(rig->path, &findings, &rig->err));
    rig_reopen(rig);
}

void model_check(struct model *model, struct rig *rig)
{
    assert_int_equal(hf_store_data_size(rig->store), data_size(model));
    for (unsigned database = 0; database < MODEL_DATABASE_COUNT; database++) {
        struct pair pair = {model, rig, rig_begin(rig)};
        compare_count(&pair, database);
        for (size_t i = 0; i < model->key_count; i++)
            compare_key(&pair, database, i, true);
        compare_scan(&pair, database, HF_LITERAL(""));
        assert_ok(hf_txn_status(pair.txn, &rig->err));
    }
    model_rewind(model, rig->last_index);
}
