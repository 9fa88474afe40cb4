/* A call is an op under way: what lasts from one attempt to the next, and the outcome that its
 * caller is told. No I/O. Threads: one at a time. */
#pragma once

#include "client/client.h"
#include "client/op/op.h"

/* What came of asking a member. Of those that lead to another try, later ones tell more. */
enum hf_verdict {
    HF_VERDICT_NONE,
    HF_VERDICT_UNREACHED,
    HF_VERDICT_REJECTED,   /* It will never do: the login, the version or the protocol is wrong. */
    HF_VERDICT_REDIRECTED, /* It answered "unavailable", and named a primary. */
    HF_VERDICT_NOT_SERVED,
    HF_VERDICT_REFUSED,
    HF_VERDICT_SETTLED, /* No other attempt is of any use. */
};

struct hf_client_call {
    struct hf_client *client;
    struct hf_op *op;
    uint64_t timeout_ms;
    uint64_t wait_ends_us;
    uint64_t deadline_us;
    struct hf_write_tag tag;
    unsigned slow_rounds;
    uint32_t claimed; /* The members that its errands are asking now. */

    bool in_doubt; /* A copy of the write may have applied. */
    bool was_retried;
    bool has_second_best;
    enum hf_verdict verdict; /* The most telling so far, with its status and its error. */
    enum hf_status status;
    struct hf_error error;
};

/* Whether the op may run. If not, it is freed. */
enum hf_status hf_client_accept(struct hf_client *client, struct hf_op *op, struct hf_error *err);

/* Takes the op and starts the clock. After a failure the op is freed, and there is no call. */
enum hf_status hf_client_call_begin(struct hf_client_call *call, struct hf_client *client,
                                    struct hf_op *op, struct hf_error *err);

/* The call as policies see it, for a driver to add its `context` and its way to make an attempt. */
struct hf_work hf_client_call_work(const struct hf_client_call *call);

/* Takes what the policies gave, with its `result`. Frees the op, and returns the caller's status.
 */
enum hf_status hf_client_call_end(struct hf_client_call *call, enum hf_status status, void *result,
                                  const struct hf_error *cause, struct hf_error *err);

/* ---- For errands ---- */

/* Replaces what is known, if this tells more. */
void hf_client_call_note(struct hf_client_call *call, enum hf_verdict verdict,
                         enum hf_status status, const struct hf_error *err);

/* Hands a response whose code is OK to the op, and settles the call unless the op wants more. */
void hf_client_call_decode(struct hf_client_call *call, struct hf_reply *reply);

/* What an attempt gives the policies for the cache, if this call has a place there; else NULL. */
void *hf_client_call_keepsake(const struct hf_client_call *call, struct hf_slice frame,
                              uint64_t cache_ms);
