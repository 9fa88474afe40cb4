/* A member's connections to its peers: dialling and redialling, the handshake, and framing.
 *
 * Each peer has a link for every lane in each direction. A link outlives its connections; whatever
 * was sent on one that ends may be lost.
 *
 * Threads: the loop's. Handlers are called from the loop, hf_links_poll(), hf_links_adopt(),
 * hf_link_drop() and the calls that change the peers or the secrets, and never from a call that
 * sends. */
#pragma once

#include "base/socket.h"
#include "proto/peer.pb-c.h"
#include "replication/links/handshake.h"

struct hf_links;
struct hf_link;

/* A group, the one that follows it, and as many again whom neither lists. */
enum {
    HF_PEER_LIMIT = 3 * HF_SEAT_LIMIT
};

enum hf_lane {
    HF_LANE_CONTROL,
    HF_LANE_STREAM,
    HF_LANE_FORWARD,
    HF_LANE_COUNT
};
enum hf_direction {
    HF_DIALLED,
    HF_ACCEPTED,
    HF_DIRECTION_COUNT
};

/* Which link one is. A peer keeps its number, which is below HF_PEER_LIMIT, until it is removed. */
struct hf_link_name {
    const struct hf_id *id;
    size_t peer;
    enum hf_lane lane;
    enum hf_direction direction;
};

enum hf_verdict {
    HF_VERDICT_TAKEN,
    HF_VERDICT_LATER,     /* Stop reading the link, and offer this again at each poll. */
    HF_VERDICT_MALFORMED, /* Drop the connection. */
};

struct hf_link_handlers {
    /* Both the envelope and the attachment are borrowed for the call. */
    enum hf_verdict (*on_message)(void *context, struct hf_link *link, const Hf__Envelope *envelope,
                                  struct hf_slice attachment);
    void (*on_change)(void *context, struct hf_link *link);      /* It came up, or went down. */
    void (*on_refused)(void *context, const struct hf_id *peer); /* Nothing listens on its port. */
    void *context;
};

/* The first peers are the seats of `group` other than our own. `credentials` must outlive the
 * result, which the caller ends with hf_links_stop() and, once the loop has run dry,
 * hf_links_free(). */
struct hf_links *hf_links_create(uv_loop_t *loop, const struct hf_credentials *credentials,
                                 const struct hf_group *group, struct hf_link_handlers handlers);
void hf_links_stop(struct hf_links *links);
void hf_links_free(struct hf_links *links);

/* Takes over a connection whose preamble, already consumed, named the peer protocol. */
void hf_links_adopt(struct hf_links *links, struct hf_socket *socket, uint32_t version);

/* Dials what is due, ends handshakes that take too long, and offers postponed messages again. */
void hf_links_poll(struct hf_links *links, uint64_t now_us);
uint64_t hf_links_next_poll_us(const struct hf_links *links);
void hf_links_flush(struct hf_links *links);

/* After the credentials have changed: ends the connections whose secret no longer counts. */
void hf_links_review_secrets(struct hf_links *links);

/* Adds a peer, or gives one another address, which ends its connections. Returns its number. */
size_t hf_links_set_peer(struct hf_links *links, const struct hf_id *id,
                         const struct hf_address *address);
void hf_links_remove_peer(struct hf_links *links, size_t peer);

/* Every peer's number is below this. One that is vacant has an empty id, and its links are down. */
size_t hf_links_peer_count(const struct hf_links *links);
bool hf_links_find(const struct hf_links *links, const struct hf_id *id, size_t *peer);
/* Whether that is a peer, and the control link that we dial to it is up. */
bool hf_links_reach(const struct hf_links *links, const struct hf_id *id);
/* What clients are told: the address that it advertises, or else the one that we dial. */
const struct hf_address *hf_links_address(const struct hf_links *links, size_t peer);
struct hf_link *hf_links_get(struct hf_links *links, size_t peer, enum hf_lane lane,
                             enum hf_direction direction);

const struct hf_link_name *hf_link_name(const struct hf_link *link);
bool hf_link_is_up(const struct hf_link *link);
size_t hf_link_backlog(const struct hf_link *link); /* Bytes queued. The caller bounds them. */
void hf_link_flush(struct hf_link *link);
void hf_link_drop(struct hf_link *link);

/* Queues for the next flush, and does nothing on a link that is down. */
void hf_link_send(struct hf_link *link, const Hf__Envelope *envelope, struct hf_slice attachment);
