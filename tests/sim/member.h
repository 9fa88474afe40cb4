/* The server's part, in miniature: it starts a replica from the disk, feeds it events, carries out
 * its actions, and takes checkpoints. It ticks only when the replica asks, unless the weather adds
 * more, so a timer that the core forgets to ask for shows. */
#pragma once

#include "sim.h"

void member_init(struct sim *sim, struct sim_member *member, enum sim_node node);
void member_free(struct sim_member *member);

void member_start(struct sim *sim, struct sim_member *member);
void member_stop(struct sim *sim, struct sim_member *member); /* Leaves the disk to the caller. */

/* Fills in the time. Returns the number of actions that came of it. */
size_t member_step(struct sim *sim, struct sim_member *member, struct hf_event event);

/* Does nothing to a member that is down or paused. */
void member_tell(struct sim *sim, struct sim_member *member, struct hf_event event);
bool member_is_awake(const struct sim *sim, const struct sim_member *member);

/* Gives it an empty data directory. It must be down. */
void member_replace_disk(struct sim *sim, struct sim_member *member, bool joining);

uint64_t member_due_us(const struct sim_member *member);
void member_run(struct sim *sim, struct sim_member *member); /* One timer that is due. */

/* Checkpoints what is committed and synced, and releases the log behind it. */
void member_checkpoint(struct sim *sim, struct sim_member *member);

/* Begins to install a copy if it comes from the member's primary and is newer than its own
 * checkpoint. */
void member_offer_copy(struct sim *sim, struct sim_member *member, const struct sim_member *from,
                       uint64_t epoch, struct sim_entry *copy);

bool member_has_lease(const struct sim *sim, const struct sim_member *member);
