/* The primary's office: heartbeats and the lease, committing and acknowledging. Private to the
 * core. Except for the first, these are called on a primary only. */
#pragma once

#include "replication/core/state.h"

void hf_primary_take_office(struct hf_replica *replica);

uint64_t hf_primary_next_tick_us(const struct hf_replica *replica);
void hf_primary_on_tick(struct hf_replica *replica);
void hf_primary_on_heartbeat_reply(struct hf_replica *replica, struct hf_peer *peer,
                                   const struct hf_message *message);
void hf_primary_send_heartbeats(struct hf_replica *replica);
void hf_primary_propose(struct hf_replica *replica, struct hf_slice payload);

/* Only while serving, and once the newest GROUP entry has committed. It invalidates peers. */
void hf_primary_change_group(struct hf_replica *replica, const struct hf_group *group);

/* Draws the consequences of whatever a step changed. It may end the office. */
void hf_primary_advance(struct hf_replica *replica);

bool hf_primary_hears(const struct hf_replica *replica, const struct hf_peer *peer);

/* It is heard, has a vote and a disk that works, and has not stopped or said that it will. */
bool hf_primary_can_rely_on(const struct hf_replica *replica, const struct hf_peer *peer);

/* Its disk is close to the commit index; and, for the second, close in time to the log's end. */
bool hf_primary_is_near(const struct hf_replica *replica, const struct hf_peer *peer);
bool hf_primary_keeps_up(const struct hf_replica *replica, const struct hf_peer *peer);
