/* Get or compute, as a series.
 *
 *   read --missing or stale--> claim --granted--> compute --> store
 *    ^                          | ^ |                |          | refused
 *    +--another has stored it---+ +-+ held: wait     +-failed-> release
 *
 * The lease is a lock, and a value is stale in the last `stale_ms` before its key expires. So the
 * group's clock decides both, and the value needs no envelope. */
#include <holdfast/compute.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "client/calls/batch.h"
#include "client/op/series.h"
#include "client/resilience/settings.h"
#include "client/sessions/request.h"
#include "proto/limits.h"
#include "proto/session_limits.h"
#include "proto/topic.h"

#define DEFAULT_LEASE_MS 10000
#define DEFAULT_LEASES_WAITED 3
/* A longer wait is several, so that an outage is noticed, and other calls get the connection. */
#define LONGEST_CLAIM_MS 1000
#define LOCK_PREFIX "compute:"

_Static_assert(sizeof(struct hf_compute_options) == 48, "no padding");

typedef enum hf_turn stage(struct hf_computation *self);

/* The op's state. Its one word is the key. */
struct hf_computation {
    struct hf_compute_options options;
    hf_compute_function *compute;
    void *context;
    struct hf_cached **result;
    struct hf_slice key;
    char lock[sizeof(LOCK_PREFIX) + 16];

    struct hf_series *series;
    stage *next;
    uint64_t wait_ends_us;
    struct hf_record *read;  /* Where a read puts what it finds. */
    struct hf_record *stale; /* NULL unless the first read found one. */
    uint64_t stale_ends_us;
    uint64_t token; /* 0 without the lease. */

    bool is_paused;
    bool is_finished;
    struct hf_cached *computed;
    enum hf_status setback;
    struct hf_error cause; /* Of a setback that leaves no computed value. */
};

static struct hf_cached *copy_value(struct hf_slice value, enum hf_origin origin)
{
    struct hf_cached *cached = hf_alloc(sizeof(*cached) + value.size + 1);
    if (value.size > 0)
        memcpy(cached + 1, value.data, value.size);
    *cached = (struct hf_cached){.value = hf_slice_of(cached + 1, value.size), .origin = origin};
    return cached;
}

void hf_cached_free(struct hf_cached *cached)
{
    free(cached);
}

static enum hf_turn run(struct hf_computation *self, struct hf_op *part, stage *next)
{
    part->options.timeout_ms = self->options.timeout_ms;
    self->series->part = part;
    self->next = next;
    return HF_TURN_PART;
}

/* ---- Endings ---- */

static enum hf_turn end(struct hf_computation *self, enum hf_status status)
{
    hf_record_free(self->read);
    hf_record_free(self->stale);
    self->series->status = status;
    return HF_TURN_END;
}

static enum hf_turn give(struct hf_computation *self, struct hf_cached *cached,
                         enum hf_status setback)
{
    cached->setback = setback;
    *self->result = cached;
    return end(self, HF_OK);
}

static enum hf_turn give_stale(struct hf_computation *self, enum hf_status setback)
{
    return give(self, copy_value(self->stale->value, HF_ORIGIN_STALE), setback);
}

static enum hf_turn end_cancelled(struct hf_computation *self)
{
    return end(self, hf_fail(&self->series->err, HF_CANCELLED, "the call was cancelled"));
}

/* After a computation, or in place of one that was called off. */
static enum hf_turn conclude(struct hf_computation *self)
{
    if (self->computed != NULL)
        return give(self, self->computed, self->setback);
    if (self->series->is_cancelled)
        return end_cancelled(self);
    if (self->stale != NULL && self->setback != HF_NOT_FOUND)
        return give_stale(self, self->setback);
    self->series->err = self->cause;
    return end(self, self->setback);
}

static struct hf_op *release_op(const struct hf_computation *self)
{
    return hf_lock_release_op(hf_text(self->lock), self->token, NULL);
}

/* So that the others need not wait for the lease to lapse, as they do if this fails. */
static enum hf_turn release(struct hf_computation *self)
{
    return self->token != 0 ? run(self, release_op(self), conclude) : conclude(self);
}

/* ---- Computing and storing ---- */

static enum hf_turn after_store(struct hf_computation *self)
{
    self->setback = self->series->status;
    bool is_out_of_reach = self->setback == HF_UNAVAILABLE || self->setback == HF_OUTCOME_UNKNOWN;
    return self->setback == HF_OK || is_out_of_reach ? conclude(self) : release(self);
}

/* The release fails the batch unless the lease has held. The condition yields to a plain write,
 * which takes no lease. */
static enum hf_turn store(struct hf_computation *self)
{
    struct hf_write_options options = {
        .size = sizeof(options),
        .ttl_ms = self->options.ttl_ms + self->options.stale_ms,
        .condition = HF_IF_ABSENT,
    };
    if (self->stale != NULL && hf_clock_us() < self->stale_ends_us) {
        options.condition = HF_IF_VERSION;
        options.version = self->stale->version;
    }
    struct hf_batch *batch = hf_batch_create();
    hf_batch_add(batch, release_op(self), hf_read_done);
    hf_batch_set(batch, self->key, self->computed->value, &options);
    struct hf_op *part = hf_batch_run_op(batch, NULL, NULL);
    hf_batch_free(batch);
    return run(self, part, after_store);
}

static enum hf_turn after_computation(struct hf_computation *self)
{
    return self->computed != NULL && self->token != 0 ? store(self) : release(self);
}

void hf_computation_finish(struct hf_computation *computation, enum hf_status status,
                           struct hf_slice value, const struct hf_error *err)
{
    computation->is_finished = true;
    if (status == HF_OK) {
        computation->computed = copy_value(value, HF_ORIGIN_COMPUTED);
    } else {
        computation->setback = status;
        if (err != NULL)
            computation->cause = *err;
        else
            hf_error_set(&computation->cause, "the computation failed");
    }
    if (computation->is_paused)
        computation->series->resume(computation->series);
}

static enum hf_turn compute(struct hf_computation *self)
{
    self->compute(self->context, self->key, self);
    if (self->is_finished)
        return after_computation(self);
    if (self->series->resume == NULL) {
        self->setback = hf_fail(&self->cause, HF_INVALID,
                                "the computation was left unfinished: in a blocking call, call "
                                "hf_computation_finish() before returning");
        return release(self);
    }
    self->is_paused = true;
    self->next = after_computation;
    return HF_TURN_PAUSE;
}

/* A read or a claim has failed. */
static enum hf_turn do_without_lease(struct hf_computation *self)
{
    enum hf_status status = self->series->status;
    if (status == HF_OUTCOME_UNKNOWN) /* At worst a lease was granted, which lapses. */
        status = hf_fail(&self->series->err, HF_UNAVAILABLE,
                         "unavailable: no answer came to the request for a lease");
    if (status != HF_UNAVAILABLE && status != HF_REFUSED && status != HF_FULL)
        return end(self, status);
    if (self->stale != NULL)
        return give_stale(self, status);
    if (self->options.needs_lease)
        return end(self, status);
    self->setback = status;
    return compute(self);
}

/* ---- Reading and claiming ---- */

static stage after_claim;
static stage after_wait;
static stage after_second_read;

static enum hf_status decode_claim(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    int64_t token = 0;
    if (!hf_values_take_null(&reply->values))
        token = hf_values_take_integer(&reply->values, 1, INT64_MAX);
    if (!hf_values_end(&reply->values))
        return HF_CORRUPT;
    **(uint64_t **)op->state = (uint64_t)token;
    return HF_OK;
}

static enum hf_turn claim(struct hf_computation *self, uint64_t wait_ms)
{
    static const struct hf_op_type type = {.writes = true, .decode = decode_claim};
    uint64_t *token = &self->token;
    struct hf_op *part = hf_op_create(&type, &token, sizeof(token));
    hf_op_wait(part, wait_ms);
    hf_op_changes_nothing_cached(part);
    hf_op_add_text(part, "HF.CLAIM");
    hf_op_add(part, self->key);
    /* A caller with no value is content with any. */
    hf_op_add_u64(part, self->stale != NULL ? self->options.stale_ms : 0);
    hf_op_add_text(part, self->lock);
    hf_op_add_u64(part, self->options.lease_ms);
    return run(self, part, wait_ms > 0 ? after_wait : after_claim);
}

static enum hf_turn wait_in_line(struct hf_computation *self)
{
    uint64_t now_us = hf_clock_us();
    if (now_us + HF_US_PER_MS <= self->wait_ends_us)
        return claim(self, hf_min((self->wait_ends_us - now_us) / HF_US_PER_MS, LONGEST_CLAIM_MS));
    return end(self, hf_fail(&self->series->err, HF_CONFLICT,
                             "other callers were still computing the value after %" PRIu64
                             " ms: raise wait_ms, or allow a stale value",
                             self->options.wait_ms));
}

static enum hf_turn after_claim(struct hf_computation *self)
{
    enum hf_status status = self->series->status;
    if (self->series->is_cancelled)
        return release(self);
    if (status == HF_CONFLICT)
        return self->stale != NULL ? give_stale(self, HF_CONFLICT) : wait_in_line(self);
    if (status != HF_OK)
        return do_without_lease(self);
    if (self->token != 0)
        return compute(self);
    const struct hf_call_options past_cache = {.size = sizeof(past_cache), .skip_cache = 1};
    return run(self, hf_get_op(self->key, &past_cache, &self->read), after_second_read);
}

/* That no connection was free to wait on is no reason to compute without a lease. */
static enum hf_turn after_wait(struct hf_computation *self)
{
    return self->series->status == HF_UNAVAILABLE && !self->series->is_cancelled
               ? claim(self, 0)
               : after_claim(self);
}

static bool is_stale(const struct hf_computation *self, const struct hf_record *record)
{
    return record->ttl_ms != HF_NO_TTL && (uint64_t)record->ttl_ms < self->options.stale_ms;
}

static enum hf_turn give_read(struct hf_computation *self)
{
    enum hf_origin origin = is_stale(self, self->read) ? HF_ORIGIN_STALE : HF_ORIGIN_FRESH;
    return give(self, copy_value(self->read->value, origin), HF_OK);
}

static enum hf_turn after_second_read(struct hf_computation *self)
{
    if (self->series->status == HF_OK)
        return give_read(self);
    if (self->series->is_cancelled)
        return end_cancelled(self);
    if (self->series->status != HF_NOT_FOUND)
        return do_without_lease(self);
    hf_record_free(self->stale); /* The value has gone as soon as it came. */
    self->stale = NULL;
    return wait_in_line(self);
}

static enum hf_turn after_read(struct hf_computation *self)
{
    enum hf_status status = self->series->status;
    if (status == HF_OK && !is_stale(self, self->read))
        return give_read(self);
    if (self->series->is_cancelled)
        return end_cancelled(self);
    if (status != HF_OK && status != HF_NOT_FOUND)
        return do_without_lease(self);

    uint64_t now_us = hf_clock_us();
    self->wait_ends_us = now_us + self->options.wait_ms * HF_US_PER_MS;
    self->stale = self->read;
    self->read = NULL;
    if (self->stale != NULL)
        self->stale_ends_us = now_us + (uint64_t)self->stale->ttl_ms * HF_US_PER_MS;
    /* A key may be longer than a lock's name. Keys with one hash only take turns. */
    snprintf(self->lock, sizeof(self->lock), LOCK_PREFIX "%016" PRIx64, hf_topic_of(0, self->key));
    /* Calls that wait share a few connections, and those for other keys may have them all. */
    return claim(self, 0);
}

static enum hf_turn begin(struct hf_computation *self)
{
    if (self->series->is_cancelled)
        return end_cancelled(self);
    return run(self, hf_get_op(self->key, NULL, &self->read), after_read);
}

static enum hf_turn advance(struct hf_op *op, struct hf_series *series)
{
    struct hf_computation *self = op->state;
    self->key = hf_op_word(op, 0);
    self->series = series;
    return self->next(self);
}

/* ---- The op ---- */

static void check_duration(struct hf_op *op, const char *name, uint64_t duration_ms,
                           uint64_t most_ms)
{
    struct hf_error err;
    hf_op_check(op, hf_setting_check(name, duration_ms, most_ms, &err), &err);
}

static void read_options(struct hf_op *op, const struct hf_compute_options *given,
                         struct hf_compute_options *options)
{
    hf_op_read_options(op, given, options, sizeof(*options),
                       HF_SIZE_THROUGH(struct hf_compute_options, needs_lease));
    check_duration(op, "ttl_ms", options->ttl_ms, HF_DURATION_LIMIT_MS);
    check_duration(op, "stale_ms", options->stale_ms, HF_DURATION_LIMIT_MS);
    check_duration(op, "lease_ms", options->lease_ms, HF_LEASE_LIMIT_MS);
    check_duration(op, "wait_ms", options->wait_ms, HF_WAIT_LIMIT_MS);
    if (options->stale_ms != 0 && options->ttl_ms == 0)
        hf_op_refuse(op, HF_INVALID, "stale_ms follows ttl_ms, which is 0: give both");
    HF_SET_DEFAULT(options->lease_ms, DEFAULT_LEASE_MS);
    HF_SET_DEFAULT(options->wait_ms,
                   hf_min(DEFAULT_LEASES_WAITED * options->lease_ms, HF_WAIT_LIMIT_MS));
}

struct hf_op *hf_get_or_compute_op(struct hf_slice key, hf_compute_function *function,
                                   void *context, const struct hf_compute_options *options,
                                   struct hf_cached **cached)
{
    static const struct hf_op_type type = {.advance = advance};
    *cached = NULL;
    struct hf_op *op = hf_op_create(&type, NULL, sizeof(struct hf_computation));
    struct hf_computation *self = op->state;
    self->compute = function;
    self->context = context;
    self->result = cached;
    self->next = begin;
    read_options(op, options, &self->options);
    if (function == NULL)
        hf_op_refuse(op, HF_INVALID, "function is NULL: give one");
    hf_op_add_name(op, "the key", key, HF_KEY_LIMIT);
    return op;
}

enum hf_status hf_get_or_compute(struct hf_client *client, struct hf_slice key,
                                 hf_compute_function *function, void *context,
                                 const struct hf_compute_options *options,
                                 struct hf_cached **cached, struct hf_error *err)
{
    return hf_op_run(client, hf_get_or_compute_op(key, function, context, options, cached), err);
}
