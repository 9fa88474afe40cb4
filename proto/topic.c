#include "proto/topic.h"

/* Compiled in, so that libholdfast needs one library fewer. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/check.h"

uint64_t hf_topic_of(unsigned database, struct hf_slice key)
{
    return hf_max(XXH3_64bits_withSeed(key.data, key.size, database), HF_TOPIC_ANY + 1);
}
