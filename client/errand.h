/* An errand is one attempt at a call. It asks one member after another, with no pause, until one
 * gives an answer that stands or all have been asked. Whether there is another errand is for the
 * policies to say. No I/O: a driver steps it.
 *
 *   begin -> next -+-> put -> answered or failed -+
 *             ^    +-> end                        |
 *             +-----------------------------------+
 *
 * Threads: its call's. */
#pragma once

#include "client/call.h"

struct hf_errand {
    /* For the driver to read. */
    struct hf_client_call *call;
    struct hf_member member;
    uint64_t began_us;
    uint64_t deadline_us;
    uint64_t silence_us; /* How long the member may move no byte. */
    uint64_t asked_us;
    struct hf_attempt *attempt;

    /* Private. */
    uint32_t tried;
    uint32_t claim; /* Its part of the call's `claimed`. */
    bool is_refused;
    bool asks_again; /* The same member. */
    bool has_redialled;
    bool has_new_tag;
    void *keepsake;
};

/* How a member failed to answer. */
struct hf_mishap {
    enum hf_status status;
    const struct hf_error *err;
    bool delivered; /* It may have accepted the request. */
    /* A connection from earlier broke, which may say nothing of the member as it is now. */
    bool was_stale;
};

void hf_errand_begin(struct hf_errand *errand, struct hf_client_call *call,
                     struct hf_attempt *attempt);

static inline bool hf_errand_is_over(const struct hf_errand *errand)
{
    return errand->call->verdict == HF_VERDICT_SETTLED || errand->is_refused;
}

/* Chooses the member to ask. Returns false once the errand is over. */
bool hf_errand_next(struct hf_errand *errand, uint64_t now_us);

/* Whether the request holds up whatever follows it on a connection. */
bool hf_errand_needs_own_connection(const struct hf_errand *errand);
/* Whether it could not be sent twice, so that the member should first show that it is alive. */
bool hf_errand_needs_new_connection(const struct hf_errand *errand);
/* How long the member may be silent once it has the whole request. */
uint64_t hf_errand_answer_silence_us(const struct hf_errand *errand);

/* Puts the request in the output of an uplink that is ready. */
void hf_errand_put(struct hf_errand *errand, struct hf_uplink *uplink, uint64_t now_us);

/* Returns false if this was only a sign of life. The op may take over the arena. */
bool hf_errand_answered(struct hf_errand *errand, const struct hf_answer *answer,
                        struct hf_arena *arena);
void hf_errand_failed(struct hf_errand *errand, struct hf_mishap mishap);
/* The policies have called it off while the member was being asked. It is to be ended. */
void hf_errand_withdrawn(struct hf_errand *errand, bool delivered);

/* Gives what the policies are to be told. *result is theirs. */
enum hf_status hf_errand_end(struct hf_errand *errand, void **result, struct hf_error *err);
