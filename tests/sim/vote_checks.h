/* What makes elections and leases safe, checked member by member. A breach of one of these does
 * harm only if much else goes wrong at the same moment, which a run would seldom arrange. */
#pragma once

#include "sim.h"

/* A new process cannot know when the last one answered a heartbeat, so it owes a whole lease. */
void vote_checks_note_start(const struct sim *sim, struct sim_member *member);

/* Each before the thing is done. */
void check_vote(struct sim *sim, struct sim_member *member, const struct hf_vote *vote);
void check_election_message(struct sim *sim, struct sim_member *from,
                            const struct hf_message *message);

/* Call when the lease or the group has changed. */
void check_lease_is_backed(struct sim *sim, const struct sim_member *primary);
