/* The group's histories: the founding one, and one for each force. Every promise about commits,
 * epochs and leases holds within one branch, and none across two. */
#pragma once

#include "sim.h"

struct sim_branch {
    struct hf_fork fork;
    struct sim_entry *first;     /* The forced entry, or the origin. */
    struct sim_entry *committed; /* The newest entry that any member has called so. */
    uint64_t newest_reign_epoch;
    struct sim_branch *earlier;
};

struct sim_branch *branch_begin(struct sim *sim, struct sim_entry *first,
                                struct sim_entry *committed);

/* The newest that some disk holds. */
struct sim_branch *branch_newest(const struct sim *sim);

bool branch_has_committed(const struct sim_branch *branch, const struct sim_entry *entry);

/* Whether that member's log has removed or replaced the author of the branch since it forked. */
bool branch_is_disowned(const struct sim_branch *branch, const struct sim_member *member);

/* These keep member->branch, and check that the member leaves a branch when and as it should. */
void branch_note_start(struct sim *sim, struct sim_member *member);
void branch_note_message(struct sim *sim, struct sim_member *member,
                         const struct hf_message *message, struct hf_actions actions);
void check_told_branch(struct sim *sim, const struct sim_member *from,
                       const struct hf_message *message);

/* The history that a log shows. */
const struct hf_fork *fork_of(const struct sim_entry *last);
