#include "server/front/port.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "server/front/thrift.h"

#define GRACE_US UINT64_C(1000000)
#define UNREAD_LIMIT (256 * HF_KIB)

enum {
    GUEST_LIMIT = 64,
    RESERVED_FILES = 384, /* For guests, handshakes, links and the member's own files. */
    SLOT_BITS = 24,       /* The low bits of a connection's id. */
    LISTEN_BACKLOG = 4096,
};

static size_t slot_of(uint64_t connection_id)
{
    return connection_id & (((size_t)1 << SLOT_BITS) - 1);
}

struct hf_place *hf_port_find(const struct hf_port *port, uint64_t connection_id)
{
    size_t slot = slot_of(connection_id);
    struct hf_place *place = slot < port->slot_count ? port->slots[slot] : NULL;
    return place != NULL && place->connection.conveyor.connection == connection_id ? place : NULL;
}

void hf_place_vacate(struct hf_place *place)
{
    struct hf_port *port = place->port;
    port->slots[slot_of(place->connection.conveyor.connection)] = NULL;
    if (place->connection.is_guest)
        port->guest_count--;
    else
        port->client_count--;
    port->dispatch->client_memory -= place->footprint;
    hf_list_remove(&place->busy);
    hf_list_remove(&place->dozing);
    hf_list_remove(&place->timed);
    hf_list_remove(&place->stranger);
    hf_connection_free(&place->connection);
    free(place);
}

void hf_place_drop(struct hf_place *place)
{
    hf_socket_close(place->connection.socket);
    hf_place_vacate(place);
}

void hf_place_grant_grace(struct hf_place *place)
{
    place->until_us = hf_clock_us() + GRACE_US;
    hf_list_remove(&place->timed);
    hf_list_add(&place->port->timed, &place->timed);
}

void hf_place_schedule(struct hf_place *place)
{
    hf_list_remove(&place->dozing);
    hf_list_add(&place->port->busy, &place->busy);
}

void hf_port_schedule_dozing(struct hf_port *port)
{
    HF_LIST_FOR_EACH (link, &port->dozing)
        hf_place_schedule(HF_CONTAINER_OF(link, struct hf_place, dozing));
}

static void on_sent(void *owner)
{
    hf_place_schedule(owner);
}

static void on_input(void *owner)
{
    struct hf_place *place = owner;
    struct hf_socket *socket = place->connection.socket;
    hf_connection_on_input(&place->connection);
    hf_thrift_count(place);
    if (hf_buffer_size(&socket->input) >= UNREAD_LIMIT || hf_thrift_is_exceeded(place->port))
        hf_socket_set_reading(socket, false); /* Until the connection has used it, or needs more. */
    hf_place_schedule(place);
}

static void on_end(void *owner, int cause)
{
    struct hf_place *place = owner;
    if (cause != UV_EOF) {
        hf_place_drop(place);
        return;
    }
    place->connection.input_over = true;
    hf_place_schedule(place);
}

static const struct hf_socket_events place_events = {on_input, on_sent, on_end};

/* Whoever has not logged in after a moment gives way, so strangers cannot keep clients out. */
static void make_room_for_client(struct hf_port *port)
{
    if (hf_list_is_empty(&port->strangers))
        return;
    struct hf_place *oldest = HF_CONTAINER_OF(port->strangers.next, struct hf_place, stranger);
    if (hf_clock_us() - oldest->accepted_us > GRACE_US)
        hf_place_drop(oldest);
}

/* The oldest guest gives way, so a crowd of clients cannot keep a peer or an operator out. */
static void make_room_for_guest(struct hf_port *port)
{
    HF_LIST_FOR_EACH (link, &port->timed) {
        struct hf_place *place = HF_CONTAINER_OF(link, struct hf_place, timed);
        if (place->connection.is_guest) {
            hf_place_drop(place);
            return;
        }
    }
}

static void give_place(struct hf_port *port, struct hf_socket *socket)
{
    struct hf_place *place = hf_alloc(sizeof(*place));
    socket->events = &place_events;
    socket->owner = place;
    if (port->client_count == port->client_limit)
        make_room_for_client(port);
    bool is_guest = port->client_count == port->client_limit;
    if (is_guest && port->guest_count == GUEST_LIMIT)
        make_room_for_guest(port);
    while (port->slots[port->next_slot] != NULL)
        port->next_slot = (port->next_slot + 1) % port->slot_count;
    port->slots[port->next_slot] = place;

    uint64_t serial = ++port->accepted_count;
    port->dispatch->stats.connection_count++;
    place->port = port;
    hf_list_init(&place->busy);
    hf_list_init(&place->dozing);
    hf_list_init(&place->timed);
    hf_list_init(&place->stranger);
    place->accepted_us = hf_clock_us();
    hf_connection_init(&place->connection, port->config, port->dispatch, socket,
                       serial << SLOT_BITS | port->next_slot);
    place->connection.login.id = serial;
    place->connection.is_guest = is_guest;
    if (is_guest) {
        port->guest_count++;
        hf_place_grant_grace(place);
    } else {
        port->client_count++;
        if (!place->connection.login.authenticated)
            hf_list_add(&port->strangers, &place->stranger);
    }
}

static void admit_secure(struct hf_doorstep *doorstep, struct hf_socket *socket,
                         struct hf_tls_stream *stream)
{
    give_place(HF_CONTAINER_OF(doorstep, struct hf_port, doorstep), socket);
    hf_socket_secure(socket, stream);
}

static void on_connection(uv_stream_t *listener, int status)
{
    struct hf_port *port = listener->data;
    if (status < 0)
        return;
    if (port->config->tls != NULL) {
        hf_doorstep_accept(&port->doorstep, listener,
                           port->client_limit - port->client_count + GUEST_LIMIT);
        return;
    }
    struct hf_socket *socket = hf_socket_accept(listener, NULL, NULL);
    if (socket != NULL)
        give_place(port, socket);
}

void hf_port_review_secrets(struct hf_port *port)
{
    for (size_t slot = 0; slot < port->slot_count; slot++) {
        struct hf_place *place = port->slots[slot];
        if (place != NULL && place->connection.secret_mark != 0 &&
            !hf_secrets_have_mark(hf_config_secrets(port->config), place->connection.secret_mark))
            hf_place_drop(place);
    }
}

/* Once all is sent, the client has a moment to read it and close first. */
void hf_place_finish(struct hf_place *place)
{
    struct hf_socket *socket = place->connection.socket;
    if (!place->finishing)
        hf_socket_finish(socket);
    place->finishing = true;
    if (hf_socket_backlog(socket) == 0 && place->connection.input_over)
        hf_place_drop(place);
    else if (hf_socket_backlog(socket) == 0)
        hf_place_grant_grace(place);
}

void hf_port_drop_overstayers(struct hf_port *port, uint64_t now_us)
{
    HF_LIST_FOR_EACH (link, &port->timed) {
        struct hf_place *place = HF_CONTAINER_OF(link, struct hf_place, timed);
        if (place->until_us > now_us)
            break;
        hf_place_drop(place);
    }
}

/* Out of descriptors, libuv drops new connections unseen, those of peers too. */
static size_t fit_client_limit(size_t wanted)
{
    struct rlimit files;
    (void)getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &files);
    size_t possible = hf_max(files.rlim_cur, RESERVED_FILES + 1) - RESERVED_FILES;
    if (possible < wanted)
        hf_log_warning(
            "serving at most %zu clients: raise the limit on open files (ulimit -n) for more",
            possible);
    return hf_min(wanted, possible);
}

enum hf_status hf_port_open(struct hf_port *port, uv_loop_t *loop, const struct hf_config *config,
                            struct hf_dispatch *dispatch, struct hf_error *err)
{
    *port = (struct hf_port){.config = config, .dispatch = dispatch};
    port->doorstep = (struct hf_doorstep){.tls = config->tls, .admit = admit_secure};
    hf_doorstep_init(&port->doorstep);
    hf_list_init(&port->busy);
    hf_list_init(&port->dozing);
    hf_list_init(&port->timed);
    hf_list_init(&port->strangers);
    (void)uv_tcp_init(loop, &port->listener);
    port->listener.data = port;

    int failure =
        uv_tcp_bind(&port->listener, (const struct sockaddr *)&config->listen_resolved, 0);
    if (failure == 0)
        failure = uv_listen((uv_stream_t *)&port->listener, LISTEN_BACKLOG, on_connection);
    if (failure != 0)
        return hf_fail(err, HF_IO, "cannot listen on %s: %s: %sgive another --listen",
                       config->listen.text, uv_strerror(failure),
                       failure == UV_EADDRINUSE ? "stop what has the port, or " : "");

    port->client_limit = fit_client_limit(config->client_limit);
    port->slot_count = 2 * (port->client_limit + GUEST_LIMIT); /* So that a free one is near. */
    HF_ASSERT(port->slot_count <= (size_t)1 << SLOT_BITS);
    port->slots = hf_alloc(port->slot_count * sizeof(struct hf_place *));
    return HF_OK;
}

void hf_port_stop_listening(struct hf_port *port)
{
    if (!port->has_stopped_listening)
        uv_close((uv_handle_t *)&port->listener, NULL);
    port->has_stopped_listening = true;
}

void hf_port_close(struct hf_port *port)
{
    hf_port_stop_listening(port);
    hf_doorstep_close(&port->doorstep);
    for (size_t slot = 0; slot < port->slot_count; slot++) {
        if (port->slots[slot] != NULL)
            hf_place_drop(port->slots[slot]);
    }
    free(port->slots);
}
