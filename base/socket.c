#include "base/socket.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/address.h"
#include "base/memory.h"

#define SMALLEST_READ (4 * HF_KIB)
#define LARGEST_READ (256 * HF_KIB)
#define KEPT_CAPACITY (2 * HF_MIB)
#define LARGEST_SEAL (256 * HF_KIB)

static uv_stream_t *stream_of(struct hf_socket *socket)
{
    return (uv_stream_t *)&socket->tcp;
}

static bool is_closed(const struct hf_socket *socket)
{
    return uv_is_closing((const uv_handle_t *)&socket->tcp);
}

static void report_end(struct hf_socket *socket, int cause)
{
    hf_socket_set_reading(socket, false);
    socket->ended = true;
    socket->events->on_end(socket->owner, cause);
}

/* The bytes as the network has them. */
static struct hf_buffer *wire_input(struct hf_socket *socket)
{
    return socket->tls != NULL ? &socket->tls->inbound : &socket->input;
}

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *room)
{
    (void)suggested;
    struct hf_socket *socket = handle->data;
    hf_buffer_shrink(&socket->input, KEPT_CAPACITY);
    *room = uv_buf_init(hf_buffer_reserve(wire_input(socket), socket->read_size),
                        (unsigned)socket->read_size);
}

static void unseal(struct hf_socket *socket)
{
    struct hf_tls_stream *tls = socket->tls;
    bool was_established = tls->is_established;
    size_t had = hf_buffer_size(&socket->input);
    struct hf_error err;
    enum hf_status status = hf_tls_unseal(tls, &socket->input, &err);
    if (!was_established)
        hf_socket_flush(socket);
    if (hf_buffer_size(&socket->input) > had)
        socket->events->on_input(socket->owner);
    if (!tls->is_over || is_closed(socket))
        return;
    if (status != HF_OK) {
        socket->failure = hf_alloc(sizeof(err));
        *socket->failure = err;
    }
    report_end(socket, hf_tls_has_failed(tls) ? UV_EPROTO : UV_EOF);
}

void hf_socket_secure(struct hf_socket *socket, struct hf_tls_stream *stream)
{
    socket->tls = stream;
    if (stream == NULL)
        return;
    hf_buffer_append(&stream->outbound, hf_buffer_view(&socket->output));
    hf_buffer_clear(&socket->output);
    if (hf_buffer_size(&stream->inbound) > 0)
        unseal(socket);
    if (socket->ended && !stream->is_over && !is_closed(socket))
        report_end(socket, UV_EOF); /* Its last owner heard it. */
}

const char *hf_socket_tls_failure(const struct hf_socket *socket)
{
    return socket->failure != NULL ? socket->failure->message : NULL;
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *room)
{
    (void)room;
    struct hf_socket *socket = stream->data;
    if (size < 0) {
        report_end(socket, (int)size);
    } else if (size > 0 && !socket->finishing) {
        hf_buffer_commit(wire_input(socket), (size_t)size);
        if ((size_t)size == socket->read_size)
            socket->read_size = hf_min(socket->read_size * 4, LARGEST_READ);
        if (socket->tls != NULL)
            unseal(socket);
        else
            socket->events->on_input(socket->owner);
    }
}

void hf_socket_set_reading(struct hf_socket *socket, bool reading)
{
    if (reading == socket->reading || socket->ended || is_closed(socket))
        return;
    socket->reading = reading;
    if (reading)
        (void)uv_read_start(stream_of(socket), on_alloc, on_read);
    else
        (void)uv_read_stop(stream_of(socket));
}

static void on_written(uv_write_t *write, int status)
{
    struct hf_socket *socket = write->handle->data;
    if (is_closed(socket))
        return;
    if (status < 0) {
        report_end(socket, status);
        return;
    }
    hf_buffer_free(&socket->sending);
    hf_socket_flush(socket);
    if (socket->events->on_sent != NULL)
        socket->events->on_sent(socket->owner);
}

static uv_buf_t whole(const struct hf_buffer *buffer)
{
    return uv_buf_init(hf_buffer_data(buffer), (unsigned)hf_buffer_size(buffer));
}

static bool is_ready(const struct hf_socket *socket)
{
    return socket->connected && hf_buffer_size(&socket->sending) == 0 && !is_closed(socket);
}

bool hf_socket_can_flush(const struct hf_socket *socket)
{
    return hf_buffer_size(&socket->output) > 0 && is_ready(socket);
}

size_t hf_socket_footprint(const struct hf_socket *socket)
{
    const struct hf_tls_stream *tls = socket->tls;
    return socket->input.capacity + socket->output.capacity + socket->sending.capacity +
           (tls != NULL ? tls->inbound.capacity + tls->outbound.capacity : 0);
}

void hf_socket_trim(struct hf_socket *socket)
{
    hf_buffer_shrink(&socket->input, 0);
    hf_buffer_shrink(&socket->output, 0);
    if (socket->tls != NULL) {
        hf_buffer_shrink(&socket->tls->inbound, 0);
        hf_buffer_shrink(&socket->tls->outbound, 0);
    }
    if (socket->input.capacity == 0)
        socket->read_size = SMALLEST_READ;
}

uint64_t hf_socket_sent(const struct hf_socket *socket)
{
    return socket->flushed - uv_stream_get_write_queue_size((const uv_stream_t *)&socket->tcp);
}

/* Empties `wire`. Returns whether the kernel took it all at once. */
static inline bool send_bytes(struct hf_socket *socket, struct hf_buffer *wire)
{
    socket->flushed += hf_buffer_size(wire);
    if (hf_buffer_size(wire) > 0) {
        uv_buf_t bytes = whole(wire);
        int sent = uv_try_write(stream_of(socket), &bytes, 1);
        hf_buffer_consume(wire, sent > 0 ? (size_t)sent : 0);
        hf_buffer_shrink(wire, KEPT_CAPACITY);
    }
    if (hf_buffer_size(wire) == 0)
        return true;
    /* A failure above happens again here, and comes back from the loop. */
    socket->sending = *wire;
    *wire = (struct hf_buffer){0};
    uv_buf_t bytes = whole(&socket->sending);
    if (uv_write(&socket->write, stream_of(socket), &bytes, 1, on_written) != 0)
        hf_buffer_free(&socket->sending); /* It has ended, and said so. */
    return false;
}

/* In pieces, so that little is sealed that the kernel has no room for. */
static bool send_sealed(struct hf_socket *socket)
{
    struct hf_tls_stream *tls = socket->tls;
    if (!tls->is_established)
        return send_bytes(socket, &tls->outbound);
    for (;;) {
        size_t size = hf_min(hf_buffer_size(&socket->output), LARGEST_SEAL);
        if (size > 0)
            hf_tls_seal(tls, hf_slice_of(hf_buffer_data(&socket->output), size));
        hf_buffer_consume(&socket->output, size);
        hf_buffer_shrink(&socket->output, KEPT_CAPACITY);
        bool is_last = hf_buffer_size(&socket->output) == 0;
        if (is_last && socket->finishing)
            hf_tls_say_goodbye(tls);
        bool is_sent = send_bytes(socket, &tls->outbound);
        if (is_last || !is_sent)
            return is_sent;
    }
}

void hf_socket_flush(struct hf_socket *socket)
{
    if (!is_ready(socket))
        return;
    bool is_sent = socket->tls != NULL ? send_sealed(socket) : send_bytes(socket, &socket->output);
    if (is_sent && socket->finishing && uv_is_writable(stream_of(socket)))
        (void)uv_shutdown(&socket->shutdown, stream_of(socket), NULL);
}

void hf_socket_finish(struct hf_socket *socket)
{
    socket->finishing = true;
    hf_socket_set_reading(socket, true);
    hf_socket_flush(socket);
}

static void on_closed(uv_handle_t *handle)
{
    struct hf_socket *socket = handle->data;
    hf_buffer_free(&socket->input);
    hf_buffer_free(&socket->output);
    hf_buffer_free(&socket->sending);
    hf_tls_stream_free(socket->tls);
    free(socket->failure);
    free(socket);
}

void hf_socket_close(struct hf_socket *socket)
{
    if (socket != NULL && !is_closed(socket))
        uv_close((uv_handle_t *)&socket->tcp, on_closed);
}

static struct hf_socket *create(uv_loop_t *loop, const struct hf_socket_events *events, void *owner)
{
    struct hf_socket *socket = hf_alloc(sizeof(*socket));
    socket->events = events;
    socket->owner = owner;
    socket->read_size = SMALLEST_READ;
    (void)uv_tcp_init(loop, &socket->tcp); /* Opens nothing yet, so it cannot fail. */
    socket->tcp.data = socket;
    return socket;
}

static void begin(struct hf_socket *socket)
{
    socket->connected = true;
    (void)uv_tcp_nodelay(&socket->tcp, 1);
    (void)uv_tcp_keepalive(&socket->tcp, 1, 60);
    hf_socket_set_reading(socket, true);
    hf_socket_flush(socket);
}

struct hf_socket *hf_socket_accept(uv_stream_t *listener, const struct hf_socket_events *events,
                                   void *owner)
{
    struct hf_socket *socket = create(listener->loop, events, owner);
    if (uv_accept(listener, stream_of(socket)) != 0) {
        hf_socket_close(socket);
        return NULL;
    }
    begin(socket);
    return socket;
}

static void on_connected(uv_connect_t *connect, int status)
{
    struct hf_socket *socket = connect->handle->data;
    if (is_closed(socket))
        return;
    if (status < 0)
        report_end(socket, status);
    else
        begin(socket);
}

struct hf_socket *hf_socket_dial(uv_loop_t *loop, const struct sockaddr_storage *address,
                                 const struct hf_socket_events *events, void *owner)
{
    struct hf_socket *socket = create(loop, events, owner);
    if (uv_tcp_connect(&socket->connect, &socket->tcp, (const struct sockaddr *)address,
                       on_connected) != 0) {
        hf_socket_close(socket);
        return NULL;
    }
    return socket;
}

void hf_socket_limit_silence(struct hf_socket *socket, unsigned seconds)
{
    uv_os_fd_t fd;
    if (uv_fileno((uv_handle_t *)&socket->tcp, &fd) != 0)
        return;
    /* Keep-alive probes give an idle connection something to acknowledge. */
    unsigned limit_ms = seconds * 1000;
    int probe_seconds = 1;
    (void)setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &probe_seconds, sizeof(probe_seconds));
    (void)setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &probe_seconds, sizeof(probe_seconds));
    (void)setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &limit_ms, sizeof(limit_ms));
}

static void name_end(const struct sockaddr_storage *end, socklen_t end_size, char *text,
                     size_t size)
{
    char host[INET6_ADDRSTRLEN];
    char port[sizeof("65535")];
    if (getnameinfo((const struct sockaddr *)end, end_size, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        snprintf(text, size, end->ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

void hf_socket_name_ends(const struct hf_socket *socket, struct hf_socket_ends *ends)
{
    *ends = (struct hf_socket_ends){.fd = -1, .local = "?:0", .remote = "?:0"};
    if (uv_fileno((const uv_handle_t *)&socket->tcp, &ends->fd) != 0)
        return;
    struct sockaddr_storage end = {0};
    socklen_t size = sizeof(end);
    if (getsockname(ends->fd, (struct sockaddr *)&end, &size) == 0)
        name_end(&end, size, ends->local, sizeof(ends->local));
    size = sizeof(end);
    if (getpeername(ends->fd, (struct sockaddr *)&end, &size) == 0)
        name_end(&end, size, ends->remote, sizeof(ends->remote));
}
