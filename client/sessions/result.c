#include "client/sessions/result.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/slice.h"

#define RECORD_ROOM sizeof(struct hf_session)
/* A value is at most half of a field, and an array may claim a pointer for each value after it. */
#define VALUE_ROOM (sizeof(struct hf_field) / 2 + sizeof(void *))

static void *take_room(struct hf_result_builder *builder, size_t size)
{
    HF_ASSERT(size <= builder->back - builder->front);
    void *room = builder->memory + builder->front;
    builder->front += size;
    return room;
}

static void *add_record(struct hf_result_builder *builder, size_t size)
{
    HF_ASSERT(size <= RECORD_ROOM);
    return memset(take_room(builder, size), 0, size);
}

static struct hf_slice take_text(struct hf_result_builder *builder)
{
    struct hf_slice text = hf_values_take_bulk(builder->values);
    if (text.size == 0)
        return HF_LITERAL("");
    HF_ASSERT(text.size < builder->back - builder->front);
    builder->back -= text.size + 1;
    char *copy = memcpy(builder->memory + builder->back, text.data, text.size);
    copy[text.size] = '\0';
    return hf_slice_of(copy, text.size);
}

void *hf_result_begin(struct hf_result_builder *builder, struct hf_values *values, size_t size)
{
    /* The second is for the record of a map that turns out not to be one. */
    size_t room = 2 * RECORD_ROOM + values->left * VALUE_ROOM;
    for (size_t i = 0; i < values->left; i++) {
        const Hf__Value *value = values->next[i];
        if (value->kind_case == HF__VALUE__KIND_BULK)
            room += value->bulk.len + 1;
        if (value->kind_case == HF__VALUE__KIND_MAP)
            room += RECORD_ROOM;
    }
    *builder =
        (struct hf_result_builder){.values = values, .memory = hf_resize(NULL, room), .back = room};
    return add_record(builder, size);
}

bool hf_result_end(struct hf_result_builder *builder)
{
    if (hf_values_end(builder->values))
        return true;
    free(builder->memory);
    return false;
}

/* Keys tend to come in the table's order, so the search starts at `first`. */
static size_t find_key(const struct hf_map_key *keys, size_t count, size_t first,
                       struct hf_slice name)
{
    if (first < count && hf_slice_equal(keys[first].name, name))
        return first;
    size_t at = 0;
    while (at < count && !hf_slice_equal(keys[at].name, name))
        at++;
    return at;
}

void hf_result_take_map(struct hf_result_builder *builder, const struct hf_map_key *keys,
                        size_t key_count, void *record)
{
    struct hf_values *values = builder->values;
    size_t pair_count = hf_values_take_map(values);
    uint32_t missing = (UINT32_C(1) << key_count) - 1;
    for (size_t i = 0; i < pair_count && !values->malformed; i++) {
        size_t at = find_key(keys, key_count, i, hf_values_take_bulk(values));
        if (at == key_count) {
            hf_values_skip(values);
        } else if ((missing >> at & 1) == 0) {
            values->malformed = true;
        } else {
            missing ^= UINT32_C(1) << at;
            keys[at].take(builder, (char *)record + keys[at].offset);
        }
    }
    values->malformed |= missing != 0;
}

void *hf_result_take_maps(struct hf_result_builder *builder, const struct hf_map_key *keys,
                          size_t key_count, size_t size, size_t *count)
{
    *count = hf_values_take_array(builder->values);
    void **records = take_room(builder, *count * sizeof(*records));
    for (size_t i = 0; i < *count && !builder->values->malformed; i++) {
        records[i] = add_record(builder, size);
        hf_result_take_map(builder, keys, key_count, records[i]);
    }
    return records;
}

void hf_result_take_number(struct hf_result_builder *builder, void *member)
{
    *(uint64_t *)member = (uint64_t)hf_values_take_integer(builder->values, 0, INT64_MAX);
}

void hf_result_take_flag(struct hf_result_builder *builder, void *member)
{
    *(bool *)member = hf_values_take_integer(builder->values, 0, 1) == 1;
}

void hf_result_take_version(struct hf_result_builder *builder, void *member)
{
    *(struct hf_version *)member = hf_values_take_version(builder->values);
}

void hf_result_take_user(struct hf_result_builder *builder, void *member)
{
    *(struct hf_slice *)member =
        hf_values_take_null(builder->values) ? HF_LITERAL("") : take_text(builder);
}

void hf_result_take_word(struct hf_result_builder *builder, void *member)
{
    struct hf_slice word = take_text(builder);
    bool printable = true;
    for (size_t i = 0; i < word.size; i++)
        printable &= word.data[i] > ' ' && word.data[i] <= '~';
    builder->values->malformed |= !printable;
    *(const char **)member = word.data;
}

void hf_result_take_name(struct hf_result_builder *builder, void *member)
{
    hf_result_take_word(builder, member);
    builder->values->malformed |= **(const char **)member == '\0';
}

int hf_field_compare(const void *a, const void *b)
{
    return hf_slice_compare(((const struct hf_field *)a)->name, ((const struct hf_field *)b)->name);
}

static bool ascends(const struct hf_field *fields, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (hf_field_compare(&fields[i - 1], &fields[i]) >= 0)
            return false;
    }
    return true;
}

void hf_result_take_fields(struct hf_result_builder *builder, void *member)
{
    size_t count = hf_values_take_map(builder->values);
    struct hf_field *fields = take_room(builder, count * sizeof(*fields));
    for (size_t i = 0; i < count; i++) {
        fields[i].name = take_text(builder);
        fields[i].value = take_text(builder);
    }
    if (!ascends(fields, count)) {
        qsort(fields, count, sizeof(*fields), hf_field_compare);
        builder->values->malformed |= !ascends(fields, count);
    }
    struct hf_session *session = member;
    session->fields = fields;
    session->field_count = count;
}
