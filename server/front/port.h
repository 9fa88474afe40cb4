/* The member's port, and the places of those connected to it.
 *
 * Up to --max-clients connections are clients. Some more are guests for a moment each, so that a
 * crowd cannot keep a peer or an operator out. Threads: the loop's. */
#pragma once

#include "base/list.h"
#include "server/front/connection.h"
#include "server/front/doorstep.h"

/* One connection's place. The port owns it. */
struct hf_place {
    struct hf_port *port;
    struct hf_connection connection;
    struct hf_list busy;     /* Among those to serve in the next pass. */
    struct hf_list dozing;   /* Among those whose request is parked, here or on the primary. */
    struct hf_list timed;    /* Among the guests, or the finishing. */
    struct hf_list stranger; /* Among the clients that have yet to log in. */
    uint64_t accepted_us;
    uint64_t until_us;
    size_t footprint; /* Its part of the dispatch's client_memory. */
    bool finishing;
    bool has_stirred; /* Since the port began to drain. */
};

struct hf_port {
    const struct hf_config *config;
    struct hf_dispatch *dispatch;
    uv_tcp_t listener;
    bool has_stopped_listening;
    struct hf_doorstep doorstep; /* With TLS, a connection gets a place after its handshake. */
    size_t client_limit;
    size_t client_count;
    size_t guest_count;
    uint64_t accepted_count;
    struct hf_place **slots;
    size_t slot_count;
    size_t next_slot;
    struct hf_list busy; /* Whatever a socket reports puts its place here. */
    struct hf_list dozing;
    struct hf_list timed;     /* Soonest first. */
    struct hf_list strangers; /* Oldest first. */
    uint64_t trimmed_us;
};

/* Whatever the status, the caller ends the port with hf_port_close() and keeps it in place until
 * the loop has run dry. */
enum hf_status hf_port_open(struct hf_port *port, uv_loop_t *loop, const struct hf_config *config,
                            struct hf_dispatch *dispatch, struct hf_error *err);
void hf_port_stop_listening(struct hf_port *port);
void hf_port_close(struct hf_port *port);

/* Late answers and receipts find a connection by its id, which is never used again. */
struct hf_place *hf_port_find(const struct hf_port *port, uint64_t connection_id);

void hf_port_drop_overstayers(struct hf_port *port, uint64_t now_us);
void hf_port_review_secrets(struct hf_port *port); /* Drops those whose secret no longer counts. */
void hf_port_schedule_dozing(struct hf_port *port);

void hf_place_schedule(struct hf_place *place);
void hf_place_grant_grace(struct hf_place *place); /* It is dropped a second from now. */

/* These three may free the place. Vacating leaves its socket to the caller. */
void hf_place_finish(struct hf_place *place);
void hf_place_drop(struct hf_place *place);
void hf_place_vacate(struct hf_place *place);
