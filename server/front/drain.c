#include "server/front/drain.h"

#include "server/commands/transaction.h"

/* Whoever has just connected or asked may be sending more, and to close on unread input resets the
 * connection, which can destroy replies that are on their way. */
#define QUIET_US UINT64_C(50000)

static bool is_at_rest(const struct hf_place *place, uint64_t now_us)
{
    const struct hf_connection *connection = &place->connection;
    if (now_us < hf_max(place->accepted_us, connection->active_us) + QUIET_US)
        return false;
    return hf_buffer_size(&connection->socket->input) == 0 &&
           hf_conveyor_is_empty(&connection->conveyor) && connection->task.kind == 0 &&
           !hf_transaction_is_unfinished(&connection->login.transaction) &&
           hf_socket_backlog(connection->socket) == 0;
}

static void see_off(struct hf_place *place, bool takes_no_more, uint64_t now_us)
{
    struct hf_connection *connection = &place->connection;
    if (place->finishing)
        return;
    if (is_at_rest(place, now_us)) {
        hf_place_drop(place);
    } else if (hf_conveyor_is_dozing(&connection->conveyor)) {
        connection->input_over = true; /* As though it had hung up, which withdraws its request. */
        hf_place_schedule(place);
    } else if (takes_no_more && !connection->login.quitting) {
        connection->login.quitting = true;
        hf_place_schedule(place);
    }
}

size_t hf_drain(struct hf_port *port, bool takes_no_more, uint64_t now_us)
{
    hf_port_stop_listening(port);
    for (size_t slot = 0; slot < port->slot_count; slot++) {
        if (port->slots[slot] != NULL)
            see_off(port->slots[slot], takes_no_more, now_us);
    }
    return port->client_count + port->guest_count;
}
