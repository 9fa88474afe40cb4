/* One connection's TLS, with no socket: its owner moves what arrives into `inbound`, and sends
 * `outbound` after every call here. Threads: one at a time. */
#pragma once

#include "base/buffer.h"
#include "base/tls.h"

#define HF_TLS_RECORD_LIMIT                                                                        \
    (16 * HF_KIB) /* Of plain bytes. A record is used whole, or not at all. */

struct hf_tls_stream {
    struct hf_buffer inbound;
    struct hf_buffer outbound;
    bool is_established;
    bool is_over; /* It has failed, or the other side has said goodbye. Nothing more will come. */

    /* Private. */
    struct ssl_st *ssl;
    size_t overhead; /* What the handshake took in, and what was sent unasked after it. */
    char first_byte;
    bool has_heard;
    bool has_failed;
    char host[]; /* That was dialled. */
};

/* Whether a connection that starts with this byte is TLS. No other protocol of ours does. */
static inline bool hf_tls_begins_with(char byte)
{
    return byte == 0x16;
}

/* The caller ends each with hf_tls_stream_free(). A dialled one has its first words in `outbound`,
 * and accepts only a certificate for `host`. With a NULL `tls` there is none: it returns NULL. */
struct hf_tls_stream *hf_tls_stream_dial(const struct hf_tls *tls, const char *host);
struct hf_tls_stream *hf_tls_stream_accept(const struct hf_tls *tls);
void hf_tls_stream_free(struct hf_tls_stream *stream); /* Accepts NULL. */

/* Takes the handshake as far as `inbound` allows, and leaves what follows it there. That can take
 * a millisecond. A failure is HF_DENIED. */
enum hf_status hf_tls_shake_hands(struct hf_tls_stream *stream, struct hf_error *err);

/* Shakes hands if need be, and appends to `plain` all that `inbound` yields, even if it then fails.
 * HF_DENIED if either side refuses the other; HF_UNAVAILABLE if the stream breaks later. */
enum hf_status hf_tls_unseal(struct hf_tls_stream *stream, struct hf_buffer *plain,
                             struct hf_error *err);

/* Once it is established. What cannot be sent, as after a failure, is dropped. */
void hf_tls_seal(struct hf_tls_stream *stream, struct hf_slice plain);
void hf_tls_say_goodbye(struct hf_tls_stream *stream); /* Only the first call does anything. */

static inline bool hf_tls_has_failed(const struct hf_tls_stream *stream)
{
    return stream->has_failed;
}
