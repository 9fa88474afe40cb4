/* Starting and ending the members' processes, as their supervisors would. */
#pragma once

#include "world.h"

/* Gives the world one more machine, which is off. */
struct member *member_create(struct world *world);

/* Does nothing if it is running. */
void member_start(struct member *member);

/* Each starts it again after `down_us`. */
void member_crash(struct member *member, uint64_t down_us);
void member_cut_power(struct member *member, uint64_t down_us);
void member_wipe(struct member *member, uint64_t down_us);

/* Any that belongs to the group. */
struct member *any_member(struct world *world);

/* The running primary of the newest epoch, or NULL. */
struct member *primary_of(struct world *world);

/* A full member besides this one that has its seat, or NULL. */
struct member *other_voter(const struct member *member);

/* The primary's group, if it serves and no change is under way; otherwise NULL. */
const struct hf_group *settled_group(struct world *world);

const struct hf_seat *seat_of(const struct member *member,
                              const struct hf_group *group); /* Or NULL. */
bool has_its_seat(const struct member *member, const struct hf_group *group);

/* Whether the group is settled, and is what the operator wants, with the disks that exist now. */
bool group_is_whole(struct world *world);
