/* Hedging. Each copy is a fork, and the strand that forked them holds the best outcome so far. It
 * goes out only when every fork has ended, which a cancelled one does at once. */
#include "client/resilience/policy.h"

struct hedging {
    struct hf_policy policy;
    struct hf_hedging_options settings;
};

static void start_copy(struct hf_strand *strand, struct hf_frame *frame)
{
    const struct hedging *hedging = (struct hedging *)frame->policy;
    struct hf_hedging_frame *race = &frame->hedging;
    race->forks[race->started++] = strand->job->driver->fork(strand);
    race->running++;
    race->next_us = hf_strand_time_after(strand, hedging->settings.delay_ms);
}

/* When another copy should start, or HF_NEVER. */
static uint64_t next_copy_us(const struct hf_strand *strand, const struct hf_frame *frame)
{
    const struct hedging *hedging = (struct hedging *)frame->policy;
    const struct hf_hedging_frame *race = &frame->hedging;
    uint64_t at_us = hf_max(race->next_us, race->not_before_us);
    if (race->answered || race->hopeless || race->was_shed ||
        race->started == hedging->settings.max_attempts || at_us >= frame->deadline_us ||
        !hf_strand_may_repeat(strand))
        return HF_NEVER;
    return at_us;
}

static enum hf_move enter(struct hf_strand *strand, struct hf_frame *frame)
{
    uint32_t effect = strand->job->work->effect;
    if (strand->job->driver->fork == NULL ||
        (effect != HF_WORK_READS && effect != HF_WORK_REPEATABLE))
        return HF_MOVE_IN;
    frame->hedging = (struct hf_hedging_frame){0};
    start_copy(strand, frame);
    strand->wake_us = next_copy_us(strand, frame);
    return HF_MOVE_WAIT;
}

static void take_outcome(struct hf_strand *strand, struct hf_hedging_frame *race,
                         const struct hf_outcome *outcome, uint64_t now_us)
{
    if (race->answered) {
        hf_job_discard(strand->job, outcome->result);
        return;
    }
    race->answered = hf_is_answer(outcome->status);
    /* A failure that will not pass says more than an outage, so it is kept. */
    if (race->answered || !race->hopeless)
        strand->outcome = *outcome;
    if (race->answered)
        return;
    race->hopeless = race->hopeless || !hf_is_outage(outcome->status);
    race->was_shed = race->was_shed || outcome->was_shed;
    race->next_us = now_us;
    race->not_before_us =
        hf_max(race->not_before_us, now_us + outcome->err.retry_after_ms * HF_US_PER_MS);
    strand->outcome.err.retry_after_ms = (uint32_t)hf_ms_until(race->not_before_us, now_us);
}

static void join_ended(struct hf_strand *strand, struct hf_hedging_frame *race, uint64_t now_us)
{
    for (size_t i = 0; i < race->started; i++) {
        if (race->forks[i] == NULL || !race->forks[i]->ended)
            continue;
        take_outcome(strand, race, &race->forks[i]->outcome, now_us);
        strand->job->driver->join(race->forks[i]);
        race->forks[i] = NULL;
        race->running--;
    }
}

static enum hf_move resume(struct hf_strand *strand, struct hf_frame *frame)
{
    struct hf_hedging_frame *race = &frame->hedging;
    uint64_t now_us = hf_strand_now_us(strand);
    join_ended(strand, race, now_us);
    if (race->answered || strand->cancelled) {
        for (size_t i = 0; i < race->started; i++) {
            if (race->forks[i] != NULL)
                strand->job->driver->cancel(race->forks[i]);
        }
    }
    if (now_us >= frame->deadline_us)
        race->not_before_us = hf_max(race->not_before_us, now_us); /* So no copy is due. */
    if (next_copy_us(strand, frame) <= now_us) {
        hf_policy_report(frame->policy, strand, HF_ON_HEDGE, 0);
        start_copy(strand, frame);
    }
    /* With no copy running, sitting out a retry-after is a retry policy's job. */
    if (race->running == 0)
        return HF_MOVE_OUT;
    strand->wake_us = next_copy_us(strand, frame);
    return HF_MOVE_WAIT;
}

static const struct hf_policy_kind kind = {.name = "hedging", .enter = enter, .resume = resume};

static enum hf_status read_settings(const struct hf_hedging_options *options,
                                    struct hf_hedging_options *settings, struct hf_error *err)
{
    enum hf_status status = HF_SETTINGS_READ(options, settings, delay_ms, err);
    if (status != HF_OK)
        return status;
    HF_SET_DEFAULT(settings->max_attempts, 2);
    HF_SET_DEFAULT(settings->delay_ms, 100);
    if (settings->max_attempts < 2 || settings->max_attempts > HF_HEDGE_LIMIT)
        return hf_fail(err, HF_INVALID, "max_attempts is %u, but must be from 2 to %d",
                       settings->max_attempts, HF_HEDGE_LIMIT);
    return hf_setting_check("delay_ms", settings->delay_ms, HF_DURATION_LIMIT_MS, err);
}

enum hf_status hf_hedging_create(const struct hf_hedging_options *options,
                                 const struct hf_policy_options *common, struct hf_policy **policy,
                                 struct hf_error *err)
{
    *policy = NULL;
    struct hf_hedging_options settings;
    enum hf_status status = read_settings(options, &settings, err);
    if (status == HF_OK)
        status = hf_policy_create(&kind, sizeof(struct hedging), common, policy, err);
    if (status != HF_OK)
        return status;
    ((struct hedging *)*policy)->settings = settings;
    (*policy)->copies = settings.max_attempts;
    return HF_OK;
}
