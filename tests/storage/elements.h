/* The model's hashes and sets: which of a fixed list of names one has, and with what values. */
#pragma once

#include "rig.h"
#include "server/storage/collection.h"

enum {
    ELEMENT_NAME_COUNT = 160 /* More than stay packed. */
};

struct model_elements {
    uint32_t count;
    struct {
        uint16_t seed; /* 0 if it is missing. */
        uint16_t size;
    } values[ELEMENT_NAME_COUNT];
};

/* Makes random changes to both, checking each answer. Returns whether the store had to write. */
bool elements_edit(struct model_elements *elements, struct hf_collection *collection,
                   uint64_t *random);

/* Compares a few names, and a walk in pages of random sizes. */
void elements_compare(const struct model_elements *elements, const struct hf_collection *collection,
                      uint64_t *random);

/* What the collection should count for in the quota, besides its key. */
uint64_t elements_size(const struct model_elements *elements, enum hf_type type, bool is_spread);
