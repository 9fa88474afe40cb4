#include "server/scripts/heap.h"

#include <stdlib.h>

#include "base/memory.h"

struct hf_spare {
    struct hf_spare *next;
};

struct block {
    struct hf_list link;
    size_t size;
    max_align_t bytes[];
};

void hf_heap_init(struct hf_heap *heap, struct hf_guard *guard)
{
    *heap = (struct hf_heap){.guard = guard};
    hf_list_init(&heap->blocks);
}

void hf_heap_drop(struct hf_heap *heap)
{
    HF_LIST_FOR_EACH (link, &heap->blocks)
        free(HF_CONTAINER_OF(link, struct block, link));
    hf_arena_free(&heap->pieces);
    hf_heap_init(heap, heap->guard);
}

static void charge(struct hf_heap *heap, size_t size)
{
    if (size > heap->ceiling - heap->size)
        hf_guard_stop(heap->guard, HF_SCRIPT_OUT_OF_MEMORY);
    heap->size += size;
}

void *hf_heap_resize_block(struct hf_heap *heap, void *memory, size_t size)
{
    struct block *block = memory == NULL ? NULL : HF_CONTAINER_OF(memory, struct block, bytes);
    if (block != NULL)
        heap->size -= sizeof(*block) + block->size;
    if (size > 0) {
        charge(heap, size);
        charge(heap, sizeof(*block));
    }

    hf_guard_shield(heap->guard);
    if (block != NULL)
        hf_list_remove(&block->link);
    if (size > 0) {
        block = hf_resize(block, sizeof(*block) + size);
        block->size = size;
        hf_list_init(&block->link);
        hf_list_add(&heap->blocks, &block->link);
    } else {
        free(block);
    }
    hf_guard_expose(heap->guard);
    return size > 0 ? block->bytes : NULL;
}

static size_t grains_in(size_t size)
{
    return (size + HF_HEAP_GRAIN - 1) / HF_HEAP_GRAIN;
}

static void *take(struct hf_heap *heap, size_t size)
{
    if (size > HF_HEAP_PIECE_LIMIT)
        return hf_heap_resize_block(heap, NULL, size);
    size_t grains = grains_in(size);
    struct hf_spare *spare = heap->spares[grains];
    if (spare != NULL) {
        heap->spares[grains] = spare->next;
        return spare;
    }
    charge(heap, grains * HF_HEAP_GRAIN);
    hf_guard_shield(heap->guard);
    void *piece = hf_arena_alloc(&heap->pieces, grains * HF_HEAP_GRAIN);
    hf_guard_expose(heap->guard);
    return piece;
}

static void give_back(struct hf_heap *heap, void *memory, size_t size)
{
    if (size > HF_HEAP_PIECE_LIMIT) {
        (void)hf_heap_resize_block(heap, memory, 0);
        return;
    }
    struct hf_spare *spare = memory;
    spare->next = heap->spares[grains_in(size)];
    heap->spares[grains_in(size)] = spare;
}

void *hf_heap_resize(void *context, void *memory, size_t old_size, size_t size)
{
    struct hf_heap *heap = context;
    if (old_size > HF_HEAP_PIECE_LIMIT && size > HF_HEAP_PIECE_LIMIT)
        return hf_heap_resize_block(heap, memory, size);
    void *moved = size == 0 ? NULL : take(heap, size);
    if (memory == NULL)
        return moved;
    if (moved != NULL)
        memcpy(moved, memory, hf_min(old_size, size));
    give_back(heap, memory, old_size);
    return moved;
}
