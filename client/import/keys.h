/* A list of keys of one database. A zeroed one is empty. Its owner bounds it. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

struct key_list {
    struct hf_buffer slices;
    struct hf_arena bytes;
};

static inline size_t key_count(const struct key_list *keys)
{
    return hf_buffer_size(&keys->slices) / sizeof(struct hf_slice);
}

struct hf_slice key_at(const struct key_list *keys, size_t index);
void keys_add(struct key_list *keys, struct hf_slice key); /* Copies it. */
void keys_drop_repeats(struct key_list *keys);
void keys_clear(struct key_list *keys);
void keys_free(struct key_list *keys);
