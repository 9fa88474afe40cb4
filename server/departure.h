/* A member's way out after SIGTERM:
 *
 *   hand over, and serve for --drain-delay -> drain the port -> exit, at the latest after 3 s
 *
 * Threads: the loop's. */
#pragma once

#include "server/front/front.h"

/* Zeroed while the member is staying. */
struct hf_departure {
    bool has_begun;
    uint64_t serve_until_us;
    uint64_t draining_since_us;
};

/* The longest that one may take, handover included. */
unsigned hf_departure_limit_s(const struct hf_config *config);

void hf_departure_begin(struct hf_departure *departure, struct hf_member *member,
                        const struct hf_config *config);

/* Call after each pass once the member's view says `may_exit`. Returns true when it is time to
 * exit, and otherwise brings *due_us forward as it needs. */
bool hf_departure_advance(struct hf_departure *departure, struct hf_front *front, uint64_t now_us,
                          uint64_t *due_us);
