/* The driver for blocking calls, which do their I/O on the caller's thread. When all is well, that
 * is one send and one receive. A thread that has slept finds the processor's caches cold, so on
 * that path even a look at the clock counts. */
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/errand.h"
#include "client/op/series.h"
#include "client/socket.h"

/* How long a receive blocks by itself, which spares a poll. Only a longer wait needs one. */
#define RECEIVE_LIMIT_US (40 * HF_US_PER_MS)

/* One member being asked. */
struct exchange {
    struct hf_errand *errand;
    struct hf_uplink *uplink;
    struct hf_arena *arena;
    uint64_t moved_us; /* When it began, or last made progress. */
    bool fell_silent;
    struct hf_error *err;
};

static uint64_t give_up_at_us(const struct exchange *exchange, uint64_t silence_us)
{
    return hf_min(exchange->errand->deadline_us, exchange->moved_us + silence_us);
}

HF_COLD static enum hf_status await(struct exchange *exchange, int fd, short events,
                                    uint64_t silence_us)
{
    uint64_t since_us = exchange->moved_us;
    uint64_t until_us = give_up_at_us(exchange, silence_us);
    bool came = hf_tcp_await(fd, events, until_us);
    exchange->moved_us = hf_clock_us();
    exchange->fell_silent = !came;
    return came ? HF_OK : hf_tcp_silent(hf_max(until_us, since_us) - since_us, exchange->err);
}

/* For a loop that makes progress, but must not go on for ever. */
HF_COLD static enum hf_status note_progress(struct exchange *exchange)
{
    exchange->moved_us = hf_clock_us();
    exchange->fell_silent = exchange->moved_us >= exchange->errand->deadline_us;
    return exchange->fell_silent ? hf_fail(exchange->err, HF_UNAVAILABLE, "the time ran out")
                                 : HF_OK;
}

static enum hf_status flush(struct exchange *exchange)
{
    struct hf_uplink *uplink = exchange->uplink;
    enum hf_status status = HF_OK;
    while (status == HF_OK && hf_uplink_has_output(uplink)) {
        status = hf_tcp_send(&uplink->tcp, &uplink->output, &uplink->sent, exchange->err);
        if (status == HF_OK && hf_uplink_has_output(uplink))
            status = note_progress(exchange);
        if (status == HF_OK && hf_uplink_has_output(uplink))
            status = await(exchange, uplink->tcp.fd, POLLOUT, exchange->errand->silence_us);
    }
    return status;
}

static bool must_answer_tls(const struct hf_uplink *uplink)
{
    return uplink->stage == HF_UPLINK_GREETING && hf_uplink_has_output(uplink);
}

/* Adds at least one byte to the input, unless it is our turn in a TLS handshake. */
static enum hf_status receive(struct exchange *exchange, uint64_t silence_us)
{
    struct hf_uplink *uplink = exchange->uplink;
    size_t had = hf_buffer_size(&uplink->input);
    /* The kernel rounds the limit up to its tick. */
    bool may_block =
        give_up_at_us(exchange, silence_us) >= exchange->moved_us + 2 * RECEIVE_LIMIT_US;
    enum hf_status status = hf_tcp_receive(&uplink->tcp, &uplink->input, may_block, exchange->err);
    while (status == HF_OK && hf_buffer_size(&uplink->input) == had && !must_answer_tls(uplink)) {
        status = await(exchange, uplink->tcp.fd, POLLIN, silence_us);
        if (status == HF_OK)
            status = hf_tcp_receive(&uplink->tcp, &uplink->input, false, exchange->err);
    }
    return status;
}

static enum hf_status connect_to(struct exchange *exchange, const char *host,
                                 const struct addrinfo *target)
{
    const struct hf_errand *errand = exchange->errand;
    int fd;
    enum hf_status status = hf_tcp_dial(target, &fd, exchange->err);
    if (status != HF_OK)
        return status;
    exchange->moved_us = hf_clock_us();
    status = await(exchange, fd, POLLOUT, errand->silence_us);
    if (status == HF_OK)
        status = hf_tcp_check_dialled(fd, exchange->err);
    if (status == HF_OK)
        status = hf_tcp_make_patient(fd, RECEIVE_LIMIT_US, exchange->err);
    if (status != HF_OK) {
        close(fd);
        return status;
    }
    const struct hf_client *client = errand->call->client;
    struct hf_tcp tcp = {.fd = fd, .tls = hf_tls_stream_dial(client->tls, host)};
    hf_uplink_open(exchange->uplink, tcp, errand->member, &client->settings.credentials);
    return HF_OK;
}

static enum hf_status dial(struct exchange *exchange)
{
    const struct hf_errand *errand = exchange->errand;
    struct hf_address address = hf_roster_address(&errand->call->client->roster, errand->member);
    struct addrinfo *targets;
    int failure = getaddrinfo(address.host, address.port, HF_LOOKUP_HINTS(0), &targets);
    if (failure != 0)
        return hf_fail(exchange->err, HF_UNAVAILABLE, "look up the name: %s",
                       gai_strerror(failure));

    enum hf_status status = HF_UNAVAILABLE;
    for (const struct addrinfo *at = targets; at != NULL && status != HF_OK; at = at->ai_next)
        status = connect_to(exchange, address.host, at);
    freeaddrinfo(targets);
    return status;
}

HF_COLD static enum hf_status open_uplink(struct exchange *exchange)
{
    struct hf_uplink *uplink = exchange->uplink;
    hf_uplink_close(uplink);
    enum hf_status status = dial(exchange);
    while (status == HF_OK && uplink->stage != HF_UPLINK_READY) {
        status = flush(exchange);
        if (status == HF_OK)
            status = receive(exchange, exchange->errand->silence_us);
        struct hf_answer none;
        if (status == HF_OK)
            status = hf_uplink_take(uplink, exchange->arena, &none, exchange->err);
        if (status == HF_OK || status == HF_NOT_FOUND)
            status = note_progress(exchange);
    }
    return status;
}

static enum hf_status await_answer(struct exchange *exchange)
{
    struct hf_errand *errand = exchange->errand;
    enum hf_status status = HF_OK;
    while (status == HF_OK) {
        status = receive(exchange, hf_errand_answer_silence_us(errand));
        struct hf_answer answer;
        while (status == HF_OK && (status = hf_uplink_take(exchange->uplink, exchange->arena,
                                                           &answer, exchange->err)) == HF_OK) {
            if (hf_errand_answered(errand, &answer, exchange->arena))
                return HF_OK;
            hf_arena_reset(exchange->arena);
        }
        if (status == HF_NOT_FOUND)
            status = note_progress(exchange);
    }
    return status;
}

/* A member that refuses a request halfway through says why before it closes the connection. */
HF_COLD static enum hf_status explain_failed_send(struct exchange *exchange)
{
    struct hf_uplink *uplink = exchange->uplink;
    (void)hf_tcp_receive(&uplink->tcp, &uplink->input, false, NULL);
    struct hf_answer answer;
    struct hf_error reason;
    enum hf_status status = hf_uplink_take(uplink, exchange->arena, &answer, &reason);
    if (!uplink->has_refused_rest)
        return HF_UNAVAILABLE;
    *exchange->err = reason;
    return status;
}

static void ask(struct hf_errand *errand, struct hf_berth *berth)
{
    struct hf_error err;
    struct hf_uplink *uplink = &berth->uplink;
    struct exchange exchange = {.errand = errand,
                                .uplink = uplink,
                                .arena = &berth->arena,
                                .moved_us = errand->asked_us,
                                .err = &err};
    bool reused = !hf_errand_needs_new_connection(errand) &&
                  hf_uplink_is_fit(uplink, errand->member, errand->asked_us);
    enum hf_status status = reused ? HF_OK : open_uplink(&exchange);

    /* A member runs no part of a frame that it has not received whole. */
    bool delivered = false;
    if (status == HF_OK) {
        hf_errand_put(errand, uplink, exchange.moved_us);
        status = flush(&exchange);
        delivered = status == HF_OK;
        if (delivered)
            status = await_answer(&exchange);
        else
            status = explain_failed_send(&exchange);
    }
    uplink->heard_us = exchange.moved_us;
    if (status != HF_OK) {
        hf_errand_failed(errand, (struct hf_mishap){
                                     .status = status,
                                     .err = &err,
                                     .delivered = delivered && !uplink->has_refused_rest,
                                     .was_stale = reused && !exchange.fell_silent,
                                 });
        hf_uplink_close(uplink);
    }
    hf_arena_reset(&berth->arena);
}

static struct hf_pool *pool_for(const struct hf_client_call *call)
{
    if (call->op->wait_ms > 0)
        return &call->client->pools[HF_POOL_WAITING];
    return &call->client->pools[call->op->options.max_age_ms != 0 ? HF_POOL_STALE : HF_POOL_PROMPT];
}

HF_HOT static enum hf_status run_errand(void *context, struct hf_attempt *attempt, void **result,
                                        struct hf_error *err)
{
    struct hf_client_call *call = context;
    struct hf_errand errand;
    hf_errand_begin(&errand, call, attempt);
    struct hf_pool *pool = pool_for(call);
    uint64_t now_us = errand.began_us;
    struct hf_berth *berth = hf_pool_take(pool, errand.deadline_us, &now_us);
    if (berth == NULL)
        return hf_fail(err, HF_UNAVAILABLE,
                       "unavailable: every connection stayed busy: check the members, or raise "
                       "`connections`");
    while (hf_errand_next(&errand, now_us)) {
        ask(&errand, berth);
        if (!hf_errand_is_over(&errand))
            now_us = hf_clock_us();
    }
    hf_pool_give_back(pool, berth);
    return hf_errand_end(&errand, result, err);
}

HF_HOT static enum hf_status run_call(struct hf_client *client, struct hf_op *op,
                                      struct hf_error *err)
{
    struct hf_client_call call;
    enum hf_status status = hf_client_call_begin(&call, client, op, err);
    if (status != HF_OK)
        return status;
    struct hf_work work = hf_client_call_work(&call);
    work.context = &call;
    work.run = run_errand;

    void *result;
    struct hf_error cause;
    status = hf_pipeline_run(client->pipeline, &work, &result, &cause);
    return hf_client_call_end(&call, status, result, &cause, err);
}

HF_COLD static enum hf_status run_series(struct hf_client *client, struct hf_op *op,
                                         struct hf_error *err)
{
    enum hf_status status = hf_client_accept(client, op, err);
    if (status != HF_OK)
        return status;
    struct hf_series series = {0};
    while (op->type->advance(op, &series) == HF_TURN_PART)
        series.status = run_call(client, series.part, &series.err);
    hf_op_free(op);
    if (series.status != HF_OK && err != NULL)
        *err = series.err;
    return series.status;
}

__attribute__((hot)) enum hf_status hf_op_run(struct hf_client *client, struct hf_op *op,
                                              struct hf_error *err)
{
    return op->type->advance == NULL ? run_call(client, op, err) : run_series(client, op, err);
}
