/* The command that shows the group, once or every second. */
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/group_output.h"
#include "client/cli/commands/status_text.h"
#include "client/cli/encoding.h"

#define CLEAR_SCREEN "\033[H\033[J"

static const struct tool_option option_watch = {"--watch", NULL,
                                                "show it again every second, until Ctrl-C"};

static bool is_screen(void)
{
    const char *terminal = getenv("TERM"); // NOLINT(concurrency-mt-unsafe)
    return isatty(STDOUT_FILENO) && terminal != NULL && strcmp(terminal, "dumb") != 0;
}

static void print_report(const struct job *job, const struct hf_group_report *report)
{
    const char *no_colour = getenv("NO_COLOR"); // NOLINT(concurrency-mt-unsafe)
    if (job->json)
        print_report_json(report);
    else
        print_status_text(report, is_screen() && (no_colour == NULL || no_colour[0] == '\0'));
}

static void begin_frame(bool is_first)
{
    fputs(is_screen() ? CLEAR_SCREEN : is_first ? "" : "\n", stdout);
    print_time(hf_wall_ms());
    putchar('\n');
}

static void print_silence(const struct job *job, struct hf_error *cause)
{
    hf_make_printable(cause->message);
    if (job->json)
        print_json(json_pack("{s:n, s:o?}", "primary", "error", json_string(cause->message)), "\n");
    else
        printf("UNKNOWN: no member answers\n%s\n", cause->message);
}

/* An outage is what people watch for, so it does not end the command. */
static enum hf_status watch(struct job *job, struct hf_error *err)
{
    for (bool is_first = true;; is_first = false) {
        struct hf_group_report *report;
        enum hf_status status = hf_group_status(use_client(job), NULL, &report, err);
        if (status != HF_OK && status != HF_UNAVAILABLE && status != HF_REFUSED)
            return status;
        if (!job->json)
            begin_frame(is_first);
        if (status == HF_OK)
            print_report(job, report);
        else
            print_silence(job, err);
        hf_group_report_free(report);
        if (fflush(stdout) != 0 || ferror(stdout))
            return HF_OK; /* main() reports that. */
        (void)sleep(1);   // NOLINT(concurrency-mt-unsafe)
    }
}

static enum hf_status run_status(struct job *job, struct hf_error *err)
{
    if (has(job, &option_watch))
        return watch(job, err);
    struct hf_group_report *report;
    enum hf_status status = hf_group_status(use_client(job), NULL, &report, err);
    if (status != HF_OK)
        return status;
    print_report(job, report);
    if (report->primary == NULL)
        status =
            hf_fail(err, HF_UNAVAILABLE, "the group has no primary: %s",
                    report->advice != NULL ? report->advice
                                           : "check that a majority of its members are running");
    else if (report->is_restoring)
        status = hf_fail(err, HF_UNAVAILABLE, "the group serves nobody until its restore is done");
    hf_group_report_free(report);
    return status;
}

const struct command status_command = {
    .name = "status",
    .operands = "",
    .options = OPTIONS(&option_watch),
    .summary = "Show the members, and which failures they survive",
    .details = "Shows the primary's view, or another member's if the primary does not answer.\n"
               "Exits 3, after printing, if the group is down; --watch goes on.",
    .run = run_status,
};
