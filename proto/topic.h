/* A topic names a key in 64 bits, for whoever wants to hear that it has changed: a command that
 * waits, or a client's cache. Keys that share a topic cost a needless wake-up or a needless read,
 * and nothing else. Threads: any. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

#define HF_TOPIC_ANY UINT64_C(1) /* Stands for every key that a client can cache. */

enum {
    HF_CHANGES_PAGE_LIMIT = 8192 /* Topics in one reply of HF.CHANGES. */
};

/* XXH3-64 of the key, seeded with the number of its database or shelf; 2 if that is less. */
uint64_t hf_topic_of(unsigned database, struct hf_slice key);
