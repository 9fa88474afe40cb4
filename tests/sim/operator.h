/* What an operator can ask for. A member that is down or paused does not hear, which counts as
 * HF_RULING_BUSY. */
#pragma once

#include "sim.h"

void sim_hand_over(struct sim *sim, enum sim_node from, enum sim_node to);
void sim_set_mode(struct sim *sim, enum sim_node node, enum hf_mode mode);

/* `newcomer` may be the next machine that is not yet in use, which then starts empty. */
enum hf_ruling sim_add(struct sim *sim, enum sim_node node, enum sim_node newcomer,
                       enum hf_seat_kind kind);
enum hf_ruling sim_remove(struct sim *sim, enum sim_node node, enum sim_node removed);
enum hf_ruling sim_readdress(struct sim *sim, enum sim_node node, enum sim_node moved,
                             uint16_t port);
enum hf_ruling sim_set_failover(struct sim *sim, enum sim_node node, enum hf_failover failover);

void sim_order_to_stand(struct sim *sim, enum sim_node node);
enum hf_ruling sim_force(struct sim *sim, enum sim_node node);

/* It exits when the core lets it, and starts again `down_us` later. */
void sim_stop(struct sim *sim, enum sim_node node, uint64_t down_us);
