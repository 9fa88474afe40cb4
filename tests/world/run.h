/* One seed's run, from the founding of its group to the verdict. */
#pragma once

#include "totals.h"

/* Call once in each process that runs seeds. */
void run_prepare(void);

/* Does not return if a promise is broken: see os_fail(). `trace` may be NULL. */
struct totals run_seed(uint64_t seed, FILE *trace);
