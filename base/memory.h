/* Allocation that never returns NULL: every size is bounded beforehand, so running out of memory
 * ends the process. Release with free(). Threads: any. */
#pragma once

#include <stddef.h>

__attribute__((returns_nonnull)) void *hf_alloc(size_t size); /* Zeroed. */
__attribute__((returns_nonnull)) void *hf_resize(void *memory, size_t size);

/* Zeroed pages, huge ones where the kernel has them. Release with munmap(). */
__attribute__((returns_nonnull)) void *hf_map(size_t size);
