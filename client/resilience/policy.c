#include "client/resilience/policy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"

static enum hf_status read_clock(const struct hf_clock *given, struct hf_clock *clock,
                                 struct hf_error *err)
{
    enum hf_status status = HF_SETTINGS_READ(given, clock, stop_timer, err);
    if (status != HF_OK) {
        hf_error_wrap(err, "clock");
        return status;
    }
    const char *missing = clock->now_us == NULL        ? "now_us"
                          : clock->sleep_until == NULL ? "sleep_until"
                          : clock->start_timer == NULL ? "start_timer"
                          : clock->stop_timer == NULL  ? "stop_timer"
                                                       : NULL;
    if (given != NULL && missing != NULL)
        return hf_fail(err, HF_INVALID, "clock.%s is NULL, but a clock needs all four functions",
                       missing);
    return hf_setting_check("clock.reserved", clock->reserved, 0, err);
}

enum hf_status hf_policy_create(const struct hf_policy_kind *kind, size_t size,
                                const struct hf_policy_options *given, struct hf_policy **policy,
                                struct hf_error *err)
{
    struct hf_policy_options options;
    struct hf_clock clock;
    enum hf_status status = HF_SETTINGS_READ(given, &options, clock, err);
    if (status == HF_OK)
        status = read_clock(options.clock, &clock, err);
    if (status != HF_OK)
        return status;
    const char *name = options.name != NULL ? options.name : kind->name;
    status = hf_setting_check("the length of name", strlen(name), HF_POLICY_NAME_SIZE - 1, err);
    if (status != HF_OK)
        return status;

    *policy = hf_alloc(size);
    **policy = (struct hf_policy){.kind = kind,
                                  .references = 1,
                                  .context = options.context,
                                  .on_event = options.on_event,
                                  .clock = clock,
                                  .seed = options.seed,
                                  .copies = 1};
    snprintf((*policy)->name, sizeof((*policy)->name), "%s", name);
    hf_make_printable((*policy)->name);
    return HF_OK;
}

void hf_policy_free(struct hf_policy *policy)
{
    if (policy == NULL || atomic_fetch_sub(&policy->references, 1) > 1)
        return;
    if (policy->kind->destroy != NULL)
        policy->kind->destroy(policy);
    free(policy);
}

uint64_t hf_policy_now_us(const struct hf_policy *policy)
{
    return hf_clock_read_us(&policy->clock);
}

static void report(const struct hf_policy *policy, const struct hf_strand *strand,
                   struct hf_policy_event event)
{
    if (policy->on_event == NULL)
        return;
    event.name = policy->name;
    event.work_context = strand->job->work->context;
    event.attempts = strand->job->attempts;
    policy->on_event(policy->context, &event);
}

void hf_policy_report(const struct hf_policy *policy, const struct hf_strand *strand,
                      enum hf_policy_event_kind kind, uint64_t delay_ms)
{
    report(policy, strand,
           (struct hf_policy_event){.kind = kind, .message = "", .delay_ms = delay_ms});
}

void hf_policy_report_failure(const struct hf_policy *policy, const struct hf_strand *strand,
                              enum hf_policy_event_kind kind, uint64_t delay_ms)
{
    report(policy, strand,
           (struct hf_policy_event){.kind = kind,
                                    .status = strand->outcome.status,
                                    .message = strand->outcome.err.message,
                                    .delay_ms = delay_ms});
}

bool hf_policy_handles(const struct hf_policy *policy, hf_failure_predicate *predicate,
                       const struct hf_strand *strand, enum hf_status status, bool by_default)
{
    if (status == HF_OK || strand->outcome.status == HF_CANCELLED || strand->cancelled)
        return false;
    return predicate == NULL ? by_default
                             : predicate(policy->context, status, &strand->outcome.err);
}
