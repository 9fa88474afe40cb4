/* Keeps the roll that SENTINEL reads, and publishes its changes on Sentinel's channels.
 * Threads: the loop's. */
#pragma once

#include "server/front/courier.h"

/* Zero it, and set `courier`. */
struct hf_lookout {
    struct hf_courier *courier;
    uint64_t route_number; /* These say whether it is worth looking again. */
    bool was_ready;
    uint64_t looked_us;
};

/* Call in every pass, after the route's update and before the courier's round. */
void hf_lookout_update(struct hf_lookout *lookout);
