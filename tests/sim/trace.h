/* A run in words, one line for each thing that happens: true time, member, and what it was.
 * Nothing here affects the run, and nothing is written unless the options name a stream. */
#pragma once

#include <inttypes.h>

#include "sim.h"

/* Prints a position, or an entry's, as EPOCH.INDEX. */
#define POSITION_FORMAT "%" PRIu64 ".%" PRIu64
#define POSITION_OF(entry) epoch_of(entry), index_of(entry)

/* `member` is NULL for what concerns the whole group. */
void trace(const struct sim *sim, const struct sim_member *member, const char *format, ...)
    HF_PRINTF(3, 4);

void trace_event(const struct sim *sim, const struct sim_member *member,
                 const struct hf_event *event);
void trace_action(const struct sim *sim, const struct sim_member *member,
                  const struct hf_action *action);
void trace_view(const struct sim *sim, const struct sim_member *member);
void trace_group(const struct sim *sim, const struct sim_member *author,
                 const struct hf_group *group);
void trace_options(const struct sim *sim);
