/* What a key holds, and how. A string is its value. A small collection is *packed* into its value.
 * A large one is *spread*: each element is a record under a generation of the collection's own, and
 * the key's value is a *root* that names it. docs/storage.md has the bytes. Threads: any. */
#pragma once

#include "base/bytes.h"
#include "proto/limits.h"

/* These come after the generations of every database and shelf. */
#define HF_FIRST_ELEMENT_GENERATION (UINT64_C(1) << 56)

/* An element's record is keyed by its name, after a few bytes that order it. */
#define HF_ELEMENT_KEY_LIMIT (HF_KEY_LIMIT + 64)

#define HF_NO_DEADLINE UINT64_C(0)

/* The numbers are in files. */
enum hf_type {
    HF_TYPE_STRING,
    HF_TYPE_HASH,
    HF_TYPE_SET,
    HF_TYPE_END
};

/* A zeroed one is a string's, or an element's. */
struct hf_shape {
    uint8_t type; /* An enum hf_type. */
    bool is_spread;
};

struct hf_root {
    uint64_t generation;
    uint64_t count; /* Of elements. */
    uint64_t size;  /* Bytes of their records' keys and values. */
};

enum {
    HF_ROOT_SIZE = 3 * sizeof(uint64_t),
    HF_SPREAD_BIT = 0x80
};

static inline bool hf_is_element_generation(uint64_t generation)
{
    return generation >= HF_FIRST_ELEMENT_GENERATION;
}

static inline uint8_t hf_shape_code(struct hf_shape shape)
{
    return (uint8_t)((shape.type + 1) | (shape.is_spread ? HF_SPREAD_BIT : 0));
}

/* Returns false unless this release knows the code. */
static inline bool hf_shape_decode(unsigned code, struct hf_shape *shape)
{
    unsigned type = (code & ~(unsigned)HF_SPREAD_BIT) - 1;
    *shape = (struct hf_shape){(uint8_t)type, (code & HF_SPREAD_BIT) != 0};
    return type < HF_TYPE_END && !(type == HF_TYPE_STRING && shape->is_spread);
}

const char *hf_type_name(enum hf_type type); /* Redis's. */

/* Returns a view of `room`. */
struct hf_slice hf_root_encode(char room[HF_ROOT_SIZE], struct hf_root root);
struct hf_root hf_root_decode(struct hf_slice value); /* Zeros stand for bytes that it lacks. */

/* Whether a record that came from outside may be stored. */
bool hf_record_is_allowed(uint64_t generation, struct hf_shape shape, struct hf_slice key,
                          struct hf_slice value);
