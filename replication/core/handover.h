/* Passing the office on: when an operator asks, when another member is fitter for it, and before a
 * clean stop. Private to the core. The first two calls are for a primary only. */
#pragma once

#include "replication/core/state.h"

void hf_handover_on_request(struct hf_replica *replica, const struct hf_id *heir,
                            uint64_t limit_us);

/* Begins one that is due, and moves on one that has begun. It may end the office. */
void hf_handover_advance(struct hf_replica *replica);

void hf_handover_on_following(struct hf_replica *replica);
void hf_handover_on_health(struct hf_replica *replica, enum hf_health health);
void hf_handover_on_stop(struct hf_replica *replica);

/* Decides whether a member that is stopping may exit. */
void hf_handover_judge_exit(struct hf_replica *replica);
