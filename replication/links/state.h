/* What the files of this folder share. Private to it. */
#pragma once

#include "base/arena.h"
#include "replication/links/links.h"
#include "replication/links/lookup.h"

#define HF_HANDSHAKE_US UINT64_C(1000000)

enum {
    HF_CALLER_LIMIT = 64,
    HF_COMPLAINT_LIMIT = 32
};

struct hf_link {
    struct hf_links *links;
    struct hf_link_name name;
    struct hf_socket *socket; /* While it is up, or being dialled. */
    bool up;
    bool postponed;
    uint64_t established_us;
    struct hf_handshake handshake;

    /* Dialled links only. */
    uint64_t due_us;        /* When to dial, or to give up the dial under way. */
    uint64_t pause_us;      /* After a dial that failed. */
    uint64_t flap_pause_us; /* After a connection that ended young. */
};

struct hf_remote {
    struct hf_id id;
    struct hf_address address;
    struct hf_address told;           /* To clients. */
    struct sockaddr_storage resolved; /* Of family 0 until it is known. */
    bool is_literal;
    struct hf_lookup *lookup; /* While one is under way. */
    size_t lookup_count;
    struct hf_link links[HF_LANE_COUNT][HF_DIRECTION_COUNT];
};

/* An accepted connection that has yet to prove itself. */
struct hf_caller {
    struct hf_links *links;
    struct hf_socket *socket; /* NULL in a free slot. */
    struct hf_handshake handshake;
    uint64_t due_us;
};

struct hf_links {
    uv_loop_t *loop;
    const struct hf_credentials *credentials;
    struct hf_link_handlers handlers;
    struct hf_remote remotes[HF_PEER_LIMIT];
    size_t remote_count;
    struct hf_caller callers[HF_CALLER_LIMIT];
    size_t caller_count;
    struct hf_arena arena;

    /* Hashes of what has been logged lately. */
    uint64_t complaints[HF_COMPLAINT_LIMIT];
    size_t complaint_count;
    uint64_t complaints_since_us;
};

/* Makes `socket`, whose handshake is done, the link's connection. */
void hf_link_establish(struct hf_link *link, struct hf_socket *socket);

/* Logs a warning, unless it was logged lately: a refused member keeps dialling. */
void hf_links_complain(struct hf_links *links, const char *format, ...) HF_PRINTF(2, 3);

/* Whether the link came up only a moment ago. */
bool hf_link_is_young(const struct hf_link *link);

void hf_dial_prepare(struct hf_remote *remote);
void hf_dial_again(struct hf_link *link); /* Its connection has ended. */
uint64_t hf_dial_due_us(const struct hf_link *link);
void hf_dial_poll(struct hf_link *link, uint64_t now_us);
void hf_callers_poll(struct hf_links *links, uint64_t now_us);
