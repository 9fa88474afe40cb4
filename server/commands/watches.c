#include "server/commands/watches.h"

#include <stdlib.h>

#include "base/list.h"
#include "base/memory.h"
#include "base/random.h"
#include "proto/topic.h"

enum {
    KEY_BUCKET_BITS = 16,
    CALLER_BUCKET_BITS = 12,
};

struct watcher {
    struct hf_watch_round round;
    uint64_t deadline_ms;        /* The earliest among its keys, or UINT64_MAX. */
    uint32_t occupied_databases; /* A bit for each in which one of its keys exists. */
    size_t key_count;
    struct watch *first;
    struct hf_list all;
    struct hf_list of_caller;
};

/* Keys that share a topic cost a needless abort, once in 2^64. */
struct watch {
    uint64_t topic;
    struct watcher *watcher;
    struct watch *next;
    struct hf_list of_topic;
};

struct hf_watch_index {
    uint64_t multiplier; /* Random and odd, so that clients cannot choose a bucket. */
    struct hf_list all;
    struct hf_list of_caller[1 << CALLER_BUCKET_BITS];
    struct hf_list of_topic[1 << KEY_BUCKET_BITS];
};

static struct hf_watch_index *create_index(void)
{
    struct hf_watch_index *index = hf_alloc(sizeof(*index));
    index->multiplier = hf_random_id() | 1;
    hf_list_init(&index->all);
    for (size_t i = 0; i < HF_COUNT_OF(index->of_caller); i++)
        hf_list_init(&index->of_caller[i]);
    for (size_t i = 0; i < HF_COUNT_OF(index->of_topic); i++)
        hf_list_init(&index->of_topic[i]);
    return index;
}

static struct hf_list *bucket_of_topic(struct hf_watch_index *index, uint64_t topic)
{
    return &index->of_topic[topic * index->multiplier >> (64 - KEY_BUCKET_BITS)];
}

static struct hf_list *bucket_of_caller(struct hf_watch_index *index, struct hf_caller caller)
{
    uint64_t mixed = (caller.boot_id ^ caller.connection) * index->multiplier;
    return &index->of_caller[mixed >> (64 - CALLER_BUCKET_BITS)];
}

static struct watcher *find_watcher(const struct hf_watches *watches, struct hf_caller caller)
{
    if (watches->index == NULL)
        return NULL;
    struct hf_list *bucket = bucket_of_caller(watches->index, caller);
    HF_LIST_FOR_EACH (link, bucket) {
        struct watcher *watcher = HF_CONTAINER_OF(link, struct watcher, of_caller);
        struct hf_caller own = watcher->round.caller;
        if (own.boot_id == caller.boot_id && own.connection == caller.connection)
            return watcher;
    }
    return NULL;
}

/* One of those with the topic, and of that watcher unless it is NULL. */
static struct watch *find_watch(struct hf_list *bucket, uint64_t topic,
                                const struct watcher *watcher)
{
    HF_LIST_FOR_EACH (link, bucket) {
        struct watch *watch = HF_CONTAINER_OF(link, struct watch, of_topic);
        if (watch->topic == topic && (watcher == NULL || watch->watcher == watcher))
            return watch;
    }
    return NULL;
}

static void drop(struct hf_watches *watches, struct watcher *watcher)
{
    if (watcher == NULL)
        return;
    while (watcher->first != NULL) {
        struct watch *watch = watcher->first;
        watcher->first = watch->next;
        hf_list_remove(&watch->of_topic);
        free(watch);
    }
    watches->count -= watcher->key_count;
    hf_list_remove(&watcher->all);
    hf_list_remove(&watcher->of_caller);
    free(watcher);
}

static bool has_all_of(const struct watcher *watcher, struct hf_watch_round round)
{
    return watcher != NULL && watcher->round.number == round.number &&
           watcher->round.watch_count == round.watch_count;
}

static struct watcher *add_watcher(struct hf_watches *watches, struct hf_watch_round round)
{
    if (watches->index == NULL)
        watches->index = create_index();
    struct watcher *watcher = hf_alloc(sizeof(*watcher));
    watcher->round = round;
    watcher->deadline_ms = UINT64_MAX;
    hf_list_init(&watcher->all);
    hf_list_init(&watcher->of_caller);
    hf_list_add(&watches->index->all, &watcher->all);
    hf_list_add(bucket_of_caller(watches->index, round.caller), &watcher->of_caller);
    return watcher;
}

void hf_watches_continue(struct hf_watches *watches, struct hf_watch_round round)
{
    struct watcher *watcher = find_watcher(watches, round.caller);
    if (!has_all_of(watcher, round)) {
        drop(watches, watcher);
        watcher = round.watch_count == 0 ? add_watcher(watches, round) : NULL;
    }
    if (watcher != NULL)
        watcher->round.watch_count++;
}

enum hf_status hf_watches_add(struct hf_watches *watches, struct hf_caller caller,
                              unsigned database, struct hf_slice key, const struct hf_item *item)
{
    struct watcher *watcher = find_watcher(watches, caller);
    if (watcher == NULL)
        return HF_OK;
    uint64_t topic = hf_topic_of(database, key);
    struct hf_list *bucket = bucket_of_topic(watches->index, topic);
    if (find_watch(bucket, topic, watcher) != NULL)
        return HF_OK;
    if (watcher->key_count == HF_CONNECTION_WATCH_LIMIT)
        return HF_TOO_LARGE;
    if (watches->count == HF_WATCH_LIMIT)
        return HF_REFUSED;

    struct watch *watch = hf_alloc(sizeof(*watch));
    *watch = (struct watch){.topic = topic, .watcher = watcher, .next = watcher->first};
    hf_list_init(&watch->of_topic);
    hf_list_add(bucket, &watch->of_topic);
    watcher->first = watch;
    watcher->key_count++;
    watches->count++;
    if (item != NULL)
        watcher->occupied_databases |= UINT32_C(1) << database;
    if (item != NULL && item->deadline_ms != HF_NO_DEADLINE)
        watcher->deadline_ms = hf_min(watcher->deadline_ms, item->deadline_ms);
    return HF_OK;
}

bool hf_watches_redeem(struct hf_watches *watches, struct hf_watch_round round, uint64_t now_ms)
{
    struct watcher *watcher = find_watcher(watches, round.caller);
    bool holds = has_all_of(watcher, round) && now_ms <= watcher->deadline_ms;
    drop(watches, watcher);
    return holds;
}

static void on_flush(struct hf_watches *watches, unsigned database)
{
    HF_LIST_FOR_EACH (link, &watches->index->all) {
        struct watcher *watcher = HF_CONTAINER_OF(link, struct watcher, all);
        if ((watcher->occupied_databases >> database & 1) != 0)
            drop(watches, watcher);
    }
}

void hf_watches_on_change(struct hf_watches *watches, unsigned database, const struct hf_slice *key)
{
    if (watches->count == 0 || database >= HF_DATABASE_COUNT)
        return;
    if (key == NULL) {
        on_flush(watches, database);
        return;
    }
    uint64_t topic = hf_topic_of(database, *key);
    struct hf_list *bucket = bucket_of_topic(watches->index, topic);
    for (struct watch *watch; (watch = find_watch(bucket, topic, NULL)) != NULL;)
        drop(watches, watch->watcher);
}

void hf_watches_release(struct hf_watches *watches, struct hf_caller caller, uint64_t round_number)
{
    struct watcher *watcher = find_watcher(watches, caller);
    if (watcher != NULL && (round_number == 0 || round_number == watcher->round.number))
        drop(watches, watcher);
}

void hf_watches_release_member(struct hf_watches *watches, uint64_t boot_id)
{
    if (watches->index == NULL)
        return;
    HF_LIST_FOR_EACH (link, &watches->index->all) {
        struct watcher *watcher = HF_CONTAINER_OF(link, struct watcher, all);
        if (watcher->round.caller.boot_id == boot_id)
            drop(watches, watcher);
    }
}

void hf_watches_clear(struct hf_watches *watches)
{
    if (watches->index == NULL)
        return;
    HF_LIST_FOR_EACH (link, &watches->index->all)
        drop(watches, HF_CONTAINER_OF(link, struct watcher, all));
    free(watches->index);
    watches->index = NULL;
}
