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
#define US_PER_S 1000000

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

enum hf_status hf_tcp_send(int fd, struct hf_buffer *output, uint64_t *sent, struct hf_error *err)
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

enum hf_status hf_tcp_receive(int fd, struct hf_buffer *input, bool may_block, struct hf_error *err)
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

enum hf_status hf_tcp_make_patient(int fd, uint64_t limit_us, struct hf_error *err)
{
    struct timeval limit = {(time_t)(limit_us / US_PER_S), (suseconds_t)(limit_us % US_PER_S)};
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
