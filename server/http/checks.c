#include "server/http/checks.h"

#include "base/clock.h"

#define STUCK_US UINT64_C(1000000) /* By then the others have elected a primary without it. */
#define HOPELESS_US UINT64_C(10000000)
#define STUCK "the event loop is stuck"

bool hf_check_is_stuck(const struct hf_http_bulletin *bulletin, uint64_t now_us)
{
    return hf_http_bulletin_age_us(bulletin, now_us) > STUCK_US;
}

/* Recovery may take any time, and the watchdog limits a stop: a restart would help neither. */
const char *hf_check_live(const struct hf_http_bulletin *bulletin, uint64_t now_us)
{
    uint64_t limit_us = HOPELESS_US + bulletin->config->run_limit_ms * HF_US_PER_MS;
    return hf_http_bulletin_age_us(bulletin, now_us) > limit_us ? STUCK : NULL;
}

const char *hf_check_ready(const struct hf_http_bulletin *bulletin, uint64_t now_us)
{
    if (bulletin->absence != NULL)
        return bulletin->absence;
    if (hf_check_is_stuck(bulletin, now_us))
        return STUCK;
    return bulletin->vitals.is_restoring ? "a restore is unfinished" : bulletin->readiness.obstacle;
}

const char *hf_check_primary(const struct hf_http_bulletin *bulletin, uint64_t now_us)
{
    const char *obstacle = hf_check_ready(bulletin, now_us);
    return obstacle == NULL && !bulletin->readiness.is_primary ? "not the primary" : obstacle;
}
