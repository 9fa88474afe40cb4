/* Rate limits, which all of a group's clients share. Include <holdfast/holdfast.h>, whose rules for
 * deadlines, failures, options, ownership and threads hold here too.
 *
 * A denial is an answer, and so HF_OK. After any other status the caller decides whether to let the
 * request through. One call takes up to 16 limits, whose keys have up to 4 KiB. */
#ifndef HOLDFAST_LIMIT_H
#define HOLDFAST_LIMIT_H

#include <holdfast/async.h>
#include <holdfast/client.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define HF_NO_COST (UINT64_C(1) << 63) /* In place of a cost of 0. */

/* Nothing is set up beforehand. A limit is known by its key, its window and whether it is smooth.
 */
struct hf_rate_limit {
    struct hf_slice key;
    uint64_t amount; /* So much in any `window_ms`. */
    uint64_t window_ms;
    uint64_t cost;     /* What this call takes. The default is 1. */
    uint64_t burst;    /* If it is smooth: how much at once. The default is `amount`. */
    uint32_t smooth;   /* Not 0: room comes back evenly (GCRA), not one window after each grant. */
    uint32_t reserved; /* 0. */
};

/* Sets `amount` and `window_ms` from such as "10/s", "20 per hour" or "1GB/d". For this and the
 * next, the message of HF_INVALID has a good example. */
enum hf_status hf_rate_from_text(struct hf_slice text, struct hf_rate_limit *limit,
                                 struct hf_error *err);
/* Reads a cost or a burst, such as "5", "25MB" or "1 GiB". */
enum hf_status hf_amount_from_text(struct hf_slice text, uint64_t *amount, struct hf_error *err);

/* Of several limits it describes the one with the longest wait or, if the take is allowed, the one
 * with room for the fewest more. It is all 0 after a failure. */
struct hf_limit_answer {
    bool allowed;
    uint32_t which; /* That limit's index. */
    uint64_t limit; /* Its amount or, if it is smooth, its burst. */
    uint64_t remaining;
    /* Until the same take would be allowed: 0 if it is, and HF_NEVER if it costs more than `limit`.
     */
    uint64_t retry_after_ms;
    uint64_t reset_ms;    /* Until all of it is free again. */
    uint64_t reserved[3]; /* 0. Room for what a later release may add. */
};

/* Takes each limit's cost if all have room, and otherwise nothing. */
enum hf_status hf_limit_take(struct hf_client *client, const struct hf_rate_limit *limits,
                             size_t count, const struct hf_call_options *options,
                             struct hf_limit_answer *answer, struct hf_error *err);
/* Says whether that take would be allowed. It is a read. */
enum hf_status hf_limit_peek(struct hf_client *client, const struct hf_rate_limit *limits,
                             size_t count, const struct hf_call_options *options,
                             struct hf_limit_answer *answer, struct hf_error *err);
/* Forgets what was taken. `in_use`, which may be NULL, receives how many of them had any. */
enum hf_status hf_limit_reset(struct hf_client *client, const struct hf_rate_limit *limits,
                              size_t count, const struct hf_call_options *options, uint64_t *in_use,
                              struct hf_error *err);

/* ---- Telling an HTTP client of a denial ---- */

/* Writes the value of a Retry-After header: whole seconds, rounded up. Returns false, and writes
 * "", if there should be none, because the take was allowed or never will be. */
#define HF_RETRY_AFTER_TEXT_SIZE 21
bool hf_limit_retry_after(const struct hf_limit_answer *answer,
                          char text[HF_RETRY_AFTER_TEXT_SIZE]);

/* Writes a whole HTTP/1.1 response, "429 Too Many Requests" with that header and a line of text,
 * and then a NUL. Returns its length: 0 if the take was allowed. */
#define HF_429_TEXT_SIZE 256
size_t hf_limit_format_429(const struct hf_limit_answer *answer, char text[HF_429_TEXT_SIZE]);

/* ---- The same calls as ops, for a libuv loop: see async.h ---- */

struct hf_op *hf_limit_take_op(const struct hf_rate_limit *limits, size_t count,
                               const struct hf_call_options *options,
                               struct hf_limit_answer *answer);
struct hf_op *hf_limit_peek_op(const struct hf_rate_limit *limits, size_t count,
                               const struct hf_call_options *options,
                               struct hf_limit_answer *answer);
struct hf_op *hf_limit_reset_op(const struct hf_rate_limit *limits, size_t count,
                                const struct hf_call_options *options, uint64_t *in_use);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
