/* Memory that is handed out in pieces and taken back all at once. Pieces never move.
 * A zeroed arena is empty. Threads: one at a time. */
#pragma once

#include "base/slice.h"

struct hf_arena {
    struct hf_arena_block *newest;
    size_t used;            /* Bytes handed out since the last reset. */
    struct hf_slabs *slabs; /* If set, where it gets its memory once it is large. */
};

/* Not zeroed; aligned to 8 bytes. */
__attribute__((returns_nonnull)) void *hf_arena_alloc(struct hf_arena *arena, size_t size);
struct hf_slice hf_arena_copy(struct hf_arena *arena, struct hf_slice bytes);

/* Ends every piece, but keeps one small block so that the next use allocates nothing. */
void hf_arena_reset(struct hf_arena *arena);
void hf_arena_free(struct hf_arena *arena); /* Leaves it empty and usable. */
