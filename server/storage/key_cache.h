/* What `keys` says of as many keys as fit, at 28 bytes each, so that a lookup can skip that tree.
 *
 * It holds no keys, only one entry for each *tag*: 32 bits of a name's hash. So an entry may be
 * another key's, and counts only if the block record that it points to has the key in question.
 * Threads: one at a time; hf_key_note_of() any. */
#pragma once

#include "server/storage/record.h"

/* A key record, less its sizes. */
struct hf_key_facts {
    uint64_t address : 56;
    uint64_t shape_code : 8;
    uint64_t deadline_ms : 44;
    uint64_t epoch : 20;
    uint64_t index : 56;
    uint64_t line_count : 8; /* About the block record's size, in the processor's cache lines. */
};

/* What is now true of one key. */
struct hf_key_note {
    uint32_t tag;
    bool has_facts; /* Not if the key is gone, or one of its numbers is too large for them. */
    struct hf_key_facts facts;
};

/* `record` is NULL for a key that is gone. */
struct hf_key_note hf_key_note_of(uint64_t hash, const struct hf_key_record *record);

struct hf_key_slots {
    struct hf_key_facts *facts;
    uint32_t *tags; /* In the same allocation. 0 in a free slot. */
    size_t capacity;
};

/* Zero it and fit it before any other call. The fields are private. */
struct hf_key_cache {
    struct hf_key_slots slots;
    struct hf_key_slots outgrown; /* While it grows, this has the tags above `last_moved_tag`. */
    uint32_t last_moved_tag;
    size_t eviction_count;
};

void hf_key_cache_free(struct hf_key_cache *cache); /* It may then be fitted again. */

/* Makes it large enough for that many keys, up to `size_limit` bytes. Each call does a short step
 * of that, so keep calling. A cache that is far too large starts again. */
void hf_key_cache_fit(struct hf_key_cache *cache, uint64_t key_count, size_t size_limit);

/* Takes the notes in order. Each may evict another key's entry. */
void hf_key_cache_learn(struct hf_key_cache *cache, const struct hf_key_note *notes, size_t count);

/* Returns NULL, or facts that are borrowed until the cache changes. It reads none of them. */
const struct hf_key_facts *hf_key_cache_find(const struct hf_key_cache *cache, uint64_t hash);
void hf_key_cache_prefetch(const struct hf_key_cache *cache, uint64_t hash); /* For a find. */

/* `head` is that of the block record which the facts point to. */
void hf_key_facts_expand(const struct hf_key_facts *facts, const struct hf_record_head *head,
                         struct hf_key_record *record);
