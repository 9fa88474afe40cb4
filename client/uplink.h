/* The protocol of one connection to a member: the greeting, the login, and then requests and their
 * responses, in order. Its driver moves the bytes. After any failure the driver closes it, so a
 * late answer is never taken for the next. Threads: one at a time. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "client/roster.h"
#include "client/socket.h"
#include "client/wire.h"

enum hf_uplink_stage {
    HF_UPLINK_CLOSED,
    HF_UPLINK_GREETING,
    HF_UPLINK_LOGGING_IN,
    HF_UPLINK_READY,
};

/* A zeroed one is closed. */
struct hf_uplink {
    enum hf_uplink_stage stage;
    struct hf_tcp tcp;
    uint64_t member_id;
    const struct hf_login_secrets *credentials;

    struct hf_buffer input;
    struct hf_buffer output;
    uint64_t sent; /* Bytes that have left `output`. */

    uint64_t last_id;
    uint64_t answered_id;
    uint64_t heard_us; /* The driver's to set: the member has spoken since then. */
    /* The member said that it would take nothing past the requests that it has answered. */
    bool has_refused_rest;
};

struct hf_answer {
    Hf__Response *response;
    struct hf_slice frame; /* What it was unpacked from. Borrowed until the uplink is next used. */
};

/* Takes `tcp`, and puts the preamble in the output. */
void hf_uplink_open(struct hf_uplink *uplink, struct hf_tcp tcp, struct hf_member member,
                    const struct hf_login_secrets *credentials);
void hf_uplink_close(struct hf_uplink *uplink);

/* Whether an uplink with nothing under way is to `member`, and shows no sign of being dead. */
bool hf_uplink_is_fit(const struct hf_uplink *uplink, struct hf_member member, uint64_t now_us);

static inline bool hf_uplink_has_output(const struct hf_uplink *uplink)
{
    return hf_tcp_has_output(&uplink->tcp, &uplink->output);
}

/* Each gives the request its id. */
void hf_uplink_put(struct hf_uplink *uplink, Hf__Request *request);
void hf_uplink_put_command(struct hf_uplink *uplink, struct hf_wire_command *command);

/* Takes the next response from the input, into `arena`. On the way it shakes hands, which can add
 * to the output. HF_NOT_FOUND while there is none. HF_UNAVAILABLE may pass; other failures will
 * not. */
enum hf_status hf_uplink_take(struct hf_uplink *uplink, struct hf_arena *arena,
                              struct hf_answer *answer, struct hf_error *err);

/* Gives back the memory that a large message took. */
void hf_uplink_trim(struct hf_uplink *uplink);
