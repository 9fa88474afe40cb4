/* The group's spaces: their prefixes and policies, and which one a key belongs to. They are one
 * record on HF_SHELF_SPACES; docs/records.md has the bytes. Private to this folder. */
#pragma once

#include "server/storage/txn.h"

#define HF_POLICIES_KEY HF_LITERAL("policies")

enum {
    HF_SPACE_LIMIT = 64, /* So that a set of spaces is one word. */
    HF_PREFIX_LIMIT = 256,
    HF_SPACES_FORMAT = 1 /* The first byte of every record that this folder stores. */
};

/* The numbers are stored. */
enum hf_eviction {
    HF_EVICT_NONE,
    HF_EVICT_LRU,
    HF_EVICT_LFU,
    HF_EVICT_RANDOM,
    HF_EVICT_END
};
extern const char *const hf_eviction_names[HF_EVICT_END];

/* 0 turns any of the numbers off. */
struct hf_key_policy {
    unsigned slot; /* Names the space for as long as it exists. */
    enum hf_eviction eviction;
    size_t prefix_size;
    char prefix[HF_PREFIX_LIMIT];
    uint64_t max_data;
    uint64_t ttl_ms;
    uint64_t final_delete_ms;
    uint64_t slack_ms;
};

/* A zeroed one has no spaces. */
struct hf_policies {
    uint64_t slots;  /* A bit for each that is in use. */
    uint64_t caches; /* Those that evict. */
    struct hf_key_policy at[HF_SPACE_LIMIT];
    uint64_t by_first_byte[UINT8_MAX + 1]; /* Those that such a key may belong to. */
};

static inline uint64_t hf_slot_bit(unsigned slot)
{
    return UINT64_C(1) << slot;
}

/* Removes the lowest slot from a set that is not empty, and returns it. */
static inline unsigned hf_slots_take(uint64_t *slots)
{
    unsigned slot = (unsigned)__builtin_ctzll(*slots);
    *slots &= *slots - 1;
    return slot;
}

static inline struct hf_slice hf_policy_prefix(const struct hf_key_policy *policy)
{
    return hf_slice_of(policy->prefix, policy->prefix_size);
}

/* The space with the longest prefix of `key`, or NULL. */
const struct hf_key_policy *hf_policies_find(const struct hf_policies *policies,
                                             struct hf_slice key);

void hf_policies_add(struct hf_policies *policies, const struct hf_key_policy *policy);
void hf_policies_remove(struct hf_policies *policies, unsigned slot);

/* Both return false, and leave no spaces, if the record is malformed or of a newer format. */
bool hf_policies_read(struct hf_slice record, struct hf_policies *policies);
bool hf_policies_load(struct hf_txn *txn, struct hf_policies *policies);

void hf_policies_save(struct hf_txn *txn, const struct hf_policies *policies);

/* It changes with every save. All zero while there are no spaces. */
struct hf_position hf_policies_version(struct hf_txn *txn);
