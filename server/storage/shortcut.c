/* The store's use of its key cache: keeping it true, finding keys with it, and fetching ahead.
 *
 * An entry is what `keys` said when a lookup read it, or what the writer has committed since. The
 * store hears of a whole batch before the frozen layer goes. Until then an entry may lag, as a
 * reader of part of the batch does; if its block has been cleaned away, the lookup takes the tree.
 */
#include "server/storage/internal.h"
#include "server/storage/prefetch.h"

static void fit_cache(struct hf_store *store)
{
    hf_key_cache_fit(&store->cache, hf_summary_record_count(&store->active->summary),
                     store->cache_size_limit);
}

void hf_store_empty_cache(struct hf_store *store)
{
    hf_key_cache_free(&store->cache);
    fit_cache(store);
}

void hf_store_update_cache(struct hf_store *store)
{
    fit_cache(store);
    struct hf_news news;
    if (!hf_bulletin_take(&store->disk->bulletin, &news))
        return;
    if (news.has_gap)
        hf_store_empty_cache(store);
    hf_key_cache_learn(&store->cache, (const void *)hf_buffer_data(&news.notes),
                       hf_buffer_size(&news.notes) / sizeof(struct hf_key_note));
    hf_buffer_free(&news.notes);
}

/* Any doubt is left to the tree, and to the read that follows, which report damage. */
static bool find_in_cache(struct hf_store *store, const struct hf_name *name,
                          struct hf_key_record *record)
{
    const struct hf_key_facts *facts = hf_key_cache_find(&store->cache, name->hash);
    if (facts == NULL)
        return false;
    struct hf_slice bytes = hf_view_glimpse(&store->view, facts->address);
    if (bytes.size < hf_record_size(name->key.size, 0))
        return false;
    struct hf_record_head head = hf_record_head_decode(bytes.data);
    if (head.generation != hf_stored_key_generation(name->stored) ||
        !hf_slice_equal(hf_slice_of(bytes.data + HF_RECORD_HEAD_SIZE, head.key_size), name->key) ||
        !hf_record_head_is_sound(bytes.data, facts->address, name->key))
        return false;
    hf_key_facts_expand(facts, &head, record);
    return true;
}

bool hf_store_find_record(struct hf_store *store, const struct hf_name *name, enum hf_want want,
                          struct hf_key_record *record)
{
    hf_view_resume(&store->view);
    /* An entry is checked in the value's page, which a store that outgrows memory seldom has. */
    bool is_worth_asking = want == HF_WANT_VALUE || store->disk->reads_ahead;
    if (is_worth_asking && find_in_cache(store, name, record))
        return true;
    if (!hf_view_find(&store->view, name->stored, record))
        return false;
    struct hf_key_note note = hf_key_note_of(name->hash, record);
    hf_key_cache_learn(&store->cache, &note, 1);
    return true;
}

static uint64_t hash_of(const struct hf_store *store, const struct hf_wish *wish)
{
    HF_ASSERT(wish->database < HF_SHELF_END && wish->key.size <= HF_KEY_LIMIT);
    struct hf_stored_key room;
    uint64_t generation = store->active->summary.databases[wish->database].generation;
    struct hf_slice stored = hf_stored_key_make(&room, generation, wish->key);
    return hf_name_of(&store->secret, stored, wish->key).hash;
}

static void prefetch_slots(const struct hf_store *store, uint64_t hash)
{
    hf_key_cache_prefetch(&store->cache, hash);
    hf_table_prefetch(&store->active->table, &(struct hf_name){.hash = hash});
    if (store->frozen != NULL)
        hf_table_prefetch(&store->frozen->table, &(struct hf_name){.hash = hash});
}

/* The part of its block record that the wish is for; empty without `facts`. */
static struct hf_slice wanted_bytes(struct hf_store *store, const struct hf_wish *wish,
                                    const struct hf_key_facts *facts)
{
    if (facts == NULL)
        return (struct hf_slice){0};
    size_t size = wish->wants_value ? facts->line_count * (size_t)HF_LINE_SIZE
                                    : hf_record_size(wish->key.size, 0);
    struct hf_slice bytes = hf_view_glimpse(&store->view, facts->address);
    return hf_slice_of(bytes.data, hf_min(bytes.size, size));
}

/* Each step needs what the one before it fetched, so each is taken for all of the keys in turn. The
 * loops that fetch do little else, since the processor overlaps only misses that are close. */
void hf_store_prefetch(struct hf_store *store, const struct hf_wish *wishes, size_t count)
{
    HF_ASSERT(count <= HF_WISH_LIMIT);
    uint64_t hashes[HF_WISH_LIMIT];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_of(store, &wishes[i]);
        prefetch_slots(store, hashes[i]);
    }

    const struct hf_key_facts *facts[HF_WISH_LIMIT];
    for (size_t i = 0; i < count; i++) {
        facts[i] = hf_key_cache_find(&store->cache, hashes[i]);
        hf_prefetch(hf_slice_of(facts[i], facts[i] == NULL ? 0 : sizeof(*facts[i])));
    }

    struct hf_slice records[HF_WISH_LIMIT];
    hf_view_resume(&store->view);
    for (size_t i = 0; i < count; i++)
        records[i] = wanted_bytes(store, &wishes[i], facts[i]);
    for (size_t i = 0; i < count; i++)
        hf_prefetch_line(records[i].data); /* Each has a page of its own to be looked up. */
    for (size_t i = 0; i < count; i++)
        hf_prefetch(records[i]);
}
