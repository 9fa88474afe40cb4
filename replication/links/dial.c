/* Dialling a peer, again and again until its link is up. */
#include "base/clock.h"
#include "replication/links/state.h"

#define SHORTEST_PAUSE_US UINT64_C(2000)
#define LONGEST_PAUSE_US UINT64_C(200000)

static struct hf_remote *remote_of(const struct hf_link *link)
{
    return &link->links->remotes[link->name.peer];
}

/* In the background, and again after each failed dial: the name may have moved. */
static void resolve(struct hf_remote *remote)
{
    if (!remote->is_literal && remote->lookup == NULL)
        remote->lookup = hf_lookup_begin(&remote->address, remote->lookup_count++);
}

/* Until a lookup succeeds, the last address that was found is as good as any. */
static void collect_lookup(struct hf_links *links, struct hf_remote *remote)
{
    struct hf_error err;
    enum hf_status status = remote->lookup == NULL
                                ? HF_NOT_FOUND
                                : hf_lookup_poll(remote->lookup, &remote->resolved, &err);
    if (status == HF_NOT_FOUND)
        return;
    if (status != HF_OK)
        hf_links_complain(links, "no link to member %s: %s", remote->id.text, err.message);
    hf_lookup_end(remote->lookup);
    remote->lookup = NULL;
}

void hf_dial_prepare(struct hf_remote *remote)
{
    struct in6_addr ignored;
    remote->resolved.ss_family = 0;
    remote->is_literal = (uv_inet_pton(AF_INET, remote->address.host, &ignored) == 0 ||
                          uv_inet_pton(AF_INET6, remote->address.host, &ignored) == 0) &&
                         hf_address_resolve(&remote->address, &remote->resolved, NULL) == HF_OK;
}

static uint64_t longer(uint64_t pause_us)
{
    return hf_min(hf_max(pause_us * 2, SHORTEST_PAUSE_US), LONGEST_PAUSE_US);
}

/* At once, since a refusal is the quickest news of a death, unless the link keeps breaking. */
void hf_dial_again(struct hf_link *link)
{
    link->flap_pause_us = hf_link_is_young(link) ? longer(link->flap_pause_us) : 0;
    link->pause_us = 0;
    link->due_us = hf_clock_us() + link->flap_pause_us;
}

/* The control lane notices a dead network for all, so the others are dialled only beside it. */
uint64_t hf_dial_due_us(const struct hf_link *link)
{
    bool may_dial = link->name.lane == HF_LANE_CONTROL
                        ? link->name.id->text[0] != '\0'
                        : remote_of(link)->links[HF_LANE_CONTROL][HF_DIALLED].up;
    return !link->up && (may_dial || link->socket != NULL) ? link->due_us : UINT64_MAX;
}

static void give_up(struct hf_link *link)
{
    hf_socket_close(link->socket);
    link->socket = NULL;
    link->pause_us = longer(link->pause_us);
    link->due_us = hf_clock_us() + link->pause_us;
    if (link->name.lane == HF_LANE_CONTROL)
        resolve(remote_of(link));
}

static void give_up_for(struct hf_link *link, const char *cause)
{
    hf_links_complain(link->links, "no link to member %s at %s: %s", link->name.id->text,
                      remote_of(link)->address.text, cause);
    link->pause_us = LONGEST_PAUSE_US;
    give_up(link);
}

static void on_input(void *owner)
{
    struct hf_link *link = owner;
    struct hf_socket *socket = link->socket;
    struct hf_error err;
    if (hf_handshake_continue(&link->handshake, link->links->credentials, &socket->input,
                              &socket->output, &err) != HF_OK) {
        give_up_for(link, err.message);
        return;
    }
    hf_socket_flush(socket);
    if (link->handshake.step == HF_HANDSHAKE_DONE)
        hf_link_establish(link, socket);
}

static void on_end(void *owner, int cause)
{
    struct hf_link *link = owner;
    const struct hf_link_handlers *handlers = &link->links->handlers;
    const char *failure = hf_socket_tls_failure(link->socket);
    if (failure != NULL)
        give_up_for(link, failure);
    else
        give_up(link);
    if (cause == UV_ECONNREFUSED && link->name.lane == HF_LANE_CONTROL)
        handlers->on_refused(handlers->context, link->name.id);
}

static const struct hf_socket_events dial_events = {.on_input = on_input, .on_end = on_end};

void hf_dial_poll(struct hf_link *link, uint64_t now_us)
{
    if (now_us < hf_dial_due_us(link))
        return;
    struct hf_remote *remote = remote_of(link);
    bool timed_out = link->socket != NULL;
    if (!timed_out && link->name.lane == HF_LANE_CONTROL)
        collect_lookup(link->links, remote);
    if (!timed_out && remote->resolved.ss_family != 0)
        link->socket = hf_socket_dial(link->links->loop, &remote->resolved, &dial_events, link);
    if (timed_out || link->socket == NULL) {
        give_up(link);
        return;
    }
    link->due_us = now_us + HF_HANDSHAKE_US;
    hf_socket_secure(link->socket,
                     hf_tls_stream_dial(link->links->credentials->tls, remote->address.host));
    hf_handshake_dial(&link->handshake, &remote->id, link->name.lane, &link->socket->output);
}
