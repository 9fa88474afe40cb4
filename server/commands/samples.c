/* Random elements: HRANDFIELD, SRANDMEMBER and SPOP. They are drawn from a pool, which is all of a
 * small collection, and of a large one the elements that follow a random rank. */
#include "base/parse.h"
#include "base/random.h"
#include "server/commands/elements.h"
#include "server/commands/handlers.h"

enum {
    /* The gaps between ranks differ, and a pool of this many evens them out. */
    POOL_MARGIN = 32,
    /* Among many that were lately deleted, a pool with no margin will do. */
    MARGIN_STEP_LIMIT = 256,
    LEAST_BULK_SIZE = sizeof("$0\r\n\r\n") - 1
};

struct pool {
    const struct hf_collection *collection;
    struct hf_gathering elements;
    uint64_t random;
    uint64_t least_count;
    uint64_t most_count;
    struct hf_tour tour;
};

static bool is_full(const struct pool *pool)
{
    return pool->elements.count >= pool->most_count ||
           (pool->elements.count >= pool->least_count &&
            pool->tour.step_count > 2 * pool->elements.count + MARGIN_STEP_LIMIT);
}

static bool add_to_pool(void *context, struct hf_element element)
{
    struct pool *pool = context;
    if (!is_full(pool))
        hf_gathering_add(&pool->elements, element);
    return !is_full(pool);
}

/* For `count` draws, which is not 0. It is empty for a missing key, and if the call fails. */
static void fill_pool(struct pool *pool, struct hf_call *call,
                      const struct hf_collection *collection, uint64_t count, bool wants_values)
{
    *pool = (struct pool){.collection = collection,
                          .random = hf_random_id(),
                          .least_count = hf_min(count, collection->count)};
    pool->most_count = collection->is_spread
                           ? hf_min(2 * pool->least_count + POOL_MARGIN, collection->count)
                           : collection->count;
    pool->tour = (struct hf_tour){
        .rank = hf_prng_next(&pool->random) % HF_RANK_END,
        .stop_at_us = hf_call_stop_at_us(call),
        /* The pool of a few draws is mostly margin, whose values may be large. */
        .wants_values = wants_values && count >= POOL_MARGIN,
        .visit = add_to_pool,
        .context = pool,
    };
    hf_collection_walk(collection, &pool->tour);
    if (!is_full(pool) && pool->tour.rank == HF_RANK_END) {
        pool->tour.rank = 0; /* It is full before it comes to any element again. */
        hf_collection_walk(collection, &pool->tour);
    }
    if (is_full(pool))
        return;
    hf_reply_too_many_elements(call);
    hf_gathering_free(&pool->elements);
}

/* Leaves in the pool that many distinct elements, or all that it has. */
static void keep_some(struct pool *pool, uint64_t count)
{
    struct hf_gathering *elements = &pool->elements;
    if (count >= elements->count)
        return;
    for (size_t i = 0; i < count; i++) {
        size_t chosen = hf_prng_between(&pool->random, i, elements->count - 1);
        struct hf_element element = elements->at[chosen];
        elements->at[chosen] = elements->at[i];
        elements->at[i] = element;
    }
    elements->count = count;
}

static void reply_only(struct hf_reply *reply, const struct hf_gathering *chosen)
{
    if (chosen->count == 0)
        hf_reply_null(reply);
    else
        hf_reply_bulk(reply, chosen->at[0].name);
}

static void reply_one(struct hf_call *call, enum hf_type type)
{
    struct hf_collection collection;
    struct pool pool;
    if (!hf_call_open(call, 1, type, &collection))
        return;
    fill_pool(&pool, call, &collection, 1, false);
    keep_some(&pool, 1);
    reply_only(call->reply, &pool.elements);
    hf_gathering_free(&pool.elements);
}

static struct hf_slice value_at(const struct pool *pool, size_t at)
{
    struct hf_element element = pool->elements.at[at];
    if (!pool->tour.wants_values)
        (void)hf_collection_get(pool->collection, element.name, &element.value);
    return element.value;
}

static void reply_draws(struct hf_call *call, struct pool *pool, uint64_t count, bool may_repeat,
                        bool with_values)
{
    struct hf_reply *reply = call->reply;
    bool in_pairs = with_values && reply->dialect == HF_DIALECT_RESP3;
    hf_reply_array(reply, with_values && !in_pairs ? 2 * count : count);
    for (size_t i = 0; i < count && hf_elements_go_on(call, i); i++) {
        size_t at = may_repeat ? hf_prng_between(&pool->random, 0, pool->elements.count - 1) : i;
        if (in_pairs)
            hf_reply_array(reply, 2);
        hf_reply_bulk(reply, pool->elements.at[at].name);
        if (with_values)
            hf_reply_bulk(reply, value_at(pool, at));
    }
}

/* A negative count allows repeats. */
static void reply_some(struct hf_call *call, enum hf_type type, int64_t signed_count,
                       bool with_values)
{
    struct hf_collection collection;
    if (!hf_call_open(call, 1, type, &collection))
        return;
    bool may_repeat = signed_count < 0;
    uint64_t count = (uint64_t)(may_repeat ? -signed_count : signed_count);
    if (count == 0 || collection.count == 0) {
        hf_reply_array(call->reply, 0);
        return;
    }
    if (may_repeat && count > HF_REPLY_LIMIT / LEAST_BULK_SIZE) {
        hf_reply_too_large(call->reply);
        return;
    }
    struct pool pool;
    fill_pool(&pool, call, &collection, count, with_values);
    if (!may_repeat)
        keep_some(&pool, count);
    if (!hf_call_failed(call))
        reply_draws(call, &pool, may_repeat ? count : pool.elements.count, may_repeat, with_values);
    hf_gathering_free(&pool.elements);
}

/* HRANDFIELD key [count [WITHVALUES]] */
void hf_run_hrandfield(struct hf_call *call)
{
    int64_t count;
    if (call->words.count == 2) {
        reply_one(call, HF_TYPE_HASH);
        return;
    }
    if (!hf_read_integer_between(call, hf_word(call, 2), -INT64_MAX, INT64_MAX, &count))
        return;
    bool with_values = hf_word_is(call, 3, "withvalues");
    if (call->words.count != (with_values ? 4 : 3))
        hf_reply_syntax_error(call->reply);
    else if (with_values && (count < -INT64_MAX / 2 || count > INT64_MAX / 2))
        hf_reply_error(call->reply, HF_INVALID, "ERR value is out of range");
    else
        reply_some(call, HF_TYPE_HASH, count, with_values);
}

/* SRANDMEMBER key [count] */
void hf_run_srandmember(struct hf_call *call)
{
    int64_t count;
    if (call->words.count == 2)
        reply_one(call, HF_TYPE_SET);
    else if (call->words.count > 3)
        hf_reply_syntax_error(call->reply);
    else if (hf_read_integer_between(call, hf_word(call, 2), -INT64_MAX, INT64_MAX, &count))
        reply_some(call, HF_TYPE_SET, count, false);
}

static void remove_chosen(struct hf_call *call, struct hf_collection *set,
                          const struct hf_gathering *chosen)
{
    if (chosen->count == set->count) {
        hf_collection_clear(set);
    } else {
        for (size_t i = 0; i < chosen->count && hf_elements_go_on(call, i); i++)
            hf_collection_remove(set, chosen->at[i].name);
    }
    hf_close_after_removal(call, 1, set, "spop");
}

/* SPOP key [count] */
void hf_run_spop(struct hf_call *call)
{
    bool has_count = call->words.count == 3;
    int64_t count = 1;
    if (call->words.count > 3)
        hf_reply_syntax_error(call->reply);
    else if (has_count && (!hf_parse_i64(hf_word(call, 2), &count) || count < 0))
        hf_reply_error(call->reply, HF_INVALID, "ERR value is out of range, must be positive");
    struct hf_collection set;
    if (hf_call_failed(call) || !hf_call_open(call, 1, HF_TYPE_SET, &set))
        return;

    struct pool pool = {0};
    if (count > 0)
        fill_pool(&pool, call, &set, (uint64_t)count, false);
    keep_some(&pool, (uint64_t)count);
    if (pool.elements.count > 0)
        remove_chosen(call, &set, &pool.elements);
    if (has_count) {
        hf_reply_set(call->reply, pool.elements.count);
        hf_reply_members(call->reply, &pool.elements);
    } else {
        reply_only(call->reply, &pool.elements);
    }
    hf_gathering_free(&pool.elements);
}
