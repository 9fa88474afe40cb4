/* How two members prove to each other that they belong to one group, without sending its secret.
 * No sockets: frames go in and out through buffers. Threads: one for each handshake.
 *
 *     dialler                          acceptor
 *        |--- preamble ------------------>|
 *        |<-- Challenge ------------------|
 *        |--- Introduction, with proof -->|   A stranger learns nothing past this point.
 *        |<-- Welcome, with proof --------| */
#pragma once

#include "base/secret.h"
#include "base/tls.h"
#include "proto/peer.pb-c.h"
#include "replication/core/group.h"

/* The part of a handshake that depends on who the members are. Each function may be NULL, and
 * what it puts in a message must last until it is next called. */
struct hf_doorkeeper {
    void (*introduce)(void *context, Hf__Hello *hello);
    /* For a dialler that has proved the secret and is not of another group. HF_NOT_FOUND is a
     * refusal that is no news for the log: "not yet". */
    enum hf_status (*judge)(void *context, const struct hf_id *id, const Hf__Hello *hello,
                            Hf__Welcome *welcome, struct hf_error *err);
    void (*heed)(void *context, const Hf__Welcome *welcome); /* It is proved, even if a refusal. */
    /* The dialler's last word on an acceptor that has proved the secret and welcomed it. */
    enum hf_status (*approve)(void *context, const struct hf_id *id, const Hf__Welcome *welcome,
                              struct hf_error *err);
    void *context;
};

struct hf_credentials {
    struct hf_id id;
    struct hf_id group_name;
    struct hf_slice secret;
    const struct hf_group *founding; /* What it would found. */
    const struct hf_group *group;    /* What its log says, from moment to moment. */
    uint64_t remembered_group_id;    /* Stands in while its log is empty. May be 0. */
    struct hf_doorkeeper doorkeeper;
    struct hf_slice other_secret; /* Accepted too, unless its size is 0. */
    const struct hf_tls *tls;     /* What it dials with, or NULL. */
};

static inline struct hf_secrets hf_credentials_secrets(const struct hf_credentials *credentials)
{
    return (struct hf_secrets){credentials->secret, credentials->other_secret};
}

enum hf_handshake_step {
    HF_HANDSHAKE_AWAITS_CHALLENGE,
    HF_HANDSHAKE_AWAITS_INTRODUCTION,
    HF_HANDSHAKE_AWAITS_WELCOME,
    HF_HANDSHAKE_DONE,
};

struct hf_handshake {
    enum hf_handshake_step step;
    struct hf_id peer; /* For the acceptor, these four are known once it is done. */
    unsigned lane;
    bool is_join;                 /* It ends with the welcome, and makes no link. */
    struct hf_address advertised; /* All zeros if the peer gave none. */
    char challenge[HF_NONCE_SIZE];
    struct hf_proof expected;
    uint64_t secret_mark; /* Of the secret that the dialler proves, and the acceptor then does. */
};

/* The versions of the protocol that a dialler speaks. Two members link if they share one. */
struct hf_protocols {
    uint32_t oldest;
    uint32_t newest;
};
struct hf_protocols hf_hello_protocols(const Hf__Hello *hello);
uint32_t hf_welcome_protocol(const Hf__Welcome *welcome); /* The acceptor's newest. */

void hf_handshake_dial(struct hf_handshake *handshake, const struct hf_id *peer, unsigned lane,
                       struct hf_buffer *out);

/* After a failure of either of these, send `out` and close. *err names the cause and the remedy. */
enum hf_status hf_handshake_accept(struct hf_handshake *handshake, uint32_t version,
                                   struct hf_buffer *out, struct hf_error *err);

/* Consumes from `input` until the handshake is done or needs more. */
enum hf_status hf_handshake_continue(struct hf_handshake *handshake,
                                     const struct hf_credentials *credentials,
                                     struct hf_buffer *input, struct hf_buffer *out,
                                     struct hf_error *err);
