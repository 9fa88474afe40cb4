/* Circuit breaker.
 *
 *   closed --too many failures--> open --open_ms, then a call--> half-open --successes--> closed
 *                                  ^--------------one failure--------'
 *
 * Each change starts an era, and a call counts only in the era that admitted it: a straggler from
 * before an outage neither closes the breaker nor opens it again. */
#include <pthread.h>
#include <string.h>

#include "client/resilience/policy.h"

enum {
    SLICE_COUNT = 10,
    TRIAL_LIMIT = 64,
    TRIAL_RETRY_AFTER_MS = 100 /* Trials may end at any moment, so there is no time to name. */
};

enum verdict {
    SUCCEEDED,
    FAILED,
    UNTOLD
};

/* A tenth of the window. */
struct slice {
    uint64_t number;
    uint64_t calls;
    uint64_t failures;
};

struct slot {
    uint64_t trial;
    uint64_t free_at_us;
};

struct breaker {
    struct hf_policy policy;
    struct hf_breaker_options settings;
    pthread_mutex_t lock;
    enum hf_breaker_state state;
    uint64_t era;
    uint64_t open_until_us;
    uint64_t last_trial;
    uint32_t good_trials;
    struct slice slices[SLICE_COUNT];
    struct slot slots[TRIAL_LIMIT];
};

static void change(struct breaker *breaker, enum hf_breaker_state state, uint64_t now_us)
{
    breaker->state = state;
    breaker->era++;
    breaker->open_until_us = now_us + breaker->settings.open_ms * HF_US_PER_MS;
    breaker->good_trials = 0;
    memset(breaker->slices, 0, sizeof(breaker->slices));
    memset(breaker->slots, 0, sizeof(breaker->slots));
}

/* Returns 0 if the call may be a trial, and otherwise its retry-after. */
static uint64_t admit_trial(struct breaker *breaker, struct hf_breaker_frame *ticket,
                            uint64_t now_us)
{
    if (breaker->state == HF_BREAKER_OPEN)
        return hf_ms_until(breaker->open_until_us, now_us);
    uint64_t wait_ms = TRIAL_RETRY_AFTER_MS;
    for (size_t i = 0; i < breaker->settings.trials; i++) {
        struct slot *slot = &breaker->slots[i];
        if (slot->free_at_us <= now_us) {
            ticket->trial = slot->trial = ++breaker->last_trial;
            slot->free_at_us = now_us + breaker->settings.trial_ms * HF_US_PER_MS;
            return 0;
        }
        wait_ms = hf_min(wait_ms, hf_ms_until(slot->free_at_us, now_us));
    }
    return wait_ms;
}

static bool admit_if_closed(struct breaker *breaker, struct hf_breaker_frame *ticket)
{
    pthread_mutex_lock(&breaker->lock);
    bool closed = breaker->state == HF_BREAKER_CLOSED;
    *ticket = (struct hf_breaker_frame){.era = breaker->era};
    pthread_mutex_unlock(&breaker->lock);
    return closed;
}

static enum hf_move enter(struct hf_strand *strand, struct hf_frame *frame)
{
    struct breaker *breaker = (struct breaker *)frame->policy;
    if (admit_if_closed(breaker, &frame->breaker))
        return HF_MOVE_IN; /* Without a look at the clock. */

    uint64_t now_us = hf_strand_now_us(strand);
    pthread_mutex_lock(&breaker->lock);
    bool half_opens = breaker->state == HF_BREAKER_OPEN && now_us >= breaker->open_until_us;
    if (half_opens)
        change(breaker, HF_BREAKER_HALF_OPEN, now_us);
    frame->breaker.era = breaker->era;
    uint64_t wait_ms =
        breaker->state == HF_BREAKER_CLOSED ? 0 : admit_trial(breaker, &frame->breaker, now_us);
    pthread_mutex_unlock(&breaker->lock);

    if (half_opens)
        hf_policy_report(frame->policy, strand, HF_ON_BREAKER_HALF_OPENED, 0);
    if (wait_ms == 0)
        return HF_MOVE_IN;
    hf_strand_fail(strand, HF_REFUSED, frame->policy->name, "too many recent calls have failed");
    strand->outcome.err.retry_after_ms = (uint32_t)hf_min(wait_ms, UINT32_MAX);
    hf_policy_report_failure(frame->policy, strand, HF_ON_BREAKER_REFUSED, wait_ms);
    return HF_MOVE_OUT;
}

static bool is_failing(const struct breaker *breaker, uint64_t newest)
{
    uint64_t calls = 0;
    uint64_t failures = 0;
    for (size_t i = 0; i < SLICE_COUNT; i++) {
        if (breaker->slices[i].number + SLICE_COUNT > newest) {
            calls += breaker->slices[i].calls;
            failures += breaker->slices[i].failures;
        }
    }
    return calls >= breaker->settings.min_calls &&
           failures * 100 >= calls * breaker->settings.failure_percent;
}

static void count_call(struct breaker *breaker, enum verdict verdict, uint64_t now_us)
{
    if (verdict == UNTOLD)
        return;
    uint64_t number = now_us / (breaker->settings.window_ms * HF_US_PER_MS / SLICE_COUNT);
    struct slice *slice = &breaker->slices[number % SLICE_COUNT];
    if (slice->number < number)
        *slice = (struct slice){.number = number};
    slice->calls++;
    if (verdict == SUCCEEDED)
        return;
    slice->failures++;
    if (is_failing(breaker, number))
        change(breaker, HF_BREAKER_OPEN, now_us);
}

/* Returns false if another trial has taken the slot meanwhile. */
static bool vacate(struct breaker *breaker, uint64_t trial)
{
    for (size_t i = 0; i < breaker->settings.trials; i++) {
        if (breaker->slots[i].trial == trial) {
            breaker->slots[i] = (struct slot){0};
            return true;
        }
    }
    return false;
}

/* The failure of a trial that was replaced is old news. Its success counts, or a callee that is
 * healthy but slower than `trial_ms` would never be trusted again. */
static void count_trial(struct breaker *breaker, uint64_t trial, enum verdict verdict,
                        uint64_t now_us)
{
    bool held_slot = vacate(breaker, trial);
    if (verdict == FAILED && held_slot)
        change(breaker, HF_BREAKER_OPEN, now_us);
    else if (verdict == SUCCEEDED && ++breaker->good_trials == breaker->settings.trials)
        change(breaker, HF_BREAKER_CLOSED, now_us);
}

static enum verdict judge(const struct breaker *breaker, const struct hf_strand *strand)
{
    enum hf_status status = strand->outcome.status;
    if (!strand->outcome.from_callee || status == HF_CANCELLED || strand->cancelled)
        return UNTOLD;
    /* Opening would also keep out the calls that the callee is making room for. */
    if (strand->outcome.was_shed && breaker->settings.is_failure == NULL)
        return UNTOLD;
    bool failed = hf_policy_handles(&breaker->policy, breaker->settings.is_failure, strand, status,
                                    hf_is_outage(status));
    return failed ? FAILED : SUCCEEDED;
}

static enum hf_move leave(struct hf_strand *strand, struct hf_frame *frame)
{
    struct breaker *breaker = (struct breaker *)frame->policy;
    enum verdict verdict = judge(breaker, strand);
    uint64_t now_us = hf_strand_now_us(strand);

    pthread_mutex_lock(&breaker->lock);
    enum hf_breaker_state before = breaker->state;
    if (frame->breaker.era == breaker->era) {
        if (before == HF_BREAKER_CLOSED)
            count_call(breaker, verdict, now_us);
        else
            count_trial(breaker, frame->breaker.trial, verdict, now_us);
    }
    enum hf_breaker_state after = breaker->state;
    pthread_mutex_unlock(&breaker->lock);

    if (after != before && after == HF_BREAKER_OPEN)
        hf_policy_report_failure(frame->policy, strand, HF_ON_BREAKER_OPENED,
                                 breaker->settings.open_ms);
    else if (after != before)
        hf_policy_report(frame->policy, strand, HF_ON_BREAKER_CLOSED, 0);
    return HF_MOVE_OUT;
}

static void destroy(struct hf_policy *policy)
{
    pthread_mutex_destroy(&((struct breaker *)policy)->lock);
}

static const struct hf_policy_kind kind = {
    .name = "circuit breaker", .enter = enter, .leave = leave, .destroy = destroy};

enum hf_breaker_state hf_breaker_state(struct hf_policy *breaker)
{
    if (breaker->kind != &kind)
        return HF_BREAKER_CLOSED;
    struct breaker *self = (struct breaker *)breaker;
    uint64_t now_us = hf_policy_now_us(breaker);
    pthread_mutex_lock(&self->lock);
    bool due = self->state == HF_BREAKER_OPEN && now_us >= self->open_until_us;
    enum hf_breaker_state state = due ? HF_BREAKER_HALF_OPEN : self->state;
    pthread_mutex_unlock(&self->lock);
    return state;
}

static enum hf_status read_settings(const struct hf_breaker_options *options,
                                    struct hf_breaker_options *settings, struct hf_error *err)
{
    enum hf_status status = HF_SETTINGS_READ(options, settings, is_failure, err);
    if (status != HF_OK)
        return status;
    HF_SET_DEFAULT(settings->failure_percent, 50);
    HF_SET_DEFAULT(settings->window_ms, 10000);
    HF_SET_DEFAULT(settings->min_calls, 10);
    HF_SET_DEFAULT(settings->open_ms, 5000);
    HF_SET_DEFAULT(settings->trials, 3);
    HF_SET_DEFAULT(settings->trial_ms, settings->open_ms);
    status = hf_setting_check("failure_percent", settings->failure_percent, 100, err);
    if (status == HF_OK)
        status = hf_setting_check("trials", settings->trials, TRIAL_LIMIT, err);
    if (status == HF_OK)
        status = hf_setting_check("trial_ms", settings->trial_ms, HF_DURATION_LIMIT_MS, err);
    return status;
}

enum hf_status hf_breaker_create(const struct hf_breaker_options *options,
                                 const struct hf_policy_options *common, struct hf_policy **policy,
                                 struct hf_error *err)
{
    *policy = NULL;
    struct hf_breaker_options settings;
    enum hf_status status = read_settings(options, &settings, err);
    if (status == HF_OK)
        status = hf_policy_create(&kind, sizeof(struct breaker), common, policy, err);
    if (status != HF_OK)
        return status;
    struct breaker *breaker = (struct breaker *)*policy;
    breaker->settings = settings;
    pthread_mutex_init(&breaker->lock, NULL);
    return HF_OK;
}
