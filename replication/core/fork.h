/* Forced histories: beginning one, and making way for a newer one. Private to the core.
 *
 * Members of different histories never replicate or vote together. An empty member takes on the
 * history that it hears of, and is then refilled with entries from before the fork, so for a while
 * it belongs to a history that its log does not show. */
#pragma once

#include "replication/core/state.h"

/* Call once the log has been recovered. */
void hf_fork_start(struct hf_replica *replica);

void hf_fork_force(struct hf_replica *replica); /* Only if that is allowed. */

/* Whether the message is of our history. If not, it has been dealt with. */
bool hf_fork_admits(struct hf_replica *replica, const struct hf_message *message);

/* Call after each step. */
void hf_fork_check_refill(struct hf_replica *replica);
