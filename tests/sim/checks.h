/* The promises, checked by an observer that sees every disk and the true time. It shares no
 * reasoning with the core: it counts its own quorums. A broken promise ends in sim_fail(). */
#pragma once

#include "client.h"

struct sim_checks *checks_create(void);
void checks_free(struct sim_checks *checks);

/* The newest entry that any member has called committed, in the newest history. */
struct sim_entry *checks_committed(const struct sim *sim);

/* Call before a wipe: what that disk vouched for while it lasted still counts. */
void checks_remember_disk(struct sim *sim, const struct sim_disk *disk);

void check_step(struct sim *sim, struct sim_member *member, const struct hf_replica_view *before);

/* Each before the thing is done. */
void check_new_entry(struct sim *sim, struct sim_member *author, struct sim_entry *entry);
void check_drop(struct sim *sim, const struct sim_member *member, struct sim_entry *new_last);
void check_message(struct sim *sim, const struct sim_member *from,
                   const struct hf_message *message);
void check_reply(struct sim *sim, const struct sim_member *member,
                 const struct sim_request *request, const struct sim_entry *entry);
