#include "client/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"

#define SMALLEST_RECEIVE (16 * HF_KIB)

enum hf_status hf_tcp_dial(const struct addrinfo *target, int *fd, struct hf_error *err)
{
    int opened = socket(target->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (opened < 0)
        return hf_fail_errno(err, HF_UNAVAILABLE, "open a socket");
    const int on = 1;
    if (setsockopt(opened, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) != 0 ||
        (connect(opened, target->ai_addr, target->ai_addrlen) != 0 && errno != EINPROGRESS)) {
        hf_error_set_errno(err, "connect");
        close(opened);
        return HF_UNAVAILABLE;
    }
    *fd = opened;
    return HF_OK;
}

enum hf_status hf_tcp_check_dialled(int fd, struct hf_error *err)
{
    int failure = 0;
    socklen_t size = sizeof(failure);
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size) == 0) {
        if (failure == 0)
            return HF_OK;
        errno = failure;
    }
    return hf_fail_errno(err, HF_UNAVAILABLE, "connect");
}

static enum hf_status send_bytes(int fd, struct hf_buffer *output, uint64_t *sent,
                                 struct hf_error *err)
{
    ssize_t taken =
        send(fd, hf_buffer_data(output), hf_buffer_size(output), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (taken < 0)
        return errno == EAGAIN || errno == EINTR ? HF_OK
                                                 : hf_fail_errno(err, HF_UNAVAILABLE, "send");
    hf_buffer_consume(output, (size_t)taken);
    *sent += (size_t)taken;
    return HF_OK;
}

/* A record at a time, whose bytes stay in the output until the last of it has gone. So *sent says
 * exactly which requests may have arrived. */
static enum hf_status send_sealed(struct hf_tcp *tcp, struct hf_buffer *output, uint64_t *sent,
                                  struct hf_error *err)
{
    struct hf_tls_stream *tls = tcp->tls;
    while (hf_tcp_has_output(tcp, output)) {
        if (tls->is_established && tcp->sealed_size == 0 && hf_buffer_size(output) > 0) {
            tcp->sealed_size = hf_min(hf_buffer_size(output), HF_TLS_RECORD_LIMIT);
            hf_tls_seal(tls, hf_slice_of(hf_buffer_data(output), tcp->sealed_size));
        }
        if (hf_tls_has_failed(tls))
            return hf_fail(err, HF_UNAVAILABLE, "TLS: the stream is broken");
        enum hf_status status = send_bytes(tcp->fd, &tls->outbound, &(uint64_t){0}, err);
        if (status != HF_OK || hf_buffer_size(&tls->outbound) > 0)
            return status;
        hf_buffer_consume(output, tcp->sealed_size);
        *sent += tcp->sealed_size;
        tcp->sealed_size = 0;
    }
    return HF_OK;
}

enum hf_status hf_tcp_send(struct hf_tcp *tcp, struct hf_buffer *output, uint64_t *sent,
                           struct hf_error *err)
{
    return tcp->tls == NULL ? send_bytes(tcp->fd, output, sent, err)
                            : send_sealed(tcp, output, sent, err);
}

static enum hf_status receive_bytes(int fd, struct hf_buffer *input, bool may_block,
                                    struct hf_error *err)
{
    char *room = hf_buffer_reserve(input, SMALLEST_RECEIVE);
    ssize_t got = recv(fd, room, input->capacity - input->end, may_block ? 0 : MSG_DONTWAIT);
    if (got == 0)
        return hf_fail(err, HF_UNAVAILABLE, "the connection was closed");
    if (got < 0)
        return errno == EAGAIN || errno == EINTR ? HF_OK
                                                 : hf_fail_errno(err, HF_UNAVAILABLE, "receive");
    hf_buffer_commit(input, (size_t)got);
    return HF_OK;
}

/* What came before the end is good, so the end is left for the next call. */
static enum hf_status receive_sealed(struct hf_tcp *tcp, struct hf_buffer *input, bool may_block,
                                     struct hf_error *err)
{
    struct hf_tls_stream *tls = tcp->tls;
    if (tls->is_over)
        return hf_fail(err, HF_UNAVAILABLE, "the connection was closed");
    size_t had = hf_buffer_size(input);
    enum hf_status status = receive_bytes(tcp->fd, &tls->inbound, may_block, err);
    if (status == HF_OK)
        status = hf_tls_unseal(tls, input, err);
    if (!tls->is_over || hf_buffer_size(input) > had)
        return tls->is_over ? HF_OK : status;
    /* An alert tells the member's log why. */
    if (tcp->sealed_size == 0 && hf_buffer_size(&tls->outbound) > 0)
        (void)send_bytes(tcp->fd, &tls->outbound, &(uint64_t){0}, NULL);
    return status != HF_OK ? status : hf_fail(err, HF_UNAVAILABLE, "the connection was closed");
}

enum hf_status hf_tcp_receive(struct hf_tcp *tcp, struct hf_buffer *input, bool may_block,
                              struct hf_error *err)
{
    return tcp->tls == NULL ? receive_bytes(tcp->fd, input, may_block, err)
                            : receive_sealed(tcp, input, may_block, err);
}

enum hf_status hf_tcp_make_patient(int fd, uint64_t limit_us, struct hf_error *err)
{
    struct timeval limit = {(time_t)(limit_us / HF_US_PER_S),
                            (suseconds_t)(limit_us % HF_US_PER_S)};
    if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) != 0 ||
        fcntl(fd, F_SETFL, 0) != 0)
        return hf_fail_errno(err, HF_UNAVAILABLE, "set up the socket");
    return HF_OK;
}

bool hf_tcp_await(int fd, short events, uint64_t until_us)
{
    struct pollfd watched = {.fd = fd, .events = events};
    for (;;) {
        uint64_t now_us = hf_clock_us();
        uint64_t left_ms = (hf_max(until_us, now_us) - now_us + HF_US_PER_MS - 1) / HF_US_PER_MS;
        int ready = poll(&watched, 1, (int)hf_min(left_ms, INT32_MAX));
        if (ready > 0)
            return true;
        if (left_ms == 0 || (ready < 0 && errno != EINTR))
            return false;
    }
}

enum hf_status hf_tcp_silent(uint64_t for_us, struct hf_error *err)
{
    return hf_fail(err, HF_UNAVAILABLE, "silent for %" PRIu64 " ms",
                   (for_us + HF_US_PER_MS / 2) / HF_US_PER_MS);
}
