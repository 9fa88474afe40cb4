/* A call's way through a pipeline.
 *
 * A job is one call. A strand goes in through the policies, leaving a frame for each, makes an
 * attempt, and carries the outcome back out. A job has one strand, unless hedging forks more.
 *
 * A deadline is obeyed by whatever waits under it: an attempt, a retry's pause, a queue. So every
 * policy sees a timeout as an ordinary outcome on its way out, wherever the timeout was set.
 *
 * Threads: the call's, but for hf_driver.wake. */
#pragma once

#include <holdfast/resilience.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/list.h"

enum {
    HF_POLICY_LIMIT = 16,
    HF_HEDGE_LIMIT = 8
};

enum hf_move {
    HF_MOVE_IN,    /* To the next policy or, past the last, to an attempt. */
    HF_MOVE_OUT,   /* With the outcome. */
    HF_MOVE_SLEEP, /* Until `wake_us`. */
    HF_MOVE_WAIT   /* Until `wake_us`, a wake, or the end of a fork. */
};

struct hf_outcome {
    enum hf_status status;
    bool from_callee; /* No policy made it up, so it tells of the callee's health. */
    bool was_shed;
    void *result; /* Owned. NULL after a failure. */
    struct hf_error err;
};

struct hf_strand;

/* What a policy may ask of whoever runs the strand. */
struct hf_driver {
    /* Lets any thread call `wake`, until the strand next moves in or out. */
    void (*expect_wake)(struct hf_strand *strand);
    void (*wake)(struct hf_strand *strand);

    /* These are NULL if the call blocks. A fork runs what is inside the policy that asks for it. */
    struct hf_strand *(*fork)(struct hf_strand *strand);
    void (*cancel)(struct hf_strand *fork);
    void (*join)(struct hf_strand *fork); /* Frees one that has ended, but not its result. */
};

struct hf_job {
    const struct hf_pipeline *pipeline;
    const struct hf_work *work;
    const struct hf_driver *driver;
    uint64_t attempts;
    uint32_t attempts_running;
    bool in_doubt;         /* An attempt that has ended may have taken effect. */
    bool no_more_attempts; /* The work said so. */
};

struct hf_limit_frame {
    struct hf_list link; /* In the queue, under the limit's lock. */
    struct hf_strand *strand;
};

struct hf_retry_frame {
    uint64_t attempts;
    uint64_t shed_count; /* Of those. */
};

struct hf_breaker_frame {
    uint64_t era;
    uint64_t trial; /* 0 if it is none. */
};

struct hf_hedging_frame {
    struct hf_strand *forks[HF_HEDGE_LIMIT]; /* NULL once joined. */
    uint32_t started;
    uint32_t running;
    uint64_t next_us;       /* When another copy is due. */
    uint64_t not_before_us; /* The end of the latest retry-after. */
    bool answered;
    bool was_shed; /* Another copy would add to the overload. */
    bool hopeless; /* Another copy would fail in the same way. */
};

/* One policy's part in one strand. */
struct hf_frame {
    struct hf_policy *policy;
    uint64_t deadline_us; /* For the policy and all that is inside it. */
    union {
        uint64_t timeout_at_us;
        struct hf_retry_frame retry;
        struct hf_breaker_frame breaker;
        struct hf_hedging_frame hedging;
        struct hf_limit_frame limit;
        struct hf_cache_entry *cache_fill;
    };
};

struct hf_strand {
    struct hf_job *job;
    enum hf_move move; /* The one being made. */
    size_t first;      /* The outermost policy that it runs. */
    size_t depth;      /* It is inside the policies before this one. */
    uint64_t outer_deadline_us;
    uint64_t wake_us;
    bool cancelled;
    bool ended;
    struct hf_outcome outcome;
    struct hf_frame frames[HF_POLICY_LIMIT];
};

static inline uint64_t hf_clock_read_us(const struct hf_clock *clock)
{
    return clock->now_us == NULL ? hf_clock_us() : clock->now_us(clock->context);
}

/* Rounded up, so that whoever waits so long is not early. */
static inline uint64_t hf_ms_until(uint64_t at_us, uint64_t now_us)
{
    return at_us <= now_us ? 0 : (at_us - now_us - 1) / HF_US_PER_MS + 1;
}

static inline bool hf_is_answer(enum hf_status status)
{
    return status == HF_OK || status == HF_NOT_FOUND || status == HF_CONFLICT ||
           status == HF_INVALID || status == HF_TOO_LARGE || status == HF_FULL;
}

static inline bool hf_is_outage(enum hf_status status)
{
    return status == HF_UNAVAILABLE || status == HF_REFUSED || status == HF_OUTCOME_UNKNOWN;
}

/* ---- For drivers ---- */

void hf_strand_begin(struct hf_strand *strand, struct hf_job *job);
void hf_strand_begin_fork(struct hf_strand *fork, const struct hf_strand *parent);

/* Runs policies until the driver has something to do. HF_MOVE_IN asks for the attempt that it has
 * put in *attempt; HF_MOVE_OUT means that the strand has ended. */
enum hf_move hf_strand_advance(struct hf_strand *strand, struct hf_attempt *attempt);

/* Call it once the outcome holds what the work returned. */
void hf_strand_end_attempt(struct hf_strand *strand, const struct hf_attempt *attempt);

/* Makes the first strand's outcome the one that the caller gets. */
void hf_strand_conclude(struct hf_strand *strand);

/* ---- For policies ---- */

uint64_t hf_strand_now_us(const struct hf_strand *strand);
uint64_t hf_strand_deadline_us(const struct hf_strand *strand);

/* When a timeout that starts now would end, for work that may also wait on purpose. */
uint64_t hf_strand_time_after(const struct hf_strand *strand, uint64_t timeout_ms);

/* The outcome's status, or HF_OUTCOME_UNKNOWN if that would wrongly say "not applied". */
enum hf_status hf_strand_verdict(const struct hf_strand *strand);

/* Whether the callee was out of reach, and nothing can have been applied. */
bool hf_strand_is_unserved(const struct hf_strand *strand);

bool hf_strand_may_repeat(const struct hf_strand *strand);

/* Each replaces a failure, or no outcome yet, with a policy's own, and returns HF_MOVE_OUT. */
enum hf_move hf_strand_succeed(struct hf_strand *strand, void *result);
enum hf_move hf_strand_fail(struct hf_strand *strand, enum hf_status status, const char *who,
                            const char *cause);
enum hf_move hf_strand_give_up(struct hf_strand *strand); /* It has been cancelled. */

void hf_job_discard(const struct hf_job *job, void *result);
