#include "client/bench/load.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/memory.h"
#include "client/bench/schedule.h"
#include "client/bench/workload.h"
#include "client/client.h"
#include "client/socket.h"

enum {
    TICK_MS = 200,
    EVENTS_AT_ONCE = 64,
    FLOOD_BATCH_LIMIT = 4096, /* Unanswered, on one connection. */
    /* Any other event has the number of its connection. */
    STOP_EVENT = HF_LOAD_CONNECTION_LIMIT,
    TIMER_EVENT
};

struct batch {
    uint64_t due_us;
    size_t size;
    size_t answered; /* Whole requests. */
    size_t succeeded;
    size_t command;                    /* Which one of the next request is to be answered. */
    bool spoilt;                       /* An earlier one of that request failed. */
    struct hf_load_request requests[]; /* Room for a pipeline, and for its WAIT. */
};

struct connection {
    struct hf_list place; /* Among the free. */
    struct hf_tcp tcp;
    struct hf_load_channel *channel;
    bool awaits_room;
    struct hf_buffer batches; /* Those in flight, the oldest first. */
};

/* Its times count from `began_us`. */
struct load {
    const struct hf_load_plan *plan;
    struct hf_load_result *result;
    struct hf_workload workload;
    struct hf_schedule schedule;
    int epoll_fd;
    int timer_fd;
    uint64_t began_us;
    uint64_t timer_us;
    uint64_t heard_us; /* When a batch was last answered, or sent with no other in flight. */
    uint64_t reported_us;
    uint64_t freed_us; /* When a connection last came free while no other was. */
    bool is_ending;    /* No more is to be sent. */
    struct hf_list free;
    size_t batch_bytes;
    size_t batches_in_flight;
    size_t opened;
    struct connection connections[];
};

static uint64_t elapsed_us(const struct load *load)
{
    return hf_clock_us() - load->began_us;
}

static enum hf_status watch(struct load *load, int operation, int fd, uint32_t events,
                            uint64_t number, struct hf_error *err)
{
    struct epoll_event event = {.events = events, .data.u64 = number};
    if (epoll_ctl(load->epoll_fd, operation, fd, &event) != 0)
        return hf_fail_errno(err, HF_IO, "watch a descriptor");
    return HF_OK;
}

static struct batch *oldest_batch(const struct connection *connection)
{
    const struct hf_buffer *batches = &connection->batches;
    return hf_buffer_size(batches) == 0 ? NULL : (void *)hf_buffer_data(batches);
}

/* Puts it last among the free, if it can take a batch and is not there yet. */
static void release(struct load *load, struct connection *connection, uint64_t now_us)
{
    size_t in_flight = hf_buffer_size(&connection->batches) / load->batch_bytes;
    bool has_room = load->plan->floods ? !connection->awaits_room && in_flight < FLOOD_BATCH_LIMIT
                                       : in_flight == 0;
    if (!has_room)
        return;
    if (hf_list_is_empty(&load->free))
        load->freed_us = now_us;
    hf_list_add(&load->free, &connection->place);
}

static void note_latency(struct load *load, size_t count, uint64_t due_us, uint64_t now_us)
{
    hf_histogram_add(&load->result->latency, now_us - due_us, count);
    if (due_us / HF_US_PER_MS >= load->plan->duration_ms / 2)
        hf_histogram_add(&load->result->settled, now_us - due_us, count);
}

static void drop(struct load *load, size_t size, uint64_t due_us, uint64_t now_us)
{
    load->result->dropped += size;
    note_latency(load, size, due_us, now_us);
}

/* ---- Sending ---- */

static enum hf_status flush(struct load *load, struct connection *connection, struct hf_error *err)
{
    const struct hf_load_protocol *protocol = load->plan->protocol;
    struct hf_buffer *output = connection->channel->output;
    uint64_t sent = 0;
    enum hf_status status =
        protocol->flush == NULL ? HF_OK : protocol->flush(connection->channel, err);
    if (status == HF_OK && hf_tcp_has_output(&connection->tcp, output))
        status = hf_tcp_send(&connection->tcp, output, &sent, err);
    if (status != HF_OK || connection->awaits_room == hf_tcp_has_output(&connection->tcp, output))
        return status;
    connection->awaits_room = !connection->awaits_room;
    return watch(load, EPOLL_CTL_MOD, connection->tcp.fd,
                 EPOLLIN | (connection->awaits_room ? EPOLLOUT : 0), connection - load->connections,
                 err);
}

/* 0 when the load is over. */
static size_t next_batch_size(const struct load *load, uint64_t due_us)
{
    const struct hf_load_plan *plan = load->plan;
    uint64_t sent = load->workload.requests;
    if (hf_load_takes_each_once(plan))
        return hf_min(plan->pipeline, plan->keys - sent);
    return due_us / HF_US_PER_MS >= plan->duration_ms && sent >= plan->requests ? 0
                                                                                : plan->pipeline;
}

static enum hf_status send_batch(struct load *load, size_t size, uint64_t due_us, uint64_t now_us,
                                 struct hf_error *err)
{
    struct connection *connection =
        HF_CONTAINER_OF(hf_list_pop(&load->free), struct connection, place);
    struct batch *batch = (void *)hf_buffer_extend(&connection->batches, load->batch_bytes);
    *batch = (struct batch){.due_us = due_us, .size = size};
    for (size_t at = 0; at < size; at++)
        hf_workload_put_next(&load->workload, connection->channel, &batch->requests[at]);
    if (load->plan->wait)
        hf_workload_put_wait(&load->workload, connection->channel, &batch->requests[size]);
    hf_histogram_add(&load->result->lag, now_us - hf_max(due_us, load->freed_us), 1);
    if (load->batches_in_flight++ == 0)
        load->heard_us = now_us;

    enum hf_status status = flush(load, connection, err);
    if (load->plan->floods)
        release(load, connection, load->freed_us); /* It was never really taken. */
    return status;
}

/* Sends what is due, for as long as there are connections for it. */
static enum hf_status dispatch(struct load *load, uint64_t now_us, struct hf_error *err)
{
    const struct hf_load_plan *plan = load->plan;
    enum hf_status status = HF_OK;
    while (status == HF_OK && !load->is_ending && !hf_list_is_empty(&load->free)) {
        uint64_t due_us = plan->rate == 0 ? now_us : hf_schedule_due_us(&load->schedule);
        size_t size = next_batch_size(load, due_us);
        load->is_ending = size == 0;
        if (load->is_ending || due_us > now_us)
            break;
        if (plan->rate != 0)
            hf_schedule_advance(&load->schedule);
        if (now_us - due_us > HF_LOAD_BACKLOG_LIMIT_MS * HF_US_PER_MS &&
            !hf_load_takes_each_once(plan))
            drop(load, size, due_us, now_us);
        else
            status = send_batch(load, size, due_us, now_us, err);
    }
    return status;
}

/* epoll's own timeout counts whole milliseconds, which would be added to the latencies. */
static enum hf_status set_timer(struct load *load, struct hf_error *err)
{
    uint64_t due_us = hf_schedule_due_us(&load->schedule);
    if (load->is_ending || hf_list_is_empty(&load->free) || due_us == load->timer_us)
        return HF_OK;
    load->timer_us = due_us;
    uint64_t at_us = load->began_us + due_us;
    struct itimerspec timer = {
        .it_value = {(time_t)(at_us / 1000000), (long)(at_us % 1000000 * 1000)}};
    if (timerfd_settime(load->timer_fd, TFD_TIMER_ABSTIME, &timer, NULL) != 0)
        return hf_fail_errno(err, HF_IO, "set a timer");
    return HF_OK;
}

/* ---- Receiving ---- */

static void note_failure(struct load *load, const struct hf_load_reply *reply)
{
    struct hf_error *first = &load->result->first_failure;
    if (first->message[0] != '\0')
        return;
    if (reply->kind == HF_LOAD_REPLY_ERROR)
        hf_error_set(first, "%.*s", (int)reply->text.size, reply->text.data);
    else if (reply->kind == HF_LOAD_REPLY_INTEGER)
        hf_error_set(first, "a command was answered with %lld", (long long)reply->integer);
    else
        hf_error_set(first, "a key or session is missing or has the wrong value");
}

static void judge_reply(struct load *load, struct batch *batch, const struct hf_load_reply *reply)
{
    const struct hf_load_request *request = &batch->requests[batch->answered];
    if (!hf_workload_accept(&load->workload, request, batch->command++, reply)) {
        load->result->refused += reply->is_shed && !batch->spoilt;
        batch->spoilt = true;
        if (!(reply->is_shed && load->plan->floods))
            note_failure(load, reply);
    }
    if (load->plan->mode == HF_LOAD_DIGEST)
        load->result->digest += XXH3_64bits(reply->text.data, reply->text.size);
    if (batch->command < request->command_count)
        return;

    if (batch->answered++ < batch->size)
        batch->succeeded += !batch->spoilt;
    else if (batch->spoilt)
        batch->succeeded = 0;
    batch->command = 0;
    batch->spoilt = false;
}

static void finish_batch(struct load *load, const struct batch *batch, uint64_t now_us)
{
    struct hf_load_result *result = load->result;
    uint64_t latency_us = now_us - batch->due_us;
    result->succeeded += batch->succeeded;
    result->failed += batch->size - batch->succeeded;
    if (latency_us <= HF_LOAD_TIMELY_MS * HF_US_PER_MS &&
        now_us / HF_US_PER_MS < load->plan->duration_ms)
        result->timely += batch->succeeded;
    result->elapsed_us = load->heard_us = now_us;
    load->is_ending |= load->plan->ends_on_failure && result->failed > 0;
    note_latency(load, batch->succeeded, batch->due_us, now_us);
    load->batches_in_flight--;
}

static enum hf_status receive(struct load *load, struct connection *connection,
                              struct hf_error *err)
{
    const struct hf_load_plan *plan = load->plan;
    struct hf_load_reply reply;
    enum hf_status status =
        hf_tcp_receive(&connection->tcp, connection->channel->input, false, err);
    while (status == HF_OK &&
           (status = plan->protocol->take(connection->channel, &reply, err)) == HF_OK) {
        struct batch *batch = oldest_batch(connection);
        if (batch == NULL)
            return hf_fail(err, HF_CORRUPT, "a reply fits no request");
        judge_reply(load, batch, &reply);
        if (batch->answered == batch->size + plan->wait) {
            finish_batch(load, batch, elapsed_us(load));
            hf_buffer_consume(&connection->batches, load->batch_bytes);
        }
    }
    return status == HF_NOT_FOUND ? HF_OK : status;
}

static enum hf_status serve(struct load *load, struct connection *connection, struct hf_error *err)
{
    enum hf_status status = receive(load, connection, err);
    if (status == HF_OK && connection->awaits_room)
        status = flush(load, connection, err);
    if (status != HF_OK)
        return status;
    uint64_t now_us = elapsed_us(load);
    release(load, connection, now_us);
    status = dispatch(load, now_us, err);
    /* A protocol may have something of its own to say, which otherwise goes with the batch. */
    return status == HF_OK && !connection->awaits_room ? flush(load, connection, err) : status;
}

/* ---- Connecting ---- */

static enum hf_status await(const struct load *load, int fd, short events, struct hf_error *err)
{
    uint64_t patience_us = load->plan->patience_ms * HF_US_PER_MS;
    return hf_tcp_await(fd, events, hf_clock_us() + patience_us) ? HF_OK
                                                                 : hf_tcp_silent(patience_us, err);
}

static enum hf_status dial(const struct load *load, const struct addrinfo *target, int *fd,
                           struct hf_error *err)
{
    enum hf_status status = hf_tcp_dial(target, fd, err);
    if (status != HF_OK)
        return status;
    status = await(load, *fd, POLLOUT, err);
    if (status == HF_OK)
        status = hf_tcp_check_dialled(*fd, err);
    if (status != HF_OK)
        close(*fd);
    return status;
}

static const struct hf_tls *tls_of(const struct hf_load_plan *plan)
{
    return plan->client != NULL ? plan->client->tls : plan->tls;
}

/* Moves *target on to the first of the server's addresses that answers. */
static enum hf_status open_connection(struct load *load, const struct addrinfo **target,
                                      struct hf_error *err)
{
    struct connection *connection = &load->connections[load->opened];
    enum hf_status status;
    while ((status = dial(load, *target, &connection->tcp.fd, err)) != HF_OK) {
        if ((*target)->ai_next == NULL)
            return status;
        *target = (*target)->ai_next;
    }
    connection->tcp.tls = hf_tls_stream_dial(tls_of(load->plan), load->plan->server.host);
    connection->channel = load->plan->protocol->open(load->plan, connection->tcp.fd);
    hf_list_init(&connection->place);
    hf_list_add(&load->free, &connection->place);

    status = watch(load, EPOLL_CTL_ADD, connection->tcp.fd, EPOLLIN, load->opened++, err);
    const struct hf_tls_stream *tls = connection->tcp.tls;
    while (status == HF_OK &&
           (!connection->channel->is_ready || (tls != NULL && !tls->is_established))) {
        status = flush(load, connection, err);
        if (status == HF_OK)
            status = await(load, connection->tcp.fd, POLLIN, err);
        if (status == HF_OK)
            status = receive(load, connection, err);
    }
    return status == HF_OK && tls != NULL ? flush(load, connection, err) : status;
}

static enum hf_status open_connections(struct load *load, struct hf_error *err)
{
    const struct hf_address *server = &load->plan->server;
    struct addrinfo *targets;
    int failure = getaddrinfo(server->host, server->port, HF_LOOKUP_HINTS(0), &targets);
    if (failure != 0)
        return hf_fail(err, HF_UNAVAILABLE, "look up the name: %s", gai_strerror(failure));
    const struct addrinfo *target = targets;
    enum hf_status status = HF_OK;
    while (status == HF_OK && load->opened < load->plan->connections)
        status = open_connection(load, &target, err);
    freeaddrinfo(targets);
    return status;
}

/* ---- The loop ---- */

static enum hf_status poll_once(struct load *load, struct hf_error *err)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(load->epoll_fd, events, EVENTS_AT_ONCE, TICK_MS);
    if (count < 0 && errno != EINTR)
        return hf_fail_errno(err, HF_IO, "wait for replies");

    enum hf_status status = HF_OK;
    for (int at = 0; at < count && status == HF_OK; at++) {
        uint64_t number = events[at].data.u64;
        if (number == STOP_EVENT)
            load->is_ending = load->result->was_stopped = true;
        else if (number != TIMER_EVENT)
            status = serve(load, &load->connections[number], err);
    }
    return status;
}

static void report_progress(struct load *load, uint64_t now_us)
{
    const struct hf_load_plan *plan = load->plan;
    if (plan->on_progress == NULL || now_us < load->reported_us + TICK_MS * HF_US_PER_MS)
        return;
    load->reported_us = now_us;
    plan->on_progress(plan->context, load->result->succeeded + load->result->failed, now_us);
}

/* A server that queues without limit would take several times as long as the flood to answer it. */
static void abandon_flood(struct load *load, uint64_t now_us)
{
    for (size_t at = 0; at < load->opened; at++) {
        struct connection *connection = &load->connections[at];
        for (const struct batch *batch; (batch = oldest_batch(connection)) != NULL;) {
            drop(load, batch->size, batch->due_us, now_us);
            hf_buffer_consume(&connection->batches, load->batch_bytes);
        }
    }
    for (uint64_t due_us;
         (due_us = hf_schedule_due_us(&load->schedule)) / HF_US_PER_MS < load->plan->duration_ms;
         hf_schedule_advance(&load->schedule))
        drop(load, load->plan->pipeline, due_us, now_us);
    load->result->elapsed_us = now_us;
}

static enum hf_status drive(struct load *load, struct hf_error *err)
{
    const struct hf_load_plan *plan = load->plan;
    if (plan->rate != 0) /* Its draws must not be those of the keys. */
        load->schedule =
            hf_schedule_begin((double)plan->rate / (double)plan->pipeline, ~plan->seed);
    load->began_us = hf_clock_us();
    for (;;) {
        uint64_t now_us = elapsed_us(load);
        report_progress(load, now_us);
        if (plan->floods && now_us / HF_US_PER_MS >= plan->duration_ms + HF_LOAD_BACKLOG_LIMIT_MS) {
            abandon_flood(load, now_us);
            return HF_OK;
        }
        /* Only answers count: a member that waits for ever goes on saying so. */
        if (load->batches_in_flight > 0 &&
            now_us - load->heard_us > plan->patience_ms * HF_US_PER_MS)
            return hf_tcp_silent(now_us - load->heard_us, err);
        enum hf_status status = dispatch(load, now_us, err);
        if (status != HF_OK || (load->is_ending && load->batches_in_flight == 0))
            return status;
        if ((status = set_timer(load, err)) != HF_OK || (status = poll_once(load, err)) != HF_OK)
            return status;
    }
}

static enum hf_status open_events(struct load *load, struct hf_error *err)
{
    int stop_fd = load->plan->stop_fd;
    load->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    load->timer_fd = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC); /* The clock of hf_clock_us(). */
    if (load->epoll_fd < 0 || load->timer_fd < 0)
        return hf_fail_errno(err, HF_IO, "set up the loop");
    /* Neither is ever read. */
    enum hf_status status =
        watch(load, EPOLL_CTL_ADD, load->timer_fd, EPOLLIN | EPOLLET, TIMER_EVENT, err);
    if (status == HF_OK && stop_fd >= 0)
        status = watch(load, EPOLL_CTL_ADD, stop_fd, EPOLLIN | EPOLLONESHOT, STOP_EVENT, err);
    return status;
}

enum hf_status hf_load_run(const struct hf_load_plan *plan, struct hf_load_result *result,
                           struct hf_error *err)
{
    HF_ASSERT(plan->keys > 0 && plan->connections <= HF_LOAD_CONNECTION_LIMIT &&
              plan->pipeline <= HF_LOAD_PIPELINE_LIMIT);
    struct load *load = hf_alloc(sizeof(*load) + plan->connections * sizeof(struct connection));
    load->plan = plan;
    load->result = result;
    load->batch_bytes =
        sizeof(struct batch) + (plan->pipeline + 1) * sizeof(struct hf_load_request);
    hf_list_init(&load->free);

    enum hf_status status = open_events(load, err);
    if (status == HF_OK)
        status = hf_workload_begin(&load->workload, plan, err);
    if (status == HF_OK &&
        ((status = open_connections(load, err)) != HF_OK || (status = drive(load, err)) != HF_OK))
        hf_error_wrap(err, "%s", plan->server.text);
    if (status == HF_OK)
        status = hf_workload_end(&load->workload, err);
    result->sent = load->workload.requests;
    result->value_bytes = load->workload.value_bytes;

    for (size_t at = 0; at < load->opened; at++) {
        plan->protocol->close(load->connections[at].channel);
        hf_tls_stream_free(load->connections[at].tcp.tls);
        hf_buffer_free(&load->connections[at].batches);
    }
    hf_workload_free(&load->workload);
    if (load->timer_fd >= 0)
        close(load->timer_fd);
    if (load->epoll_fd >= 0)
        close(load->epoll_fd);
    free(load);
    return status;
}
