/* The commands on the group. */
#include <inttypes.h>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/force.h"
#include "client/cli/commands/group_output.h"
#include "client/cli/encoding.h"

static const struct tool_option option_to = {"--to", "ID", "the member that takes over"};
static const struct tool_option option_force = {"--force", NULL,
                                                "go on without a majority, which can lose writes"};
static const struct tool_option option_yes = {
    "--yes", NULL, "with --force: the missing members are off, so do not ask"};

static enum hf_status run_member_list(struct job *job, struct hf_error *err)
{
    struct hf_group_report *report;
    enum hf_status status = hf_group_status(use_client(job), NULL, &report, err);
    if (status != HF_OK)
        return status;
    if (job->json)
        print_json(json_pack("{s:o}", "members", json_of_members(report)), "\n");
    else
        print_member_table(report);
    hf_group_report_free(report);
    return HF_OK;
}

static const struct command member_list_command = {
    .name = "member list",
    .operands = "",
    .summary = "List the members",
    .details = "Shows each member's id, address, role and lag.",
    .run = run_member_list,
};

/* Ends a command that changed the group: prints its report as JSON, or else a line of text. */
HF_PRINTF(3, 4)
static enum hf_status conclude(const struct job *job, struct hf_group_report *report,
                               const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (job->json)
        print_report_json(report);
    else
        vprintf(format, arguments);
    va_end(arguments);
    hf_group_report_free(report);
    return HF_OK;
}

static enum hf_status run_member_remove(struct job *job, struct hf_error *err)
{
    const char *id = job->operands[0];
    struct hf_group_report *report;
    enum hf_status status = hf_remove_member(use_client(job), id, NULL, &report, err);
    return status != HF_OK ? status : conclude(job, report, "member %s is removed\n", id);
}

static const struct command member_remove_command = {
    .name = "member remove",
    .operands = "ID",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Remove a member, running or not",
    .details = "The primary hands over first. A member that is running exits, and its data\n"
               "directory cannot be started again.",
    .run = run_member_remove,
};

static enum hf_status run_failover(struct job *job, struct hf_error *err)
{
    const char *to = value_of(job, &option_to);
    if (to != NULL && to[0] == '\0')
        return hf_fail(err, HF_INVALID, "--to is empty: give an id from `holdfast member list`");
    if (has(job, &option_yes) && !has(job, &option_force))
        return hf_fail(err, HF_INVALID, "--yes goes with --force: nothing else asks a question");

    struct hf_group_report *report;
    enum hf_status status =
        has(job, &option_force)
            ? force_failover(use_client(job), to, has(job, &option_yes), &report, err)
            : hf_failover(use_client(job), to, NULL, &report, err);
    if (status != HF_OK)
        return status;
    return conclude(job, report, "the primary is %s, in epoch %" PRIu64 "\n", primary_name(report),
                    report->epoch);
}

const struct command failover_command = {
    .name = "failover",
    .operands = "",
    .options = OPTIONS(&option_to, &option_force, &option_yes),
    .summary = "Make another member the primary",
    .details = "Without --to, the secondary that is furthest along takes over. Nothing is\n"
               "lost, except with --force, which is for a group that has lost its majority: it\n"
               "shows what may be lost, and asks first. Returns once the new primary serves.",
    .run = run_failover,
};

static enum hf_status run_failover_mode(struct job *job, struct hf_error *err)
{
    const char *mode = job->operands[0];
    bool is_auto = hf_slice_is_word(hf_text(mode), "auto");
    if (!is_auto && !hf_slice_is_word(hf_text(mode), "manual"))
        return hf_fail(err, HF_INVALID, "'%.64s' is not a mode: write auto or manual", mode);

    struct hf_group_report *report;
    enum hf_status status = hf_set_failover_mode(
        use_client(job), is_auto ? HF_FAILOVER_MODE_AUTO : HF_FAILOVER_MODE_MANUAL, NULL, &report,
        err);
    if (status != HF_OK)
        return status;
    return conclude(job, report, "failover is %s\n", failover_name(report));
}

const struct command failover_mode_command = {
    .name = "failover-mode",
    .operands = "auto|manual",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Choose whether the group fails over by itself",
    .details = "Under manual failover the primary changes only by `holdfast failover`.",
    .run = run_failover_mode,
};

static enum hf_status run_replication(struct job *job, struct hf_error *err)
{
    const char *mode = job->operands[0];
    bool is_sync = hf_slice_is_word(hf_text(mode), "sync");
    if (!is_sync && !hf_slice_is_word(hf_text(mode), "async"))
        return hf_fail(err, HF_INVALID, "'%.64s' is not a mode: write sync or async", mode);

    struct hf_group_report *report;
    enum hf_status status = hf_set_replication(
        use_client(job), is_sync ? HF_REPLICATION_SYNC : HF_REPLICATION_ASYNC, NULL, &report, err);
    if (status != HF_OK)
        return status;
    return conclude(job, report, "replication is %s\n", replication_name(report));
}

const struct command replication_command = {
    .name = "replication",
    .operands = "sync|async",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Switch the group's replication mode",
    .details = "In sync mode a failover loses no acknowledged write. In async mode writes are\n"
               "acknowledged sooner, and a failover can lose the last --max-lag of them.",
    .run = run_replication,
};

const struct command member_command = {
    .name = "member",
    .operands = "COMMAND",
    .summary = "List and remove members",
    .details = "To add or replace one, start it with `holdfast-server --join`.",
    .family = COMMANDS(&member_list_command, &member_remove_command),
};
