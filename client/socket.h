/* The system calls under both drivers. None waits unless it says so, and none raises a signal. A
 * failure of the network is HF_UNAVAILABLE. Threads: any. */
#pragma once

#include <netdb.h>

#include "base/address.h"
#include "base/buffer.h"

/* Every result counts: "localhost" often gives ::1 before the address that a member has. */
#define HF_LOOKUP_HINTS(flags)                                                                     \
    (&(const struct addrinfo){.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | (flags)})

/* Starts to connect. On HF_OK the caller closes *fd, which is writable once that has ended. */
enum hf_status hf_tcp_dial(const struct addrinfo *target, int *fd, struct hf_error *err);
enum hf_status hf_tcp_check_dialled(int fd, struct hf_error *err);

/* Consumes as much of `output` as the kernel takes, and adds that to *sent. */
enum hf_status hf_tcp_send(int fd, struct hf_buffer *output, uint64_t *sent, struct hf_error *err);

/* Appends what has arrived, if anything. With `may_block`, a socket that was made patient waits for
 * that up to its limit. */
enum hf_status hf_tcp_receive(int fd, struct hf_buffer *input, bool may_block,
                              struct hf_error *err);
enum hf_status hf_tcp_make_patient(int fd, uint64_t limit_us, struct hf_error *err);

/* Whether one of poll()'s `events` came, or an error, by `until_us`. Carries on after a signal. */
bool hf_tcp_await(int fd, short events, uint64_t until_us);

enum hf_status hf_tcp_silent(uint64_t for_us, struct hf_error *err);
