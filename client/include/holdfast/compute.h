/* Get or compute: of all the callers that miss a key, in any process, one computes its value while
 * the others wait or take the stale one. Include <holdfast/holdfast.h>, whose rules for failures,
 * options, ownership and threads hold here too.
 *
 * The value is an ordinary key's, which any client may read, set or delete. */
#ifndef HOLDFAST_COMPUTE_H
#define HOLDFAST_COMPUTE_H

#include <holdfast/async.h>
#include <holdfast/client.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct hf_compute_options {
    uint32_t size;
    uint32_t timeout_ms; /* For each of the call's requests. */
    uint64_t ttl_ms; /* How long the value is fresh. 0: as long as its space says, or for ever. */
    /* The key lasts so much longer, and is stale meanwhile. It needs `ttl_ms`. */
    uint64_t stale_ms;
    /* A computation that takes longer is replaced, and not stored. The default is 10 s. */
    uint64_t lease_ms;
    uint64_t wait_ms; /* For other callers' computations. The default is three leases. */
    /* Not 0: fail if the group is full, busy or out of reach. By default the caller then computes
     * on its own, as every other does. */
    uint64_t needs_lease;
};

enum hf_origin {
    HF_ORIGIN_FRESH = 1,
    HF_ORIGIN_STALE = 2,
    HF_ORIGIN_COMPUTED = 3 /* By this call. */
};

struct hf_cached {
    struct hf_slice value; /* Followed by a NUL, which `size` does not count. */
    enum hf_origin origin;
    /* Why a stale value was not replaced, or a computed one not stored; otherwise HF_OK.
     * HF_CONFLICT: another caller has the lease, the lease lapsed, or the key was written. */
    enum hf_status setback;
};

struct hf_computation;

/* Starts to compute the value of `key`, which is borrowed until the computation is finished. It is
 * called at most once for each call, on the call's thread, and may use the client. */
typedef void hf_compute_function(void *context, struct hf_slice key,
                                 struct hf_computation *computation);

/* Call it exactly once: before the function returns or, for an op on a loop, at any later time on
 * that loop's thread. Until then the op does not call back, even if it is cancelled.
 * With HF_OK it copies `value`. Otherwise `err`, which may be NULL, describes the failure. */
void hf_computation_finish(struct hf_computation *computation, enum hf_status status,
                           struct hf_slice value, const struct hf_error *err);

/* A computed value is stored only if its lease has held and the key is as this call found it.
 * If the computation fails, a caller that waits computes, and this one gets the stale value or
 * else that failure; HF_NOT_FOUND it gets in any case. HF_CONFLICT: the wait ended with no value.
 * The group's failures never make it HF_OUTCOME_UNKNOWN. */
enum hf_status hf_get_or_compute(struct hf_client *client, struct hf_slice key,
                                 hf_compute_function *function, void *context,
                                 const struct hf_compute_options *options,
                                 struct hf_cached **cached, struct hf_error *err);
struct hf_op *hf_get_or_compute_op(struct hf_slice key, hf_compute_function *function,
                                   void *context, const struct hf_compute_options *options,
                                   struct hf_cached **cached);
void hf_cached_free(struct hf_cached *cached);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
