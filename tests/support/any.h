/* Seeded values at the edges of protobuf's encodings, for testing a codec against it. */
#pragma once

#include "base/random.h"
#include "base/slice.h"

/* Of any length in bits, and often at the edge of one. */
static inline uint64_t any_number(uint64_t *prng)
{
    uint64_t bits = hf_prng_between(prng, 0, 1) == 0 ? UINT64_MAX : hf_prng_next(prng);
    return (bits >> hf_prng_between(prng, 0, 63)) + hf_prng_between(prng, 0, 1);
}

static inline struct hf_slice any_bytes(uint64_t *prng)
{
    static const char text[20000] = "Some bytes,\0\x80\xff and then zeros";
    size_t longest = hf_prng_between(prng, 0, 19) == 0 ? sizeof(text) : 140;
    return hf_slice_of(text, hf_prng_between(prng, 0, longest));
}
