/* The driver for calls on a libuv loop.
 *
 * Starting, cancelling and the links only move trips between lists. All that follows from it is
 * done by pump(), once in each pass of the loop, so user code that the policies call finds no list
 * half walked, and the requests of one pass leave together. */
#include "client/async.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "client/link.h"
#include "client/op/series.h"
#include "client/resilience/settings.h"

#define DEFAULT_CALL_LIMIT 10000
#define DEFAULT_BYTE_LIMIT (256 * HF_MIB)
#define FULL_RETRY_AFTER_MS 10
#define WATCH_INTERVAL_MS 20
#define CLOSED_MESSAGE "the async is closed"

_Static_assert(sizeof(struct hf_async_options) == 16, "no padding");

struct hf_async {
    struct hf_link_owner owner;
    struct hf_pipeline *pipeline;
    struct hf_async_options limits;

    struct hf_list calls;
    size_t call_count;
    uint64_t call_bytes;
    struct hf_list due; /* Sequels whose series is to take a turn. */

    struct hf_list shared_links; /* At most one to each member. */
    struct hf_list own_links;    /* Each has one trip, or none. */
    size_t own_link_count;
    struct hf_list parked; /* Trips that wait for one of those. */

    uv_idle_t pump;
    uv_timer_t watch; /* Runs, and keeps the loop alive, while there are calls. */
    unsigned open_handles;
    bool is_closing;
};

struct hf_async_call {
    struct hf_client_call call;
    struct hf_async *async;
    struct hf_list place;
    struct hf_run *run;    /* NULL between the parts of a series. */
    struct sequel *sequel; /* NULL unless its op is a series, whose parts take turns in `call`. */
    size_t bytes;
    hf_op_callback *callback;
    void *context;
};

struct sequel {
    struct hf_series series;
    struct hf_op *op;
    struct hf_async_call *call;
    struct hf_list place;
};

static void pump(uv_idle_t *idle);
static void take_turns(struct sequel *sequel);

static void wake(struct hf_link_owner *owner)
{
    uv_idle_start(&HF_CONTAINER_OF(owner, struct hf_async, owner)->pump, pump);
}

static struct hf_link *link_at(struct hf_list *place)
{
    return HF_CONTAINER_OF(place, struct hf_link, place);
}

/* ---- Links ---- */

static void free_link(struct hf_async *async, struct hf_link *link)
{
    async->own_link_count -= !link->is_shared;
    hf_link_free(link);
}

static void open_link(struct hf_async *async, struct hf_trip *trip, bool is_shared)
{
    struct hf_link *link = hf_link_open(&async->owner, trip, is_shared);
    hf_list_add(is_shared ? &async->shared_links : &async->own_links, &link->place);
    async->own_link_count += !is_shared;
}

static void send_on_shared_link(struct hf_async *async, struct hf_trip *trip)
{
    const struct hf_errand *errand = &trip->errand;
    HF_LIST_FOR_EACH (place, &async->shared_links) {
        struct hf_link *link = link_at(place);
        if (link->is_closed || hf_member_bit(link->member) != hf_member_bit(errand->member))
            continue;
        if (hf_link_serves(link, errand->member, errand->asked_us)) {
            hf_link_add(link, trip);
            return;
        }
        if (hf_link_is_idle(link))
            free_link(async, link);
    }
    open_link(async, trip, true);
}

static struct hf_link *find_spare_link(struct hf_async *async)
{
    HF_LIST_FOR_EACH (place, &async->own_links) {
        if (link_at(place)->is_closed || hf_link_is_idle(link_at(place)))
            return link_at(place);
    }
    return NULL;
}

static bool has_room_for_own_link(struct hf_async *async)
{
    return async->own_link_count < async->owner.client->settings.connections ||
           find_spare_link(async) != NULL;
}

static void send_on_own_link(struct hf_async *async, struct hf_trip *trip)
{
    const struct hf_errand *errand = &trip->errand;
    struct hf_link *spare = find_spare_link(async);
    if (spare != NULL && !spare->is_closed && !hf_errand_needs_new_connection(errand) &&
        hf_link_serves(spare, errand->member, errand->asked_us)) {
        hf_link_add(spare, trip);
        return;
    }
    if (spare != NULL)
        free_link(async, spare);
    open_link(async, trip, false);
}

static void tend_links(struct hf_async *async, struct hf_list *links)
{
    uint64_t now_us = hf_clock_us();
    HF_LIST_FOR_EACH (place, links) {
        struct hf_link *link = link_at(place);
        hf_link_flush(link);
        hf_link_check(link, now_us);
        if (link->is_closed)
            free_link(async, link);
    }
}

/* They refer to the client, which may be closed before the loop comes round again. */
static void drop_links(struct hf_async *async)
{
    HF_LIST_FOR_EACH (place, &async->shared_links)
        free_link(async, link_at(place));
    HF_LIST_FOR_EACH (place, &async->own_links)
        free_link(async, link_at(place));
}

static void on_watch(uv_timer_t *timer)
{
    struct hf_async *async = timer->data;
    wake(&async->owner);
}

/* ---- Trips ---- */

static void finish(struct hf_trip *trip, bool is_cancelled)
{
    void *result;
    struct hf_error err;
    struct hf_attempt *attempt = trip->errand.attempt;
    enum hf_status status = hf_errand_end(&trip->errand, &result, &err);
    if (is_cancelled && status == HF_UNAVAILABLE)
        status = HF_CANCELLED;
    free(trip);
    hf_attempt_finish(attempt, status, result, &err);
}

static void advance(struct hf_async *async, struct hf_trip *trip)
{
    if (!hf_errand_next(&trip->errand, hf_clock_us()))
        finish(trip, false);
    else if (hf_errand_needs_own_connection(&trip->errand))
        send_on_own_link(async, trip);
    else
        send_on_shared_link(async, trip);
}

static void start_trip(void *context, struct hf_attempt *attempt)
{
    struct hf_async_call *call = context;
    struct hf_async *async = call->async;
    struct hf_trip *trip = attempt->data = hf_alloc(sizeof(*trip));
    hf_errand_begin(&trip->errand, &call->call, attempt);
    hf_list_init(&trip->place);
    hf_list_add(hf_errand_needs_own_connection(&trip->errand) ? &async->parked
                                                              : &async->owner.returned,
                &trip->place);
    wake(&async->owner);
}

static void cancel_trip(void *context, struct hf_attempt *attempt)
{
    (void)context;
    struct hf_trip *trip = attempt->data;
    if (trip->link != NULL)
        hf_errand_withdrawn(&trip->errand, hf_link_withdraw(trip->link, trip));
    else
        hf_list_remove(&trip->place);
    finish(trip, true);
}

static struct hf_trip *pop_trip(struct hf_list *trips)
{
    return HF_CONTAINER_OF(hf_list_pop(trips), struct hf_trip, place);
}

static void on_closed(uv_handle_t *handle)
{
    struct hf_async *async = handle->data;
    if (--async->open_handles > 0)
        return;
    hf_arena_free(&async->owner.arena);
    free(async);
}

static void dismantle(struct hf_async *async)
{
    uv_close((uv_handle_t *)&async->pump, on_closed);
    uv_close((uv_handle_t *)&async->watch, on_closed);
}

static void pump(uv_idle_t *idle)
{
    struct hf_async *async = idle->data;
    uv_idle_stop(idle);
    if (async->is_closing && async->call_count == 0) {
        dismantle(async);
        return;
    }
    while (!hf_list_is_empty(&async->due))
        take_turns(HF_CONTAINER_OF(hf_list_pop(&async->due), struct sequel, place));
    /* A trip that returns from a link of its own has left room for itself, so it goes first. */
    for (;;) {
        if (!hf_list_is_empty(&async->owner.returned))
            advance(async, pop_trip(&async->owner.returned));
        else if (!hf_list_is_empty(&async->parked) && has_room_for_own_link(async))
            advance(async, pop_trip(&async->parked));
        else
            break;
    }
    tend_links(async, &async->shared_links);
    tend_links(async, &async->own_links);
}

/* ---- Calls ---- */

static void call_back(struct hf_async_call *call, enum hf_status status, const struct hf_error *err)
{
    struct hf_async *async = call->async;
    hf_list_remove(&call->place);
    async->call_bytes -= call->bytes;
    if (--async->call_count == 0 && async->is_closing)
        drop_links(async);
    call->callback(call->context, status, err);
    free(call->sequel);
    free(call);

    if (async->call_count == 0)
        uv_timer_stop(&async->watch);
    if (async->is_closing)
        wake(&async->owner);
}

static void on_done(void *context, enum hf_status status, void *result,
                    const struct hf_error *cause)
{
    struct hf_async_call *call = context;
    call->run = NULL;
    if (call->sequel != NULL) {
        struct hf_series *series = &call->sequel->series;
        series->status = hf_client_call_end(&call->call, status, result, cause, &series->err);
        take_turns(call->sequel);
        return;
    }
    struct hf_error err;
    err.message[0] = '\0';
    err.retry_after_ms = 0;
    call_back(call, hf_client_call_end(&call->call, status, result, cause, &err), &err);
}

/* Takes the op, which is the call's own or a part of its series. */
static enum hf_status launch(struct hf_async_call *call, struct hf_op *op, struct hf_error *err)
{
    struct hf_async *async = call->async;
    enum hf_status status = hf_client_call_begin(&call->call, async->owner.client, op, err);
    if (status != HF_OK)
        return status;
    struct hf_work work = hf_client_call_work(&call->call);
    work.context = call;
    work.start = start_trip;
    work.cancel = cancel_trip;
    status = hf_pipeline_start(async->pipeline, async->owner.loop, &work, on_done, &call->run, err);
    HF_ASSERT(status == HF_OK);
    return HF_OK;
}

/* ---- Series ---- */

static void take_turns(struct sequel *sequel)
{
    struct hf_series *series = &sequel->series;
    enum hf_turn turn;
    while ((turn = sequel->op->type->advance(sequel->op, series)) == HF_TURN_PART) {
        if (sequel->call->async->is_closing)
            hf_op_refuse(series->part, HF_CANCELLED, CLOSED_MESSAGE);
        series->status = launch(sequel->call, series->part, &series->err);
        if (series->status == HF_OK)
            return;
    }
    if (turn == HF_TURN_END) {
        hf_op_free(sequel->op);
        call_back(sequel->call, series->status, &series->err);
    }
}

static void resume(struct hf_series *series)
{
    struct sequel *sequel = HF_CONTAINER_OF(series, struct sequel, series);
    hf_list_add(&sequel->call->async->due, &sequel->place);
    wake(&sequel->call->async->owner);
}

static void begin_series(struct hf_async_call *call, struct hf_op *op)
{
    call->sequel = hf_alloc(sizeof(*call->sequel));
    *call->sequel = (struct sequel){.series.resume = resume, .op = op, .call = call};
    hf_list_init(&call->sequel->place);
    resume(&call->sequel->series);
}

/* ---- Starting and cancelling ---- */

static enum hf_status admit(const struct hf_async *async, size_t bytes, struct hf_error *err)
{
    if (async->is_closing)
        return hf_fail(err, HF_CANCELLED, CLOSED_MESSAGE);
    if (bytes > async->limits.byte_limit)
        return hf_fail(err, HF_TOO_LARGE, "the request has %zu bytes: raise the async's byte_limit",
                       bytes);
    if (async->call_count < async->limits.call_limit &&
        bytes <= async->limits.byte_limit - async->call_bytes)
        return HF_OK;
    hf_error_set(err, "refused: the async is at its %s: wait for some calls to end",
                 async->call_count < async->limits.call_limit ? "byte_limit" : "call_limit");
    if (err != NULL)
        err->retry_after_ms = FULL_RETRY_AFTER_MS;
    return HF_REFUSED;
}

enum hf_status hf_op_start(struct hf_async *async, struct hf_op *op, hf_op_callback *callback,
                           void *context, struct hf_error *err)
{
    size_t bytes = hf_buffer_size(&op->words);
    struct hf_error refusal;
    if (callback == NULL)
        hf_op_refuse(op, HF_INVALID, "callback is NULL: give one");
    hf_op_check(op, admit(async, bytes, &refusal), &refusal);
    enum hf_status status = hf_client_accept(async->owner.client, op, err);
    if (status != HF_OK)
        return status;

    struct hf_async_call *call = op->started = hf_resize(NULL, sizeof(*call));
    call->async = async;
    call->run = NULL;
    call->sequel = NULL;
    call->bytes = bytes;
    call->callback = callback;
    call->context = context;
    hf_list_init(&call->place);
    hf_list_add(&async->calls, &call->place);
    async->call_bytes += bytes;
    async->call_count++;
    if (!uv_is_active((uv_handle_t *)&async->watch))
        uv_timer_start(&async->watch, on_watch, WATCH_INTERVAL_MS, WATCH_INTERVAL_MS);

    if (op->type->advance != NULL)
        begin_series(call, op);
    else
        status = launch(call, op, err);
    HF_ASSERT(status == HF_OK);
    return HF_OK;
}

static void cancel(struct hf_async_call *call)
{
    if (call->sequel != NULL)
        call->sequel->series.is_cancelled = true;
    hf_run_cancel(call->run);
}

void hf_op_cancel(struct hf_op *op)
{
    HF_ASSERT(op->started != NULL);
    cancel(op->started);
}

struct hf_async *hf_async_open_with(struct hf_client *client, uv_loop_t *loop,
                                    struct hf_pipeline *pipeline)
{
    struct hf_async *async = hf_alloc(sizeof(*async));
    *async = (struct hf_async){
        .owner = {.client = client, .loop = loop, .wake = wake},
        .pipeline = pipeline,
        .limits = {.call_limit = DEFAULT_CALL_LIMIT, .byte_limit = DEFAULT_BYTE_LIMIT},
        .open_handles = 2,
    };
    hf_list_init(&async->owner.returned);
    hf_list_init(&async->calls);
    hf_list_init(&async->due);
    hf_list_init(&async->shared_links);
    hf_list_init(&async->own_links);
    hf_list_init(&async->parked);
    uv_idle_init(loop, &async->pump);
    uv_timer_init(loop, &async->watch);
    async->pump.data = async->watch.data = async;
    return async;
}

enum hf_status hf_async_open(struct hf_client *client, uv_loop_t *loop,
                             const struct hf_async_options *options, struct hf_async **async,
                             struct hf_error *err)
{
    *async = NULL;
    struct hf_async_options known;
    enum hf_status status = HF_SETTINGS_READ(options, &known, byte_limit, err);
    if (status == HF_OK)
        status = hf_client_check_process(client, err);
    if (status != HF_OK)
        return status;
    if (loop == NULL)
        return hf_fail(err, HF_INVALID, "loop is NULL: give a libuv loop");

    *async = hf_async_open_with(client, loop, client->pipeline);
    if (known.call_limit != 0)
        (*async)->limits.call_limit = known.call_limit;
    if (known.byte_limit != 0)
        (*async)->limits.byte_limit = known.byte_limit;
    return HF_OK;
}

void hf_async_close(struct hf_async *async)
{
    if (async == NULL)
        return;
    async->is_closing = true;
    HF_LIST_FOR_EACH (place, &async->calls)
        cancel(HF_CONTAINER_OF(place, struct hf_async_call, place));
    if (async->call_count == 0)
        drop_links(async);
    wake(&async->owner);
}
