#include "server/front/drain.h"

#include "server/commands/transaction.h"

#define QUIET_US UINT64_C(50000)   /* Whoever has just connected, or been answered, may ask more. */
#define TAKING_US UINT64_C(250000) /* For pipelines, and requests that have half arrived. */

static bool is_at_rest(const struct hf_connection *connection)
{
    return hf_buffer_size(&connection->socket->input) == 0 &&
           hf_conveyor_is_empty(&connection->conveyor) && connection->task.kind == 0 &&
           !hf_transaction_is_unfinished(&connection->login.transaction) &&
           hf_socket_backlog(connection->socket) == 0;
}

/* Input that meets a closed socket resets the connection, and the client may then never read its
 * last replies. So one that is in use is finished, and gets time to close first. An idle one would
 * not notice, and is dropped. */
static void see_off(struct hf_place *place, uint64_t since_us, uint64_t now_us)
{
    struct hf_connection *connection = &place->connection;
    if (place->finishing)
        return;
    place->has_stirred |= connection->active_us > since_us || !is_at_rest(connection);
    if (!place->has_stirred) {
        if (now_us - since_us >= QUIET_US)
            hf_place_drop(place);
    } else if (hf_conveyor_is_dozing(&connection->conveyor)) {
        connection->input_over = true; /* As though it had hung up, which withdraws its request. */
        hf_place_schedule(place);
    } else if (now_us - since_us >= TAKING_US && !connection->login.quitting) {
        connection->login.quitting = true;
        hf_place_schedule(place);
    }
}

size_t hf_drain(struct hf_port *port, uint64_t since_us, uint64_t now_us)
{
    hf_port_stop_listening(port);
    for (size_t slot = 0; slot < port->slot_count; slot++) {
        if (port->slots[slot] != NULL)
            see_off(port->slots[slot], since_us, now_us);
    }
    return port->client_count + port->guest_count;
}
