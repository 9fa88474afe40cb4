/* The linker's --wrap sends the program's calls here. The real allocator stays underneath, so the
 * sanitizers still see each block. */
#include "os/heap.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/check.h"
#include "base/list.h"
#include "os/wrap.h"

/* The server counts on never touching most of a large zeroed table, and so paying nothing for it.
 * That holds only for fresh pages, which a heap that is used again and again does not give. */
#define LEAST_MAPPED_SIZE HF_MIB

WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(free);

struct block {
    struct hf_list link;
    size_t mapped_size; /* 0 if it is the real allocator's. */
    max_align_t bytes[];
};

static struct hf_list blocks = {&blocks, &blocks};

static void *track(struct block *block, size_t mapped_size)
{
    HF_ASSERT(block != NULL && block != MAP_FAILED);
    block->mapped_size = mapped_size;
    hf_list_init(&block->link);
    hf_list_add(&blocks, &block->link);
    return block->bytes;
}

static void release(struct block *block)
{
    hf_list_remove(&block->link);
    if (block->mapped_size > 0)
        munmap(block, block->mapped_size);
    else
        real_free(block);
}

void *wrapped_malloc(size_t size)
{
    return track(real_malloc(sizeof(struct block) + size), 0);
}

void *wrapped_calloc(size_t count, size_t size)
{
    size = sizeof(struct block) + count * size;
    if (size < LEAST_MAPPED_SIZE)
        return track(real_calloc(1, size), 0);
    return track(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                 size);
}

void *wrapped_realloc(void *memory, size_t size)
{
    if (memory == NULL)
        return wrapped_malloc(size);
    struct block *block = HF_CONTAINER_OF(memory, struct block, bytes);
    HF_ASSERT(block->mapped_size == 0);
    hf_list_remove(&block->link);
    return track(real_realloc(block, sizeof(*block) + size), 0);
}

void wrapped_free(void *memory)
{
    if (memory != NULL)
        release(HF_CONTAINER_OF(memory, struct block, bytes));
}

void heap_free_all(void)
{
    while (!hf_list_is_empty(&blocks))
        release(HF_CONTAINER_OF(blocks.next, struct block, link));
}
