/* The linker's --wrap sends the program's calls here. Blocks are cut from one region, which the
 * next run uses again. Under the sanitizers each is the real allocator's, so that they see it. */
#include "os/heap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/check.h"
#include "base/list.h"
#include "os/wrap.h"

/* The server counts on never touching most of a large zeroed table, and so paying nothing for it.
 * That holds only for fresh pages, which a heap that is used again and again does not give. */
#define LEAST_MAPPED_SIZE HF_MIB
#define REGION_SIZE HF_GIB

#ifdef __SANITIZE_ADDRESS__
#define IS_SANITIZED true
#else
#define IS_SANITIZED false
#endif

WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(free);

enum source {
    SOURCE_REGION,
    SOURCE_MAP,
    SOURCE_LIBC
};

struct block {
    struct hf_list link; /* In `foreign`; or, for a spare block, `next` alone. */
    size_t capacity;
    enum source source;
    max_align_t bytes[];
};

static struct {
    char *region;
    size_t used;
    struct hf_list *spares[64]; /* By the power of two that is their capacity. */
    struct hf_list foreign;     /* The blocks in use that are not the region's. */
} heap = {.foreign = {&heap.foreign, &heap.foreign}};

static void *map(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    HF_ASSERT(pages != MAP_FAILED);
    return pages;
}

static void *track(struct block *block, size_t capacity, enum source source)
{
    HF_ASSERT(block != NULL);
    *block = (struct block){.capacity = capacity, .source = source};
    hf_list_init(&block->link);
    hf_list_add(&heap.foreign, &block->link);
    return block->bytes;
}

static unsigned power_for(size_t size)
{
    return 64 - (unsigned)__builtin_clzll(hf_max(size, sizeof(max_align_t)) - 1);
}

static struct block *cut(size_t capacity)
{
    if (heap.region == NULL)
        heap.region = map(REGION_SIZE);
    struct block *block = (void *)(heap.region + heap.used);
    heap.used += sizeof(*block) + capacity;
    HF_ASSERT(heap.used <= REGION_SIZE);
    *block = (struct block){.capacity = capacity, .source = SOURCE_REGION};
    return block;
}

static void release(struct block *block)
{
    if (block->source == SOURCE_REGION) {
        struct hf_list **spares = &heap.spares[power_for(block->capacity)];
        block->link.next = *spares;
        *spares = &block->link;
        return;
    }
    hf_list_remove(&block->link);
    if (block->source == SOURCE_MAP)
        munmap(block, sizeof(*block) + block->capacity);
    else
        real_free(block);
}

void *wrapped_malloc(size_t size)
{
    if (IS_SANITIZED)
        return track(real_malloc(sizeof(struct block) + size), size, SOURCE_LIBC);
    unsigned power = power_for(size);
    struct hf_list *spare = heap.spares[power];
    if (spare == NULL)
        return cut((size_t)1 << power)->bytes;
    heap.spares[power] = spare->next;
    return HF_CONTAINER_OF(spare, struct block, link)->bytes;
}

void *wrapped_calloc(size_t count, size_t size)
{
    size *= count;
    if (size < LEAST_MAPPED_SIZE)
        return memset(wrapped_malloc(size), 0, size);
    return track(map(sizeof(struct block) + size), size, SOURCE_MAP);
}

void *wrapped_realloc(void *memory, size_t size)
{
    if (memory == NULL)
        return wrapped_malloc(size);
    struct block *block = HF_CONTAINER_OF(memory, struct block, bytes);
    if (!IS_SANITIZED && size <= block->capacity)
        return memory;
    void *moved = memcpy(wrapped_malloc(size), memory, hf_min(size, block->capacity));
    release(block);
    return moved;
}

void wrapped_free(void *memory)
{
    if (memory != NULL)
        release(HF_CONTAINER_OF(memory, struct block, bytes));
}

void heap_free_all(void)
{
    while (!hf_list_is_empty(&heap.foreign))
        release(HF_CONTAINER_OF(heap.foreign.next, struct block, link));
    memset(heap.spares, 0, sizeof(heap.spares));
    heap.used = 0;
}
