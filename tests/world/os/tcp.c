/* libuv's TCP handles, over the simulated network. Machine N has the address 127.0.0.(N + 1). */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#include "base/memory.h"
#include "os/loop.h"
#include "os/network.h"

struct stream {
    struct handle handle;
    struct socket *socket;
    struct hf_buffer backlog; /* A listener's: sockets that it has yet to accept. */
    uv_connection_cb on_connection;
    uv_connect_t *connect;
    uv_alloc_cb on_alloc;
    uv_read_cb on_read; /* NULL unless it is reading. */
    uv_write_t *write;
    struct hf_slice unsent;
    bool shut;
};

static void on_ready(void *owner)
{
    handle_set_ready(owner);
}

static void update_activity(struct stream *stream)
{
    handle_set_active(&stream->handle,
                      !stream->handle.closing &&
                          (stream->on_connection != NULL || stream->connect != NULL ||
                           stream->on_read != NULL || stream->write != NULL));
}

static void end_connect(struct stream *stream, int status)
{
    uv_connect_t *connect = stream->connect;
    stream->connect = NULL;
    update_activity(stream);
    connect->cb(connect, status);
}

static void end_write(struct stream *stream, int status)
{
    uv_write_t *write = stream->write;
    stream->write = NULL;
    stream->unsent.size = 0;
    update_activity(stream);
    write->cb(write, status);
}

static void read_input(struct stream *stream)
{
    uv_stream_t *public = (uv_stream_t *)stream->handle.public;
    struct socket *socket = stream->socket;
    uv_buf_t room = {0};
    while (stream->on_read != NULL && socket_input(socket).size > 0) {
        stream->on_alloc(stream->handle.public, 64 * HF_KIB, &room);
        struct hf_slice input = socket_input(socket);
        size_t size = hf_min(input.size, room.len);
        memcpy(room.base, input.data, size);
        socket_consume(socket, size);
        stream->on_read(public, (ssize_t)size, &room);
    }
    uv_read_cb on_read = stream->on_read;
    if (on_read != NULL && (socket->at_end || socket->error != 0)) {
        uv_read_stop(public);
        on_read(public, socket->at_end ? UV_EOF : -socket->error, &room);
    }
}

static void poll_stream(struct handle *handle)
{
    struct stream *stream = (struct stream *)handle;
    struct socket *socket = stream->socket;
    while (stream->on_connection != NULL && hf_buffer_size(&stream->backlog) > 0)
        stream->on_connection((uv_stream_t *)handle->public, 0);
    if (socket == NULL)
        return;
    if (stream->connect != NULL && (socket->connected || socket->error != 0))
        end_connect(stream, -socket->error);
    read_input(stream);
    if (stream->write == NULL || handle->closing)
        return;
    if (socket->error == 0)
        stream->unsent = hf_slice_skip(stream->unsent, socket_send(socket, stream->unsent));
    if (socket->error != 0 || stream->unsent.size == 0)
        end_write(stream, -socket->error);
}

static struct socket *take_from_backlog(struct stream *listener)
{
    struct socket *socket;
    peek(&listener->backlog, &socket, sizeof(struct socket *));
    hf_buffer_consume(&listener->backlog, sizeof(struct socket *));
    return socket;
}

static void release_stream(struct handle *handle)
{
    struct stream *stream = (struct stream *)handle;
    if (stream->on_connection != NULL)
        network_listen(this_machine()->number, NULL, NULL);
    while (hf_buffer_size(&stream->backlog) > 0)
        socket_close(take_from_backlog(stream));
    if (stream->socket != NULL)
        socket_close(stream->socket);
    stream->on_connection = NULL;
    stream->on_read = NULL;
}

static void cancel_requests(struct handle *handle)
{
    struct stream *stream = (struct stream *)handle;
    if (stream->connect != NULL)
        end_connect(stream, UV_ECANCELED);
    if (stream->write != NULL)
        end_write(stream, UV_ECANCELED);
}

int uv_tcp_init(uv_loop_t *loop, uv_tcp_t *tcp)
{
    struct handle *handle = handle_create(loop, tcp, UV_TCP, sizeof(struct stream));
    handle->poll = poll_stream;
    handle->release = release_stream;
    handle->finish = cancel_requests;
    return 0;
}

static size_t host_of(const struct sockaddr *address)
{
    HF_ASSERT(address->sa_family == AF_INET);
    const struct sockaddr_in *ip = (const void *)address;
    size_t host = ntohl(ip->sin_addr.s_addr) - INADDR_LOOPBACK;
    HF_ASSERT(host < MACHINE_LIMIT);
    return host;
}

int uv_tcp_bind(uv_tcp_t *tcp, const struct sockaddr *address, unsigned flags)
{
    (void)tcp, (void)flags;
    return host_of(address) == this_machine()->number ? 0 : UV_EADDRNOTAVAIL;
}

static void add_to_backlog(void *context, struct socket *socket)
{
    struct stream *listener = context;
    hf_buffer_append(&listener->backlog, hf_slice_of(&socket, sizeof(struct socket *)));
    handle_set_ready(&listener->handle);
}

int uv_listen(uv_stream_t *public, int backlog, uv_connection_cb on_connection)
{
    (void)backlog;
    struct stream *listener = handle_of(public);
    listener->on_connection = on_connection;
    update_activity(listener);
    network_listen(this_machine()->number, add_to_backlog, listener);
    return 0;
}

int uv_accept(uv_stream_t *listener, uv_stream_t *public)
{
    struct stream *stream = handle_of(public);
    stream->socket = take_from_backlog(handle_of(listener));
    stream->socket->on_ready = on_ready;
    stream->socket->owner = stream;
    return 0;
}

int uv_tcp_connect(uv_connect_t *connect, uv_tcp_t *tcp, const struct sockaddr *address,
                   uv_connect_cb on_connected)
{
    struct stream *stream = handle_of(tcp);
    connect->handle = (uv_stream_t *)tcp;
    connect->cb = on_connected;
    stream->connect = connect;
    stream->socket = socket_dial(this_machine()->number, host_of(address), on_ready, stream);
    update_activity(stream);
    return 0;
}

int uv_read_start(uv_stream_t *public, uv_alloc_cb on_alloc, uv_read_cb on_read)
{
    struct stream *stream = handle_of(public);
    const struct socket *socket = stream->socket;
    stream->on_alloc = on_alloc;
    stream->on_read = on_read;
    update_activity(stream);
    if (socket_input(socket).size > 0 || socket->at_end || socket->error != 0)
        handle_set_ready(&stream->handle);
    return 0;
}

int uv_read_stop(uv_stream_t *public)
{
    struct stream *stream = handle_of(public);
    stream->on_read = NULL;
    update_activity(stream);
    return 0;
}

int uv_is_writable(const uv_stream_t *public)
{
    return !((const struct stream *)handle_of(public))->shut;
}

int uv_try_write(uv_stream_t *public, const uv_buf_t buffers[], unsigned buffer_count)
{
    HF_ASSERT(buffer_count == 1);
    system_call();
    struct stream *stream = handle_of(public);
    if (stream->shut || stream->socket->error != 0)
        return UV_EPIPE;
    size_t sent = socket_send(stream->socket, hf_slice_of(buffers->base, buffers->len));
    return sent > 0 ? (int)sent : UV_EAGAIN;
}

int uv_write(uv_write_t *write, uv_stream_t *public, const uv_buf_t buffers[],
             unsigned buffer_count, uv_write_cb on_written)
{
    struct stream *stream = handle_of(public);
    HF_ASSERT(buffer_count == 1 && stream->write == NULL);
    if (stream->shut)
        return UV_EPIPE;
    write->handle = public;
    write->cb = on_written;
    stream->write = write;
    stream->unsent = hf_slice_of(buffers->base, buffers->len);
    update_activity(stream);
    handle_set_ready(&stream->handle);
    return 0;
}

size_t uv_stream_get_write_queue_size(const uv_stream_t *public)
{
    return ((const struct stream *)handle_of(public))->unsent.size;
}

int uv_shutdown(uv_shutdown_t *request, uv_stream_t *public, uv_shutdown_cb on_shut)
{
    (void)request;
    struct stream *stream = handle_of(public);
    HF_ASSERT(on_shut == NULL && stream->write == NULL);
    stream->shut = true;
    socket_send_end(stream->socket);
    return 0;
}

int uv_tcp_nodelay(uv_tcp_t *tcp, int enable)
{
    (void)tcp, (void)enable;
    return 0;
}

/* No run lasts as long as the delay. */
int uv_tcp_keepalive(uv_tcp_t *tcp, int enable, unsigned delay_seconds)
{
    (void)tcp, (void)enable, (void)delay_seconds;
    return 0;
}

/* A socket's descriptor serves only for the setsockopt() calls that follow at once. */
int uv_fileno(const uv_handle_t *public, uv_os_fd_t *fd)
{
    this_process()->named_socket = ((const struct stream *)handle_of(public))->socket;
    *fd = INT_MAX;
    return 0;
}

int setsockopt(int fd, int level, int option, const void *value, socklen_t size)
{
    HF_ASSERT(fd == INT_MAX && size == sizeof(unsigned));
    if (level == IPPROTO_TCP && option == TCP_USER_TIMEOUT)
        socket_limit_silence(this_process()->named_socket, *(const unsigned *)value * MS);
    return 0;
}

/* Only the HTTP port needs one, and no simulated member has that. */
int socket(int domain, int type, int protocol)
{
    (void)domain, (void)type, (void)protocol;
    os_fail("sockets that are not libuv's are not simulated");
}

/* There are no names, only addresses. */
int getaddrinfo(const char *host, const char *port, const struct addrinfo *hints,
                struct addrinfo **results)
{
    (void)hints;
    struct sockaddr_in ip = {.sin_family = AF_INET,
                             .sin_port = htons((uint16_t)strtol(port, NULL, 10))};
    if (inet_pton(AF_INET, host, &ip.sin_addr) != 1)
        return EAI_NONAME;
    struct addrinfo *result = *results = hf_alloc(sizeof(*result) + sizeof(ip));
    result->ai_family = AF_INET;
    result->ai_addr = memcpy(result + 1, &ip, sizeof(ip));
    result->ai_addrlen = sizeof(ip);
    return 0;
}

void freeaddrinfo(struct addrinfo *results)
{
    free(results);
}

int uv_getaddrinfo(uv_loop_t *loop, uv_getaddrinfo_t *request, uv_getaddrinfo_cb on_resolved,
                   const char *host, const char *port, const struct addrinfo *hints)
{
    (void)loop, (void)request, (void)on_resolved, (void)port, (void)hints;
    os_fail("member %s looks up the name %s, which nobody gave it", this_machine()->name, host);
}
