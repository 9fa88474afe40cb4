/* An operator's commands, sent as the tool would send them. Nobody waits for the answers. */
#pragma once

#include "world.h"

/* Keeps asking for what is still wanted: a removal, a force, or a primary under manual failover. */
void operator_start(struct world *world);

/* `heir` may be NULL, to let the primary choose. */
void operator_switch_over(struct member *asked, const struct member *heir);
void operator_set_mode(struct member *asked, bool async);
