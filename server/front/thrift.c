#include "server/front/thrift.h"

#include "base/log.h"

#define TRIFLE_SIZE HF_MIB        /* Not worth looking for. */
#define PLENTY_SIZE (16 * HF_MIB) /* Past this, no buffer is kept for a client's next request. */
#define IDLE_US UINT64_C(1000000)

static size_t footprint_of(const struct hf_connection *connection)
{
    const struct hf_transaction *transaction = &connection->login.transaction;
    return hf_socket_footprint(connection->socket) + connection->arrivals.marks.capacity +
           hf_queue_footprint(&connection->conveyor.queue) + connection->conveyor.kept.capacity +
           transaction->steps.capacity + transaction->own_steps.capacity;
}

void hf_thrift_count(struct hf_place *place)
{
    size_t footprint = footprint_of(&place->connection);
    place->port->dispatch->client_memory += footprint - place->footprint;
    place->footprint = footprint;
}

static void trim(struct hf_place *place)
{
    struct hf_connection *connection = &place->connection;
    hf_socket_trim(connection->socket);
    hf_queue_trim(&connection->conveyor.queue);
    hf_buffer_shrink(&connection->arrivals.marks, 0);
    hf_thrift_count(place);
}

void hf_thrift_settle(struct hf_place *place)
{
    const struct hf_connection *connection = &place->connection;
    bool is_at_rest = connection->starved && !hf_arrivals_is_stream(&connection->arrivals);
    if (is_at_rest && place->port->dispatch->client_memory > PLENTY_SIZE)
        trim(place);
    else
        hf_thrift_count(place);
}

bool hf_thrift_is_exceeded(const struct hf_port *port)
{
    return port->dispatch->client_memory > port->config->client_memory_limit;
}

/* Returns the largest footprint that is left. */
static size_t trim_idle(struct hf_port *port, uint64_t since_us)
{
    size_t largest = 0;
    for (size_t slot = 0; slot < port->slot_count; slot++) {
        struct hf_place *place = port->slots[slot];
        if (place == NULL || place->footprint == 0)
            continue;
        if (place->connection.active_us <= since_us)
            trim(place);
        largest = hf_max(largest, place->footprint);
    }
    return largest;
}

/* Well below the limit, so that it is a while before every place is looked at again. */
static bool has_room(const struct hf_port *port)
{
    return port->dispatch->client_memory <= port->config->client_memory_limit / 8 * 7;
}

static void evict(struct hf_port *port, size_t largest)
{
    size_t count = port->client_count + port->guest_count;
    for (size_t least = largest; !has_room(port); least /= 2) {
        for (size_t slot = 0; slot < port->slot_count && !has_room(port); slot++) {
            if (port->slots[slot] != NULL && port->slots[slot]->footprint > least / 2)
                hf_place_drop(port->slots[slot]);
        }
    }
    count -= port->client_count + port->guest_count;
    port->dispatch->stats.evicted_client_count += count;
    if (count > 0)
        hf_log_warning("closed %zu of the connections that hold the most, up to %zu bytes each: "
                       "clients' buffers had passed --max-client-memory",
                       count, largest);
}

void hf_thrift_reclaim(struct hf_port *port, uint64_t now_us)
{
    if (hf_thrift_is_exceeded(port)) {
        evict(port, trim_idle(port, now_us));
    } else if (port->dispatch->client_memory > TRIFLE_SIZE &&
               now_us >= port->trimmed_us + IDLE_US) {
        port->trimmed_us = now_us;
        (void)trim_idle(port, now_us - IDLE_US);
    }
}
