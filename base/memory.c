#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static void *or_abort(void *memory, size_t size)
{
    if (memory == NULL) {
        fprintf(stderr, "holdfast: out of memory (%zu bytes)\n", size);
        abort();
    }
    return memory;
}

void *hf_alloc(size_t size)
{
    return or_abort(calloc(1, size > 0 ? size : 1), size);
}

void *hf_resize(void *memory, size_t size)
{
    return or_abort(realloc(memory, size > 0 ? size : 1), size);
}

void *hf_map(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    (void)madvise(or_abort(pages == MAP_FAILED ? NULL : pages, size), size, MADV_HUGEPAGE);
    return pages;
}
