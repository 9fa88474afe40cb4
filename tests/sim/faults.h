/* What can be done to a group, by a story or at random. A duration may be NEVER. A fault that needs
 * a running process does nothing to a member that is down. */
#pragma once

#include "sim.h"

/* The member starts again by itself after `down_us`. */
void sim_crash(struct sim *sim, enum sim_node node, uint64_t down_us);
void sim_cut_power(struct sim *sim, enum sim_node node, uint64_t down_us);
void sim_wipe(struct sim *sim, enum sim_node node, uint64_t down_us);
void sim_start(struct sim *sim, enum sim_node node); /* Now, unless it is running. */

/* Whether the others hold a quorum in every group that is or may come into force. */
bool sim_can_spare(struct sim *sim, const bool spared[SIM_NODE_LIMIT]);

void sim_pause(struct sim *sim, enum sim_node node, uint64_t duration_us); /* Not NEVER. */
void sim_stall_disk(struct sim *sim, enum sim_node node, uint64_t duration_us);
void sim_fill_disk(struct sim *sim, enum sim_node node, uint64_t duration_us); /* Nearly. */

/* A duration of 0 opens the link. */
void sim_block(struct sim *sim, enum sim_node from, enum sim_node to, uint64_t duration_us);
void sim_sever(struct sim *sim, enum sim_node a, enum sim_node b, uint64_t duration_us);
void sim_isolate(struct sim *sim, enum sim_node node, uint64_t duration_us);

/* The connection breaks, and a firewall refuses the next one although the peer lives. */
void sim_refuse(struct sim *sim, enum sim_node from, enum sim_node to);

void sim_set_wall_error(struct sim *sim, enum sim_node node, int64_t error_ms);
void sim_set_clock_rate(struct sim *sim, enum sim_node node, uint64_t rate);
