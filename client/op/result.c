#include "client/op/result.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/slice.h"

/* A value fills at most a slice, and an array may claim a pointer for each value after it. */
#define VALUE_ROOM (sizeof(struct hf_slice) + sizeof(void *))

void *hf_result_room(struct hf_result_builder *builder, size_t size)
{
    HF_ASSERT(size <= builder->back - builder->front);
    void *room = builder->memory + builder->front;
    builder->front += size;
    return room;
}

static void *add_record(struct hf_result_builder *builder, size_t size)
{
    HF_ASSERT(size <= HF_RECORD_LIMIT);
    return memset(hf_result_room(builder, size), 0, size);
}

static struct hf_slice copy_text(struct hf_result_builder *builder, struct hf_slice text)
{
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
    /* The second is for a record whose values turn out not to be one. */
    size_t room = 2 * HF_RECORD_LIMIT + values->left * VALUE_ROOM;
    for (size_t i = 0; i < values->left; i++) {
        const Hf__Value *value = values->next[i];
        if (value->kind_case == HF__VALUE__KIND_BULK)
            room += value->bulk.len + 1;
        if (value->kind_case == HF__VALUE__KIND_MAP || value->kind_case == HF__VALUE__KIND_ARRAY)
            room += HF_RECORD_LIMIT;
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

void *hf_result_take_records(struct hf_result_builder *builder, hf_record_taker *take,
                             const void *context, size_t size, size_t *count)
{
    *count = hf_values_take_array(builder->values);
    void **records = hf_result_room(builder, *count * sizeof(*records));
    for (size_t i = 0; i < *count && !builder->values->malformed; i++) {
        records[i] = add_record(builder, size);
        take(builder, records[i], context);
    }
    return records;
}

struct key_table {
    const struct hf_map_key *keys;
    size_t count;
};

static void take_map_record(struct hf_result_builder *builder, void *record, const void *context)
{
    const struct key_table *table = context;
    hf_result_take_map(builder, table->keys, table->count, record);
}

void *hf_result_take_maps(struct hf_result_builder *builder, const struct hf_map_key *keys,
                          size_t key_count, size_t size, size_t *count)
{
    return hf_result_take_records(builder, take_map_record, &(struct key_table){keys, key_count},
                                  size, count);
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

void hf_result_take_bytes(struct hf_result_builder *builder, void *member)
{
    *(struct hf_slice *)member = copy_text(builder, hf_values_take_bulk(builder->values));
}

void hf_result_take_bytes_or_null(struct hf_result_builder *builder, void *member)
{
    if (hf_values_take_null(builder->values))
        *(struct hf_slice *)member = HF_LITERAL("");
    else
        hf_result_take_bytes(builder, member);
}

void hf_result_take_word(struct hf_result_builder *builder, void *member)
{
    *(const char **)member = copy_text(builder, hf_values_take_token(builder->values)).data;
}

void hf_result_take_name(struct hf_result_builder *builder, void *member)
{
    hf_result_take_word(builder, member);
    builder->values->malformed |= **(const char **)member == '\0';
}
