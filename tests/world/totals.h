/* Counts of what runs did, which show that the faults struck and the checks had work. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum tally {
    TALLY_SEEDS,
    TALLY_SEEDS_FAILED,
    TALLY_SIMULATED_MS,

    TALLY_CRASHES,
    TALLY_CLEAN_STOPS,
    TALLY_PAUSES,
    TALLY_POWER_CUTS,
    TALLY_BLACKOUTS,
    TALLY_WRITES_DROPPED,
    TALLY_WRITES_TORN,
    TALLY_NAMES_UNDONE,
    TALLY_WIPES,
    TALLY_DISK_STALLS,
    TALLY_FULL_DISKS,
    TALLY_NO_SPACE,
    TALLY_PARTITIONS,
    TALLY_ONE_WAY_PARTITIONS,
    TALLY_PARTIAL_PARTITIONS,
    TALLY_FIREWALLS,
    TALLY_CONNECTIONS_BROKEN,
    TALLY_BLACK_HOLES,
    TALLY_PACKETS_LATE,
    TALLY_CLOCK_DRIFTS,
    TALLY_CLOCK_JUMPS,
    TALLY_SWITCHOVERS,
    TALLY_MODE_CHANGES,
    TALLY_VOTERS_JOINED,
    TALLY_WITNESSES_JOINED,
    TALLY_NON_VOTERS_JOINED,
    TALLY_REMOVALS,
    TALLY_REMOVALS_OF_DEAD,
    TALLY_FORCES,
    TALLY_FORCES_AFTER_CHANGES,
    TALLY_CHANGES_AFTER_FORCES,

    TALLY_PASSES,
    TALLY_PACKETS,
    TALLY_ELECTIONS,
    TALLY_LOG_CUTS,
    TALLY_STORE_COMMITS,
    TALLY_COPIES,
    TALLY_READMISSIONS,
    TALLY_DEGRADED_PAIRS,
    TALLY_SYNC_WRITES,
    TALLY_ASYNC_WRITES,
    TALLY_ASYNC_WRITES_LOST,
    TALLY_FORCED_WRITES_LOST,
    TALLY_READS,
    TALLY_STALE_READS,
    TALLY_LOCKS,
    TALLY_DELIVERIES,
    TALLY_REDELIVERIES,
    TALLY_STALE_RECEIPTS,
    TALLY_RETRIES,
    TALLY_UNAVAILABLE,
    TALLY_OVER_QUOTA,
    TALLY_TOO_FEW_COPIES,
    TALLY_UNKNOWN,
    TALLY_COUNT
};

struct totals {
    uint64_t of[TALLY_COUNT];
};

void totals_add(struct totals *sum, const struct totals *more);

/* A line for each tally: its count, then its name. */
void totals_print(const struct totals *totals, FILE *out);

/* Adds what totals_print() wrote, and skips other lines. False unless it finds every tally. */
bool totals_read(struct totals *sum, FILE *in);

/* Names each tally that is 0, and returns whether there is none. */
bool totals_are_complete(const struct totals *totals, FILE *out);
