/* Each page of keys is first surveyed, for types and sizes, and then read in batches. A batch fails
 * if a key has changed its type in between, and its keys are then read one by one. */
#include "client/import/export.h"

#include "base/bytes.h"
#include "client/op/op.h"
#include "proto/limits.h"

#define BATCH_BYTES HF_MIB /* A collection that is larger is scanned. */

enum {
    PAGE_KEYS = 500,
    SCAN_ELEMENTS = 1000,
    TRIES = 8, /* For a key that keeps changing, or a primary that is short of time. */
};

static const struct {
    const char *read;
    const char *scan;
} types[] = {
    [TYPE_STRING] = {"GET", NULL},
    [TYPE_HASH] = {"HGETALL", "HSCAN"},
    [TYPE_SET] = {"SMEMBERS", "SSCAN"},
};

struct entry {
    struct hf_slice key;
    bool exists;
    enum value_type type;
    uint64_t size;
};

/* One batch's replies, which last until it is freed. */
struct replies {
    struct hf_values values;
    struct hf_arena arena;
};

struct export
{
    struct hf_client *client;
    const struct export_plan *plan;
    struct hf_error *err;
    uint32_t timeout_ms;
    unsigned database;
    struct hf_buffer parts;
};

/* ---- Batches ---- */

static enum hf_status keep_replies(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    struct replies *replies = *(struct replies **)op->state;
    hf_values_take_array(&reply->values);
    hf_values_take_word(&reply->values, "OK");
    hf_values_take_word(&reply->values, "OK");
    hf_arena_free(&replies->arena);
    *replies = (struct replies){reply->values, hf_reply_take_arena(reply)};
    return HF_OK;
}

static struct hf_op *begin_batch(const struct export *export, struct replies *replies)
{
    static const struct hf_op_type type = {.decode = keep_replies};
    struct hf_op *op = hf_op_create(&type, &replies, sizeof(struct replies *));
    hf_op_take_options(op, &(struct hf_call_options){.size = sizeof(struct hf_call_options),
                                                     .timeout_ms = export->timeout_ms});
    hf_op_add_text(op, "HF.BATCH");
    hf_op_add_text(op, "2");
    hf_op_add_text(op, "SELECT");
    hf_op_add_u64(op, export->database);
    hf_op_add_text(op, "3"); /* Or every cache would forget which of its keys are in use. */
    hf_op_add_text(op, "CLIENT");
    hf_op_add_text(op, "NO-TOUCH");
    hf_op_add_text(op, "ON");
    return op;
}

/* `more` words are to follow the key. */
static void add_step(struct hf_op *op, const char *command, struct hf_slice key, size_t more)
{
    hf_op_add_u64(op, 2 + more);
    hf_op_add_text(op, command);
    hf_op_add(op, key);
}

static enum hf_status end_replies(const struct export *export, struct replies *replies,
                                  enum hf_status status)
{
    if (status == HF_OK && !hf_values_end(&replies->values))
        status = hf_fail(export->err, HF_INCOMPATIBLE,
                         "the answer was malformed: check that the tool and the members are of "
                         "matching releases");
    hf_arena_free(&replies->arena);
    return status;
}

/* ---- Keys ---- */

static enum hf_status survey(struct export *export, struct entry *entries, size_t count)
{
    struct replies replies = {0};
    struct hf_op *op = begin_batch(export, &replies);
    for (size_t i = 0; i < count; i++) {
        add_step(op, "TYPE", entries[i].key, 0);
        hf_op_add_text(op, "3");
        hf_op_add_text(op, "MEMORY");
        hf_op_add_text(op, "USAGE");
        hf_op_add(op, entries[i].key);
    }
    enum hf_status status = hf_op_run(export->client, op, export->err);
    struct hf_values *values = &replies.values;
    for (size_t i = 0; i < count && status == HF_OK; i++) {
        struct hf_slice name = hf_values_take_simple(values);
        enum value_type type = TYPE_STRING;
        while (type < HF_COUNT_OF(types) && !hf_slice_equal(name, hf_text(type_name(type))))
            type++;
        entries[i].exists = !hf_values_take_null(values);
        entries[i].type = type;
        if (entries[i].exists)
            entries[i].size = (uint64_t)hf_values_take_integer(values, 0, INT64_MAX);
        values->malformed |= entries[i].exists && type == HF_COUNT_OF(types);
    }
    return end_replies(export, &replies, status);
}

/* Returns false if the key is gone. */
static bool take_deadline(struct hf_values *values, struct piece *piece)
{
    int64_t deadline_ms = hf_values_take_integer(values, -2, INT64_MAX);
    piece->deadline_ms = deadline_ms < 0 ? 0 : (uint64_t)deadline_ms;
    return deadline_ms != -2;
}

static void take_parts(struct export *export, struct hf_values *values, size_t count,
                       struct piece *piece)
{
    hf_buffer_clear(&export->parts);
    for (size_t i = 0; i < count; i++) {
        struct hf_slice part = hf_values_take_bulk(values);
        hf_buffer_append(&export->parts, hf_slice_of(&part, sizeof(part)));
    }
    piece->parts = (const void *)hf_buffer_data(&export->parts);
    piece->part_count = count;
    values->malformed |= piece->type == TYPE_HASH && count % 2 != 0;
}

static enum hf_status pass_on(const struct export *export, const struct hf_values *values,
                              const struct piece *piece)
{
    return values->malformed ? HF_OK
                             : export->plan->on_piece(export->plan->context, piece, export->err);
}

static size_t take_part_count(struct hf_values *values, enum value_type type)
{
    if (type == TYPE_STRING)
        return !hf_values_take_null(values);
    return type == TYPE_HASH ? 2 * hf_values_take_map(values) : hf_values_take_array(values);
}

/* Sets *may_pass if nothing was passed on, and a fresh survey might do better. */
static enum hf_status read_whole(struct export *export, const struct entry *entries, size_t count,
                                 bool *may_pass)
{
    struct replies replies = {0};
    struct hf_op *op = begin_batch(export, &replies);
    for (size_t i = 0; i < count; i++) {
        add_step(op, "PEXPIRETIME", entries[i].key, 0);
        add_step(op, types[entries[i].type].read, entries[i].key, 0);
    }
    enum hf_status status = hf_op_run(export->client, op, export->err);
    *may_pass = status == HF_INVALID || status == HF_TOO_LARGE;
    struct hf_values *values = &replies.values;
    for (size_t i = 0; i < count && status == HF_OK; i++) {
        struct piece piece = {export->database, entries[i].key, .type = entries[i].type};
        bool exists = take_deadline(values, &piece);
        take_parts(export, values, take_part_count(values, piece.type), &piece);
        if (exists)
            status = pass_on(export, values, &piece);
    }
    return end_replies(export, &replies, status);
}

static enum hf_status read_in_pieces(struct export *export, const struct entry *entry)
{
    struct piece piece = {export->database, entry->key, entry->type, .has_more = true};
    struct hf_buffer cursor = {0};
    hf_buffer_append(&cursor, HF_LITERAL("0"));
    enum hf_status status = HF_OK;
    while (status == HF_OK && piece.has_more) {
        struct replies replies = {0};
        struct hf_op *op = begin_batch(export, &replies);
        add_step(op, "PEXPIRETIME", entry->key, 0);
        add_step(op, types[entry->type].scan, entry->key, 3);
        hf_op_add(op, hf_buffer_view(&cursor));
        hf_op_add_option(op, "COUNT", SCAN_ELEMENTS);
        status = hf_op_run(export->client, op, export->err);
        struct hf_values *values = &replies.values;
        struct piece timed = piece;
        if (take_deadline(values, &timed)) /* What was read of a key that is gone keeps its own. */
            piece = timed;
        hf_values_take_array_of(values, 2);
        hf_buffer_clear(&cursor);
        hf_buffer_append(&cursor, hf_values_take_bulk(values));
        piece.has_more = !hf_slice_equal(hf_buffer_view(&cursor), HF_LITERAL("0"));
        take_parts(export, values, hf_values_take_array(values), &piece);
        status = end_replies(export, &replies,
                             status == HF_OK ? pass_on(export, values, &piece) : status);
    }
    hf_buffer_free(&cursor);
    return status;
}

static bool needs_pieces(const struct entry *entry)
{
    return entry->type != TYPE_STRING && entry->size > BATCH_BYTES;
}

static enum hf_status read_alone(struct export *export, struct entry *entry)
{
    enum hf_status status = HF_OK;
    bool may_pass = true;
    for (int tries = 0; may_pass && tries < TRIES; tries++) {
        status = survey(export, entry, 1);
        if (status != HF_OK || !entry->exists)
            return status;
        if (needs_pieces(entry))
            return read_in_pieces(export, entry);
        status = read_whole(export, entry, 1, &may_pass);
    }
    return status;
}

static enum hf_status read_page(struct export *export, struct entry *entries, size_t count)
{
    enum hf_status status = survey(export, entries, count);
    bool is_surveyed = status == HF_OK;
    if (status == HF_TOO_LARGE)
        status = HF_OK;
    for (size_t first = 0, end = 0; first < count && status == HF_OK; first = end) {
        for (uint64_t size = 0; is_surveyed && end < count && entries[end].exists &&
                                (size += entries[end].size) <= BATCH_BYTES;)
            end++;
        bool goes_alone = end == first;
        if (goes_alone)
            end++;
        else
            status = read_whole(export, &entries[first], end - first, &goes_alone);
        for (size_t i = first; goes_alone && i < end; i++) {
            status = read_alone(export, &entries[i]);
            goes_alone = status == HF_OK;
        }
    }
    return status;
}

static enum hf_status read_database(struct export *export)
{
    struct hf_buffer place = {0};
    enum hf_status status = HF_OK;
    do {
        struct replies replies = {0};
        struct hf_op *op = begin_batch(export, &replies);
        add_step(op, "HF.SCAN", export->plan->prefix, 2);
        hf_op_add(op, hf_buffer_view(&place));
        hf_op_add_u64(op, PAGE_KEYS);
        status = hf_op_run(export->client, op, export->err);
        export->timeout_ms = export->plan->patience_ms;

        struct hf_values *values = &replies.values;
        hf_values_take_array_of(values, 2);
        hf_buffer_clear(&place);
        if (!hf_values_take_null(values))
            hf_buffer_append(&place, hf_values_take_bulk(values));
        struct entry entries[PAGE_KEYS];
        size_t count = hf_min(hf_values_take_array(values), PAGE_KEYS);
        for (size_t i = 0; i < count; i++)
            entries[i] = (struct entry){.key = hf_values_take_bulk(values)};
        if (status == HF_OK && count > 0 && hf_values_end(values))
            status = read_page(export, entries, count);
        status = end_replies(export, &replies, status);
    } while (status == HF_OK && hf_buffer_size(&place) > 0);
    hf_buffer_free(&place);
    return status;
}

enum hf_status export_run(struct hf_client *client, const struct export_plan *plan,
                          struct hf_error *err)
{
    struct export export = {client, plan, .err = err};
    enum hf_status status = HF_OK;
    for (; export.database < HF_DATABASE_COUNT && status == HF_OK; export.database++) {
        if (plan->databases >> export.database & 1)
            status = read_database(&export);
    }
    hf_buffer_free(&export.parts);
    return status;
}
