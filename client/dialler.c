#include "client/dialler.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"

static void free_handle(uv_handle_t *handle)
{
    free(handle);
}

static void hang_up(struct hf_dialler *dialler)
{
    if (dialler->poll != NULL)
        uv_close((uv_handle_t *)dialler->poll, free_handle);
    if (dialler->dialling_fd >= 0)
        close(dialler->dialling_fd);
    dialler->poll = NULL;
    dialler->dialling_fd = -1;
}

static void on_dialled(uv_poll_t *poll, int status, int events);

static enum hf_status dial(struct hf_dialler *dialler, const struct addrinfo *target,
                           struct hf_error *err)
{
    enum hf_status status = hf_tcp_dial(target, &dialler->dialling_fd, err);
    if (status != HF_OK)
        return status;
    uv_poll_t *poll = hf_alloc(sizeof(*poll));
    int failure = uv_poll_init(dialler->loop, poll, dialler->dialling_fd);
    if (failure != 0) {
        free(poll);
        return hf_fail(err, HF_UNAVAILABLE, "watch a socket: %s", uv_strerror(failure));
    }
    dialler->poll = poll;
    poll->data = dialler;
    uv_unref((uv_handle_t *)poll);
    uv_poll_start(poll, UV_WRITABLE, on_dialled);
    return HF_OK;
}

/* Leaves *err alone if no address is left. */
static enum hf_status dial_next(struct hf_dialler *dialler, struct hf_error *err)
{
    enum hf_status status = HF_UNAVAILABLE;
    while (status != HF_OK && dialler->next_target != NULL) {
        hang_up(dialler);
        const struct addrinfo *target = dialler->next_target;
        dialler->next_target = target->ai_next;
        status = dial(dialler, target, err);
    }
    return status;
}

static void on_dialled(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct hf_dialler *dialler = poll->data;
    struct hf_error err;
    int fd = dialler->dialling_fd;
    if (hf_tcp_check_dialled(fd, &err) == HF_OK) {
        dialler->dialling_fd = -1;
        dialler->events->on_connected(dialler->owner, fd);
    } else if (dial_next(dialler, &err) != HF_OK) {
        dialler->events->on_failed(dialler->owner, &err);
    }
}

static void on_looked_up(uv_getaddrinfo_t *lookup, int failure, struct addrinfo *targets)
{
    struct hf_dialler *dialler = lookup->data;
    free(lookup);
    if (dialler == NULL) {
        uv_freeaddrinfo(targets);
        return;
    }
    dialler->lookup = NULL;
    dialler->next_target = dialler->targets = targets;
    struct hf_error err;
    hf_error_set(&err, "look up the name: %s", failure != 0 ? uv_strerror(failure) : "no address");
    if (dial_next(dialler, &err) != HF_OK)
        dialler->events->on_failed(dialler->owner, &err);
}

enum hf_status hf_dialler_start(struct hf_dialler *dialler, const struct hf_address *address,
                                struct hf_error *err)
{
    dialler->dialling_fd = -1;
    /* A number needs no turn in libuv's threads, where a slow lookup may be ahead of it. */
    struct addrinfo *targets;
    if (getaddrinfo(address->host, address->port, HF_LOOKUP_HINTS(AI_NUMERICHOST), &targets) == 0) {
        dialler->next_target = dialler->targets = targets;
        return dial_next(dialler, err);
    }
    uv_getaddrinfo_t *lookup = hf_alloc(sizeof(*lookup));
    lookup->data = dialler;
    int failure = uv_getaddrinfo(dialler->loop, lookup, on_looked_up, address->host, address->port,
                                 HF_LOOKUP_HINTS(0));
    if (failure != 0) {
        free(lookup);
        return hf_fail(err, HF_UNAVAILABLE, "look up the name: %s", uv_strerror(failure));
    }
    dialler->lookup = lookup;
    return HF_OK;
}

bool hf_dialler_hurry(struct hf_dialler *dialler)
{
    if (dialler->dialling_fd < 0)
        return false;
    /* If it has ended, the loop was only too busy to hear, and is about to. */
    return hf_tcp_await(dialler->dialling_fd, POLLOUT, 0) || dial_next(dialler, NULL) == HF_OK;
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct hf_dialler *dialler = poll->data;
    if (status != 0) /* libuv has stopped watching. */
        dialler->interest = 0;
    dialler->events->on_ready(dialler->owner);
}

void hf_dialler_watch(struct hf_dialler *dialler, bool for_room)
{
    int interest = UV_READABLE | (for_room ? UV_WRITABLE : 0);
    if (interest != dialler->interest)
        uv_poll_start(dialler->poll, interest, on_ready);
    dialler->interest = interest;
}

void hf_dialler_close(struct hf_dialler *dialler)
{
    hang_up(dialler);
    if (dialler->lookup != NULL) {
        dialler->lookup->data = NULL;
        (void)uv_cancel((uv_req_t *)dialler->lookup); /* It calls back either way. */
    }
    uv_freeaddrinfo(dialler->targets);
}
