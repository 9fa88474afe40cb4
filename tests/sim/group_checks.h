/* What makes changes of members, pairs and manual failover safe. */
#pragma once

#include "sim.h"

/* Whether the `counted` seats are a quorum of the old seats and of the new. */
bool checks_quorum(const struct hf_group *group, const bool counted[HF_SEAT_LIMIT]);

/* The same, but with no regard for a tie-break. */
bool checks_majority(const struct hf_group *group, const bool counted[HF_SEAT_LIMIT]);

/* Of a GROUP entry that a primary appends. */
void check_group_change(struct sim *sim, const struct sim_member *author,
                        const struct sim_entry *entry);

void check_standing(struct sim *sim, struct sim_member *candidate);
void check_may_serve(struct sim *sim, const struct sim_member *primary);
void check_may_hand_over(struct sim *sim, const struct sim_member *primary,
                         struct sim_member *heir);
