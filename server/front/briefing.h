/* Only the primary knows every member's lag and condition. A secondary that shows the group asks
 * for its status beside a probe (freshness.h). Threads: the loop's. */
#pragma once

#include "server/front/status.h"

/* Zero it. */
struct hf_briefing {
    uint64_t asked_us;
    uint64_t heard_us;
    uint64_t route_number;
    struct hf_packed_status status;
};

/* The primary's side. */
void hf_briefing_send(struct hf_link *link, const struct hf_config *config,
                      const struct hf_dispatch *dispatch);

/* A secondary's side. Following asks when that is due, and gives the answer while it is recent;
 * otherwise NULL. */
const struct hf_packed_status *hf_briefing_follow(struct hf_briefing *briefing,
                                                  struct hf_dispatch *dispatch);
void hf_briefing_hear(struct hf_briefing *briefing, const struct hf_route *route,
                      struct hf_slice status);
