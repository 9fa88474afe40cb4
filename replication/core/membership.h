/* The primary's changes to the group: those that an operator asks for, and those that follow by
 * themselves. One is under way at a time. Private to the core. */
#pragma once

#include "replication/core/state.h"

bool hf_membership_is_changing(const struct hf_replica *replica);

/* Only one that has been judged, and is allowed. */
void hf_membership_amend(struct hf_replica *replica, const struct hf_amendment *amendment);

void hf_membership_set_mode(struct hf_replica *replica, enum hf_mode mode);

/* Appends the next change that is due, if any. */
void hf_membership_advance(struct hf_replica *replica);
