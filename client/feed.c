#include "client/feed.h"

#include <stdlib.h>
#include <uv.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/signals.h"
#include "client/async.h"
#include "client/op/op.h"
#include "proto/topic.h"

#define FULL_REPLY_SIZE (HF_CHANGES_PAGE_LIMIT * sizeof(uint64_t))
#define PLACE_LIMIT 256

enum {
    /* The cache lives on the last request while this one waits, so two waits must fit in the lag.
     */
    WAITS_PER_LAG = 4,
    GATHER_MS = 2, /* Between requests, so that a busy group's changes come many to a reply. */
    SHORTEST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 250,
};

struct hf_feed {
    struct hf_client *client;
    struct hf_pipeline *no_policies; /* The user's are for the user's calls. */
    pthread_t thread;
    uv_loop_t loop;
    uv_async_t stop;
    uv_timer_t pause;
    struct hf_async *async; /* NULL once it is stopping. */

    struct hf_buffer place;
    uint64_t asked_us;
    bool is_behind;
    uint64_t jitter;
};

static enum hf_status decode_changes(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    struct hf_feed *feed = *(struct hf_feed **)op->state;
    hf_values_take_array_of(&reply->values, 3);
    struct hf_slice place = hf_values_take_bulk(&reply->values);
    bool is_reset = hf_values_take_integer(&reply->values, 0, 1) == 1;
    struct hf_slice topics = hf_values_take_bulk(&reply->values);
    if (!hf_values_end(&reply->values) || place.size > PLACE_LIMIT ||
        topics.size % sizeof(uint64_t) != 0)
        return HF_CORRUPT;

    struct hf_policy *cache = feed->client->cache;
    if (is_reset || reply->was_retried || hf_buffer_size(&feed->place) == 0)
        hf_cache_clear(cache);
    for (struct hf_reader reader = {.rest = topics}; reader.rest.size > 0;)
        hf_cache_invalidate(cache, hf_take_u64(&reader));
    hf_buffer_clear(&feed->place);
    hf_buffer_append(&feed->place, place);

    feed->is_behind = topics.size >= FULL_REPLY_SIZE;
    if (!feed->is_behind)
        hf_cache_serve_until(cache,
                             feed->asked_us + feed->client->settings.cache_lag_ms * HF_US_PER_MS);
    return HF_OK;
}

static void ask(uv_timer_t *pause);

static void on_reply(void *context, enum hf_status status, const struct hf_error *err)
{
    struct hf_feed *feed = context;
    if (feed->async == NULL)
        return;
    uint64_t pause_ms = feed->is_behind ? 0 : GATHER_MS;
    if (status != HF_OK) {
        hf_cache_serve_until(feed->client->cache, 0);
        hf_buffer_clear(&feed->place);
        pause_ms = err->retry_after_ms +
                   hf_prng_between(&feed->jitter, SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS);
    }
    uv_timer_start(&feed->pause, ask, pause_ms, 0);
}

static void ask(uv_timer_t *pause)
{
    static const struct hf_op_type type = {.decode = decode_changes};
    struct hf_feed *feed = pause->data;
    struct hf_op *op = hf_op_create(&type, &feed, sizeof(void *));
    hf_op_add_text(op, "HF.CHANGES");
    hf_op_add(op, hf_buffer_view(&feed->place));
    hf_op_wait(op, feed->client->settings.cache_lag_ms / WAITS_PER_LAG);
    feed->asked_us = hf_clock_us();
    enum hf_status status = hf_op_start(feed->async, op, on_reply, feed, NULL);
    HF_ASSERT(status == HF_OK);
}

static void on_stop(uv_async_t *stop)
{
    struct hf_feed *feed = stop->data;
    hf_async_close(feed->async);
    feed->async = NULL;
    uv_close((uv_handle_t *)&feed->pause, NULL);
    uv_close((uv_handle_t *)&feed->stop, NULL);
}

static void *run(void *context)
{
    struct hf_feed *feed = context;
    feed->async = hf_async_open_with(feed->client, &feed->loop, feed->no_policies);
    uv_timer_init(&feed->loop, &feed->pause);
    feed->pause.data = feed;
    ask(&feed->pause);
    uv_run(&feed->loop, UV_RUN_DEFAULT);
    return NULL;
}

/* The program's signals are for the program's threads. */
static int start_thread(struct hf_feed *feed)
{
    sigset_t before = hf_signals_block();
    int failure = pthread_create(&feed->thread, NULL, run, feed);
    hf_signals_restore(&before);
    return uv_translate_sys_error(failure);
}

/* Returns one of libuv's errors, or 0. */
static int start_loop(struct hf_feed *feed)
{
    int failure = uv_loop_init(&feed->loop);
    if (failure != 0)
        return failure;
    failure = uv_async_init(&feed->loop, &feed->stop, on_stop);
    feed->stop.data = feed;
    if (failure == 0 && (failure = start_thread(feed)) != 0) {
        uv_close((uv_handle_t *)&feed->stop, NULL);
        uv_run(&feed->loop, UV_RUN_DEFAULT);
    }
    if (failure != 0)
        uv_loop_close(&feed->loop);
    return failure;
}

static void free_feed(struct hf_feed *feed)
{
    hf_pipeline_free(feed->no_policies);
    hf_buffer_free(&feed->place);
    free(feed);
}

enum hf_status hf_feed_start(struct hf_client *client, struct hf_feed **feed, struct hf_error *err)
{
    struct hf_feed *made = hf_alloc(sizeof(*made));
    made->client = client;
    made->jitter = hf_random_id();
    enum hf_status status = hf_pipeline_create(NULL, 0, &made->no_policies, err);
    HF_ASSERT(status == HF_OK);
    int failure = start_loop(made);
    if (failure != 0) {
        free_feed(made);
        return hf_fail(err, HF_IO, "start the cache's thread: %s", uv_strerror(failure));
    }
    *feed = made;
    return HF_OK;
}

void hf_feed_stop(struct hf_feed *feed)
{
    if (feed == NULL)
        return;
    uv_async_send(&feed->stop);
    pthread_join(feed->thread, NULL);
    int failure = uv_loop_close(&feed->loop);
    HF_ASSERT(failure == 0);
    free_feed(feed);
}
