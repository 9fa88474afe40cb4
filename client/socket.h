/* The system calls under both drivers. None waits unless it says so, and none raises a signal. A
 * failure of the network is HF_UNAVAILABLE. Threads: any. */
#pragma once

#include <netdb.h>

#include "base/address.h"
#include "base/tls_stream.h"

/* Every result counts: "localhost" often gives ::1 before the address that a member has. */
#define HF_LOOKUP_HINTS(flags)                                                                     \
    (&(const struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | (flags)})

/* Starts to connect. On HF_OK the caller closes *fd, which is writable once that has ended. */
enum hf_status hf_tcp_dial(const struct addrinfo *target, int *fd, struct hf_error *err);
enum hf_status hf_tcp_check_dialled(int fd, struct hf_error *err);

/* A connection. Its owner closes `fd`, and frees `tls`. */
struct hf_tcp {
    int fd;
    struct hf_tls_stream *tls; /* Or NULL. */
    size_t sealed_size;        /* The start of the output, which is on its way as a record. */
};

/* Whether there is something to send now. A TLS handshake has its own, and holds `output` back. */
static inline bool hf_tcp_has_output(const struct hf_tcp *tcp, const struct hf_buffer *output)
{
    if (tcp->tls == NULL)
        return hf_buffer_size(output) > 0;
    return hf_buffer_size(&tcp->tls->outbound) > 0 ||
           (tcp->tls->is_established && hf_buffer_size(output) > 0);
}

/* Consumes as much of `output` as the kernel takes, and adds that to *sent. The other side can
 * read no more than that. */
enum hf_status hf_tcp_send(struct hf_tcp *tcp, struct hf_buffer *output, uint64_t *sent,
                           struct hf_error *err);

/* Appends what has arrived, if anything. With `may_block`, a socket that was made patient waits for
 * that up to its limit. HF_DENIED if a TLS handshake fails. */
enum hf_status hf_tcp_receive(struct hf_tcp *tcp, struct hf_buffer *input, bool may_block,
                              struct hf_error *err);
enum hf_status hf_tcp_make_patient(int fd, uint64_t limit_us, struct hf_error *err);

/* Whether one of poll()'s `events` came, or an error, by `until_us`. Carries on after a signal. */
bool hf_tcp_await(int fd, short events, uint64_t until_us);

enum hf_status hf_tcp_silent(uint64_t for_us, struct hf_error *err);
