/* What the tests of spaces add to the commands' fixture. */
#pragma once

#include "server/commands/spaces/spaces.h"
#include "tests/commands/fixture.h"

/* As a member that has just become primary, with this quota and this much memory for uses. */
void take_office(struct fixture *fixture, uint64_t data_limit, size_t memory_limit);

/* One slice of the background's work; returns whether there is more. The second does it all. */
bool tend_once(struct fixture *fixture);
void tend(struct fixture *fixture);

/* Moves everything to LMDB, which rids the overlay of deleted keys. */
void checkpoint(struct fixture *fixture);

/* A number from SPACE.LIST. */
uint64_t reported(struct fixture *fixture, const char *prefix, const char *name);

/* Sets keys "PREFIX00000" and so on, from `first`, which take `size` bytes each in all. */
void fill(struct fixture *fixture, const char *prefix, size_t first, size_t count, size_t size);
size_t count_present(struct fixture *fixture, const char *prefix, size_t first, size_t count);

void assert_starts_with(const char *text, const char *start);
