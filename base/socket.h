/* A TCP connection on a libuv loop, with a buffer in each direction. Its owner bounds both: it
 * stops reading, and it watches hf_socket_backlog(). With TLS or without, they hold plain bytes.
 *
 * Events come from the loop, never from inside a call here, and none comes after hf_socket_close().
 * The process must ignore SIGPIPE. Threads: the loop's. */
#pragma once

#include <uv.h>

#include "base/tls_stream.h"

struct hf_socket_events {
    void (*on_input)(void *owner);
    void (*on_sent)(void *owner); /* The backlog has shrunk. May be NULL. */
    /* Nothing more will arrive. `cause` is libuv's; after UV_EOF, sending may still work. */
    void (*on_end)(void *owner, int cause);
};

struct hf_socket {
    struct hf_buffer input;  /* The owner consumes it. */
    struct hf_buffer output; /* The owner appends to it, then flushes. */
    const struct hf_socket_events *events;
    void *owner;

    /* Private. */
    struct hf_tls_stream *tls; /* Or NULL. */
    struct hf_error *failure;  /* Once TLS has failed. */
    uv_tcp_t tcp;
    uv_connect_t connect;
    uv_write_t write;
    uv_shutdown_t shutdown;
    struct hf_buffer sending; /* Lent to libuv. */
    uint64_t flushed;         /* Bytes that have gone to the kernel or to libuv. */
    size_t read_size;
    bool connected;
    bool reading;
    bool ended;
    bool finishing;
};

/* Both give the caller a socket that is reading, or NULL on failure. A dialled one may be written
 * to at once, and reports a failure to connect as its end. */
struct hf_socket *hf_socket_accept(uv_stream_t *listener, const struct hf_socket_events *events,
                                   void *owner);
struct hf_socket *hf_socket_dial(uv_loop_t *loop, const struct sockaddr_storage *address,
                                 const struct hf_socket_events *events, void *owner);

/* Takes `stream`, unless it is NULL, and speaks TLS from now on. The buffers must hold nothing
 * plain yet. What the stream has taken in past its handshake is reported before this returns. */
void hf_socket_secure(struct hf_socket *socket, struct hf_tls_stream *stream);

/* What went wrong, if the cause of its end was UV_EPROTO; else NULL. */
const char *hf_socket_tls_failure(const struct hf_socket *socket);

/* Drops what is unsent. Its buffers stay readable until control returns to the loop. */
void hf_socket_close(struct hf_socket *socket);

/* Sends the output with one system call, if the kernel has room, and otherwise in the background.
 */
void hf_socket_flush(struct hf_socket *socket);

/* Sends the output and then the end of the stream, and discards input from now on. Closing with
 * input unread would reset the connection, and the other side might never see our last words. */
void hf_socket_finish(struct hf_socket *socket);

void hf_socket_set_reading(struct hf_socket *socket, bool reading);

static inline bool hf_socket_is_reading(const struct hf_socket *socket)
{
    return socket->reading;
}

/* Ends the connection when the other machine has acknowledged nothing for about this long. */
void hf_socket_limit_silence(struct hf_socket *socket, unsigned seconds);

struct hf_socket_ends;
void hf_socket_name_ends(const struct hf_socket *socket, struct hf_socket_ends *ends);

/* The memory of its buffers. Trimming gives back those that are empty. */
size_t hf_socket_footprint(const struct hf_socket *socket);
void hf_socket_trim(struct hf_socket *socket);

/* Whether a flush would make a system call. */
bool hf_socket_can_flush(const struct hf_socket *socket);

/* How many bytes the kernel has taken since the socket opened. */
uint64_t hf_socket_sent(const struct hf_socket *socket);

static inline size_t hf_socket_backlog(const struct hf_socket *socket)
{
    return hf_buffer_size(&socket->output) + hf_buffer_size(&socket->sending);
}
