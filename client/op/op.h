/* An op is a call as data: the words to send, and how to read the reply. It is defined once, by a
 * constructor, and knows nothing of members, retries, the cache or which API runs it:
 *
 *   static const struct hf_op_type ttl_type = {.decode = decode_ttl};
 *
 *   struct hf_op *hf_ttl_op(struct hf_slice key, const struct hf_call_options *options, int64_t
 * *ms)
 *   {
 *       struct hf_op *op = hf_op_create(&ttl_type, &ms, sizeof(ms));
 *       hf_op_take_options(op, options);
 *       hf_op_add_text(op, "PTTL");
 *       hf_op_add(op, key);
 *       return op;
 *   }
 *
 * The blocking call is then hf_op_run(client, hf_ttl_op(...), err). A constructor sets any result
 * pointer to NULL, and needs no error path: the first refusal sticks, and makes the rest do
 * nothing. Threads: one at a time. */
#pragma once

#include <holdfast/async.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "client/op/values.h"

/* For the few functions that a page view passes through. A thread that has slept on its socket
 * finds the processor's caches cold, and pays for each jump: so each becomes one run of code,
 * beside the others. */
#define HF_HOT __attribute__((flatten, hot))
#define HF_COLD __attribute__((noinline, cold)) /* Kept out of those. */

/* A response whose code is OK. A decoder reads the first four fields and may set the others. */
struct hf_reply {
    const Hf__Response *response;
    struct hf_values values;
    uint64_t age_ms;  /* Of a reply from the cache, which is decoded anew for each call. Else 0. */
    bool was_retried; /* The call met a failure on its way here. */

    /* Holds the response. A result that borrows from it moves it out, and leaves it zeroed. */
    struct hf_arena *arena;
    uint64_t cache_ms; /* For an op with a topic: the age up to which the reply may be served. */
    bool again; /* The decoder has given a read new words: send them, by the same deadline. */
    bool is_second_best; /* Ask the other members too. If none does better, the call succeeds. */
};

static inline struct hf_arena hf_reply_take_arena(struct hf_reply *reply)
{
    struct hf_arena taken = *reply->arena;
    *reply->arena = (struct hf_arena){0};
    return taken;
}

struct hf_series;

enum hf_turn {
    HF_TURN_PART,  /* Run the series' `part`, and advance again. */
    HF_TURN_PAUSE, /* Advance again once its `resume` has been called. */
    HF_TURN_END    /* Its `status` and `err` are the caller's. */
};

struct hf_op_type {
    bool writes;
    bool is_about_member; /* The member answers it itself, whether or not it knows a primary. */
    bool asks_everyone;   /* For as long as its decoder says `is_second_best`. */
    /* For a request that is not a command, and so is neither tagged nor forwarded: sets its body.
     * An op with neither this nor words has nothing to ask, and is decoded from no values. */
    void (*set_body)(struct hf_op *op, Hf__Request *request);
    /* Checks hf_values_end(), and only then fills the caller's results. HF_CORRUPT, for which it
     * need not set *err, means that the reply is malformed. Other statuses are the caller's. */
    enum hf_status (*decode)(struct hf_op *op, struct hf_reply *reply, struct hf_error *err);
    /* May be NULL. Called once with the call's final status, unless the op was refused or freed. */
    void (*conclude)(struct hf_op *op, enum hf_status status);
    /* In place of all of the above, for a series (series.h). */
    enum hf_turn (*advance)(struct hf_op *op, struct hf_series *series);
};

struct hf_op {
    const struct hf_op_type *type;
    void *state; /* The constructor's own: where results go, and so on. Wiped at the end. */
    bool writes; /* As the type says, unless the constructor knows better. */

    enum hf_status refusal;
    struct hf_error *error; /* With a refusal. */
    struct hf_call_options options;
    uint64_t wait_ms;

    struct hf_buffer words; /* Each as hf_put_sized() writes it. */
    size_t word_count;

    uint64_t topic;           /* Of a read that may be cached, or 0. */
    struct hf_buffer changed; /* The topics of a write, as u64s. */
    bool changes_are_known;

    struct hf_async_call *started; /* Once it is on a loop. */
};

/* Copies `state`, or zeroes so much room if it is NULL. */
__attribute__((returns_nonnull)) struct hf_op *hf_op_create(const struct hf_op_type *type,
                                                            const void *state, size_t state_size);

void hf_op_refuse(struct hf_op *op, enum hf_status status, const char *format, ...) HF_PRINTF(3, 4);

/* Refuses the op with `err`, unless `status` is HF_OK. Returns whether the op is still good. */
bool hf_op_check(struct hf_op *op, enum hf_status status, const struct hf_error *err);

/* For a call that takes these options, which may be NULL. */
void hf_op_take_options(struct hf_op *op, const struct hf_call_options *given);

/* For any other struct that starts with `size` and `timeout_ms`: fills *options as
 * hf_settings_read() does, and takes the timeout. */
void hf_op_read_options(struct hf_op *op, const void *given, void *options, size_t size,
                        size_t first_size);

/* Each appends a word, copied. A request past the protocol's limits is refused. */
void hf_op_add(struct hf_op *op, struct hf_slice word);
void hf_op_add_text(struct hf_op *op, const char *word);
void hf_op_add_u64(struct hf_op *op, uint64_t number);
void hf_op_add_i64(struct hf_op *op, int64_t number);
void hf_op_add_version(struct hf_op *op, struct hf_version version);
void hf_op_clear_words(struct hf_op *op);

/* Each appends `keyword` and the number, unless that is 0. In the second, HF_OFF is sent as 0. */
void hf_op_add_option(struct hf_op *op, const char *keyword, uint64_t number);
void hf_op_add_setting(struct hf_op *op, const char *keyword, uint64_t number);

/* Refuses a word of more than `limit` bytes. `what` is such as "the key". */
void hf_op_add_name(struct hf_op *op, const char *what, struct hf_slice name, size_t limit);

/* Appends the words of another op, and takes on its refusal and what it changes. */
void hf_op_append(struct hf_op *op, const struct hf_op *other);

/* Borrowed until the words change. */
struct hf_slice hf_op_word(const struct hf_op *op, size_t index);

/* Lengthens the deadline by `wait_ms`, and has each copy of the request end with "WAIT" and what is
 * left of that time, if any is. Refuses more than HF_WAIT_LIMIT_MS. */
void hf_op_wait(struct hf_op *op, uint64_t wait_ms);

/* The cache may keep this read's reply, until `topic` changes or the decoder's `cache_ms` pass. */
void hf_op_cache_under(struct hf_op *op, uint64_t topic);

/* What this client's cache drops as a write ends. After neither call, it drops everything. */
void hf_op_changes(struct hf_op *op, uint64_t topic);
void hf_op_changes_nothing_cached(struct hf_op *op);
