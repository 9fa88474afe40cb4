#include "server/storage/packed.h"

#include "server/storage/numbers.h"

/* Every change rewrites the whole value, so past this a record for each element is cheaper. */
#define SIZE_LIMIT (2 * HF_KIB)

enum {
    /* But Redis keeps the order of elements that are all this short, so these stay packed too. */
    SHORT_SIZE = 64
};

bool hf_packed_take(struct hf_slice *rest, enum hf_type type, struct hf_element *element)
{
    struct hf_reader reader = {.rest = *rest};
    element->name = hf_take_counted(&reader);
    element->value = type == HF_TYPE_HASH ? hf_take_counted(&reader) : HF_LITERAL("");
    *rest = reader.rest;
    return !reader.overrun;
}

struct hf_slice hf_packed_find(struct hf_slice packed, enum hf_type type, struct hf_slice name,
                               struct hf_element *element)
{
    for (struct hf_slice from = packed, rest = packed; hf_packed_take(&rest, type, element);
         from = rest) {
        if (hf_slice_equal(element->name, name))
            return hf_slice_of(from.data, from.size - rest.size);
    }
    return hf_slice_skip(packed, packed.size);
}

void hf_packed_put(struct hf_buffer *out, enum hf_type type, struct hf_element element)
{
    hf_put_counted(out, element.name);
    if (type == HF_TYPE_HASH)
        hf_put_counted(out, element.value);
}

size_t hf_packed_count(struct hf_slice packed, enum hf_type type)
{
    size_t count = 0;
    for (struct hf_element element; hf_packed_take(&packed, type, &element);)
        count++;
    return count;
}

bool hf_packed_is_small(struct hf_slice packed, enum hf_type type, size_t count)
{
    if (count > HF_PACKED_COUNT_LIMIT)
        return false;
    if (packed.size <= SIZE_LIMIT)
        return true;
    for (struct hf_element element; hf_packed_take(&packed, type, &element);) {
        if (element.name.size > SHORT_SIZE || element.value.size > SHORT_SIZE)
            return false;
    }
    return true;
}
