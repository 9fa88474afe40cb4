#include "client/resilience/index.h"

#include <stdlib.h>

#include "base/check.h"
#include "base/memory.h"

enum {
    FIRST_BUCKET_COUNT = 16
};

static struct hf_index_node **bucket_of(const struct hf_index *index, uint64_t hash)
{
    return &index->buckets[hash & (index->bucket_count - 1)];
}

static void link_node(struct hf_index *index, struct hf_index_node *node)
{
    struct hf_index_node **bucket = bucket_of(index, node->hash);
    node->next = *bucket;
    *bucket = node;
}

static void resize(struct hf_index *index, size_t bucket_count)
{
    struct hf_index old = *index;
    index->buckets = hf_alloc(bucket_count * sizeof(struct hf_index_node *));
    index->bucket_count = bucket_count;
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (struct hf_index_node *node = old.buckets[i], *next; node != NULL; node = next) {
            next = node->next;
            link_node(index, node);
        }
    }
    free(old.buckets);
}

void hf_index_init(struct hf_index *index)
{
    *index = (struct hf_index){0};
    resize(index, FIRST_BUCKET_COUNT);
}

void hf_index_destroy(struct hf_index *index)
{
    HF_ASSERT(index->count == 0);
    free(index->buckets);
}

void hf_index_add(struct hf_index *index, struct hf_index_node *node)
{
    if (index->count == index->bucket_count)
        resize(index, 2 * index->bucket_count);
    link_node(index, node);
    index->count++;
}

void hf_index_remove(struct hf_index *index, struct hf_index_node *node)
{
    struct hf_index_node **place = bucket_of(index, node->hash);
    while (*place != node)
        place = &(*place)->next;
    *place = node->next;
    index->count--;
}
