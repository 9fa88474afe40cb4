/* The end of a random run: the faults stop, first for a quorum and then for all, and the group must
 * come back. An operator steps in only where the docs say that one is needed. */
#pragma once

#include "sim.h"

void check_quorum_recovers(struct sim *sim);
void check_everyone_recovers(struct sim *sim);
