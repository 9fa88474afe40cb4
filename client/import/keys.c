#include "client/import/keys.h"

#include <stdlib.h>

static struct hf_slice *slices_of(const struct key_list *keys)
{
    return (void *)hf_buffer_data(&keys->slices);
}

struct hf_slice key_at(const struct key_list *keys, size_t index)
{
    HF_ASSERT(index < key_count(keys));
    return slices_of(keys)[index];
}

void keys_add(struct key_list *keys, struct hf_slice key)
{
    struct hf_slice copy = hf_arena_copy(&keys->bytes, key);
    hf_buffer_append(&keys->slices, hf_slice_of(&copy, sizeof(copy)));
}

static int compare(const void *a, const void *b)
{
    return hf_slice_compare(*(const struct hf_slice *)a, *(const struct hf_slice *)b);
}

void keys_drop_repeats(struct key_list *keys)
{
    struct hf_slice *slices = slices_of(keys);
    size_t count = key_count(keys);
    if (count < 2)
        return;
    qsort(slices, count, sizeof(*slices), compare);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (!hf_slice_equal(slices[i], slices[kept - 1]))
            slices[kept++] = slices[i];
    }
    hf_buffer_truncate(&keys->slices, kept * sizeof(*slices));
}

void keys_clear(struct key_list *keys)
{
    hf_buffer_clear(&keys->slices);
    hf_arena_reset(&keys->bytes);
}

void keys_free(struct key_list *keys)
{
    hf_buffer_free(&keys->slices);
    hf_arena_free(&keys->bytes);
}
