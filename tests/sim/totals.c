#include "totals.h"

#include <inttypes.h>

#include "base/check.h"

static const char *const names[] = {
    [TALLY_CRASHES] = "crashes",
    [TALLY_POWER_CUTS] = "power cuts",
    [TALLY_PAUSES] = "pauses",
    [TALLY_WIPES] = "disks wiped",
    [TALLY_DISK_STALLS] = "disks stalled",
    [TALLY_DISKS_SHORT] = "disks short of room",
    [TALLY_LINKS_BLOCKED] = "one-way links blocked",
    [TALLY_WALL_JUMPS] = "wall clock jumps",
    [TALLY_RATE_CHANGES] = "clock rate changes",
    [TALLY_MESSAGES_LOST] = "messages lost",
    [TALLY_MESSAGES_REPEATED] = "messages repeated",
    [TALLY_MESSAGES_LATE] = "messages late",
    [TALLY_DISK_CHANGES_LOST] = "unsynced disk changes lost",
    [TALLY_STEPS] = "steps of the core",
    [TALLY_MESSAGES] = "messages sent",
    [TALLY_REFUSALS] = "connections refused",
    [TALLY_RECONNECTIONS] = "connections made",
    [TALLY_FOUNDINGS] = "groups founded",
    [TALLY_CANDIDACIES] = "candidacies",
    [TALLY_VOTES] = "votes granted",
    [TALLY_ELECTIONS] = "primaries elected",
    [TALLY_MAJORITIES_LOST] = "primaries that lost their majority",
    [TALLY_HANDOVERS] = "switchovers",
    [TALLY_HANDOVERS_FAILED] = "switchovers given up",
    [TALLY_GROUP_CHANGES] = "changes of mode or members",
    [TALLY_READMISSIONS] = "readmissions begun",
    [TALLY_ADDITIONS] = "members added",
    [TALLY_PROMOTIONS] = "newcomers given a vote",
    [TALLY_REMOVALS] = "removals begun",
    [TALLY_NEW_ADDRESSES] = "addresses changed",
    [TALLY_REGENCIES] = "candidacies as a regent",
    [TALLY_STALLS_REPORTED] = "stalled disks reported",
    [TALLY_WAYS_MADE] = "switchovers to a fitter member",
    [TALLY_CLEAN_STOPS] = "clean stops",
    [TALLY_DEGRADATIONS] = "pairs degraded",
    [TALLY_TIE_BREAK_MOVES] = "tie-breaks moved",
    [TALLY_FORCES] = "histories forced",
    [TALLY_DATA_GIVEN_UP] = "members that gave up their data",
    [TALLY_COMMITS] = "entries committed",
    [TALLY_CUTS] = "logs cut",
    [TALLY_CHECKPOINTS] = "checkpoints",
    [TALLY_RELEASES] = "logs released",
    [TALLY_COPIES] = "full copies installed",
    [TALLY_COPIES_INTERRUPTED] = "crashes between a copy and its log",
    [TALLY_SYNC_WRITES] = "writes acknowledged once committed",
    [TALLY_ASYNC_WRITES] = "writes acknowledged before commit",
    [TALLY_ASYNC_WRITES_LOST] = "of those, lost within the lag",
    [TALLY_LEASE_READS] = "reads under a lease",
    [TALLY_ROUND_READS] = "reads confirmed by a round",
    [TALLY_UNAVAILABLE] = "requests unavailable",
    [TALLY_OUTCOMES_UNKNOWN] = "writes of unknown outcome",
};
_Static_assert(HF_COUNT_OF(names) == TALLY_COUNT, "the table must reach the last tally");

const char *tally_name(enum sim_tally tally)
{
    return names[tally];
}

void totals_add(struct sim_totals *sum, const struct sim_totals *more)
{
    for (size_t tally = 0; tally < TALLY_COUNT; tally++)
        sum->of[tally] += more->of[tally];
    sum->simulated_us += more->simulated_us;
}

void totals_print(const struct sim_totals *totals, FILE *out)
{
    fprintf(out, "%12" PRIu64 "  simulated seconds\n", totals->simulated_us / 1000000);
    for (size_t tally = 0; tally < TALLY_COUNT; tally++)
        fprintf(out, "%12" PRIu64 "  %s\n", totals->of[tally], names[tally]);
}
