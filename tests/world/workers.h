/* Clients that put orders in a queue, take them and acknowledge them, through any member. They
 * repeat nothing. After the faults they go on until every order has been delivered. */
#pragma once

#include "world.h"

void workers_start(struct world *world);

/* Whether no request is under way, and no order that must be delivered is outstanding. */
bool workers_are_done(const struct world *world);
