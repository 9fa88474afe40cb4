/* In plain words: which failures the group survives now, and what to do when it does not serve.
 * Threads: the loop's. */
#pragma once

#include "server/front/route.h"

struct hf_outlook {
    unsigned spare_count; /* How many more members may crash, whichever they are. */
    struct hf_error survives;
    struct hf_error advice; /* Empty while all is well. */
};

/* Only the primary hears from everybody; any other member can only go by its own links. */
bool hf_outlook_is_up(const struct hf_member *member, const struct hf_id *id);

/* Whether the data directory that now answers to that id has a vote, as far as is known. */
bool hf_outlook_has_vote(const struct hf_member *member, const struct hf_seat *seat);

void hf_outlook_describe(struct hf_outlook *outlook, const struct hf_config *config,
                         const struct hf_route *route);

/* The way out for a request that found no primary. */
void hf_outlook_advise_outage(const struct hf_member *member, struct hf_error *advice);
