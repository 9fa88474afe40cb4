/* What goes wrong, and when. */
#pragma once

#include "world.h"

/* Some of the kinds, for plan.faults. A run with few goes deeper into them than one with all. */
uint64_t faults_choose(void);

void faults_begin(struct world *world);

/* The member has logged something, which is often a bad moment for a fault. */
void faults_on_news(struct member *member);

/* Mends everything, and starts every member. */
void faults_end(struct world *world);
