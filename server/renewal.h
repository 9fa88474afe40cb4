/* Reading the secret and the TLS files again while the member runs, and warning before its
 * certificate expires, or if those files are not private. Threads: the loop's. */
#pragma once

#include "server/front/front.h"

struct hf_renewal {
    struct hf_config *config;
    bool is_wanted;       /* SIGHUP has come. */
    bool has_seen_modes;  /* Of the files, at the start. */
    uint64_t reminder_us; /* When to look at the expiry again; 0 if it has yet to be logged. */
};

/* Call before each pass. */
void hf_renewal_poll(struct hf_renewal *renewal, struct hf_member *member, struct hf_front *front);
