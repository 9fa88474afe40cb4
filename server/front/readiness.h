/* Whether a load balancer should send this member clients, and a rolling restart may go on to the
 * next one (docs/monitoring.md). Threads: the loop's. */
#pragma once

#include "server/front/freshness.h"

/* Zero it. */
struct hf_readiness {
    const char *obstacle; /* In static words; NULL if the member is ready. */
    bool is_primary;      /* Only if it is ready. */
    uint64_t in_step_us;  /* When it last was the primary, or kept up with one. */
};

/* Call in every pass. */
void hf_readiness_update(struct hf_readiness *readiness, const struct hf_route *route,
                         const struct hf_freshness *freshness);
