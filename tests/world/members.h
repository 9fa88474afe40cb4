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

/* Whether every seat of a settled group belongs to a disk that exists. */
bool group_is_whole(struct world *world);
