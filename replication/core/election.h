/* Choosing the primary. Private to the core.
 *
 * A member first sounds out the others, which changes nothing, and stands only if a quorum would
 * vote for it. One that is cut off or removed therefore never raises the epoch or unseats anybody.
 *
 * Under manual failover only the appointed member stands, or one that an operator chose. If its log
 * is behind, one that is not stands as its regent: it never serves, and hands over. */
#pragma once

#include "replication/core/state.h"

void hf_election_start(struct hf_replica *replica);
void hf_election_on_tick(struct hf_replica *replica);
void hf_election_on_refused(struct hf_replica *replica, const struct hf_id *peer);
void hf_election_on_vote_saved(struct hf_replica *replica);
void hf_election_on_order(struct hf_replica *replica);

void hf_election_begin_round(struct hf_replica *replica);
void hf_election_ask_everyone(struct hf_replica *replica, enum hf_message_kind kind);

/* Appends a group that no primary has, and stands under it in that epoch. */
void hf_election_proclaim(struct hf_replica *replica, struct hf_group *group, uint64_t epoch);

/* These come from any epoch. */
void hf_election_on_enquiry(struct hf_replica *replica, const struct hf_message *message);
void hf_election_on_enquiry_reply(struct hf_replica *replica, struct hf_peer *peer,
                                  const struct hf_message *message);
void hf_election_on_pre_vote(struct hf_replica *replica, const struct hf_message *message);
void hf_election_on_pre_vote_reply(struct hf_replica *replica, struct hf_peer *peer,
                                   const struct hf_message *message);

/* Whether a lease may rest on our taking no notice of this VOTE, its epoch included. */
bool hf_election_must_ignore(const struct hf_replica *replica, const struct hf_message *vote);

/* These come from the current epoch. */
bool hf_election_would_vote(const struct hf_replica *replica, const struct hf_message *vote);
void hf_election_on_vote(struct hf_replica *replica, const struct hf_message *message);
void hf_election_on_vote_reply(struct hf_replica *replica, struct hf_peer *peer,
                               const struct hf_message *message);
void hf_election_on_take_over(struct hf_replica *replica);

void hf_election_leap(struct hf_replica *replica, uint64_t epoch); /* For a primary. */
