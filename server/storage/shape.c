#include "server/storage/shape.h"

const char *hf_type_name(enum hf_type type)
{
    static const char *const names[HF_TYPE_END] = {"string", "hash", "set"};
    return names[type];
}

struct hf_slice hf_root_encode(char room[HF_ROOT_SIZE], struct hf_root root)
{
    hf_store_u64(room, root.generation);
    hf_store_u64(room + sizeof(uint64_t), root.count);
    hf_store_u64(room + 2 * sizeof(uint64_t), root.size);
    return hf_slice_of(room, HF_ROOT_SIZE);
}

struct hf_root hf_root_decode(struct hf_slice value)
{
    struct hf_reader reader = {.rest = value};
    struct hf_root root = {.generation = hf_take_u64(&reader)};
    root.count = hf_take_u64(&reader);
    root.size = hf_take_u64(&reader);
    return root;
}

bool hf_record_is_allowed(uint64_t generation, struct hf_shape shape, struct hf_slice key,
                          struct hf_slice value)
{
    if (generation == UINT64_MAX || value.size > HF_VALUE_LIMIT)
        return false;
    if (hf_is_element_generation(generation))
        return shape.type == HF_TYPE_STRING && key.size <= HF_ELEMENT_KEY_LIMIT;
    if (shape.is_spread &&
        (value.size != HF_ROOT_SIZE || !hf_is_element_generation(hf_root_decode(value).generation)))
        return false;
    return key.size <= HF_KEY_LIMIT;
}
