#include "client/resilience/pipeline.h"

#include <stdlib.h>

#include "base/memory.h"
#include "client/resilience/policy.h"

enum {
    COPY_LIMIT = 64
};

static bool is_same_clock(const struct hf_clock *a, const struct hf_clock *b)
{
    return a->now_us == b->now_us && a->context == b->context;
}

static enum hf_status check_policies(struct hf_policy *const *policies, size_t count,
                                     struct hf_error *err)
{
    uint64_t copies = 1;
    for (size_t i = 0; i < count; i++) {
        if (policies == NULL || policies[i] == NULL)
            return hf_fail(err, HF_INVALID, "policies[%zu] is NULL", i);
        if (!is_same_clock(&policies[i]->clock, &policies[0]->clock))
            return hf_fail(err, HF_INVALID, "policies[%zu] has another clock than policies[0]", i);
        /* A call would queue behind itself in a limit, or take two of a breaker's trials. */
        for (size_t j = 0; j < i; j++) {
            if (policies[j] == policies[i])
                return hf_fail(err, HF_INVALID, "policies[%zu] repeats policies[%zu]", i, j);
        }
        copies *= policies[i]->copies;
    }
    return hf_setting_check("the product of the hedges' max_attempts", copies, COPY_LIMIT, err);
}

enum hf_status hf_pipeline_create(struct hf_policy *const *policies, size_t count,
                                  struct hf_pipeline **pipeline, struct hf_error *err)
{
    *pipeline = NULL;
    enum hf_status status = hf_setting_check("count", count, HF_POLICY_LIMIT, err);
    if (status == HF_OK)
        status = check_policies(policies, count, err);
    if (status != HF_OK)
        return status;

    struct hf_pipeline *made = hf_alloc(sizeof(*made));
    atomic_init(&made->references, 1);
    hf_post_office_init(&made->post_office);
    made->count = count;
    for (size_t i = 0; i < count; i++) {
        atomic_fetch_add(&policies[i]->references, 1);
        made->policies[i] = policies[i];
    }
    if (count > 0)
        made->clock = policies[0]->clock;
    *pipeline = made;
    return HF_OK;
}

void hf_pipeline_free(struct hf_pipeline *pipeline)
{
    if (pipeline == NULL || atomic_fetch_sub(&pipeline->references, 1) > 1)
        return;
    for (size_t i = 0; i < pipeline->count; i++)
        hf_policy_free(pipeline->policies[i]);
    hf_post_office_destroy(&pipeline->post_office);
    free(pipeline);
}

enum hf_status hf_work_read(const struct hf_work *given, struct hf_work *work, struct hf_error *err)
{
    enum hf_status status = HF_SETTINGS_READ(given, work, cache_terms, err);
    if (status == HF_OK)
        status = hf_setting_check("effect", work->effect, HF_WORK_RESUMABLE, err);
    if (status == HF_OK)
        status = hf_setting_check("timeout_ms", work->timeout_ms, HF_DURATION_LIMIT_MS, err);
    if (status == HF_OK)
        status = hf_setting_check("wait_ms", work->wait_ms, HF_DURATION_LIMIT_MS, err);
    if (status != HF_OK || work->cache_key.size == 0)
        return status;
    if (work->cache_key.data == NULL)
        return hf_fail(err, HF_INVALID, "cache_key has a size but no data");
    if (work->copy_result == NULL)
        return hf_fail(err, HF_INVALID, "copy_result is NULL, but the work has a cache_key");
    return HF_OK;
}
