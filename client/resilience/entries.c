#include "client/resilience/entries.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/slice.h"

/* However many entries share a tag, it lengthens a chain of the index by one. */
struct hf_tag_group {
    struct hf_index_node node;
    uint64_t tag;
    struct hf_list members;
};

void hf_entries_init(struct hf_entries *entries)
{
    *entries = (struct hf_entries){0};
    hf_index_init(&entries->by_key);
    hf_index_init(&entries->by_tag);
    hf_list_init(&entries->reserved);
    hf_list_init(&entries->held);
    hf_random_bytes(entries->hash_secret, sizeof(entries->hash_secret));
}

void hf_entries_destroy(struct hf_entries *entries)
{
    HF_ASSERT(entries->bytes == 0);
    hf_index_destroy(&entries->by_key);
    hf_index_destroy(&entries->by_tag);
}

uint64_t hf_entries_hash(const struct hf_entries *entries, struct hf_slice key)
{
    return XXH3_64bits_withSecret(key.data, key.size, entries->hash_secret,
                                  sizeof(entries->hash_secret));
}

uint64_t hf_entry_overhead(size_t key_size)
{
    /* Each of the two indexes has up to two buckets for it. */
    return sizeof(struct hf_cache_entry) + key_size + sizeof(struct hf_tag_group) +
           4 * sizeof(void *);
}

struct hf_cache_entry *hf_entries_find(const struct hf_entries *entries, const struct hf_work *work,
                                       uint64_t hash)
{
    for (struct hf_index_node *node = hf_index_chain(&entries->by_key, hash); node != NULL;
         node = node->next) {
        struct hf_cache_entry *entry = HF_CONTAINER_OF(node, struct hf_cache_entry, by_key);
        if (node->hash == hash && entry->copy_result == work->copy_result &&
            hf_slice_equal(hf_slice_of(entry->key, entry->key_size), work->cache_key))
            return entry;
    }
    return NULL;
}

struct hf_cache_entry *hf_entries_oldest(const struct hf_entries *entries)
{
    HF_ASSERT(!hf_list_is_empty(&entries->held));
    return HF_CONTAINER_OF(entries->held.next, struct hf_cache_entry, by_use);
}

void hf_entries_touch(struct hf_entries *entries, struct hf_cache_entry *entry)
{
    hf_list_remove(&entry->by_use);
    hf_list_add(&entries->held, &entry->by_use);
}

static uint64_t hash_tag(const struct hf_entries *entries, uint64_t tag)
{
    return hf_entries_hash(entries, hf_slice_of(&tag, sizeof(tag)));
}

static struct hf_tag_group *find_group(const struct hf_entries *entries, uint64_t tag)
{
    for (struct hf_index_node *node = hf_index_chain(&entries->by_tag, hash_tag(entries, tag));
         node != NULL; node = node->next) {
        struct hf_tag_group *group = HF_CONTAINER_OF(node, struct hf_tag_group, node);
        if (group->tag == tag)
            return group;
    }
    return NULL;
}

static void join_group(struct hf_entries *entries, struct hf_cache_entry *entry, uint64_t tag)
{
    struct hf_tag_group *group = find_group(entries, tag);
    if (group == NULL) {
        group = hf_alloc(sizeof(*group));
        group->node.hash = hash_tag(entries, tag);
        group->tag = tag;
        hf_list_init(&group->members);
        hf_index_add(&entries->by_tag, &group->node);
    }
    entry->group = group;
    hf_list_init(&entry->by_tag);
    hf_list_add(&group->members, &entry->by_tag);
}

static void leave_group(struct hf_entries *entries, struct hf_cache_entry *entry)
{
    hf_list_remove(&entry->by_tag);
    if (hf_list_is_empty(&entry->group->members)) {
        hf_index_remove(&entries->by_tag, &entry->group->node);
        free(entry->group);
    }
    entry->group = NULL;
}

struct hf_cache_entry *hf_entries_reserve(struct hf_entries *entries, const struct hf_work *work,
                                          uint64_t hash)
{
    struct hf_cache_entry *entry = hf_alloc(sizeof(*entry) + work->cache_key.size);
    entry->state = HF_ENTRY_RESERVED;
    entry->by_key.hash = hash;
    entry->serial = ++entries->last_serial;
    entry->copy_result = work->copy_result;
    entry->free_result = work->free_result;
    atomic_init(&entry->references, 1);
    entry->key_size = work->cache_key.size;
    memcpy(entry->key, work->cache_key.data, entry->key_size);
    hf_list_init(&entry->by_use);
    hf_list_add(&entries->reserved, &entry->by_use);
    join_group(entries, entry, work->cache_tag);
    return entry;
}

void hf_entries_hold(struct hf_entries *entries, struct hf_cache_entry *entry)
{
    HF_ASSERT(entry->state == HF_ENTRY_RESERVED);
    entry->state = HF_ENTRY_HELD;
    hf_index_add(&entries->by_key, &entry->by_key);
    hf_entries_touch(entries, entry);
    entries->bytes += entry->bytes;
}

void hf_entries_drop(struct hf_entries *entries, struct hf_cache_entry *entry,
                     struct hf_list *dropped)
{
    if (entry->state == HF_ENTRY_DROPPED)
        return;
    leave_group(entries, entry);
    hf_list_remove(&entry->by_use);
    if (entry->state == HF_ENTRY_HELD) {
        hf_index_remove(&entries->by_key, &entry->by_key);
        entries->bytes -= entry->bytes;
        hf_list_add(dropped, &entry->by_use);
    }
    entry->state = HF_ENTRY_DROPPED;
}

void hf_entries_drop_tag(struct hf_entries *entries, uint64_t tag, struct hf_list *dropped)
{
    /* The group goes with its last member. */
    for (struct hf_tag_group *group; (group = find_group(entries, tag)) != NULL;) {
        struct hf_list *first = group->members.next;
        hf_entries_drop(entries, HF_CONTAINER_OF(first, struct hf_cache_entry, by_tag), dropped);
    }
}

void hf_entries_drop_all(struct hf_entries *entries, struct hf_list *dropped)
{
    HF_LIST_FOR_EACH (link, &entries->reserved)
        hf_entries_drop(entries, HF_CONTAINER_OF(link, struct hf_cache_entry, by_use), dropped);
    HF_LIST_FOR_EACH (link, &entries->held)
        hf_entries_drop(entries, HF_CONTAINER_OF(link, struct hf_cache_entry, by_use), dropped);
}
