/* Accepted connections, until they have proved that they are a peer's. */
#include "base/clock.h"
#include "replication/links/state.h"

static struct hf_socket *release(struct hf_caller *caller)
{
    struct hf_socket *socket = caller->socket;
    caller->socket = NULL;
    caller->links->caller_count--;
    return socket;
}

static void refuse(struct hf_caller *caller, enum hf_status status, const struct hf_error *err)
{
    if (status != HF_NOT_FOUND)
        hf_links_complain(caller->links, "refused a peer: %s", err->message);
    hf_socket_finish(caller->socket);
}

static void admit(struct hf_caller *caller)
{
    struct hf_links *links = caller->links;
    struct hf_socket *socket = release(caller);
    size_t peer;
    if (!hf_links_find(links, &caller->handshake.peer, &peer)) {
        hf_socket_close(socket);
        return;
    }
    struct hf_remote *remote = &links->remotes[peer];
    const struct hf_address *advertised = &caller->handshake.advertised;
    remote->told = advertised->text[0] != '\0' ? *advertised : remote->address;

    enum hf_lane lane = (enum hf_lane)caller->handshake.lane;
    struct hf_link *link = hf_links_get(links, peer, lane, HF_ACCEPTED);
    if (link->up && hf_link_is_young(link))
        hf_links_complain(links,
                          "two processes seem to have the id %s: stop one, or correct its --id",
                          link->name.id->text);
    hf_link_drop(link); /* The peer has given up on that connection, if we have not noticed. */
    link->handshake = caller->handshake;
    hf_socket_flush(socket);
    hf_link_establish(link, socket);

    /* It is running, so there is no reason to wait before we dial it too. */
    struct hf_link *ours = hf_links_get(links, peer, lane, HF_DIALLED);
    if (ours->socket == NULL && !hf_link_is_young(ours))
        ours->due_us = 0;
}

static void on_input(void *owner)
{
    struct hf_caller *caller = owner;
    struct hf_error err;
    enum hf_status status =
        hf_handshake_continue(&caller->handshake, caller->links->credentials,
                              &caller->socket->input, &caller->socket->output, &err);
    if (status != HF_OK)
        refuse(caller, status, &err);
    else if (caller->handshake.is_join)
        hf_socket_finish(caller->socket);
    else if (caller->handshake.step == HF_HANDSHAKE_DONE)
        admit(caller);
}

static void on_end(void *owner, int cause)
{
    (void)cause;
    hf_socket_close(release(owner));
}

static const struct hf_socket_events caller_events = {.on_input = on_input, .on_end = on_end};

/* When all are taken the oldest gives way, so idle strangers cannot keep a peer out. */
static struct hf_caller *claim_slot(struct hf_links *links)
{
    struct hf_caller *oldest = links->callers;
    for (struct hf_caller *caller = oldest; caller < links->callers + HF_CALLER_LIMIT; caller++) {
        if (caller->socket == NULL)
            return caller;
        if (caller->due_us < oldest->due_us)
            oldest = caller;
    }
    hf_socket_close(release(oldest));
    return oldest;
}

void hf_links_adopt(struct hf_links *links, struct hf_socket *socket, uint32_t version)
{
    struct hf_caller *caller = claim_slot(links);
    *caller = (struct hf_caller){
        .links = links, .socket = socket, .due_us = hf_clock_us() + HF_HANDSHAKE_US};
    links->caller_count++;
    socket->events = &caller_events;
    socket->owner = caller;
    hf_socket_set_reading(socket, true);

    struct hf_error err;
    if (hf_handshake_accept(&caller->handshake, version, &socket->output, &err) != HF_OK) {
        refuse(caller, HF_INCOMPATIBLE, &err);
        return;
    }
    hf_socket_flush(socket);
    on_input(caller);
}

void hf_callers_poll(struct hf_links *links, uint64_t now_us)
{
    for (size_t i = 0; i < HF_CALLER_LIMIT && links->caller_count > 0; i++) {
        struct hf_caller *caller = &links->callers[i];
        if (caller->socket != NULL && now_us >= caller->due_us)
            hf_socket_close(release(caller));
    }
}
