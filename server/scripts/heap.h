/* All the memory of one interpreter, which can be dropped without the interpreter's help.
 * An allocation never fails: one that would pass the ceiling stops the script.
 * Private to this folder. Threads: its guard's, and allocations only during a run. */
#pragma once

#include "base/arena.h"
#include "base/list.h"
#include "server/scripts/guard.h"

enum {
    HF_HEAP_GRAIN = 16,
    HF_HEAP_PIECE_LIMIT = 512
};

struct hf_heap {
    struct hf_guard *guard;
    size_t size; /* What it has taken from the system, in use or not. */
    size_t ceiling;
    struct hf_arena pieces; /* Small allocations, which are reused but never given back. */
    struct hf_spare *spares[HF_HEAP_PIECE_LIMIT / HF_HEAP_GRAIN + 1]; /* By size, in grains. */
    struct hf_list blocks;                                            /* The others. */
};

void hf_heap_init(struct hf_heap *heap, struct hf_guard *guard);
void hf_heap_drop(struct hf_heap *heap); /* Leaves it empty and usable. */

/* A lua_Alloc, whose context is the heap. */
void *hf_heap_resize(void *context, void *memory, size_t old_size, size_t size);

/* For a caller that does not remember sizes: realloc(), or free() if `size` is 0. */
void *hf_heap_resize_block(struct hf_heap *heap, void *memory, size_t size);
