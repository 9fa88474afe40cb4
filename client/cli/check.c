#include "client/cli/check.h"

#include <inttypes.h>

#include "base/parse.h"
#include "proto/limits.h"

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

enum hf_status prepare_check(struct job *job, struct hf_error *err)
{
    const char *wait = job->invocation->options[OPTION_WAIT];
    uint64_t *wait_ms = &job->wait.wait_ms;
    if (hf_parse_duration(wait == NULL ? "5m" : wait, wait_ms, err) != HF_OK) {
        hf_error_wrap(err, "--wait");
        return HF_INVALID;
    }
    if (*wait_ms == 0 || *wait_ms > HF_WAIT_LIMIT_MS)
        return hf_fail(err, HF_INVALID, "--wait is out of range: give 1ms to 1h");
    return HF_OK;
}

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

enum hf_status run_check(struct hf_client *client, const struct job *job, struct hf_error *err)
{
    struct hf_check_report *report;
    enum hf_status status = hf_check(client, job->wait.wait_ms, NULL, &report, err);
    if (status != HF_OK)
        return status;
    (job->json ? print_check_json : print_check_text)(report);
    if (!report->passed)
        status = complain(report, err);
    hf_check_report_free(report);
    return status;
}

void add_condition_json(json_t *object, const struct hf_member_report *member)
{
    json_object_set_new(object, "damaged", json_boolean(member->is_damaged));
    json_object_set_new(object, "scrubbed_ms",
                        member->scrubbed_ms == 0 ? json_null()
                                                 : json_integer((json_int_t)member->scrubbed_ms));
    json_object_set_new(object, "lost_writes", json_integer((json_int_t)member->lost_count));
}

void print_conditions(const struct hf_group_report *report)
{
    const char *gap = "\n";
    for (size_t i = 0; i < report->member_count; i++) {
        const struct hf_member_report *member = report->members[i];
        if (!member->is_damaged && member->lost_count == 0 && member->scrubbed_ms == 0)
            continue;
        fputs(gap, stdout);
        gap = "";
        if (member->is_damaged) {
            printf("%s has damaged files: see its log\n", member->id);
        } else if (member->scrubbed_ms != 0) {
            printf("%s was last scrubbed at ", member->id);
            print_time(member->scrubbed_ms);
            putchar('\n');
        }
        if (member->lost_count > 0)
            printf("%s has saved %" PRIu64
                   " lost writes: run `holdfast lost` on its data directory\n",
                   member->id, member->lost_count);
    }
}
