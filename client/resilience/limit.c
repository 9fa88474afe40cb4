/* Concurrency limit. A call that leaves hands its slot straight to the first in the queue, so
 * nobody overtakes. A waiter knows that it has a slot by no longer being in the queue. */
#include <pthread.h>

#include "client/resilience/policy.h"

struct limit {
    struct hf_policy policy;
    struct hf_limit_options settings;
    pthread_mutex_t lock;
    uint32_t running;
    uint32_t queued;
    struct hf_list queue;
};

static enum hf_move claim(struct limit *limit, struct hf_strand *strand,
                          struct hf_limit_frame *waiter)
{
    if (limit->running < limit->settings.max_running) {
        limit->running++;
        return HF_MOVE_IN;
    }
    if (limit->queued == limit->settings.max_queued)
        return HF_MOVE_OUT;
    strand->job->driver->expect_wake(strand);
    waiter->strand = strand;
    hf_list_init(&waiter->link);
    hf_list_add(&limit->queue, &waiter->link);
    limit->queued++;
    return HF_MOVE_WAIT;
}

static enum hf_move enter(struct hf_strand *strand, struct hf_frame *frame)
{
    struct limit *limit = (struct limit *)frame->policy;
    pthread_mutex_lock(&limit->lock);
    enum hf_move move = claim(limit, strand, &frame->limit);
    pthread_mutex_unlock(&limit->lock);

    if (move == HF_MOVE_WAIT) {
        strand->wake_us = frame->deadline_us;
        hf_policy_report(frame->policy, strand, HF_ON_LIMIT_QUEUED, 0);
    } else if (move == HF_MOVE_OUT) {
        hf_strand_fail(strand, HF_REFUSED, frame->policy->name, "too many calls are running");
        strand->outcome.err.retry_after_ms = limit->settings.retry_after_ms;
        hf_policy_report_failure(frame->policy, strand, HF_ON_LIMIT_REFUSED,
                                 limit->settings.retry_after_ms);
    }
    return move;
}

static enum hf_move resume(struct hf_strand *strand, struct hf_frame *frame)
{
    struct limit *limit = (struct limit *)frame->policy;
    bool quits = strand->cancelled || hf_strand_now_us(strand) >= frame->deadline_us;
    pthread_mutex_lock(&limit->lock);
    bool has_slot = hf_list_is_empty(&frame->limit.link);
    if (quits && !has_slot) {
        hf_list_remove(&frame->limit.link);
        limit->queued--;
    }
    pthread_mutex_unlock(&limit->lock);

    /* Even one that quits goes in with its slot: it is turned back there, and passes the slot on.
     */
    if (has_slot)
        return HF_MOVE_IN;
    if (!quits)
        return HF_MOVE_WAIT;
    if (strand->cancelled)
        return hf_strand_give_up(strand);
    return hf_strand_fail(strand, HF_UNAVAILABLE, frame->policy->name, "timed out in the queue");
}

static enum hf_move leave(struct hf_strand *strand, struct hf_frame *frame)
{
    (void)strand;
    struct limit *limit = (struct limit *)frame->policy;
    pthread_mutex_lock(&limit->lock);
    if (limit->queued == 0) {
        limit->running--;
    } else {
        limit->queued--;
        /* Under the lock, which the waiter must take before it can go away. */
        struct hf_strand *next =
            HF_CONTAINER_OF(hf_list_pop(&limit->queue), struct hf_limit_frame, link)->strand;
        next->job->driver->wake(next);
    }
    pthread_mutex_unlock(&limit->lock);
    return HF_MOVE_OUT;
}

static void destroy(struct hf_policy *policy)
{
    struct limit *limit = (struct limit *)policy;
    HF_ASSERT(limit->running == 0 && limit->queued == 0);
    pthread_mutex_destroy(&limit->lock);
}

static const struct hf_policy_kind kind = {.name = "concurrency limit",
                                           .enter = enter,
                                           .leave = leave,
                                           .resume = resume,
                                           .destroy = destroy};

enum hf_status hf_limit_create(const struct hf_limit_options *options,
                               const struct hf_policy_options *common, struct hf_policy **policy,
                               struct hf_error *err)
{
    *policy = NULL;
    struct hf_limit_options settings;
    enum hf_status status = HF_SETTINGS_READ(options, &settings, retry_after_ms, err);
    if (status == HF_OK)
        status = hf_setting_check("max_running", settings.max_running, HF_MIB, err);
    if (status == HF_OK)
        status = hf_setting_check("max_queued", settings.max_queued, HF_MIB, err);
    if (status == HF_OK)
        status = hf_policy_create(&kind, sizeof(struct limit), common, policy, err);
    if (status != HF_OK)
        return status;
    HF_SET_DEFAULT(settings.max_running, 64);
    HF_SET_DEFAULT(settings.retry_after_ms, 10);
    struct limit *limit = (struct limit *)*policy;
    limit->settings = settings;
    hf_list_init(&limit->queue);
    pthread_mutex_init(&limit->lock, NULL);
    return HF_OK;
}
