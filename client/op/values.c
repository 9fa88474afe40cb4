#include "client/op/values.h"

#include "proto/frame.h"

struct hf_values hf_values_of(const Hf__Response *response)
{
    return (struct hf_values){.next = response->values, .left = response->n_values};
}

static bool expect(struct hf_values *values, bool holds)
{
    values->malformed |= !holds;
    return holds;
}

static const Hf__Value *take_if(struct hf_values *values, Hf__Value__KindCase kind)
{
    if (values->left == 0 || (*values->next)->kind_case != kind)
        return NULL;
    values->left--;
    return *values->next++;
}

bool hf_values_take_null(struct hf_values *values)
{
    return take_if(values, HF__VALUE__KIND_NULL) != NULL;
}

int64_t hf_values_take_integer(struct hf_values *values, int64_t lowest, int64_t highest)
{
    const Hf__Value *value = take_if(values, HF__VALUE__KIND_INTEGER);
    bool fits = value != NULL && value->integer >= lowest && value->integer <= highest;
    return expect(values, fits) ? value->integer : 0;
}

struct hf_slice hf_values_take_bulk(struct hf_values *values)
{
    const Hf__Value *value = take_if(values, HF__VALUE__KIND_BULK);
    if (!expect(values, value != NULL) || value->bulk.len == 0)
        return HF_LITERAL("");
    return hf_slice_of_field(value->bulk);
}

struct hf_slice hf_values_take_token(struct hf_values *values)
{
    struct hf_slice token = hf_values_take_bulk(values);
    bool printable = true;
    for (size_t i = 0; i < token.size; i++)
        printable &= token.data[i] > ' ' && token.data[i] <= '~';
    expect(values, printable);
    return token;
}

struct hf_version hf_values_take_version(struct hf_values *values)
{
    struct hf_version version = {0};
    expect(values, hf_version_from_text(hf_values_take_bulk(values), &version));
    return version;
}

struct hf_slice hf_values_take_simple(struct hf_values *values)
{
    const Hf__Value *value = take_if(values, HF__VALUE__KIND_SIMPLE);
    return expect(values, value != NULL) ? hf_slice_of_field(value->simple) : HF_LITERAL("");
}

void hf_values_take_word(struct hf_values *values, const char *word)
{
    expect(values, hf_slice_is_word(hf_values_take_simple(values), word));
}

size_t hf_values_take_array(struct hf_values *values)
{
    const Hf__Value *value = take_if(values, HF__VALUE__KIND_ARRAY);
    return expect(values, value != NULL && value->array <= values->left) ? value->array : 0;
}

void hf_values_take_array_of(struct hf_values *values, size_t count)
{
    expect(values, hf_values_take_array(values) == count);
}

size_t hf_values_take_map(struct hf_values *values)
{
    const Hf__Value *value = take_if(values, HF__VALUE__KIND_MAP);
    return expect(values, value != NULL && value->map <= values->left / 2) ? value->map : 0;
}

void hf_values_skip(struct hf_values *values)
{
    for (uint64_t owed = 1; owed > 0 && expect(values, owed <= values->left); owed--) {
        const Hf__Value *value = take_if(values, (*values->next)->kind_case);
        if (value->kind_case == HF__VALUE__KIND_ARRAY)
            owed += value->array;
        if (value->kind_case == HF__VALUE__KIND_MAP)
            owed += 2 * (uint64_t)value->map;
    }
}

const char *hf_tame_text(char *text)
{
    for (char *at = text; *at != '\0'; at++) {
        if (*at < ' ' || *at > '~')
            *at = '?';
    }
    return text;
}

bool hf_values_end(const struct hf_values *values)
{
    return !values->malformed && values->left == 0;
}
