/* How often each fault and event happened, so that a run which tested nothing shows it. */
#pragma once

#include <stdint.h>
#include <stdio.h>

enum sim_tally {
    TALLY_CRASHES,
    TALLY_POWER_CUTS,
    TALLY_PAUSES,
    TALLY_WIPES,
    TALLY_DISK_STALLS,
    TALLY_DISKS_SHORT,
    TALLY_LINKS_BLOCKED,
    TALLY_WALL_JUMPS,
    TALLY_RATE_CHANGES,
    TALLY_MESSAGES_LOST,
    TALLY_MESSAGES_REPEATED,
    TALLY_MESSAGES_LATE,
    TALLY_DISK_CHANGES_LOST,

    TALLY_STEPS,
    TALLY_MESSAGES,
    TALLY_REFUSALS,
    TALLY_RECONNECTIONS,
    TALLY_FOUNDINGS,
    TALLY_CANDIDACIES,
    TALLY_VOTES,
    TALLY_ELECTIONS,
    TALLY_MAJORITIES_LOST,
    TALLY_HANDOVERS,
    TALLY_HANDOVERS_FAILED,
    TALLY_GROUP_CHANGES,
    TALLY_READMISSIONS,
    TALLY_ADDITIONS,
    TALLY_PROMOTIONS,
    TALLY_REMOVALS,
    TALLY_NEW_ADDRESSES,
    TALLY_REGENCIES,
    TALLY_STALLS_REPORTED,
    TALLY_WAYS_MADE,
    TALLY_CLEAN_STOPS,
    TALLY_DEGRADATIONS,
    TALLY_TIE_BREAK_MOVES,
    TALLY_FORCES,
    TALLY_DATA_GIVEN_UP,
    TALLY_COMMITS,
    TALLY_CUTS,
    TALLY_CHECKPOINTS,
    TALLY_RELEASES,
    TALLY_COPIES,
    TALLY_COPIES_INTERRUPTED,

    TALLY_SYNC_WRITES,
    TALLY_ASYNC_WRITES,
    TALLY_ASYNC_WRITES_LOST,
    TALLY_LEASE_READS,
    TALLY_ROUND_READS,
    TALLY_UNAVAILABLE,
    TALLY_OUTCOMES_UNKNOWN,
    TALLY_COUNT
};

struct sim_totals {
    uint64_t of[TALLY_COUNT];
    uint64_t simulated_us;
};

const char *tally_name(enum sim_tally tally);
void totals_add(struct sim_totals *sum, const struct sim_totals *more);
void totals_print(const struct sim_totals *totals, FILE *out);
