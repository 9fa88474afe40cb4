/* Timeout. It only brings the deadline forward: whatever waits inside it does the rest. */
#include "client/resilience/policy.h"

struct timeout {
    struct hf_policy policy;
    uint32_t timeout_ms;
};

static enum hf_move enter(struct hf_strand *strand, struct hf_frame *frame)
{
    const struct timeout *timeout = (struct timeout *)frame->policy;
    frame->timeout_at_us = hf_strand_time_after(strand, timeout->timeout_ms);
    frame->deadline_us = hf_min(frame->deadline_us, frame->timeout_at_us);
    return HF_MOVE_IN;
}

static enum hf_move leave(struct hf_strand *strand, struct hf_frame *frame)
{
    if (hf_is_outage(strand->outcome.status) && hf_strand_now_us(strand) >= frame->timeout_at_us)
        hf_policy_report_failure(frame->policy, strand, HF_ON_TIMEOUT, 0);
    return HF_MOVE_OUT;
}

static const struct hf_policy_kind kind = {.name = "timeout", .enter = enter, .leave = leave};

enum hf_status hf_timeout_create(const struct hf_timeout_options *options,
                                 const struct hf_policy_options *common, struct hf_policy **policy,
                                 struct hf_error *err)
{
    *policy = NULL;
    struct hf_timeout_options settings;
    enum hf_status status = HF_SETTINGS_READ(options, &settings, timeout_ms, err);
    if (status == HF_OK)
        status = hf_policy_create(&kind, sizeof(struct timeout), common, policy, err);
    if (status != HF_OK)
        return status;
    HF_SET_DEFAULT(settings.timeout_ms, 5000);
    ((struct timeout *)*policy)->timeout_ms = settings.timeout_ms;
    return HF_OK;
}
