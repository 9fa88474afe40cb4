#include "totals.h"

#include <inttypes.h>

#include "base/parse.h"

static const char *const names[] = {
    [TALLY_SEEDS] = "seeds passed",
    [TALLY_SEEDS_FAILED] = "seeds failed",
    [TALLY_SIMULATED_MS] = "simulated milliseconds",
    [TALLY_CRASHES] = "crashes",
    [TALLY_CLEAN_STOPS] = "clean stops",
    [TALLY_PAUSES] = "pauses",
    [TALLY_POWER_CUTS] = "power cuts of one member",
    [TALLY_BLACKOUTS] = "power cuts of every member",
    [TALLY_WRITES_DROPPED] = "files that lost their unsynced writes",
    [TALLY_WRITES_TORN] = "files that kept a torn part of them",
    [TALLY_NAMES_UNDONE] = "unsynced changes to directories undone",
    [TALLY_WIPES] = "disks wiped",
    [TALLY_DISK_STALLS] = "disks stalled",
    [TALLY_FULL_DISKS] = "disks filled",
    [TALLY_NO_SPACE] = "writes that found no space",
    [TALLY_PARTITIONS] = "partitions",
    [TALLY_ONE_WAY_PARTITIONS] = "one-way partitions",
    [TALLY_PARTIAL_PARTITIONS] = "partial partitions",
    [TALLY_FIREWALLS] = "firewalls that refuse connections",
    [TALLY_CONNECTIONS_BROKEN] = "connections broken",
    [TALLY_BLACK_HOLES] = "connections black-holed",
    [TALLY_PACKETS_LATE] = "packets delayed past other connections' packets",
    [TALLY_CLOCK_DRIFTS] = "changes of a clock's rate",
    [TALLY_CLOCK_JUMPS] = "jumps of a wall clock",
    [TALLY_SWITCHOVERS] = "switchovers",
    [TALLY_MODE_CHANGES] = "changes of mode",
    [TALLY_VOTERS_JOINED] = "voters joined",
    [TALLY_WITNESSES_JOINED] = "witnesses joined",
    [TALLY_NON_VOTERS_JOINED] = "non-voting members joined",
    [TALLY_REMOVALS] = "members removed",
    [TALLY_REMOVALS_OF_DEAD] = "of those, lost for good",
    [TALLY_FORCES] = "failovers forced",
    [TALLY_FORCES_AFTER_CHANGES] = "of those, after a change of members",
    [TALLY_CHANGES_AFTER_FORCES] = "changes of members after a force",
    [TALLY_PASSES] = "passes of members' loops",
    [TALLY_PACKETS] = "packets",
    [TALLY_ELECTIONS] = "primaries elected",
    [TALLY_LOG_CUTS] = "logs cut",
    [TALLY_STORE_COMMITS] = "commits to the store",
    [TALLY_COPIES] = "full copies installed",
    [TALLY_READMISSIONS] = "readmissions begun",
    [TALLY_DEGRADED_PAIRS] = "pairs degraded",
    [TALLY_SYNC_WRITES] = "writes acknowledged in sync mode",
    [TALLY_ASYNC_WRITES] = "writes acknowledged in async mode",
    [TALLY_ASYNC_WRITES_LOST] = "of those, lost within the lag",
    [TALLY_FORCED_WRITES_LOST] = "acknowledged writes dropped by a force",
    [TALLY_READS] = "fresh reads",
    [TALLY_STALE_READS] = "stale reads",
    [TALLY_LOCKS] = "locks granted",
    [TALLY_DELIVERIES] = "first deliveries from a queue",
    [TALLY_REDELIVERIES] = "later deliveries",
    [TALLY_STALE_RECEIPTS] = "stale receipts refused",
    [TALLY_RETRIES] = "tagged writes sent again",
    [TALLY_UNAVAILABLE] = "writes refused or unavailable",
    [TALLY_OVER_QUOTA] = "refusals for --max-data",
    [TALLY_TOO_FEW_COPIES] = "refusals for --min-copies",
    [TALLY_UNKNOWN] = "writes of unknown outcome",
};
_Static_assert(HF_COUNT_OF(names) == TALLY_COUNT, "the table must reach the last tally");

void totals_add(struct totals *sum, const struct totals *more)
{
    for (size_t tally = 0; tally < TALLY_COUNT; tally++)
        sum->of[tally] += more->of[tally];
}

void totals_print(const struct totals *totals, FILE *out)
{
    for (size_t tally = 0; tally < TALLY_COUNT; tally++)
        fprintf(out, "%12" PRIu64 "  %s\n", totals->of[tally], names[tally]);
}

/* Returns TALLY_COUNT for a line that is no tally's. */
static size_t parse_line(struct hf_slice line, uint64_t *count)
{
    const char *space = memchr(line.data, ' ', line.size);
    if (space == NULL || !hf_parse_u64(hf_slice_of(line.data, space - line.data), count))
        return TALLY_COUNT;
    struct hf_slice name = hf_slice_trim(hf_slice_skip(line, space - line.data));
    size_t tally = 0;
    while (tally < TALLY_COUNT && !hf_slice_is_word(name, names[tally]))
        tally++;
    return tally;
}

bool totals_read(struct totals *sum, FILE *in)
{
    size_t lines[TALLY_COUNT] = {0};
    for (char line[256]; fgets(line, sizeof(line), in) != NULL;) {
        uint64_t count = 0;
        size_t tally = parse_line(hf_slice_trim(hf_slice_of_text(line)), &count);
        if (tally < TALLY_COUNT) {
            sum->of[tally] += count;
            lines[tally]++;
        }
    }
    for (size_t tally = 0; tally < TALLY_COUNT; tally++) {
        if (lines[tally] == 0 || lines[tally] != lines[0])
            return false;
    }
    return true;
}

bool totals_are_complete(const struct totals *totals, FILE *out)
{
    bool complete = true;
    for (size_t tally = 0; tally < TALLY_COUNT; tally++) {
        if (totals->of[tally] == 0 && tally != TALLY_SEEDS_FAILED) {
            fprintf(out, "never happened: %s\n", names[tally]);
            complete = false;
        }
    }
    return complete;
}
