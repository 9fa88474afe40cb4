/* A cache's entries, found by key, by tag and by last use.
 *
 * An entry is *reserved* while its call is in flight, *held* once it has a result, and *dropped* at
 * the end. A reserved entry can be found by its tag, which is how an invalidation that overtakes a
 * call keeps that call's result out.
 *
 * Nothing here frees an entry or runs the user's code. A held entry that is dropped goes onto the
 * caller's `dropped` list, to be released once the lock is gone. Threads: one at a time. */
#pragma once

#include <stdatomic.h>

#include <holdfast/resilience.h>

#include "base/list.h"
#include "client/resilience/index.h"

enum hf_entry_state {
    HF_ENTRY_RESERVED,
    HF_ENTRY_HELD,
    HF_ENTRY_DROPPED
};

struct hf_cache_entry {
    enum hf_entry_state state;
    struct hf_index_node by_key;
    struct hf_list by_use; /* In `reserved`, in `held` or in a caller's `dropped`. */
    struct hf_list by_tag;
    struct hf_tag_group *group;
    uint64_t serial; /* Rises with each reservation. */

    /* These do not change once it is held. */
    uint64_t asked_us;
    uint64_t fresh_until_us;
    uint64_t usable_until_us;
    uint64_t bytes;
    void *result;
    void *(*copy_result)(const void *result, uint64_t age_ms);
    void (*free_result)(void *result);

    atomic_size_t references; /* Its call's or the cache's, and one for each copy being made. */
    size_t key_size;
    char key[];
};

struct hf_entries {
    struct hf_index by_key;
    struct hf_index by_tag;
    struct hf_list reserved;
    struct hf_list held; /* The least recently used first. */
    uint64_t bytes;
    uint64_t last_serial;
    unsigned char hash_secret[192];
};

void hf_entries_init(struct hf_entries *entries);
void hf_entries_destroy(struct hf_entries *entries); /* It must be empty. */

/* These two need no lock. */
uint64_t hf_entries_hash(const struct hf_entries *entries, struct hf_slice key);
uint64_t hf_entry_overhead(size_t key_size); /* What it costs besides its result. */

/* The held entry for this work, or NULL. `hash` is that of its key. */
struct hf_cache_entry *hf_entries_find(const struct hf_entries *entries, const struct hf_work *work,
                                       uint64_t hash);
struct hf_cache_entry *hf_entries_oldest(const struct hf_entries *entries);
void hf_entries_touch(struct hf_entries *entries, struct hf_cache_entry *entry);

/* The caller has the entry's one reference, until hf_entries_hold() takes it. */
struct hf_cache_entry *hf_entries_reserve(struct hf_entries *entries, const struct hf_work *work,
                                          uint64_t hash);
void hf_entries_hold(struct hf_entries *entries, struct hf_cache_entry *entry);

/* Does nothing to one that is dropped already. */
void hf_entries_drop(struct hf_entries *entries, struct hf_cache_entry *entry,
                     struct hf_list *dropped);
void hf_entries_drop_tag(struct hf_entries *entries, uint64_t tag, struct hf_list *dropped);
void hf_entries_drop_all(struct hf_entries *entries, struct hf_list *dropped);
