/* Writing pieces to the group, in the order in which they are given. Failures are latched in the
 * fault. Threads: the one that opened it. */
#pragma once

#include "client/import/piece.h"
#include "client/import/tally.h"

struct intake;

struct intake *intake_open(struct hf_client *client, uint64_t patience_ms, struct tally *tally,
                           struct fault *fault);

/* Waits for every write. A key whose last piece is missing is left out. */
void intake_close(struct intake *intake);

size_t intake_value_limit(const struct intake *intake);

/* The piece is within the group's limits. A key's deadline is that of its last piece. */
void intake_add(struct intake *intake, const struct piece *piece);
