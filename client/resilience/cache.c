/* Local cache. Results are copied and freed outside the lock, since that is the user's code. */
#include "client/resilience/cache.h"

#include <pthread.h>
#include <stdlib.h>

#include "client/resilience/entries.h"
#include "client/resilience/policy.h"

struct cache {
    struct hf_policy policy;
    struct hf_cache_options settings;
    _Atomic uint64_t serve_until_us;
    pthread_mutex_t lock;
    struct hf_entries entries;
};

static void release(struct hf_cache_entry *entry)
{
    if (atomic_fetch_sub(&entry->references, 1) > 1)
        return;
    if (entry->result != NULL && entry->free_result != NULL)
        entry->free_result(entry->result);
    free(entry);
}

static void lock(struct cache *cache, struct hf_list *dropped)
{
    hf_list_init(dropped);
    pthread_mutex_lock(&cache->lock);
}

static void unlock(struct cache *cache, struct hf_list *dropped)
{
    pthread_mutex_unlock(&cache->lock);
    while (!hf_list_is_empty(dropped))
        release(HF_CONTAINER_OF(hf_list_pop(dropped), struct hf_cache_entry, by_use));
}

/* Gives a copy of the work's entry, or NULL. */
static void *look_up(struct cache *cache, const struct hf_work *work, uint64_t hash,
                     uint64_t now_us, bool even_stale)
{
    if (now_us >= cache->serve_until_us)
        return NULL;
    struct hf_list dropped;
    lock(cache, &dropped);
    struct hf_cache_entry *entry = hf_entries_find(&cache->entries, work, hash);
    bool serves =
        entry != NULL && now_us < (even_stale ? entry->usable_until_us : entry->fresh_until_us);
    if (serves) {
        hf_entries_touch(&cache->entries, entry);
        atomic_fetch_add(&entry->references, 1);
    } else if (entry != NULL && now_us >= entry->usable_until_us) {
        hf_entries_drop(&cache->entries, entry, &dropped);
    }
    unlock(cache, &dropped);
    if (!serves)
        return NULL;

    void *copy = entry->copy_result(entry->result, hf_ms_until(now_us, entry->asked_us));
    release(entry);
    return copy;
}

static enum hf_move enter(struct hf_strand *strand, struct hf_frame *frame)
{
    struct cache *cache = (struct cache *)frame->policy;
    const struct hf_work *work = strand->job->work;
    frame->cache_fill = NULL;
    if (work->cache_key.size == 0)
        return HF_MOVE_IN;

    uint64_t hash = hf_entries_hash(&cache->entries, work->cache_key);
    uint64_t now_us = hf_strand_now_us(strand);
    void *copy = look_up(cache, work, hash, now_us, false);
    if (copy != NULL) {
        hf_policy_report(frame->policy, strand, HF_ON_CACHE_HIT, 0);
        return hf_strand_succeed(strand, copy);
    }
    pthread_mutex_lock(&cache->lock);
    frame->cache_fill = hf_entries_reserve(&cache->entries, work, hash);
    pthread_mutex_unlock(&cache->lock);
    /* The result may be out of date from the moment that it is asked for. */
    frame->cache_fill->asked_us = now_us;
    hf_policy_report(frame->policy, strand, HF_ON_CACHE_MISS, 0);
    return HF_MOVE_IN;
}

/* Gives the entry a copy of the result, unless that may not be cached. */
static void fill(const struct cache *cache, struct hf_cache_entry *entry,
                 const struct hf_work *work, const void *result, uint64_t now_us)
{
    struct hf_cache_terms terms = {.lifetime_ms = HF_NEVER};
    if (work->cache_terms != NULL)
        work->cache_terms(work->context, result, &terms);
    const struct hf_cache_options *settings = &cache->settings;
    uint64_t fresh_ms = hf_min(terms.lifetime_ms, settings->ttl_ms);
    uint64_t usable_ms = hf_min(terms.lifetime_ms, settings->ttl_ms + settings->stale_ms);
    entry->fresh_until_us = entry->asked_us + fresh_ms * HF_US_PER_MS;
    entry->usable_until_us = entry->asked_us + usable_ms * HF_US_PER_MS;

    bool overflows =
        __builtin_add_overflow(terms.bytes, hf_entry_overhead(entry->key_size), &entry->bytes);
    if (!overflows && entry->bytes <= settings->max_bytes &&
        now_us < hf_min(entry->usable_until_us, cache->serve_until_us))
        entry->result = work->copy_result(result, 0);
}

static size_t make_room(struct cache *cache, uint64_t bytes, struct hf_list *dropped)
{
    struct hf_entries *entries = &cache->entries;
    size_t evicted = 0;
    for (; entries->by_key.count >= cache->settings.max_entries ||
           entries->bytes > cache->settings.max_bytes - bytes;
         evicted++)
        hf_entries_drop(entries, hf_entries_oldest(entries), dropped);
    return evicted;
}

/* Ends a reservation. What the callee has just answered replaces any older entry, even if it is
 * not kept itself. Returns how many entries were evicted. */
static size_t settle(struct cache *cache, struct hf_cache_entry *entry, const struct hf_work *work,
                     bool answered)
{
    struct hf_list dropped;
    lock(cache, &dropped);
    struct hf_cache_entry *rival = hf_entries_find(&cache->entries, work, entry->by_key.hash);
    bool newest = rival == NULL || rival->serial < entry->serial;
    if (answered && newest && rival != NULL)
        hf_entries_drop(&cache->entries, rival, &dropped);

    size_t evicted = 0;
    bool kept = newest && entry->result != NULL && entry->state == HF_ENTRY_RESERVED;
    if (kept) {
        evicted = make_room(cache, entry->bytes, &dropped);
        hf_entries_hold(&cache->entries, entry);
    } else {
        hf_entries_drop(&cache->entries, entry, &dropped);
    }
    unlock(cache, &dropped);
    if (!kept)
        release(entry);
    return evicted;
}

static enum hf_move leave(struct hf_strand *strand, struct hf_frame *frame)
{
    struct cache *cache = (struct cache *)frame->policy;
    struct hf_cache_entry *entry = frame->cache_fill;
    if (entry == NULL)
        return HF_MOVE_OUT;
    const struct hf_work *work = strand->job->work;
    const struct hf_outcome *outcome = &strand->outcome;
    uint64_t hash = entry->by_key.hash;
    uint64_t now_us = hf_strand_now_us(strand);

    bool answered = outcome->from_callee && hf_is_answer(outcome->status);
    if (answered && outcome->result != NULL)
        fill(cache, entry, work, outcome->result, now_us);
    for (size_t evicted = settle(cache, entry, work, answered); evicted > 0; evicted--)
        hf_policy_report(frame->policy, strand, HF_ON_CACHE_EVICTED, 0);

    if (cache->settings.stale_ms == 0 || !hf_strand_is_unserved(strand))
        return HF_MOVE_OUT;
    void *copy = look_up(cache, work, hash, now_us, true);
    if (copy == NULL)
        return HF_MOVE_OUT;
    hf_policy_report_failure(frame->policy, strand, HF_ON_CACHE_STALE_HIT, 0);
    return hf_strand_succeed(strand, copy);
}

static void destroy(struct hf_policy *policy)
{
    struct cache *cache = (struct cache *)policy;
    hf_cache_clear(policy);
    hf_entries_destroy(&cache->entries);
    pthread_mutex_destroy(&cache->lock);
}

static const struct hf_policy_kind kind = {
    .name = "cache", .enter = enter, .leave = leave, .destroy = destroy};

bool hf_policy_is_cache(const struct hf_policy *policy)
{
    return policy->kind == &kind;
}

void hf_cache_invalidate(struct hf_policy *cache, uint64_t tag)
{
    if (!hf_policy_is_cache(cache))
        return;
    struct cache *self = (struct cache *)cache;
    struct hf_list dropped;
    lock(self, &dropped);
    hf_entries_drop_tag(&self->entries, tag, &dropped);
    unlock(self, &dropped);
}

void hf_cache_clear(struct hf_policy *cache)
{
    if (!hf_policy_is_cache(cache))
        return;
    struct cache *self = (struct cache *)cache;
    struct hf_list dropped;
    lock(self, &dropped);
    hf_entries_drop_all(&self->entries, &dropped);
    unlock(self, &dropped);
}

void hf_cache_serve_until(struct hf_policy *cache, uint64_t at_us)
{
    if (hf_policy_is_cache(cache))
        ((struct cache *)cache)->serve_until_us = at_us;
}

static enum hf_status read_settings(const struct hf_cache_options *options,
                                    struct hf_cache_options *settings, struct hf_error *err)
{
    enum hf_status status = HF_SETTINGS_READ(options, settings, stale_ms, err);
    if (status != HF_OK)
        return status;
    HF_SET_DEFAULT(settings->max_entries, 10000);
    HF_SET_DEFAULT(settings->max_bytes, 16 * HF_MIB);
    HF_SET_DEFAULT(settings->ttl_ms, 60000);
    if (settings->max_bytes < HF_KIB)
        return hf_fail(err, HF_INVALID, "max_bytes is %u, but must be at least 1024",
                       (unsigned)settings->max_bytes);
    status = hf_setting_check("ttl_ms", settings->ttl_ms, HF_DURATION_LIMIT_MS, err);
    if (status == HF_OK)
        status = hf_setting_check("stale_ms", settings->stale_ms, HF_DURATION_LIMIT_MS, err);
    return status;
}

enum hf_status hf_cache_create(const struct hf_cache_options *options,
                               const struct hf_policy_options *common, struct hf_policy **policy,
                               struct hf_error *err)
{
    *policy = NULL;
    struct hf_cache_options settings;
    enum hf_status status = read_settings(options, &settings, err);
    if (status == HF_OK)
        status = hf_policy_create(&kind, sizeof(struct cache), common, policy, err);
    if (status != HF_OK)
        return status;
    struct cache *cache = (struct cache *)*policy;
    cache->settings = settings;
    cache->serve_until_us = HF_NEVER;
    hf_entries_init(&cache->entries);
    pthread_mutex_init(&cache->lock, NULL);
    return HF_OK;
}
