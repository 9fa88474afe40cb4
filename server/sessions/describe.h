/* What a change to this layer's records means, for a person. Threads: any. */
#pragma once

#include "proto/lost.h"
#include "server/storage/effects.h"

/* Fills in the database, operation, key, user and value of *write, which then borrows from the
 * effect and from `room`. Returns false for bookkeeping, which other changes account for. */
bool hf_sessions_describe(unsigned shelf, const struct hf_effect *effect,
                          struct hf_lost_write *write, struct hf_buffer *room);
