/* Resilience policies: timeout, retry, circuit breaker, fallback, hedging, a concurrency limit and
 * a local cache. A pipeline stacks them in any order around any work of yours, which may block or
 * run on your libuv loop.
 *
 * Options. NULL means the defaults, and so does 0 in any field. Start from a zeroed struct and set
 * `size` to its sizeof. A bad setting is HF_INVALID, and the message names the field. No duration
 * may exceed ten years. `err` may be NULL. Running out of memory aborts the process.
 *
 * Statuses. HF_OK, HF_NOT_FOUND, HF_CONFLICT, HF_INVALID, HF_TOO_LARGE and HF_FULL are *answers*:
 * the callee judged the request. HF_UNAVAILABLE, HF_REFUSED and HF_OUTCOME_UNKNOWN are *outages*.
 * Once any attempt may have taken effect, a call ends in an answer or in HF_OUTCOME_UNKNOWN, never
 * in a status that says that nothing was applied.
 *
 * Ownership. Arguments are borrowed for the call. A pipeline keeps its policies alive, and an
 * asynchronous run its pipeline, so each may be freed as soon as you no longer name it. Every free
 * accepts NULL.
 *
 * Threads. Policies and pipelines are thread-safe, and a policy may be in several pipelines, which
 * then share its state. Callbacks come on the thread of the call that causes them, never under a
 * lock. A run and its attempts belong to their loop's thread. After fork(), the child may use only
 * those policies that no call was using at that moment. */
#ifndef HOLDFAST_RESILIENCE_H
#define HOLDFAST_RESILIENCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <holdfast/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct uv_loop_s;

#pragma GCC visibility push(default)

#define HF_NEVER UINT64_MAX     /* In place of a time. */
#define HF_UNLIMITED UINT32_MAX /* In place of a count, where a field allows it. */

/* ---- Work ---- */

enum hf_work_effect {
    HF_WORK_WRITES = 0,     /* It must not take effect twice. */
    HF_WORK_REPEATABLE = 1, /* It takes effect, but copies do no harm, even at the same time. */
    HF_WORK_READS = 2,      /* It changes nothing, so its outcome is never unknown. */
    HF_WORK_RESUMABLE = 3   /* It may be retried after an unknown outcome, but not hedged. */
};

/* One try at the work. Only the library allocates one, and later releases may add fields. */
struct hf_attempt {
    uint64_t number;      /* From 1, over all the retries and hedges of one call. */
    uint64_t deadline_us; /* On the policies' clock, by default CLOCK_BOOTTIME; or HF_NEVER. */
    uint64_t left_ms;     /* From its start to the deadline, rounded up; or HF_NEVER. */
    void *data;           /* Yours. It starts as NULL. */
    uint64_t last;        /* Set it to 1 before the attempt ends, and no retry or hedge follows. */
    /* Set it to 1 before the attempt fails, if the callee is well but is shedding load. Retries
     * then slow down, no hedge follows, and a breaker without a predicate does not count it. */
    uint64_t shed;
};

/* How a result may be cached. Only the library allocates one. */
struct hf_cache_terms {
    /* The most that it may be served for, counted from when the call reached the cache. It starts
     * as HF_NEVER, which leaves it to the policy. 0: do not cache it. */
    uint64_t lifetime_ms;
    uint64_t bytes; /* What a copy occupies. It starts as 0. */
};

/* What a pipeline runs. Only `run` or `start` is required. A result is any pointer, or NULL. */
struct hf_work {
    uint32_t size;
    uint32_t effect;     /* An enum hf_work_effect. */
    uint64_t timeout_ms; /* One deadline over the whole pipeline. The default is none. */
    /* How long it may wait on purpose, as a long poll does. This is added to every timeout, the one
     * above included, and to the delay before a hedge. */
    uint64_t wait_ms;
    void *context;

    /* Blocking. It should return by the deadline: nothing interrupts it, and what it returns late
     * still counts. If it gives up, it returns HF_UNAVAILABLE, or HF_OUTCOME_UNKNOWN if it may have
     * taken effect. `result` and `err` are never NULL. */
    enum hf_status (*run)(void *context, struct hf_attempt *attempt, void **result,
                          struct hf_error *err);

    /* Asynchronous. Each attempt that starts must get one hf_attempt_finish(), at once or later. */
    void (*start)(void *context, struct hf_attempt *attempt);
    /* The attempt has timed out, lost to a hedge or been cancelled. Finish it in here to say what
     * became of it: HF_CANCELLED if nothing was applied. Otherwise it is abandoned and counts as
     * having perhaps taken effect; finish it when you can, and its result will be freed. */
    void (*cancel)(void *context, struct hf_attempt *attempt);
    /* A run's last callback: `done` has returned, and every attempt has finished. */
    void (*release)(void *context);

    /* Frees a result that nobody will receive. With a cache, any thread may call it at any time. */
    void (*free_result)(void *result);

    /* For a fallback policy, which does nothing without it. It runs in line, so on a loop it must
     * not block. It gives a result in place of the failure, or false to let the failure stand. */
    bool (*fallback)(void *context, enum hf_status status, void **result);

    /* For a cache policy, which does nothing unless there is a key. A key needs `copy_result`. */
    struct hf_slice cache_key;
    uint64_t cache_tag; /* Any number. Entries may share one; see hf_cache_invalidate(). */
    /* Copies a result into the cache, with an age of 0, and out of it, perhaps on several threads
     * at once. Work with another `copy_result` never gets this work's entries. */
    void *(*copy_result)(const void *result, uint64_t age_ms);
    void (*cache_terms)(void *context, const void *result, struct hf_cache_terms *terms);
};

/* Ends an asynchronous attempt, and takes `result`. `err`, which may be NULL, describes a failure.
 * The run's other attempts may be started or cancelled from inside this. */
void hf_attempt_finish(struct hf_attempt *attempt, enum hf_status status, void *result,
                       const struct hf_error *err);

/* ---- What all policies share ---- */

struct hf_policy;

/* Stands in for the system's clock, as in tests. Every function is required. */
struct hf_clock {
    uint32_t size;
    uint32_t reserved; /* Must be 0. */
    void *context;
    uint64_t (*now_us)(void *context); /* Never runs backwards. */
    void (*sleep_until)(void *context, uint64_t at_us);
    /* Calls fire(argument) once, later, on the loop's thread, unless the timer is stopped first.
     * A timer that has fired is not stopped. */
    void *(*start_timer)(void *context, uint64_t at_us, void (*fire)(void *argument),
                         void *argument);
    void (*stop_timer)(void *context, void *timer);
};

/* Later releases may add kinds. */
enum hf_policy_event_kind {
    HF_ON_TIMEOUT = 1,
    HF_ON_RETRY = 2,             /* The next attempt comes after `delay_ms`. */
    HF_ON_RETRIES_EXHAUSTED = 3, /* No attempt is left, or no time for one. */
    HF_ON_BUDGET_EXHAUSTED = 4,
    HF_ON_BREAKER_OPENED = 5, /* For `delay_ms`. */
    HF_ON_BREAKER_HALF_OPENED = 6,
    HF_ON_BREAKER_CLOSED = 7,
    HF_ON_BREAKER_REFUSED = 8, /* With a retry-after of `delay_ms`. */
    HF_ON_FALLBACK = 9,
    HF_ON_HEDGE = 10,
    HF_ON_LIMIT_QUEUED = 11,
    HF_ON_LIMIT_REFUSED = 12, /* With a retry-after of `delay_ms`. */
    HF_ON_CACHE_HIT = 13,
    HF_ON_CACHE_MISS = 14,
    HF_ON_CACHE_STALE_HIT = 15,
    HF_ON_CACHE_EVICTED = 16 /* One entry made room for this call's. */
};

/* Borrowed for the callback. Later releases may add fields. */
struct hf_policy_event {
    enum hf_policy_event_kind kind;
    enum hf_status status; /* The failure that caused it or that it caused; otherwise HF_OK. */
    const char *message;   /* That failure's, or "". */
    const char *name;      /* The policy's. */
    void *work_context;
    uint64_t attempts; /* How many the call has started. */
    uint64_t delay_ms;
};

struct hf_policy_options {
    uint32_t size;
    uint32_t seed;    /* Not 0: jitter is repeatable. */
    const char *name; /* For events and messages: up to 63 bytes. The default is its kind. */
    void *context;    /* For `on_event` and the policy's predicate. */
    void (*on_event)(void *context, const struct hf_policy_event *event);
    const struct hf_clock *clock; /* Copied. All the policies of a pipeline need the same. */
};

/* Replaces a policy's idea of which failures concern it. It is not asked about HF_OK, nor about
 * HF_CANCELLED. */
typedef bool hf_failure_predicate(void *context, enum hf_status status, const struct hf_error *err);

void hf_policy_free(struct hf_policy *policy);
uint64_t hf_policy_now_us(const struct hf_policy *policy); /* Reads its clock. */

/* ---- Timeout ----
 *
 * Gives what is inside it a deadline. Blocking work is told of it, and asynchronous work is
 * cancelled at it: that is HF_OUTCOME_UNKNOWN if it may have taken effect, else HF_UNAVAILABLE. */

struct hf_timeout_options {
    uint32_t size;
    uint32_t timeout_ms; /* The default is 5000. */
};

enum hf_status hf_timeout_create(const struct hf_timeout_options *options,
                                 const struct hf_policy_options *common, struct hf_policy **policy,
                                 struct hf_error *err);

/* ---- Retry ----
 *
 * Repeats after an outage. Whatever the predicate says, HF_WORK_WRITES is not repeated once it may
 * have taken effect. Each pause is from half to all of a delay that doubles, on top of 1 to 1.25
 * times the failure's `retry_after_ms`. If it would reach the deadline, the call fails at once.
 *
 * Each further attempt of a call that is `shed` doubles the retry-after, up to 16 times. Retries of
 * such attempts have a second budget, like the first except that time adds at most 10 a second. */

struct hf_retry_options {
    uint32_t size;
    uint32_t max_attempts;       /* With the first; or HF_UNLIMITED. The default is 4. */
    uint32_t timeout_ms;         /* Over all attempts. The default is only the deadline outside. */
    uint32_t delay_ms;           /* The first. The default is 50, or `max_delay_ms` if less. */
    uint32_t max_delay_ms;       /* The default is 2000, or `delay_ms` if more. */
    uint32_t max_retry_after_ms; /* Asked to wait longer, it fails at once. The default is 60000. */
    /* Each retry, of any call, takes one from the budget, which starts full. */
    uint32_t budget;            /* The most that it holds; or HF_UNLIMITED. The default is 100. */
    uint32_t budget_percent;    /* What 100 calls add to it. The default is 20. */
    uint64_t budget_per_second; /* What time adds to it. The default is 10. */
    hf_failure_predicate *is_transient;
};

enum hf_status hf_retry_create(const struct hf_retry_options *options,
                               const struct hf_policy_options *common, struct hf_policy **policy,
                               struct hf_error *err);

/* ---- Circuit breaker ----
 *
 * Opens when too many recent calls met an outage, and then gives HF_REFUSED with a retry-after.
 * After `open_ms` it lets trial calls through: one failure opens it again, and `trials` successes
 * close it. A cancelled call counts neither way, nor does an outcome that another policy made. */

struct hf_breaker_options {
    uint32_t size;
    uint32_t failure_percent; /* It opens at this share of failures. The default is 50. */
    uint32_t window_ms;       /* How far back it looks. The default is 10000. */
    uint32_t min_calls;       /* With fewer in the window it stays closed. The default is 10. */
    uint32_t open_ms;         /* The default is 5000. */
    uint32_t trials;          /* Also how many run at once. Up to 64; the default is 3. */
    uint64_t trial_ms;        /* A slower trial gives up its slot. The default is `open_ms`. */
    hf_failure_predicate *is_failure;
};

enum hf_breaker_state {
    HF_BREAKER_CLOSED = 0,
    HF_BREAKER_OPEN = 1,
    HF_BREAKER_HALF_OPEN = 2
};

enum hf_status hf_breaker_create(const struct hf_breaker_options *options,
                                 const struct hf_policy_options *common, struct hf_policy **policy,
                                 struct hf_error *err);

/* HF_BREAKER_CLOSED for a policy of another kind. */
enum hf_breaker_state hf_breaker_state(struct hf_policy *breaker);

/* ---- Fallback ----
 *
 * Asks the work's `fallback` for a result after HF_UNAVAILABLE or HF_REFUSED, unless the work may
 * have taken effect. The call then succeeds or keeps its failure: it never becomes HF_NOT_FOUND. */

struct hf_fallback_options {
    uint32_t size;
    uint32_t reserved; /* Must be 0. */
    hf_failure_predicate *applies;
};

enum hf_status hf_fallback_create(const struct hf_fallback_options *options,
                                  const struct hf_policy_options *common, struct hf_policy **policy,
                                  struct hf_error *err);

/* ---- Hedging ----
 *
 * Starts another copy of what is inside it when there has been no answer for `delay_ms`, and when
 * a copy meets an outage; but not before a retry-after has passed. The first answer wins, and the
 * other copies are cancelled. It hedges asynchronous HF_WORK_READS and HF_WORK_REPEATABLE; all
 * other work, and so all that blocks, passes through it once. */

struct hf_hedging_options {
    uint32_t size;
    uint32_t max_attempts; /* With the first. From 2 to 8; the default is 2. */
    uint64_t delay_ms;     /* The default is 100. */
};

enum hf_status hf_hedging_create(const struct hf_hedging_options *options,
                                 const struct hf_policy_options *common, struct hf_policy **policy,
                                 struct hf_error *err);

/* ---- Concurrency limit ----
 *
 * Calls past the limit queue, first come first served, until their deadline (HF_UNAVAILABLE). Past
 * the queue they get HF_REFUSED. An abandoned attempt no longer counts. */

struct hf_limit_options {
    uint32_t size;
    uint32_t max_running;    /* The default is 64. */
    uint32_t max_queued;     /* The default is no queue. */
    uint32_t retry_after_ms; /* Goes with a refusal. The default is 10. */
};

enum hf_status hf_limit_create(const struct hf_limit_options *options,
                               const struct hf_policy_options *common, struct hf_policy **policy,
                               struct hf_error *err);

/* ---- Local cache ----
 *
 * Keeps copies of the results of work that has a `cache_key`, and evicts the least recently used.
 * It keeps no failure, HF_NOT_FOUND included, no NULL, and nothing that a fallback gave. */

struct hf_cache_options {
    uint32_t size;
    uint32_t max_entries; /* The default is 10000. */
    uint64_t max_bytes;   /* Of results, keys and bookkeeping. The default is 16 MiB. */
    uint64_t ttl_ms;      /* The default is 60000. */
    /* For so long past `ttl_ms`, but within the result's own lifetime, an entry still stands in
     * for HF_UNAVAILABLE or HF_REFUSED. The default is not at all. */
    uint64_t stale_ms;
};

enum hf_status hf_cache_create(const struct hf_cache_options *options,
                               const struct hf_policy_options *common, struct hf_policy **policy,
                               struct hf_error *err);

/* The next three do nothing to a policy of another kind. */

/* Drop the entries with that tag, in constant time for each, or all entries. Calls now in flight
 * that would have made such an entry will not. */
void hf_cache_invalidate(struct hf_policy *cache, uint64_t tag);
void hf_cache_clear(struct hf_policy *cache);

/* From `at_us` on its clock, the cache serves nothing, stale or fresh, and takes nothing in, until
 * this is called again with a later time. It keeps its entries. It starts with HF_NEVER. */
void hf_cache_serve_until(struct hf_policy *cache, uint64_t at_us);

/* ---- Pipelines ---- */

struct hf_pipeline;
struct hf_run;

/* Takes up to 16 different policies, outermost first, or none. Nested hedging may make up to 64
 * copies in all. */
enum hf_status hf_pipeline_create(struct hf_policy *const *policies, size_t count,
                                  struct hf_pipeline **pipeline, struct hf_error *err);
void hf_pipeline_free(struct hf_pipeline *pipeline);

/* Runs blocking work. *result is the caller's, and NULL after a failure. `result` may be NULL. */
enum hf_status hf_pipeline_run(struct hf_pipeline *pipeline, const struct hf_work *work,
                               void **result, struct hf_error *err);

/* `context` is the work's. It takes `result`, which is NULL after a failure, and borrows `err`. */
typedef void hf_run_callback(void *context, enum hf_status status, void *result,
                             const struct hf_error *err);

/* Starts asynchronous work, copying `work` and its key. The first attempt may start inside this.
 * After HF_OK, `done` comes exactly once, from the loop and never from inside a function here;
 * after a failure no callback comes. `run` may be NULL; *run is valid until `done` returns. */
enum hf_status hf_pipeline_start(struct hf_pipeline *pipeline, struct uv_loop_s *loop,
                                 const struct hf_work *work, hf_run_callback *done,
                                 struct hf_run **run, struct hf_error *err);

/* Ends the run soon: with HF_CANCELLED, with HF_OUTCOME_UNKNOWN if it may have taken effect, or
 * with the outcome that it already has. The work's `cancel` may come inside this. Accepts NULL. */
void hf_run_cancel(struct hf_run *run);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
