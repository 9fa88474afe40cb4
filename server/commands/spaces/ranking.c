#include "server/commands/spaces/ranking.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/random.h"

enum {
    BUCKET_COUNT = 1 << 20,
    GHOST_COUNT = 1 << 21,
    MALLOC_OVERHEAD = 16,
    TIDIED_AT_ONCE = 4096,
    /* LFU halves its counts after this many uses for each key that it holds. That is long enough
     * for the keys at the edge of a cache to be told apart. */
    USES_PER_KEY_IN_ERA = 128,
    LEAST_ERA_USES = 4096,
    COUNT_BITS = 5,
    ERA_BITS = 8,
    RANDOM_ODDS = 4,
    COLD_SHARE = 4,
    FOUND_SAMPLE_SIZE = 4096,
};

_Static_assert(HF_USE_COUNT_LIMIT < 1 << COUNT_BITS, "a ghost holds any count");
_Static_assert(HF_KEY_LIMIT <= UINT16_MAX, "an entry holds any key's size");

struct hf_ranked {
    struct hf_list link; /* First, so that a link is its entry. */
    struct hf_ranked *next_in_bucket;
    uint64_t hash;
    uint32_t ranking_id;
    uint16_t key_size;
    uint8_t database;
    uint8_t count; /* Of uses, as of `era`. */
    uint8_t era;
    char key[];
};

static struct hf_ranked *first_of(const struct hf_list *list)
{
    return (struct hf_ranked *)list->next;
}

static size_t size_of(const struct hf_ranked *entry)
{
    return offsetof(struct hf_ranked, key) + entry->key_size + MALLOC_OVERHEAD;
}

/* Moves all of `from` to the back of `to`. */
static void splice(struct hf_list *to, struct hf_list *from)
{
    if (hf_list_is_empty(from))
        return;
    from->next->previous = to->previous;
    from->previous->next = to;
    to->previous->next = from->next;
    to->previous = from->previous;
    hf_list_init(from);
}

static void move_to(struct hf_list *list, struct hf_ranked *entry)
{
    hf_list_remove(&entry->link);
    hf_list_add(list, &entry->link);
}

void hf_rankings_init(struct hf_rankings *rankings, size_t size_limit)
{
    *rankings = (struct hf_rankings){.size_limit = size_limit, .prng = hf_random_id()};
    hf_random_bytes(rankings->secret, sizeof(rankings->secret));
    hf_list_init(&rankings->discarded);
    for (size_t i = 0; i < HF_RANKING_COUNT; i++) {
        hf_list_init(&rankings->at[i].taken);
        for (size_t count = 0; count <= HF_USE_COUNT_LIMIT; count++)
            hf_list_init(&rankings->at[i].lists[count]);
    }
}

void hf_rankings_free(struct hf_rankings *rankings)
{
    for (size_t i = 0; i < HF_RANKING_COUNT; i++)
        hf_ranking_reset(rankings, &rankings->at[i], HF_EVICT_NONE);
    while (hf_rankings_tidy(rankings))
        continue;
}

/* A new id hides the old entries from every lookup. */
void hf_ranking_reset(struct hf_rankings *rankings, struct hf_ranking *ranking,
                      enum hf_eviction eviction)
{
    splice(&rankings->discarded, &ranking->taken);
    for (size_t count = 0; count <= HF_USE_COUNT_LIMIT; count++)
        splice(&rankings->discarded, &ranking->lists[count]);
    ranking->eviction = eviction;
    ranking->has_forgotten = false;
    ranking->id = ++rankings->last_id;
    ranking->size = ranking->count = ranking->era_length = 0;
}

static void destroy(struct hf_rankings *rankings, struct hf_ranked *entry)
{
    struct hf_ranked **pointer = &rankings->buckets[entry->hash % BUCKET_COUNT];
    while (*pointer != entry)
        pointer = &(*pointer)->next_in_bucket;
    *pointer = entry->next_in_bucket;
    rankings->size -= size_of(entry);
    free(entry);
}

static void destroy_discarded(struct hf_rankings *rankings)
{
    destroy(rankings, (struct hf_ranked *)hf_list_pop(&rankings->discarded));
}

bool hf_rankings_tidy(struct hf_rankings *rankings)
{
    for (size_t i = 0; i < TIDIED_AT_ONCE && !hf_list_is_empty(&rankings->discarded); i++)
        destroy_discarded(rankings);
    if (rankings->size == 0) {
        free(rankings->buckets);
        free(rankings->ghosts);
        rankings->buckets = NULL;
        rankings->ghosts = NULL;
    }
    return !hf_list_is_empty(&rankings->discarded);
}

static uint8_t aged(const struct hf_ranking *ranking, uint8_t count, uint8_t era)
{
    uint8_t halvings = ranking->era - era;
    return (uint8_t)(halvings < COUNT_BITS ? count >> halvings : 0);
}

/* A ghost is what is remembered of a key that has left the table: the top of its hash, an era and a
 * count. It tells a search how cold the key is. In LFU it also lets an evicted key count on, or
 * only a burst of uses would ever keep one. */
static uint32_t ghost_mark(uint64_t hash)
{
    return (uint32_t)(hash >> 32) >> (ERA_BITS + COUNT_BITS);
}

static void leave_ghost(struct hf_rankings *rankings, const struct hf_ranked *entry)
{
    if (rankings->ghosts == NULL)
        rankings->ghosts = hf_alloc(GHOST_COUNT * sizeof(*rankings->ghosts));
    rankings->ghosts[entry->hash % GHOST_COUNT] =
        (ghost_mark(entry->hash) << ERA_BITS | entry->era) << COUNT_BITS | entry->count;
}

/* For LRU it is how lately the key was dropped, and higher is later. */
static uint8_t recall_count(const struct hf_rankings *rankings, const struct hf_ranking *ranking,
                            uint64_t hash)
{
    if (rankings->ghosts == NULL)
        return 0;
    uint32_t ghost = rankings->ghosts[hash % GHOST_COUNT];
    if (ghost >> (ERA_BITS + COUNT_BITS) != ghost_mark(hash))
        return 0;
    uint8_t era = (uint8_t)(ghost >> COUNT_BITS);
    if (ranking->eviction == HF_EVICT_LFU)
        return aged(ranking, ghost % (1 << COUNT_BITS), era);
    return (uint8_t)(HF_USE_COUNT_LIMIT -
                     hf_min((uint8_t)(ranking->era - era), HF_USE_COUNT_LIMIT));
}

static void drop(struct hf_rankings *rankings, struct hf_ranking *ranking, struct hf_ranked *entry)
{
    if (ranking->eviction == HF_EVICT_LFU)
        leave_ghost(rankings, entry);
    ranking->size -= size_of(entry);
    ranking->count--;
    hf_list_remove(&entry->link);
    destroy(rankings, entry);
}

/* NULL if those from `least_count` on are all empty. */
static struct hf_list *lowest_list(struct hf_ranking *ranking, size_t least_count)
{
    for (size_t count = least_count; count <= HF_USE_COUNT_LIMIT; count++) {
        if (!hf_list_is_empty(&ranking->lists[count]))
            return &ranking->lists[count];
    }
    return NULL;
}

/* In LRU, an era lasts until half of the keys have been dropped. */
static void date_ghost(struct hf_rankings *rankings, struct hf_ranking *ranking,
                       struct hf_ranked *entry)
{
    if (++ranking->era_length > ranking->count / 2) {
        ranking->era++;
        ranking->era_length = 0;
    }
    entry->era = ranking->era;
    leave_ghost(rankings, entry);
}

/* Strays go last: they are few, and a search has been spent on them. */
static void drop_any(struct hf_rankings *rankings)
{
    struct hf_ranking *largest = rankings->at;
    for (size_t i = 1; i < HF_RANKING_COUNT; i++)
        largest = rankings->at[i].size > largest->size ? &rankings->at[i] : largest;
    struct hf_list *list = lowest_list(largest, 1);
    if (list == NULL)
        list = hf_ranking_has_strays(largest) ? &largest->lists[0] : &largest->taken;
    largest->has_forgotten = true;
    if (largest->eviction == HF_EVICT_LRU)
        date_ghost(rankings, largest, first_of(list));
    drop(rankings, largest, first_of(list));
}

static uint64_t hash_of(const struct hf_rankings *rankings, const struct hf_ranking *ranking,
                        struct hf_located_key located)
{
    uint64_t salt = (uint64_t)ranking->id << 32 | located.database;
    return hf_prng_next(&salt) ^ XXH3_64bits_withSecret(located.key.data, located.key.size,
                                                        rankings->secret, sizeof(rankings->secret));
}

static struct hf_ranked *find(const struct hf_rankings *rankings, const struct hf_ranking *ranking,
                              struct hf_located_key located, uint64_t hash)
{
    struct hf_ranked *entry = rankings->size == 0 ? NULL : rankings->buckets[hash % BUCKET_COUNT];
    for (; entry != NULL; entry = entry->next_in_bucket) {
        if (entry->hash == hash && entry->ranking_id == ranking->id &&
            entry->database == located.database &&
            hf_slice_equal(hf_slice_of(entry->key, entry->key_size), located.key))
            break;
    }
    return entry;
}

/* The new entry is in no list. */
static struct hf_ranked *insert(struct hf_rankings *rankings, struct hf_ranking *ranking,
                                struct hf_located_key located, uint64_t hash)
{
    while (rankings->size > rankings->size_limit) {
        if (hf_list_is_empty(&rankings->discarded))
            drop_any(rankings);
        else
            destroy_discarded(rankings);
    }
    if (rankings->buckets == NULL)
        rankings->buckets = hf_alloc(BUCKET_COUNT * sizeof(struct hf_ranked *));

    struct hf_ranked **bucket = &rankings->buckets[hash % BUCKET_COUNT];
    struct hf_ranked *entry =
        hf_resize(NULL, hf_max(sizeof(*entry), offsetof(struct hf_ranked, key) + located.key.size));
    *entry = (struct hf_ranked){
        .next_in_bucket = *bucket,
        .hash = hash,
        .ranking_id = ranking->id,
        .key_size = (uint16_t)located.key.size,
        .database = (uint8_t)located.database,
        .count = recall_count(rankings, ranking, hash),
        .era = ranking->era,
    };
    hf_list_init(&entry->link);
    if (located.key.size > 0)
        memcpy(entry->key, located.key.data, located.key.size);
    *bucket = entry;
    rankings->size += size_of(entry);
    ranking->size += size_of(entry);
    ranking->count++;
    return entry;
}

/* Each list joins the one for half its count. Entries catch up when they are next used. */
static void end_era(struct hf_ranking *ranking)
{
    ranking->era++;
    ranking->era_length = 0;
    for (size_t count = 2; count <= HF_USE_COUNT_LIMIT; count++)
        splice(&ranking->lists[count / 2], &ranking->lists[count]);
}

static void count_use(struct hf_rankings *rankings, struct hf_ranking *ranking,
                      struct hf_ranked *entry)
{
    if (++ranking->era_length > hf_max(ranking->count * USES_PER_KEY_IN_ERA, LEAST_ERA_USES))
        end_era(ranking);
    unsigned count = aged(ranking, entry->count, entry->era);
    count += count == 0 || entry->hash != rankings->last_used_hash;
    entry->count = (uint8_t)hf_min(count, HF_USE_COUNT_LIMIT);
    entry->era = ranking->era;
    rankings->last_used_hash = entry->hash;
    move_to(&ranking->lists[entry->count], entry);
}

void hf_ranking_use(struct hf_rankings *rankings, struct hf_ranking *ranking,
                    struct hf_located_key used)
{
    uint64_t hash = hash_of(rankings, ranking, used);
    struct hf_ranked *entry = find(rankings, ranking, used, hash);
    if (entry == NULL)
        entry = insert(rankings, ranking, used, hash);
    if (ranking->eviction == HF_EVICT_LFU)
        count_use(rankings, ranking, entry);
    else if (ranking->eviction == HF_EVICT_LRU || hf_list_is_empty(&entry->link))
        move_to(&ranking->lists[1], entry);
}

void hf_ranking_forget(struct hf_rankings *rankings, struct hf_ranking *ranking,
                       struct hf_located_key gone)
{
    struct hf_ranked *entry = find(rankings, ranking, gone, hash_of(rankings, ranking, gone));
    if (entry != NULL)
        drop(rankings, ranking, entry);
}

bool hf_ranking_has(struct hf_rankings *rankings, const struct hf_ranking *ranking,
                    struct hf_located_key sought)
{
    return find(rankings, ranking, sought, hash_of(rankings, ranking, sought)) != NULL;
}

bool hf_ranking_is_cold(struct hf_rankings *rankings, struct hf_ranking *ranking,
                        struct hf_located_key found)
{
    uint8_t count = recall_count(rankings, ranking, hash_of(rankings, ranking, found));
    bool halves = ++ranking->found_counts[count] >= FOUND_SAMPLE_SIZE;
    size_t colder = 0;
    size_t all = 0;
    for (size_t i = 0; i <= HF_USE_COUNT_LIMIT; i++) {
        colder += i < count ? ranking->found_counts[i] : 0;
        all += ranking->found_counts[i];
        ranking->found_counts[i] >>= halves;
    }
    bool is_cold = colder * COLD_SHARE < all;
    ranking->has_forgotten |= !is_cold;
    return is_cold;
}

void hf_ranking_add_stray(struct hf_rankings *rankings, struct hf_ranking *ranking,
                          struct hf_located_key found)
{
    move_to(&ranking->lists[0],
            insert(rankings, ranking, found, hash_of(rankings, ranking, found)));
}

bool hf_ranking_take(struct hf_rankings *rankings, struct hf_ranking *ranking,
                     struct hf_located_key *next)
{
    struct hf_list *list = lowest_list(ranking, 0);
    if (list == NULL)
        return false;
    /* The list turns like a wheel, which stops by chance. */
    while (ranking->eviction == HF_EVICT_RANDOM && hf_prng_next(&rankings->prng) % RANDOM_ODDS != 0)
        move_to(list, first_of(list));
    struct hf_ranked *entry = first_of(list);
    move_to(&ranking->taken, entry);
    *next = (struct hf_located_key){entry->database, hf_slice_of(entry->key, entry->key_size)};
    return true;
}

void hf_ranking_put_back(struct hf_ranking *ranking)
{
    splice(&ranking->taken, &ranking->lists[0]);
    splice(&ranking->lists[0], &ranking->taken);
}
