/* Fallback. The work can offer only a result, not a status, so no outage becomes "not found". */
#include "client/resilience/policy.h"

struct fallback {
    struct hf_policy policy;
    hf_failure_predicate *applies;
};

static enum hf_move leave(struct hf_strand *strand, struct hf_frame *frame)
{
    const struct fallback *fallback = (struct fallback *)frame->policy;
    const struct hf_work *work = strand->job->work;
    enum hf_status verdict = hf_strand_verdict(strand);
    if (work->fallback == NULL || !hf_policy_handles(frame->policy, fallback->applies, strand,
                                                     verdict, hf_strand_is_unserved(strand)))
        return HF_MOVE_OUT;

    void *result = NULL;
    if (!work->fallback(work->context, verdict, &result)) {
        hf_job_discard(strand->job, result);
        return HF_MOVE_OUT;
    }
    hf_policy_report_failure(frame->policy, strand, HF_ON_FALLBACK, 0);
    return hf_strand_succeed(strand, result);
}

static const struct hf_policy_kind kind = {.name = "fallback", .leave = leave};

enum hf_status hf_fallback_create(const struct hf_fallback_options *options,
                                  const struct hf_policy_options *common, struct hf_policy **policy,
                                  struct hf_error *err)
{
    *policy = NULL;
    struct hf_fallback_options settings;
    enum hf_status status = HF_SETTINGS_READ(options, &settings, applies, err);
    if (status == HF_OK)
        status = hf_setting_check("reserved", settings.reserved, 0, err);
    if (status == HF_OK)
        status = hf_policy_create(&kind, sizeof(struct fallback), common, policy, err);
    if (status != HF_OK)
        return status;
    ((struct fallback *)*policy)->applies = settings.applies;
    return HF_OK;
}
