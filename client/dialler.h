/* Connects to an address without blocking a libuv loop, the lookup of its name included, and then
 * watches the socket. libuv's streams are of no use here, since their writes raise SIGPIPE.
 * Events come from the loop, and none after hf_dialler_close(). Threads: the loop's. */
#pragma once

#include <uv.h>

#include "client/socket.h"

struct hf_dialler_events {
    void (*on_connected)(void *owner, int fd); /* The owner takes it. */
    void (*on_failed)(void *owner, const struct hf_error *err);
    void (*on_ready)(void *owner); /* The socket is, for what was asked, or has an error. */
};

struct hf_dialler {
    uv_loop_t *loop;
    const struct hf_dialler_events *events;
    void *owner;

    /* Private. */
    uv_getaddrinfo_t *lookup;
    struct addrinfo *targets;
    const struct addrinfo *next_target;
    uv_poll_t *poll;
    int dialling_fd; /* -1 unless a connection is being made. */
    int interest;
};

/* Starts one whose first three fields are set. After any outcome, it is to be closed. */
enum hf_status hf_dialler_start(struct hf_dialler *dialler, const struct hf_address *address,
                                struct hf_error *err);

/* For when it has taken too long: looks once more, and moves on to the host's next address. Returns
 * false, with no event, if there is nothing more to hope for. */
bool hf_dialler_hurry(struct hf_dialler *dialler);

/* Once connected, it watches for input, and for room to send if that is asked for. */
void hf_dialler_watch(struct hf_dialler *dialler, bool for_room);

/* Comes before the owner closes the socket. */
void hf_dialler_close(struct hf_dialler *dialler);
