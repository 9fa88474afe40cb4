#include "replication/links/lookup.h"

#include <netdb.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/signals.h"

struct hf_lookup {
    struct hf_address address;
    size_t turn;
    int failure; /* getaddrinfo's. */
    struct sockaddr_storage resolved;
    atomic_int holders; /* The caller, and the thread until it is done. */
};

void hf_lookup_end(struct hf_lookup *lookup)
{
    if (lookup != NULL && atomic_fetch_sub(&lookup->holders, 1) == 1)
        free(lookup);
}

static const struct addrinfo *choose(const struct addrinfo *results, size_t turn)
{
    size_t count = 1;
    for (const struct addrinfo *each = results->ai_next; each != NULL; each = each->ai_next)
        count++;
    for (turn %= count; turn > 0 && results->ai_next != NULL; turn--)
        results = results->ai_next;
    return results;
}

static void *look_up(void *argument)
{
    struct hf_lookup *lookup = argument;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *results;
    lookup->failure = getaddrinfo(lookup->address.host, lookup->address.port, &hints, &results);
    if (lookup->failure == 0) {
        const struct addrinfo *chosen = choose(results, lookup->turn);
        memcpy(&lookup->resolved, chosen->ai_addr, chosen->ai_addrlen);
        freeaddrinfo(results);
    }
    hf_lookup_end(lookup);
    return NULL;
}

struct hf_lookup *hf_lookup_begin(const struct hf_address *address, size_t turn)
{
    struct hf_lookup *lookup = hf_alloc(sizeof(*lookup));
    lookup->address = *address;
    lookup->turn = turn;
    atomic_init(&lookup->holders, 2);

    /* The thread may outlive the handlers of the stop signals, so it must receive none. */
    sigset_t before = hf_signals_block();
    pthread_t thread;
    if (pthread_create(&thread, NULL, look_up, lookup) == 0) {
        (void)pthread_detach(thread);
    } else {
        lookup->failure = EAI_MEMORY;
        atomic_store(&lookup->holders, 1);
    }
    hf_signals_restore(&before);
    return lookup;
}

enum hf_status hf_lookup_poll(const struct hf_lookup *lookup, struct sockaddr_storage *resolved,
                              struct hf_error *err)
{
    if (atomic_load(&lookup->holders) > 1)
        return HF_NOT_FOUND;
    if (lookup->failure != 0)
        return hf_fail(err, HF_UNAVAILABLE, "cannot look up %s: %s", lookup->address.host,
                       gai_strerror(lookup->failure));
    *resolved = lookup->resolved;
    return HF_OK;
}
