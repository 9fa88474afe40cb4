/* Asking a group to take in a new member. Any member will do: it names the primary, which lists the
 * newcomer and, once that has committed, tells it of the group. Each question is a handshake.
 * Threads: the loop's. It runs the loop until it is done. */
#pragma once

#include <uv.h>

#include "replication/links/handshake.h"

/* How long a newcomer goes on asking while there is no primary, or no answer at all. */
#define HF_JOIN_PATIENCE_MS 10000

struct hf_join_request {
    uv_loop_t *loop;
    const struct hf_credentials *credentials; /* Its doorkeeper is not used. */
    const struct hf_address *seed;
    const struct hf_address *own_address;
    enum hf_seat_kind kind;
};

struct hf_admission {
    struct hf_group group;
    struct hf_position as_of; /* A committed entry at which that was the group. */
};

/* HF_CANCELLED if something else stops the loop. Any other failure names the cause and the remedy.
 */
enum hf_status hf_join(const struct hf_join_request *request, struct hf_admission *admission,
                       struct hf_error *err);

/* One answer. Returns whether it admits the newcomer. *referral changes if it names the primary. */
bool hf_join_read_welcome(const Hf__Welcome *welcome, struct hf_address *referral,
                          struct hf_admission *admission);
