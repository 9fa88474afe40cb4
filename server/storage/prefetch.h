/* With a million keys, waiting for memory is most of what a read or a checkpoint costs. */
#pragma once

#include "base/slice.h"

enum {
    HF_LINE_SIZE = 64 /* Of the processor's caches. */
};

static inline void hf_prefetch_line(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile(""); /* Or GCC finds that a caller has no effect, and drops the call. */
}

/* Asks for the first lines of `bytes` all at once. The processor finds the rest by itself. */
static inline void hf_prefetch(struct hf_slice bytes)
{
    size_t size = hf_min(bytes.size, HF_KIB);
    for (size_t at = 0; at < size; at += HF_LINE_SIZE)
        hf_prefetch_line(bytes.data + at);
    if (size > 0)
        hf_prefetch_line(bytes.data + size - 1);
}
