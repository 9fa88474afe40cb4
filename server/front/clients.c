#include "server/front/clients.h"

#include "base/clock.h"

static struct hf_place *place_of(struct hf_login *login)
{
    return HF_CONTAINER_OF(login, struct hf_place, connection.login);
}

static struct hf_login *next_client(void *context, size_t *slot)
{
    const struct hf_port *port = context;
    while (*slot < port->slot_count) {
        struct hf_place *place = port->slots[(*slot)++];
        if (place != NULL && !place->finishing && !place->connection.is_guest &&
            place->connection.task.kind == 0)
            return &place->connection.login;
    }
    return NULL;
}

static void describe_client(void *context, struct hf_login *login, struct hf_client_facts *facts)
{
    (void)context;
    const struct hf_place *place = place_of(login);
    const struct hf_socket *socket = place->connection.socket;
    uint64_t now_us = hf_clock_us();
    *facts = (struct hf_client_facts){
        .age_ms = (now_us - place->accepted_us) / HF_US_PER_MS,
        .idle_ms =
            (now_us - hf_max(place->accepted_us, place->connection.active_us)) / HF_US_PER_MS,
        .input_size = hf_buffer_size(&socket->input),
        .output_size = hf_socket_backlog(socket),
    };
    hf_socket_name_ends(socket, &facts->ends);
}

static void close_client(void *context, struct hf_login *login)
{
    (void)context;
    hf_place_drop(place_of(login));
}

void hf_clients_name(void *port, struct hf_caller caller, struct hf_slow_client *client)
{
    const struct hf_place *place =
        caller.boot_id == 0 ? hf_port_find(port, caller.connection) : NULL;
    if (place == NULL)
        return;
    struct hf_socket_ends ends;
    hf_socket_name_ends(place->connection.socket, &ends);
    memcpy(client->address, ends.remote, sizeof(client->address));
    struct hf_slice name = hf_buffer_view(&place->connection.login.name);
    if (name.size > 0)
        memcpy(client->name, name.data, hf_min(name.size, sizeof(client->name) - 1));
}

struct hf_clients hf_clients_of(struct hf_port *port)
{
    return (struct hf_clients){next_client, describe_client, close_client, port};
}
