/* Takes the messages out of committed entries and gives them to this member's subscribers, a share
 * of each pass at a time.
 *
 * It reads the log itself, so a failover, a cut or a restart needs no care, and it costs nothing
 * while nobody subscribes. Where the log has a gap, the subscribers are closed.
 * Threads: the loop's. */
#pragma once

#include "server/front/port.h"
#include "server/member/follower.h"

/* Zero it, and set `port` and the follower's member. */
struct hf_courier {
    struct hf_port *port;
    struct hf_follower follower;

    /* Private. */
    struct hf_buffer letters; /* Oldest first: u8 whether private | sized channel | sized text. */
    bool is_on_round;         /* With the oldest. */
    struct hf_buffer push;
    size_t unsent_size; /* No less than what subscribers have yet to be sent. */
    /* Once that entry is delivered, so is all that was acknowledged by that time. */
    uint64_t goal_index;
    uint64_t goal_us;
};

void hf_courier_free(struct hf_courier *courier);

/* Adds one of Sentinel's events, which this member alone publishes. */
void hf_courier_announce(struct hf_courier *courier, const char *channel, struct hf_slice text);

/* Call in every pass, before the clients are served. Returns true if it has more to do at once. */
bool hf_courier_deliver(struct hf_courier *courier);
