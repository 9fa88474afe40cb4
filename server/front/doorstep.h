/* Where a TLS port's connections wait until their handshakes are done.
 *
 * A handshake costs as much as hundreds of requests, so they get a slice of each pass of the loop.
 * The newest go first: in a crowd, the oldest have probably been given up. Threads: the loop's. */
#pragma once

#include "base/list.h"
#include "base/socket.h"

struct hf_doorstep {
    const struct hf_tls *tls;
    /* Takes the socket, and gives it the stream with hf_socket_secure(). */
    void (*admit)(struct hf_doorstep *doorstep, struct hf_socket *socket,
                  struct hf_tls_stream *stream);

    /* Private. */
    struct hf_list visitors; /* Oldest first. */
    struct hf_list ready;    /* Those with input to work on, the newest last. */
    size_t visitor_count;
    uint64_t quiet_until_us;
    uint64_t unlogged_count;
};

/* For one whose first two fields are set, and the rest zeroed. */
void hf_doorstep_init(struct hf_doorstep *doorstep);
void hf_doorstep_close(struct hf_doorstep *doorstep);

/* Accepts a connection. If more than `limit` would then wait, the oldest give way. */
void hf_doorstep_accept(struct hf_doorstep *doorstep, uv_stream_t *listener, size_t limit);

/* Call in every pass. Returns true if another is due at once. */
bool hf_doorstep_serve(struct hf_doorstep *doorstep);
