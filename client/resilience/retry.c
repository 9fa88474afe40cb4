/* Retry, and the budget that keeps an outage from multiplying the load. */
#include <pthread.h>

#include "base/random.h"
#include "client/resilience/policy.h"

/* The budget counts in millionths of a retry, so each microsecond adds `budget_per_second`. */
#define ONE_RETRY UINT64_C(1000000)

enum {
    /* Every client of an overloaded callee gains this many, so it is few. */
    SHED_RETRIES_PER_SECOND = 10,
    SHED_DOUBLING_LIMIT = 4
};

struct budget {
    _Atomic uint64_t spent; /* Written under the lock. */
    uint64_t per_second;
    uint64_t refilled_us;
};

struct retry {
    struct hf_policy policy;
    struct hf_retry_options settings;
    pthread_mutex_t lock;
    struct budget for_outages;
    struct budget
        for_shedding; /* Apart, so that overload leaves the means to ride out a failover. */
    uint64_t prng;
};

static void refund(struct budget *budget, uint64_t amount)
{
    budget->spent -= hf_min(budget->spent, amount);
}

/* While all is well the budgets are full, and calls share no lock. */
static void earn(struct retry *retry)
{
    if (retry->for_outages.spent == 0 && retry->for_shedding.spent == 0)
        return;
    uint64_t share = ONE_RETRY / 100 * retry->settings.budget_percent;
    pthread_mutex_lock(&retry->lock);
    refund(&retry->for_outages, share);
    refund(&retry->for_shedding, share);
    pthread_mutex_unlock(&retry->lock);
}

static bool spend(struct retry *retry, struct budget *budget, uint64_t now_us)
{
    if (retry->settings.budget == HF_UNLIMITED)
        return true;
    pthread_mutex_lock(&retry->lock);
    if (now_us > budget->refilled_us) {
        uint64_t gain;
        bool overflows =
            __builtin_mul_overflow(now_us - budget->refilled_us, budget->per_second, &gain);
        refund(budget, overflows ? UINT64_MAX : gain);
        budget->refilled_us = now_us;
    }
    bool affordable = budget->spent + ONE_RETRY <= retry->settings.budget * ONE_RETRY;
    if (affordable)
        budget->spent += ONE_RETRY;
    pthread_mutex_unlock(&retry->lock);
    return affordable;
}

/* Without a seed no state is kept, which the children of a forking server would all share. */
static uint64_t draw_seed(struct retry *retry)
{
    if (retry->policy.seed == 0)
        return hf_random_id();
    pthread_mutex_lock(&retry->lock);
    uint64_t seed = hf_prng_next(&retry->prng);
    pthread_mutex_unlock(&retry->lock);
    return seed;
}

static uint64_t choose_pause_us(struct retry *retry, uint64_t attempts, uint64_t retry_after_ms)
{
    uint64_t doubled_ms = (uint64_t)retry->settings.delay_ms << hf_min(attempts - 1, 32);
    uint64_t delay_us = hf_min(doubled_ms, retry->settings.max_delay_ms) * HF_US_PER_MS;
    /* Everybody was told the same retry-after, so that needs spreading too. */
    uint64_t asked_us = retry_after_ms * HF_US_PER_MS;
    uint64_t prng = draw_seed(retry);
    uint64_t pause_us = hf_prng_between(&prng, delay_us / 2, delay_us);
    return pause_us + hf_prng_between(&prng, asked_us, asked_us + asked_us / 4);
}

static enum hf_move enter(struct hf_strand *strand, struct hf_frame *frame)
{
    struct retry *retry = (struct retry *)frame->policy;
    if (retry->settings.timeout_ms != 0)
        frame->deadline_us =
            hf_min(frame->deadline_us, hf_strand_time_after(strand, retry->settings.timeout_ms));
    frame->retry = (struct hf_retry_frame){.attempts = 1};
    earn(retry);
    return HF_MOVE_IN;
}

static enum hf_move stop(struct hf_strand *strand, struct hf_frame *frame,
                         enum hf_policy_event_kind why)
{
    hf_policy_report_failure(frame->policy, strand, why, 0);
    return HF_MOVE_OUT;
}

static enum hf_move leave(struct hf_strand *strand, struct hf_frame *frame)
{
    struct retry *retry = (struct retry *)frame->policy;
    const struct hf_retry_options *settings = &retry->settings;
    enum hf_status status = strand->outcome.status;
    if (!hf_strand_may_repeat(strand) || !hf_policy_handles(frame->policy, settings->is_transient,
                                                            strand, status, hf_is_outage(status)))
        return HF_MOVE_OUT;

    uint64_t retry_after_ms = strand->outcome.err.retry_after_ms;
    bool used_up =
        settings->max_attempts != HF_UNLIMITED && frame->retry.attempts >= settings->max_attempts;
    if (used_up || retry_after_ms > settings->max_retry_after_ms)
        return stop(strand, frame, HF_ON_RETRIES_EXHAUSTED);

    bool was_shed = strand->outcome.was_shed;
    if (was_shed)
        retry_after_ms <<= hf_min(frame->retry.shed_count++, SHED_DOUBLING_LIMIT);
    uint64_t now_us = hf_strand_now_us(strand);
    strand->wake_us = now_us + choose_pause_us(retry, frame->retry.attempts, retry_after_ms);
    if (strand->wake_us >= frame->deadline_us)
        return stop(strand, frame, HF_ON_RETRIES_EXHAUSTED);
    if (!spend(retry, was_shed ? &retry->for_shedding : &retry->for_outages, now_us))
        return stop(strand, frame, HF_ON_BUDGET_EXHAUSTED);
    hf_policy_report_failure(frame->policy, strand, HF_ON_RETRY,
                             hf_ms_until(strand->wake_us, now_us));
    return HF_MOVE_SLEEP;
}

static enum hf_move resume(struct hf_strand *strand, struct hf_frame *frame)
{
    if (strand->cancelled)
        return hf_strand_give_up(strand);
    if (!hf_strand_may_repeat(strand))
        return HF_MOVE_OUT; /* A hedged copy has said that it was the last. */
    uint64_t now_us = hf_strand_now_us(strand);
    if (now_us < strand->wake_us)
        return HF_MOVE_SLEEP;
    if (now_us >= frame->deadline_us)
        return stop(strand, frame, HF_ON_RETRIES_EXHAUSTED);
    frame->retry.attempts++;
    return HF_MOVE_IN;
}

static void destroy(struct hf_policy *policy)
{
    pthread_mutex_destroy(&((struct retry *)policy)->lock);
}

static const struct hf_policy_kind kind = {
    .name = "retry", .enter = enter, .leave = leave, .resume = resume, .destroy = destroy};

static enum hf_status read_settings(const struct hf_retry_options *options,
                                    struct hf_retry_options *settings, struct hf_error *err)
{
    enum hf_status status = HF_SETTINGS_READ(options, settings, is_transient, err);
    if (status != HF_OK)
        return status;
    HF_SET_DEFAULT(settings->max_attempts, 4);
    HF_SET_DEFAULT(settings->max_delay_ms, (uint32_t)hf_max(2000, settings->delay_ms));
    HF_SET_DEFAULT(settings->delay_ms, (uint32_t)hf_min(50, settings->max_delay_ms));
    HF_SET_DEFAULT(settings->max_retry_after_ms, 60000);
    HF_SET_DEFAULT(settings->budget, 100);
    HF_SET_DEFAULT(settings->budget_percent, 20);
    HF_SET_DEFAULT(settings->budget_per_second, 10);
    if (settings->delay_ms > settings->max_delay_ms)
        return hf_fail(err, HF_INVALID, "delay_ms is %u, but max_delay_ms is only %u",
                       settings->delay_ms, settings->max_delay_ms);
    return HF_OK;
}

enum hf_status hf_retry_create(const struct hf_retry_options *options,
                               const struct hf_policy_options *common, struct hf_policy **policy,
                               struct hf_error *err)
{
    *policy = NULL;
    struct hf_retry_options settings;
    enum hf_status status = read_settings(options, &settings, err);
    if (status == HF_OK)
        status = hf_policy_create(&kind, sizeof(struct retry), common, policy, err);
    if (status != HF_OK)
        return status;
    struct retry *retry = (struct retry *)*policy;
    retry->settings = settings;
    retry->for_outages.per_second = settings.budget_per_second;
    retry->for_shedding.per_second = hf_min(settings.budget_per_second, SHED_RETRIES_PER_SECOND);
    retry->prng = retry->policy.seed;
    pthread_mutex_init(&retry->lock, NULL);
    return HF_OK;
}
