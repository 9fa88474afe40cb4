/* What the loop publishes, and every answer is made from. It owns nothing, and is copied whole.
 * Private to this folder. Threads: one at a time. */
#pragma once

#include "server/front/readiness.h"
#include "server/http/history.h"

struct hf_http_bulletin {
    const struct hf_config *config;
    uint64_t started_ms; /* The process, by the wall clock. */

    /* Why the loop makes no passes. Unless it is NULL, the rest means nothing. */
    const char *absence;
    uint64_t taken_us;
    struct hf_readiness readiness;
    struct hf_vitals vitals;
    struct hf_traffic_history history;
};

/* For how long the loop has published nothing, though it should have. */
static inline uint64_t hf_http_bulletin_age_us(const struct hf_http_bulletin *bulletin,
                                               uint64_t now_us)
{
    return bulletin->absence != NULL ? 0 : now_us - hf_min(bulletin->taken_us, now_us);
}
