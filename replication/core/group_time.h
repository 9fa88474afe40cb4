/* Group time, which deadlines are in. Private to the core.
 *
 * It advances with the primary's monotonic clock, reaches the others in entries and heartbeats,
 * and never falls behind an entry. It steps forward to the wall clock only as far as a majority of
 * wall clocks has come, so one wrong clock expires nothing. */
#pragma once

#include "replication/core/state.h"

void hf_time_note_entry(struct hf_replica *replica, uint64_t time_ms);

/* Takes over the primary's time, so that our own clock's drift does not add up. */
void hf_time_follow(struct hf_replica *replica, uint64_t time_ms);

void hf_time_note_wall(const struct hf_replica *replica, struct hf_peer *peer, uint64_t wall_ms);

/* Finds what a majority's wall clocks read, and moves group time up to it. Returns false if too few
 * have been heard lately. */
bool hf_time_agree(struct hf_replica *replica);

/* A member that leads alone straight after its start has only its own wall clock to say how long
 * the group was off, and trusts it this once. */
void hf_time_take_office(struct hf_replica *replica);
