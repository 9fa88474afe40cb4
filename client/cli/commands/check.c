/* `holdfast check`, which compares the members' data. */
#include <inttypes.h>

#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "client/cli/progress.h"
#include "client/cli/readers.h"
#include "proto/limits.h"

#define DEFAULT_WAIT_MS 300000

static const struct tool_option option_wait = {"--wait", "DURATION",
                                               "for the members to finish (default 5m)"};

static const struct {
    const char *name;
    const char *complaint; /* After the member's id. */
} results[] = {
    [HF_CHECK_UNKNOWN] = {"unknown", "gave a result that is newer than this tool"},
    [HF_CHECK_SAME] = {"same", NULL},
    [HF_CHECK_DIFFERS] = {"differs", "holds other data than the rest"},
    [HF_CHECK_DAMAGED] = {"damaged", "has damaged files"},
    [HF_CHECK_DOWN] = {"down", "is down, so it was not checked"},
    [HF_CHECK_TOO_SLOW] = {"too-slow", "did not finish in time (give a longer --wait)"},
    [HF_CHECK_FAILED] = {"failed", "could not run the check (its log says why)"},
};

static bool has_digest(const struct hf_member_check *member)
{
    return member->result == HF_CHECK_SAME || member->result == HF_CHECK_DIFFERS;
}

static void print_check_json(const struct hf_check_report *report)
{
    json_t *members = json_array();
    for (size_t i = 0; i < report->member_count; i++) {
        const struct hf_member_check *member = report->members[i];
        bool has = has_digest(member);
        json_array_append_new(
            members,
            json_pack("{s:s, s:s, s:o, s:o}", "id", member->id, "result",
                      results[member->result].name, "digest",
                      has ? json_sprintf("%016" PRIx64, member->digest) : json_null(), "keys",
                      has ? json_integer((json_int_t)member->key_count) : json_null()));
    }
    print_json(json_pack("{s:b, s:o, s:o}", "passed", report->passed, "marker",
                         json_of_version(report->marker), "members", members),
               "\n");
}

static void print_check_text(const struct hf_check_report *report)
{
    int id_width = (int)strlen("ID");
    for (size_t i = 0; i < report->member_count; i++)
        id_width = (int)hf_max(id_width, strlen(report->members[i]->id));
    printf("%-*s  %-8s  %-16s  KEYS\n", id_width, "ID", "RESULT", "DIGEST");
    for (size_t i = 0; i < report->member_count; i++) {
        const struct hf_member_check *member = report->members[i];
        printf("%-*s  %-8s  ", id_width, member->id, results[member->result].name);
        if (has_digest(member))
            printf("%016" PRIx64 "  %" PRIu64 "\n", member->digest, member->key_count);
        else
            printf("%-16s  -\n", "-");
    }
    if (report->passed)
        printf("\nevery member holds the same data as of entry %" PRIu64 ".%" PRIu64 "\n",
               report->marker.epoch, report->marker.index);
}

/* HF_NOT_FOUND is how a command says "no". */
static enum hf_status complain(const struct hf_check_report *report, struct hf_error *err)
{
    struct hf_buffer text = {0};
    enum hf_status status = HF_UNAVAILABLE;
    for (size_t i = 0; i < report->member_count; i++) {
        const struct hf_member_check *member = report->members[i];
        if (member->result == HF_CHECK_DIFFERS || member->result == HF_CHECK_DAMAGED)
            status = HF_NOT_FOUND;
        if (member->result != HF_CHECK_SAME)
            hf_buffer_printf(&text, "%smember %s %s", hf_buffer_size(&text) == 0 ? "" : "; ",
                             member->id, results[member->result].complaint);
    }
    hf_error_set(err, "the check did not pass: %.*s", (int)hf_buffer_size(&text),
                 hf_buffer_data(&text));
    hf_buffer_free(&text);
    return status;
}

static enum hf_status run_check(struct job *job, struct hf_error *err)
{
    uint64_t wait_ms = DEFAULT_WAIT_MS;
    if (read_duration(job, &option_wait, 1, HF_WAIT_LIMIT_MS, &wait_ms, err) != HF_OK)
        return HF_INVALID;

    struct hf_check_report *report;
    struct stopwatch stopwatch;
    start_stopwatch(&stopwatch, "the members are reading their data");
    enum hf_status status = hf_check(use_client(job), wait_ms, NULL, &report, err);
    stop_stopwatch(&stopwatch);
    if (status != HF_OK)
        return status;
    (job->json ? print_check_json : print_check_text)(report);
    if (!report->passed)
        status = complain(report, err);
    hf_check_report_free(report);
    return status;
}

const struct command check_command = {
    .name = "check",
    .operands = "",
    .options = OPTIONS(&option_wait),
    .summary = "Compare the members' data, while they serve",
    .details = "Each member digests all that it stores as of one entry of the log. Exits 1 if a\n"
               "member differs or is damaged, and 3 if one is down or did not finish.",
    .run = run_check,
};
