#include "bench/load/load.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/memory.h"
#include "bench/load/workload.h"

enum {
    SILENCE_LIMIT_S = 30,
    RECEIVE_SIZE = 16 * 1024,
    EVENTS_AT_ONCE = 64
};

struct connection {
    int fd;
    struct hf_buffer input;
    /* The batch in flight. */
    uint64_t sent_us;
    size_t size;
    size_t answered; /* Whole requests. */
    size_t succeeded;
    size_t command; /* Which one of the next request is to be answered. */
    bool spoilt;    /* An earlier one of that request failed. */
    struct hf_load_request requests[HF_LOAD_PIPELINE_LIMIT + 1]; /* WAIT comes last. */
};

struct load {
    const struct hf_load_plan *plan;
    struct hf_load_result *result;
    struct hf_workload workload;
    struct hf_buffer output;
    int epoll_fd;
    int signal_fd;
    bool told_to_end;
    uint64_t began_us;
    size_t batches_in_flight;
    size_t opened;
    struct connection connections[];
};

static enum hf_status open_connection(struct load *load, const struct sockaddr_storage *server,
                                      struct hf_error *err)
{
    int fd = socket(server->ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return hf_fail_errno(err, HF_IO, "create a socket");
    struct connection *connection = &load->connections[load->opened++];
    connection->fd = fd;

    /* Sends may block: a connection has one small batch in flight, so they do not in practice. */
    int on = 1;
    struct timeval patience = {.tv_sec = SILENCE_LIMIT_S};
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = connection};
    if (setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) != 0 ||
        connect(fd, (const struct sockaddr *)server, sizeof(*server)) != 0 ||
        epoll_ctl(load->epoll_fd, EPOLL_CTL_ADD, fd, &event) != 0)
        return hf_fail_errno(err, HF_IO, "connect to %s", load->plan->server.text);
    return HF_OK;
}

/* Its event has no connection. */
static enum hf_status watch_for_signal(struct load *load, struct hf_error *err)
{
    sigset_t signals;
    (void)sigemptyset(&signals);
    (void)sigaddset(&signals, SIGUSR1);
    (void)sigprocmask(SIG_BLOCK, &signals, NULL);
    load->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC);
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT};
    if (load->signal_fd < 0 ||
        epoll_ctl(load->epoll_fd, EPOLL_CTL_ADD, load->signal_fd, &event) != 0)
        return hf_fail_errno(err, HF_IO, "watch for SIGUSR1");
    return HF_OK;
}

/* 0 when the load is over. */
static size_t next_batch_size(const struct load *load, uint64_t now_us)
{
    const struct hf_load_plan *plan = load->plan;
    uint64_t sent = load->workload.requests;
    if (hf_load_takes_each_once(plan))
        return hf_min(plan->pipeline, plan->keys - sent);
    bool long_enough = (now_us - load->began_us) / HF_US_PER_MS >= plan->duration_ms;
    return load->told_to_end || (long_enough && sent >= plan->requests) ? 0 : plan->pipeline;
}

static enum hf_status send_batch(struct load *load, struct connection *connection, uint64_t now_us,
                                 struct hf_error *err)
{
    connection->size = next_batch_size(load, now_us);
    if (connection->size == 0)
        return HF_OK;
    connection->sent_us = now_us;
    connection->answered = connection->succeeded = 0;
    load->batches_in_flight++;

    for (size_t at = 0; at < connection->size; at++)
        connection->requests[at] = hf_workload_put_next(&load->workload, &load->output);
    if (load->plan->wait)
        connection->requests[connection->size] = hf_workload_put_wait(&load->output);
    while (hf_buffer_size(&load->output) > 0) {
        ssize_t sent = send(connection->fd, hf_buffer_data(&load->output),
                            hf_buffer_size(&load->output), MSG_NOSIGNAL);
        if (sent < 0)
            return hf_fail_errno(err, HF_IO, "send to %s", load->plan->server.text);
        hf_buffer_consume(&load->output, sent);
    }
    return HF_OK;
}

static void note_failure(struct load *load, struct hf_load_reply reply)
{
    struct hf_error *first = &load->result->first_failure;
    if (first->message[0] != '\0')
        return;
    if (reply.type == '$' || reply.type == '*')
        hf_error_set(first, "a key or session is missing or has the wrong value");
    else
        hf_error_set(first, "%c%.*s", reply.type, (int)reply.text.size, reply.text.data);
}

static void judge_reply(struct load *load, struct connection *connection,
                        struct hf_load_reply reply)
{
    const struct hf_load_request *request = &connection->requests[connection->answered];
    if (!hf_workload_accept(&load->workload, request, connection->command++, reply)) {
        connection->spoilt = true;
        note_failure(load, reply);
    }
    if (load->plan->mode == HF_LOAD_DIGEST)
        load->result->digest += XXH3_64bits(reply.text.data, reply.text.size);
    if (connection->command < request->command_count)
        return;

    if (connection->answered++ < connection->size)
        connection->succeeded += !connection->spoilt;
    else if (connection->spoilt)
        connection->succeeded = 0;
    connection->command = 0;
    connection->spoilt = false;
}

static void finish_batch(struct load *load, const struct connection *connection, uint64_t now_us)
{
    struct hf_load_result *result = load->result;
    result->succeeded += connection->succeeded;
    result->failed += connection->size - connection->succeeded;
    result->elapsed_us = now_us - load->began_us;
    if (connection->succeeded == connection->size)
        hf_histogram_add(&result->latency, now_us - connection->sent_us);
    load->batches_in_flight--;
}

static enum hf_status receive(struct load *load, struct connection *connection,
                              struct hf_error *err)
{
    const char *server = load->plan->server.text;
    struct hf_buffer *input = &connection->input;
    ssize_t size = recv(connection->fd, hf_buffer_reserve(input, RECEIVE_SIZE), RECEIVE_SIZE, 0);
    if (size < 0)
        return hf_fail_errno(err, HF_IO, "receive from %s", server);
    if (size == 0)
        return hf_fail(err, HF_IO, "%s closed a connection", server);
    hf_buffer_commit(input, size);

    size_t expected = connection->size + load->plan->wait;
    struct hf_slice rest = hf_buffer_view(input);
    while (rest.size > 0) {
        struct hf_load_reply reply;
        enum hf_status status = hf_load_reply_take(&rest, &reply);
        if (status == HF_NOT_FOUND)
            break;
        if (status != HF_OK || connection->size == 0 || connection->answered == expected)
            return hf_fail(err, HF_INVALID, "%s sent a reply that fits no request", server);
        judge_reply(load, connection, reply);
    }
    hf_buffer_consume(input, hf_buffer_size(input) - rest.size);
    if (connection->size == 0 || connection->answered < expected)
        return HF_OK;

    uint64_t now_us = hf_clock_us();
    finish_batch(load, connection, now_us);
    return send_batch(load, connection, now_us, err);
}

static enum hf_status poll_once(struct load *load, struct hf_error *err)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(load->epoll_fd, events, EVENTS_AT_ONCE, SILENCE_LIMIT_S * 1000);
    if (count < 0 && errno != EINTR)
        return hf_fail_errno(err, HF_IO, "wait for replies");
    if (count == 0)
        return hf_fail(err, HF_IO, "%s sent no reply for %d s", load->plan->server.text,
                       SILENCE_LIMIT_S);
    enum hf_status status = HF_OK;
    for (int at = 0; at < count && status == HF_OK; at++) {
        if (events[at].data.ptr == NULL)
            load->told_to_end = true;
        else
            status = receive(load, events[at].data.ptr, err);
    }
    return status;
}

static enum hf_status drive(struct load *load, struct hf_error *err)
{
    struct sockaddr_storage server;
    enum hf_status status = hf_address_resolve(&load->plan->server, &server, err);
    while (status == HF_OK && load->opened < load->plan->connections)
        status = open_connection(load, &server, err);

    load->began_us = hf_clock_us();
    for (size_t at = 0; at < load->opened && status == HF_OK; at++)
        status = send_batch(load, &load->connections[at], hf_clock_us(), err);
    while (status == HF_OK && load->batches_in_flight > 0)
        status = poll_once(load, err);
    return status;
}

enum hf_status hf_load_run(const struct hf_load_plan *plan, struct hf_load_result *result,
                           struct hf_error *err)
{
    HF_ASSERT(plan->keys > 0 && plan->connections <= HF_LOAD_CONNECTION_LIMIT &&
              plan->pipeline <= HF_LOAD_PIPELINE_LIMIT);
    int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_fd < 0)
        return hf_fail_errno(err, HF_IO, "create an epoll instance");
    struct load *load = hf_alloc(sizeof(*load) + plan->connections * sizeof(struct connection));
    load->plan = plan;
    load->result = result;
    load->epoll_fd = epoll_fd;

    enum hf_status status = watch_for_signal(load, err);
    if (status == HF_OK)
        status = hf_workload_begin(&load->workload, plan, err);
    if (status == HF_OK)
        status = drive(load, err);
    if (status == HF_OK)
        status = hf_workload_end(&load->workload, err);

    for (size_t at = 0; at < load->opened; at++) {
        close(load->connections[at].fd);
        hf_buffer_free(&load->connections[at].input);
    }
    hf_buffer_free(&load->output);
    hf_workload_free(&load->workload);
    if (load->signal_fd >= 0)
        close(load->signal_fd);
    free(load);
    close(epoll_fd);
    return status;
}
