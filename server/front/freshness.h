/* How old a secondary's data is at most, which is what a stale read is promised.
 *
 * Now and then the secondary asks the primary how far the log has been acknowledged. Once it has
 * committed that much itself, it holds every write from before it asked. That trusts no clock but
 * its own, and holds however long a message or the process was held up. A primary asks itself, and
 * only when that is wanted. Threads: the loop's. */
#pragma once

#include "server/front/route.h"

/* Zero it. */
struct hf_freshness {
    uint64_t as_of_us;   /* 0 until the first probe has been met. */
    uint64_t wanted_us;  /* Anybody may set it: probes go without a pause until that is reached. */
    bool wants_briefing; /* Likewise: the next probe asks for one (briefing.h). */
    enum {
        HF_PROBE_NONE,
        HF_PROBE_SENT,
        HF_PROBE_ANSWERED
    } probe;
    uint64_t route_number;
    uint64_t asked_us;
    uint64_t index;
    struct hf_gate gate; /* Of a primary's own probe. */
};

/* Call in every pass, before the route is flushed. Heartbeats bring enough passes about. */
void hf_freshness_update(struct hf_freshness *freshness, const struct hf_route *route);

void hf_freshness_on_answer(struct hf_freshness *freshness, const Hf__ProbeAnswer *answer);

static inline bool hf_freshness_is_within(const struct hf_freshness *freshness, uint64_t now_us,
                                          uint64_t max_age_us)
{
    return freshness->as_of_us != 0 && now_us - freshness->as_of_us <= max_age_us;
}
