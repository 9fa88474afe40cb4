/* An intrusive hash table with chains, which grows with what it holds. Its owner hashes, compares
 * and bounds the items. Threads: one at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct hf_index_node {
    struct hf_index_node *next;
    uint64_t hash;
};

struct hf_index {
    struct hf_index_node **buckets;
    size_t bucket_count; /* A power of two. */
    size_t count;
};

void hf_index_init(struct hf_index *index);
void hf_index_destroy(struct hf_index *index); /* It must be empty. */

void hf_index_add(struct hf_index *index, struct hf_index_node *node);
void hf_index_remove(struct hf_index *index, struct hf_index_node *node);

/* The chain that holds every node with this hash, among others. */
static inline struct hf_index_node *hf_index_chain(const struct hf_index *index, uint64_t hash)
{
    return index->buckets[hash & (index->bucket_count - 1)];
}
