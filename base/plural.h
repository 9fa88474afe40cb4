/* A count with its noun, for people. Threads: any. */
#pragma once

#include <stdint.h>

struct hf_plural {
    char text[64];
};

/* "1 key" or "0 keys". */
struct hf_plural hf_plural(uint64_t count, const char *one, const char *many);
