#include "client/cli/commands/status_text.h"

#include <inttypes.h>

#include "base/plural.h"
#include "client/cli/columns.h"
#include "client/cli/commands/group_output.h"
#include "client/cli/tool.h"
#include "client/cli/units.h"

#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define YELLOW "\033[1;33m"
#define PLAIN "\033[0m"

enum {
    LATE_MS = 1000,
    NEARLY_FULL_PERCENT = 90,
};

static double percent_full(const struct hf_group_report *report)
{
    return report->data_limit == 0 ? 0
                                   : 100 * (double)report->data_size / (double)report->data_limit;
}

HF_PRINTF(2, 3) static void warn(struct hf_buffer *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    hf_buffer_printf(warnings, "warning      ");
    hf_buffer_vprintf(warnings, format, arguments);
    hf_buffer_printf(warnings, "\n");
    va_end(arguments);
}

static void warn_of_member(struct hf_buffer *warnings, const struct hf_member_report *member)
{
    if (member->role == HF_MEMBER_DOWN && !member->votes) /* The advice covers those that vote. */
        warn(warnings, "%s is down", member->id);
    if (member->role == HF_MEMBER_JOINING)
        warn(warnings, "%s is catching up, and has no vote yet", member->id);
    else if (member->role != HF_MEMBER_DOWN && member->lag_ms >= LATE_MS)
        warn(warnings, "%s is %s behind", member->id, format_seconds(member->lag_ms).text);
    if (member->disk == HF_DISK_FULL || member->disk == HF_DISK_STALLED)
        warn(warnings, "the disk of %s is %s", member->id, disk_name(member));
    if (member->is_damaged)
        warn(warnings, "%s has damaged files: see its log", member->id);
    if (member->lost_count > 0)
        warn(warnings, "%s has saved %s: run `holdfast lost` on its data directory", member->id,
             hf_plural(member->lost_count, "lost write", "lost writes").text);
}

static void gather_warnings(struct hf_buffer *warnings, const struct hf_group_report *report)
{
    if (!report->from_primary)
        warn(warnings, "this is the view of %s: %s", report->answered_by,
             report->primary == NULL ? "there is no primary" : "the primary did not answer");
    if (report->shedding)
        warn(warnings, "%s is overloaded, and refuses the excess", report->answered_by);
    if (percent_full(report) >= NEARLY_FULL_PERCENT)
        warn(warnings, "the data is at %.0f%% of --max-data", percent_full(report));
    for (size_t i = 0; i < report->member_count; i++)
        warn_of_member(warnings, report->members[i]);
}

static void print_verdict(const struct hf_group_report *report, bool has_warnings, bool in_colour)
{
    struct {
        const char *colour;
        const char *text;
    } verdict = {GREEN, "OK: the group can survive a failure"};
    if (report->primary == NULL) {
        verdict.colour = RED;
        verdict.text = "DOWN: there is no primary";
    } else if (report->is_restoring) {
        verdict.colour = RED;
        verdict.text = "DOWN: a restore is unfinished";
    } else if (report->spare_count == 0) {
        verdict.colour = YELLOW;
        verdict.text = "AT RISK: serving, but one failure could stop the group";
    } else if (report->failover == HF_FAILOVER_MODE_MANUAL) {
        verdict.colour = YELLOW;
        verdict.text = "AT RISK: serving, but a failover needs an operator";
    } else if (has_warnings || report->advice != NULL) {
        verdict.colour = YELLOW;
        verdict.text = "CHECK: the group can survive a failure, but not all is well";
    }
    printf("%s%s%s\n", in_colour ? verdict.colour : "", verdict.text, in_colour ? PLAIN : "");
}

static void print_members(const struct hf_group_report *report)
{
    struct hf_buffer table = {0};
    hf_buffer_printf(&table, "ID\tADDRESS\tROLE\tLAG\tDISK\tSCRUBBED\n");
    for (size_t i = 0; i < report->member_count; i++) {
        const struct hf_member_report *member = report->members[i];
        hf_buffer_printf(&table, "%s\t%s\t%s\t", member->id, member->address, role_name(member));
        if (report->from_primary && member->role != HF_MEMBER_DOWN)
            hf_buffer_printf(&table, "%" PRIu64 " ms", member->lag_ms);
        else
            hf_buffer_printf(&table, "-");
        hf_buffer_printf(&table, "\t%s\t%s\n",
                         member->disk == HF_DISK_UNKNOWN ? "-" : disk_name(member),
                         member->scrubbed_ms == 0 ? "-" : format_age(member->scrubbed_ms).text);
    }
    print_columns(hf_buffer_view(&table));
    hf_buffer_free(&table);
}

static void print_load(const struct hf_group_report *report)
{
    printf("load         requests wait %.1f ms on %s%s\n", (double)report->wait_us / 1000,
           report->answered_by, report->shedding ? ", which is shedding" : "");
    if (report->shed_count > 0 || report->overdue_count > 0)
        printf("shed         %s (%" PRIu64 " for a cache), and %" PRIu64 " past their deadline\n",
               hf_plural(report->shed_count, "request", "requests").text, report->shed_cache_count,
               report->overdue_count);
    if (report->evicted_client_count > 0)
        printf("closed       %s, for --max-client-memory\n",
               hf_plural(report->evicted_client_count, "connection", "connections").text);
    if (report->evicted_key_count > 0 || report->evicted_session_count > 0)
        printf("evicted      %s and %s\n", hf_plural(report->evicted_key_count, "key", "keys").text,
               hf_plural(report->evicted_session_count, "anonymous session", "anonymous sessions")
                   .text);
    if (report->dropped_save_count > 0)
        printf("dropped      %s\n",
               hf_plural(report->dropped_save_count, "late save", "late saves").text);
}

/* One line, and one more for each member while they differ. */
static void print_versions(const struct hf_group_report *report)
{
    bool is_mixed = false;
    for (size_t i = 1; i < report->member_count; i++)
        is_mixed |= report->members[i]->protocol != report->members[0]->protocol ||
                    strcmp(report->members[i]->release, report->members[0]->release) != 0;
    if (report->protocol == 0)
        puts("protocol     unknown");
    else if (is_mixed || report->member_count == 0)
        printf("protocol     %" PRIu32 ", with mixed releases\n", report->protocol);
    else
        printf("protocol     %" PRIu32 ", release %s\n", report->protocol,
               report->members[0]->release);
    for (size_t i = 0; is_mixed && i < report->member_count; i++) {
        const struct hf_member_report *member = report->members[i];
        if (member->protocol == 0)
            printf("             %s has not been heard from\n", member->id);
        else
            printf("             %s speaks up to %" PRIu32 "%s%s\n", member->id, member->protocol,
                   member->release[0] == '\0' ? "" : ", release ", member->release);
    }
}

static void print_details(const struct hf_group_report *report)
{
    printf("group        %s, in epoch %" PRIu64 ", with %s committed\n", report->group,
           report->epoch, hf_plural(report->commit_index, "entry", "entries").text);
    printf("replication  %s%s, with %s failover\n", replication_name(report),
           report->degraded ? ", degraded" : "", failover_name(report));
    print_versions(report);
    printf("data         %s", format_size(report->data_size).text);
    if (report->data_limit != 0)
        printf(" of %s (%.0f%%)", format_size(report->data_limit).text, percent_full(report));
    putchar('\n');
    print_load(report);
}

void print_status_text(const struct hf_group_report *report, bool in_colour)
{
    struct hf_buffer warnings = {0};
    gather_warnings(&warnings, report);
    print_verdict(report, hf_buffer_size(&warnings) > 0, in_colour);
    printf("survives     %s\n", report->survives);
    if (report->advice != NULL)
        printf("advice       %s\n", report->advice);
    if (hf_buffer_size(&warnings) > 0)
        fwrite(hf_buffer_data(&warnings), 1, hf_buffer_size(&warnings), stdout);
    hf_buffer_free(&warnings);
    putchar('\n');
    print_members(report);
    putchar('\n');
    print_details(report);
}
