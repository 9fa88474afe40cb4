/* libuv's loop, in libuv's order: timers, idle handles, the poll, check handles, closing. */
#pragma once

#include <uv.h>

#include "os/machine.h"

/* What the simulator knows of one of libuv's handles. */
struct handle {
    uv_handle_t *public;
    struct loop *loop;
    struct hf_list link;  /* Among the active ones of its phase, or the closing ones. */
    struct hf_list ready; /* Among those that the next poll reports. */
    bool active;
    bool unreferenced;
    bool closing;
    void (*callback)(void); /* Of the type that suits the handle. */
    uv_close_cb on_closed;
    void (*poll)(struct handle *handle);
    void (*release)(struct handle *handle); /* Optional: called when closing begins. */
    void (*finish)(struct handle *handle);  /* Optional: called just before `on_closed`. */
    uint64_t due_ms;
    uint64_t repeat_ms;
    int signal;
};

/* `size` is that of a struct that begins with the handle. */
void *handle_create(uv_loop_t *loop, void *public, uv_handle_type type, size_t size);
void *handle_of(const void *public);
void handle_set_active(struct handle *handle, bool active);
void handle_set_ready(struct handle *handle);

/* Returns false if nothing handles the signal. */
bool loop_raise(struct process *process, int signal);
