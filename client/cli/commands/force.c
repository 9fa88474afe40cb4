#include "client/cli/commands/force.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

static void show_ids(const char *before, const char *const *ids, size_t count, const char *after)
{
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "%s%s", i == 0 ? before : ", ", ids[i]);
    if (count > 0)
        fputs(after, stderr);
}

static void show_plan(const struct hf_force_plan *plan)
{
    char when[64] = "an unknown time";
    struct tm parts;
    time_t seconds = (time_t)(plan->last_time_ms / 1000);
    if (gmtime_r(&seconds, &parts) != NULL)
        (void)strftime(when, sizeof(when), "%F %T UTC", &parts);
    fprintf(stderr,
            "Forcing makes %s the primary without a majority.\n"
            "Its log ends with entry %" PRIu64 ".%" PRIu64 ", of %s.\n"
            "Any later write may be lost, even if it was acknowledged, and a lost logout brings\n"
            "its session back. A member that has such writes saves them to a file when it\n"
            "returns.\n",
            plan->member, plan->last.epoch, plan->last.index, when);
    show_ids("Within reach, with later writes that WILL be lost: ", plan->ahead, plan->ahead_count,
             ".\n");
    show_ids("Missing: ", plan->missing, plan->missing_count,
             ". If they are only cut off, the group splits in two.\n");
}

static enum hf_status confirm(struct hf_error *err)
{
    if (!isatty(STDIN_FILENO))
        return hf_fail(err, HF_CANCELLED,
                       "nothing was forced, for there is no terminal to ask on: make sure that the "
                       "missing members are off, and add --yes");
    fputs("Are the missing members off? Type yes to force: ", stderr);
    char line[64];
    if (fgets(line, sizeof(line), stdin) == NULL ||
        !hf_slice_is_word(hf_slice_trim(hf_text(line)), "yes"))
        return hf_fail(err, HF_CANCELLED, "nothing was forced: the answer was not yes");
    return HF_OK;
}

/* The member that made the plan may be the one that is cut off, from a primary that we can reach.
 */
static enum hf_status check_no_primary(struct hf_client *client, struct hf_error *err)
{
    struct hf_group_report *report;
    enum hf_status status = hf_group_status(client, NULL, &report, err);
    if (status == HF_OK && report->from_primary)
        status = hf_fail(err, HF_INVALID,
                         "the group has a primary, member %s, so nothing was forced: see "
                         "`holdfast status`",
                         report->primary);
    hf_group_report_free(report);
    return status;
}

enum hf_status force_failover(struct hf_client *client, const char *to, bool is_confirmed,
                              struct hf_group_report **report, struct hf_error *err)
{
    struct hf_force_plan *plan;
    enum hf_status status = hf_plan_force(client, to, NULL, &plan, err);
    if (status == HF_OK)
        status = check_no_primary(client, err);
    if (status == HF_OK)
        show_plan(plan);
    if (status == HF_OK && !is_confirmed)
        status = confirm(err);
    if (status == HF_OK)
        status = hf_force_failover(client, plan->member, NULL, report, err);
    hf_force_plan_free(plan);
    return status;
}
