/* What a change to the records of spaces, limits and users means, for a person.
 *
 * They fill in the database, operation, key and value of *write, which then borrows from the effect
 * and from `room`. They return false if there is nothing to say. Threads: any. */
#pragma once

#include "proto/lost.h"
#include "server/storage/effects.h"

/* For HF_SHELF_SPACES and HF_SHELF_TOMBSTONES. One effect may take several lines, from 0. */
bool hf_spaces_describe(unsigned shelf, const struct hf_effect *effect, size_t line,
                        struct hf_lost_write *write, struct hf_buffer *room);

/* For HF_SHELF_SETTINGS. The line has no hash. */
bool hf_accounts_describe(const struct hf_effect *effect, struct hf_lost_write *write,
                          struct hf_buffer *room);

bool hf_limits_describe(const struct hf_effect *effect, struct hf_lost_write *write);
