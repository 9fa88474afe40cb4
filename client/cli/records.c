#include "client/cli/records.h"

#include "client/cli/encoding.h"
#include "proto/limits.h"

#define EARLIEST_DEADLINE_MS INT64_C(100000000000) /* In 1973. Any less was meant as seconds. */

enum {
    FORMAT = 1
};

/* ---- Writing ---- */

/* NULL if `encode` cannot spell some part. */
static json_t *json_of_parts(const struct piece *piece, json_t *(*encode)(struct hf_slice))
{
    if (piece->type == TYPE_STRING)
        return encode(piece->parts[0]);
    json_t *value = piece->type == TYPE_HASH ? json_object() : json_array();
    int failure = 0;
    for (size_t i = 0; i < piece->part_count && failure == 0; i++) {
        json_t *part = encode(piece->parts[i]);
        if (piece->type == TYPE_SET) {
            failure = json_array_append_new(value, part);
        } else {
            failure =
                json_object_set_new(value, json_string_value(part), encode(piece->parts[++i]));
            json_decref(part);
        }
    }
    if (failure == 0)
        return value;
    json_decref(value);
    return NULL;
}

json_t *json_of_piece(const struct piece *piece)
{
    json_t *object = json_pack("{s:i}", "database", (int)piece->database);
    set_bytes(object, "key", piece->key);
    json_object_set_new(object, "type", json_string(type_name(piece->type)));
    json_t *text = json_of_parts(piece, json_of_text);
    json_object_set_new(object, text != NULL ? "value" : "value_base64",
                        text != NULL ? text : json_of_parts(piece, json_of_base64));
    if (piece->deadline_ms != 0)
        set_count(object, "expires_ms", piece->deadline_ms);
    if (piece->has_more)
        json_object_set_new(object, "more", json_true());
    return object;
}

/* ---- Reading ---- */

/* One that is null counts as absent. */
static json_t *field(const struct record_reader *reader, const char *name)
{
    json_t *value = json_object_get(reader->json, name);
    return json_is_null(value) ? NULL : value;
}

static struct hf_slice slice_of(const json_t *string)
{
    return hf_slice_of(json_string_value(string), json_string_length(string));
}

static enum hf_status check_fields(const struct record_reader *reader, struct hf_error *err)
{
    static const char *const names[] = {"database",   "key",   "key_base64",
                                        "type",       "value", "value_base64",
                                        "expires_ms", "more",  "format"};
    const json_t *format = field(reader, "format");
    if (format != NULL && json_integer_value(format) != FORMAT)
        return hf_fail(err, HF_INVALID, "\"format\" is not %d: run a newer holdfast", FORMAT);
    const char *name;
    json_t *value;
    json_object_foreach(reader->json, name, value)
    {
        size_t known = 0;
        while (known < HF_COUNT_OF(names) && strcmp(name, names[known]) != 0)
            known++;
        if (known == HF_COUNT_OF(names))
            return hf_fail(err, HF_INVALID,
                           "the field \"%.40s\" is unknown: a record has database, key, type, "
                           "value and expires_ms",
                           name);
    }
    return HF_OK;
}

/* A field that has two spellings, as it was given. */
struct spelling {
    const char *name;
    json_t *json;
    bool is_base64;
};

static enum hf_status find_spelling(const struct record_reader *reader, const char *name,
                                    const char *encoded_name, struct spelling *found,
                                    struct hf_error *err)
{
    bool is_base64 = field(reader, encoded_name) != NULL;
    if (is_base64 == (field(reader, name) != NULL))
        return hf_fail(err, HF_INVALID, "give one of \"%s\" and \"%s\"", name, encoded_name);
    name = is_base64 ? encoded_name : name;
    *found = (struct spelling){name, field(reader, name), is_base64};
    return HF_OK;
}

/* `text` has no data if what was given is not a string. */
static enum hf_status add_part(struct record_reader *reader, struct spelling in,
                               struct hf_slice text, size_t limit, struct hf_error *err)
{
    if (text.data == NULL)
        return hf_fail(err, HF_INVALID, "\"%s\" has something that is not a string: quote it",
                       in.name);
    if (in.is_base64 && !decode_base64(text, &reader->arena, &text))
        return hf_fail(err, HF_INVALID, "\"%s\" has something that is not padded base64", in.name);
    if (text.size > limit)
        return hf_fail(err, HF_INVALID, "\"%s\" has a string of %zu bytes, and the limit is %zu",
                       in.name, text.size, limit);
    hf_buffer_append(&reader->parts, hf_slice_of(&text, sizeof(text)));
    return HF_OK;
}

/* Spaces around base64 are ignored, so names that differ to JSON may yet be one. */
static bool repeats_name(json_t *fields)
{
    json_t *names = json_object();
    const char *name;
    json_t *element;
    json_object_foreach(fields, name, element)
    {
        struct hf_slice trimmed = hf_slice_trim(hf_text(name));
        json_object_setn_new_nocheck(names, trimmed.data, trimmed.size, json_null());
    }
    bool repeats = json_object_size(names) < json_object_size(fields);
    json_decref(names);
    return repeats;
}

static enum hf_status add_value(struct record_reader *reader, struct spelling value,
                                enum value_type type, struct hf_error *err)
{
    if (type == TYPE_STRING)
        return add_part(reader, value, slice_of(value.json), reader->value_limit, err);
    if (value.is_base64 && repeats_name(value.json))
        return hf_fail(err, HF_INVALID, "\"%s\" has the same field twice", value.name);
    for (size_t i = 0; i < json_array_size(value.json); i++) {
        if (add_part(reader, value, slice_of(json_array_get(value.json, i)), HF_KEY_LIMIT, err) !=
            HF_OK)
            return HF_INVALID;
    }
    const char *name;
    json_t *element;
    json_object_foreach(value.json, name, element)
    {
        if (add_part(reader, value, hf_text(name), HF_KEY_LIMIT, err) != HF_OK ||
            add_part(reader, value, slice_of(element), reader->value_limit, err) != HF_OK)
            return HF_INVALID;
    }
    return HF_OK;
}

static enum hf_status read_contents(struct record_reader *reader, struct piece *piece,
                                    struct hf_error *err)
{
    struct spelling key;
    struct spelling value;
    if (find_spelling(reader, "key", "key_base64", &key, err) != HF_OK ||
        find_spelling(reader, "value", "value_base64", &value, err) != HF_OK)
        return HF_INVALID;
    piece->type = json_is_object(value.json)  ? TYPE_HASH
                  : json_is_array(value.json) ? TYPE_SET
                                              : TYPE_STRING;
    const json_t *type = field(reader, "type");
    if (type != NULL && !hf_slice_is_word(hf_slice_trim(slice_of(type)), type_name(piece->type)))
        return hf_fail(err, HF_INVALID,
                       "\"type\" does not suit the value: a \"string\" has a string, a \"hash\" an "
                       "object and a \"set\" an array, and there are no other types");
    if (add_part(reader, key, slice_of(key.json), HF_KEY_LIMIT, err) != HF_OK ||
        add_value(reader, value, piece->type, err) != HF_OK)
        return HF_INVALID;
    const struct hf_slice *parts = (const void *)hf_buffer_data(&reader->parts);
    piece->key = parts[0];
    piece->parts = parts + 1;
    piece->part_count = hf_buffer_size(&reader->parts) / sizeof(*parts) - 1;
    return HF_OK;
}

/* Leaves *whole alone if the number is absent. A data frame writes 7 as 7.0. */
static bool read_whole(const json_t *number, json_int_t least, json_int_t most, json_int_t *whole)
{
    double real = json_real_value(number);
    bool is_exact = json_is_real(number) && real >= 0 && real <= 0x1p53;
    if (number == NULL)
        return true;
    *whole = is_exact ? (json_int_t)real : json_integer_value(number);
    return (is_exact ? (double)*whole == real : json_is_integer(number)) && *whole >= least &&
           *whole <= most;
}

static enum hf_status read_numbers(const struct record_reader *reader, struct piece *piece,
                                   struct hf_error *err)
{
    json_int_t database = 0;
    json_int_t deadline_ms = 0;
    const json_t *more = field(reader, "more");
    if (!read_whole(field(reader, "database"), 0, HF_DATABASE_COUNT - 1, &database))
        return hf_fail(err, HF_INVALID, "\"database\" is a number from 0 to %d, unquoted",
                       HF_DATABASE_COUNT - 1);
    if (!read_whole(field(reader, "expires_ms"), EARLIEST_DEADLINE_MS, INT64_MAX, &deadline_ms))
        return hf_fail(err, HF_INVALID,
                       "\"expires_ms\" is a whole number of milliseconds since 1970, not seconds "
                       "or a time to live; leave it out for none");
    if (more != NULL && (!json_is_boolean(more) || piece->type == TYPE_STRING))
        return hf_fail(err, HF_INVALID, "\"more\" is true or false, for a hash or a set");
    piece->database = (unsigned)database;
    piece->deadline_ms = (uint64_t)deadline_ms;
    piece->has_more = json_is_true(more);
    return HF_OK;
}

static enum hf_status check_sequel(const struct piece *last, const struct piece *piece,
                                   struct hf_error *err)
{
    if (!last->has_more && piece->part_count == 0)
        return hf_fail(err, HF_INVALID, "an empty %s cannot be stored: leave the line out",
                       type_name(piece->type));
    if (last->has_more && (piece->database != last->database || piece->type != last->type ||
                           !hf_slice_equal(piece->key, last->key)))
        return hf_fail(err, HF_INVALID, "the line before has \"more\", but this is another key");
    return HF_OK;
}

/* Jansson's message ends by quoting the text, which may be a secret. */
static enum hf_status refuse_json(const json_error_t *fault, struct hf_error *err)
{
    const char *quotation = strstr(fault->text, " near '");
    size_t size = quotation != NULL ? (size_t)(quotation - fault->text) : strlen(fault->text);
    return hf_fail(err, HF_INVALID, "column %d: %.*s: give one JSON object on each line, in UTF-8",
                   fault->column, (int)size, fault->text);
}

enum hf_status read_record(struct record_reader *reader, struct hf_slice line, struct hf_error *err)
{
    json_decref(reader->json);
    hf_arena_reset(&reader->arena);
    hf_buffer_clear(&reader->parts);
    json_error_t fault;
    reader->json =
        json_loadb(line.data, line.size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &fault);
    if (reader->json == NULL)
        return refuse_json(&fault, err);
    if (!json_is_object(reader->json))
        return hf_fail(err, HF_INVALID, "it is an array: give one JSON object on each line");
    struct piece piece = {0};
    if (check_fields(reader, err) != HF_OK || read_contents(reader, &piece, err) != HF_OK ||
        read_numbers(reader, &piece, err) != HF_OK ||
        check_sequel(&reader->piece, &piece, err) != HF_OK)
        return HF_INVALID;
    hf_buffer_clear(&reader->key);
    hf_buffer_append(&reader->key, piece.key);
    piece.key = hf_buffer_view(&reader->key);
    reader->piece = piece;
    return HF_OK;
}

void free_record_reader(struct record_reader *reader)
{
    json_decref(reader->json);
    hf_arena_free(&reader->arena);
    hf_buffer_free(&reader->parts);
    hf_buffer_free(&reader->key);
}
