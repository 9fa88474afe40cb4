/* Founding a group: the lowest id calls the roll, and writes the first entry once every member has
 * answered that it is empty. Private to the core. Messages come from any epoch. */
#pragma once

#include "replication/core/state.h"

/* Whether it is for this member to call the roll. */
bool hf_founding_is_ours(const struct hf_replica *replica);

void hf_founding_call_roll(struct hf_replica *replica);
void hf_founding_on_roll_call(struct hf_replica *replica, const struct hf_message *message);
void hf_founding_on_reply(struct hf_replica *replica, struct hf_peer *peer,
                          const struct hf_message *message);
