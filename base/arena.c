#include "base/arena.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/slabs.h"

#define ALIGNMENT ((size_t)8)
#define FIRST_BLOCK_SIZE (32 * HF_KIB)
#define LARGEST_BLOCK_SIZE (4 * HF_MIB)
#define LARGEST_PIECE_OF_SLAB (HF_SLAB_SIZE / 4)

struct hf_arena_block {
    struct hf_arena_block *older;
    size_t used;
    size_t size;
    bool is_slab;
    _Alignas(ALIGNMENT) char bytes[];
};

static struct hf_arena_block *create_block(size_t size)
{
    struct hf_arena_block *block = hf_resize(NULL, sizeof(*block) + size);
    *block = (struct hf_arena_block){.size = size};
    return block;
}

static struct hf_arena_block *add_block(struct hf_arena *arena, size_t piece_size)
{
    struct hf_arena_block **place = &arena->newest;
    struct hf_arena_block *block;
    if (arena->slabs == NULL || arena->newest == NULL || arena->used < HF_SLAB_SIZE / 2) {
        size_t usual = hf_min(hf_max(arena->used, FIRST_BLOCK_SIZE), LARGEST_BLOCK_SIZE);
        block = create_block(hf_max(piece_size, usual));
    } else if (piece_size <= LARGEST_PIECE_OF_SLAB) {
        block = hf_slabs_take(arena->slabs);
        *block = (struct hf_arena_block){.size = HF_SLAB_SIZE - sizeof(*block), .is_slab = true};
    } else {
        block = create_block(piece_size);
        place = &arena->newest->older; /* So that the rest of a slab is still used. */
    }
    block->older = *place;
    return *place = block;
}

void *hf_arena_alloc(struct hf_arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
    struct hf_arena_block *block = arena->newest;
    if (block == NULL || block->size - block->used < size)
        block = add_block(arena, size);
    void *piece = block->bytes + block->used;
    block->used += size;
    arena->used += size;
    return piece;
}

struct hf_slice hf_arena_copy(struct hf_arena *arena, struct hf_slice bytes)
{
    if (bytes.size == 0)
        return HF_LITERAL("");
    return hf_slice_of(memcpy(hf_arena_alloc(arena, bytes.size), bytes.data, bytes.size),
                       bytes.size);
}

void hf_arena_reset(struct hf_arena *arena)
{
    struct hf_arena_block *block = arena->newest;
    while (block != NULL && (block->older != NULL || block->size > FIRST_BLOCK_SIZE)) {
        struct hf_arena_block *older = block->older;
        if (block->is_slab)
            hf_slabs_put_back(arena->slabs, block);
        else
            free(block);
        block = older;
    }
    if (block != NULL)
        block->used = 0;
    arena->newest = block;
    arena->used = 0;
}

void hf_arena_free(struct hf_arena *arena)
{
    hf_arena_reset(arena);
    free(arena->newest);
    arena->newest = NULL;
}
