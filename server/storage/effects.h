/* What a log entry changes, as docs/storage.md lays it out. Effects set and never add, so replaying
 * them over a half-written checkpoint gives the same data. Threads: any. */
#pragma once

#include "server/storage/shape.h"

enum hf_effect_kind {
    HF_EFFECT_PUT = 1,
    HF_EFFECT_DELETE = 2,
    HF_EFFECT_DEADLINE = 3,
    HF_EFFECT_COUNT = 4,    /* As the next, but with no size. Only older logs have it. */
    HF_EFFECT_DATABASE = 5, /* A database's totals and generation. A new generation empties it. */
    /* 6 and 7 are how PUT and DATABASE are written when they have a shape or elements to tell. */
    HF_EFFECT_DROP = 8,     /* No root has this generation any more. */
    HF_EFFECT_MESSAGE = 13, /* For subscribers: `key` is its channel. It changes no data. */
};

enum {
    HF_EFFECT_OVERHEAD_LIMIT = 48 /* Most bytes that an effect takes besides its key and value. */
};

struct hf_effect {
    enum hf_effect_kind kind;
    uint64_t generation;
    struct hf_slice key;    /* PUT, DELETE, DEADLINE and MESSAGE. */
    uint64_t deadline_ms;   /* PUT and DEADLINE. */
    struct hf_slice value;  /* PUT and MESSAGE. */
    struct hf_shape shape;  /* PUT. */
    unsigned database;      /* COUNT and DATABASE. */
    uint64_t count;         /* COUNT and DATABASE. */
    uint64_t size;          /* DATABASE. */
    uint64_t element_count; /* DATABASE. */
};

void hf_effect_put(struct hf_buffer *out, const struct hf_effect *effect);

/* Decodes the effect at the front of *effects, borrowing its key and value, and moves past it.
 * Returns false unless a whole effect of a known kind and within the limits is there. */
bool hf_effect_take(struct hf_slice *effects, struct hf_effect *effect);
