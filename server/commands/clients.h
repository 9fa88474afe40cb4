/* How commands reach the member's connections, for CLIENT LIST and CLIENT KILL.
 * Threads: the event loop's. */
#pragma once

#include "base/address.h"
#include "server/commands/login.h"

struct hf_client_facts {
    struct hf_socket_ends ends;
    uint64_t age_ms;
    uint64_t idle_ms;
    size_t input_size; /* Bytes that wait to be parsed, and to be sent. */
    size_t output_size;
};

struct hf_clients {
    /* The next client from *place, which starts at 0; NULL after the last. */
    struct hf_login *(*next)(void *context, size_t *place);
    void (*describe)(void *context, struct hf_login *login, struct hf_client_facts *facts);
    void (*close)(void *context, struct hf_login *login); /* At once, so never the caller's own. */
    void *context;
};
