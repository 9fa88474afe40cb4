/* The primary's rules for a group of exactly two voters. Private to the core.
 *
 *                    the other is silent                  it is back, and has caught up
 *     PRIMARY HOLDS ---------------------> DEGRADED ------------------------------------+
 *       ^       |                                                                       |
 *       |       +-- the other is fit -------------------------------> SECONDARY HOLDS <-+
 *       +---------- it is stopping, or short of room; or it takes over -----+
 *
 * The secondary holds the tie-break whenever it can, so that it may take over alone. */
#pragma once

#include "replication/core/state.h"

/* Call only when the group may change. Returns whether it appended an entry. */
bool hf_pair_advance(struct hf_replica *replica);

/* How far sync writes may be acknowledged once they are committed; UINT64_MAX if that is all. */
uint64_t hf_pair_acknowledgeable_index(const struct hf_replica *replica);

/* Whether a peer that is stopping may exit without stopping the group. */
bool hf_pair_can_spare(const struct hf_replica *replica, const struct hf_peer *peer);
