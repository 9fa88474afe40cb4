/* What is checked inside the members, at the end of each pass of their loops: one primary to an
 * epoch, and one lease at a time. It also keeps the world's terms and epochs up to date. */
#pragma once

#include "world.h"

/* What is known of it, which at first is nothing. */
struct epoch *epoch_numbered(struct world *world, uint64_t number);

/* A line of the member's log. */
void watch_line(struct member *member, const char *line);

/* The contents that every member has, once all have committed the primary's whole log; until then
 * NULL. Fails if they differ. */
const struct contents *watch_final_contents(struct world *world);

/* Call it before the member's insides go away. */
void watch_no_more(struct member *member);

/* How many members have ever synced their logs that far. */
size_t watch_copies_of(struct world *world, uint64_t index);
