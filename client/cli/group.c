#include "client/cli/group.h"

#include <inttypes.h>

#include "client/cli/check.h"
#include "client/cli/encoding.h"
#include "client/cli/force.h"

static const char *const role_names[] = {
    [HF_MEMBER_UNKNOWN] = "unknown",
    [HF_MEMBER_PRIMARY] = "primary",
    [HF_MEMBER_SECONDARY] = "secondary",
    [HF_MEMBER_JOINING] = "joining",
    [HF_MEMBER_DOWN] = "down",
    [HF_MEMBER_WITNESS] = "witness",
    [HF_MEMBER_NON_VOTING] = "non-voting",
};

static const char *const disk_names[] = {
    [HF_DISK_UNKNOWN] = "unknown",
    [HF_DISK_GOOD] = "good",
    [HF_DISK_FULL] = "full",
    [HF_DISK_STALLED] = "stalled",
};

static const char *const replication_names[] = {
    [HF_REPLICATION_UNKNOWN] = "unknown",
    [HF_REPLICATION_SYNC] = "sync",
    [HF_REPLICATION_ASYNC] = "async",
};

enum hf_status prepare_failover(struct job *job, struct hf_error *err)
{
    const char *to = job->invocation->options[OPTION_TO];
    if (to != NULL && to[0] == '\0')
        return hf_fail(err, HF_INVALID, "--to is empty: give an id from `holdfast member list`");
    if (job->invocation->options[OPTION_YES] != NULL &&
        job->invocation->options[OPTION_FORCE] == NULL)
        return hf_fail(err, HF_INVALID, "--yes goes with --force: nothing else asks a question");
    return HF_OK;
}

enum hf_status prepare_replication(struct job *job, struct hf_error *err)
{
    const char *mode = job->invocation->operands[0];
    if (hf_slice_is_word(hf_text(mode), "sync"))
        job->replication = HF_REPLICATION_SYNC;
    else if (hf_slice_is_word(hf_text(mode), "async"))
        job->replication = HF_REPLICATION_ASYNC;
    else
        return hf_fail(err, HF_INVALID, "'%.64s' is not a mode: write sync or async", mode);
    return HF_OK;
}

enum hf_status prepare_failover_mode(struct job *job, struct hf_error *err)
{
    const char *mode = job->invocation->operands[0];
    if (hf_slice_is_word(hf_text(mode), "auto"))
        job->failover = HF_FAILOVER_MODE_AUTO;
    else if (hf_slice_is_word(hf_text(mode), "manual"))
        job->failover = HF_FAILOVER_MODE_MANUAL;
    else
        return hf_fail(err, HF_INVALID, "'%.64s' is not a mode: write auto or manual", mode);
    return HF_OK;
}

static const char *failover_name(const struct hf_group_report *report)
{
    return report->failover == HF_FAILOVER_MODE_MANUAL ? "manual" : "auto";
}

static json_t *json_of_members(const struct hf_group_report *report)
{
    json_t *members = json_array();
    for (size_t i = 0; i < report->member_count; i++) {
        const struct hf_member_report *member = report->members[i];
        json_t *lag = report->from_primary ? json_integer((json_int_t)member->lag_ms) : json_null();
        json_array_append_new(members, json_pack("{s:s, s:s, s:s, s:o, s:s, s:b}", "id", member->id,
                                                 "address", member->address, "role",
                                                 role_names[member->role], "lag_ms", lag, "disk",
                                                 disk_names[member->disk], "votes", member->votes));
        add_condition_json(json_array_get(members, i), member);
    }
    return members;
}

static void print_report_json(const struct hf_group_report *report)
{
    json_t *object = json_object();
    json_object_set_new(object, "primary",
                        report->primary == NULL ? json_null() : json_string(report->primary));
    json_object_set_new(object, "epoch", json_integer((json_int_t)report->epoch));
    json_object_set_new(object, "replication", json_string(replication_names[report->replication]));
    json_object_set_new(object, "members", json_of_members(report));
    json_object_set_new(object, "group", json_string(report->group));
    json_object_set_new(object, "answered_by", json_string(report->answered_by));
    json_object_set_new(object, "commit_index", json_integer((json_int_t)report->commit_index));
    json_object_set_new(object, "failover", json_string(failover_name(report)));
    json_object_set_new(object, "degraded", json_boolean(report->degraded));
    json_object_set_new(object, "min_copies", json_integer(report->min_copies));
    json_object_set_new(object, "spare_members", json_integer(report->spare_count));
    json_object_set_new(object, "survives", json_string(report->survives));
    json_object_set_new(object, "advice",
                        report->advice == NULL ? json_null() : json_string(report->advice));
    json_object_set_new(object, "data_size", json_integer((json_int_t)report->data_size));
    json_object_set_new(object, "data_limit",
                        report->data_limit == 0 ? json_null()
                                                : json_integer((json_int_t)report->data_limit));
    print_json(object, "\n");
}

static void print_member_table(const struct hf_group_report *report)
{
    size_t id_width = strlen("ID");
    size_t address_width = strlen("ADDRESS");
    for (size_t i = 0; i < report->member_count; i++) {
        id_width = hf_max(id_width, strlen(report->members[i]->id));
        address_width = hf_max(address_width, strlen(report->members[i]->address));
    }
    printf("%-*s  %-*s  %-10s  LAG\n", (int)id_width, "ID", (int)address_width, "ADDRESS", "ROLE");
    for (size_t i = 0; i < report->member_count; i++) {
        const struct hf_member_report *member = report->members[i];
        printf("%-*s  %-*s  %-10s  ", (int)id_width, member->id, (int)address_width,
               member->address, role_names[member->role]);
        if (report->from_primary && member->role != HF_MEMBER_DOWN)
            printf("%" PRIu64 " ms\n", member->lag_ms);
        else
            puts("-");
    }
}

static const char *primary_name(const struct hf_group_report *report)
{
    return report->primary == NULL ? "none" : report->primary;
}

static void print_report_text(const struct hf_group_report *report)
{
    printf("group        %s\n", report->group);
    printf("primary      %s\n", primary_name(report));
    printf("epoch        %" PRIu64 "\n", report->epoch);
    printf("replication  %s%s\n", replication_names[report->replication],
           report->degraded ? ", degraded" : "");
    printf("failover     %s\n", failover_name(report));
    printf("committed    %" PRIu64 "\n", report->commit_index);
    printf("survives     %s\n", report->survives);
    if (report->advice != NULL)
        printf("advice       %s\n", report->advice);
    printf("data         %" PRIu64 " bytes", report->data_size);
    if (report->data_limit != 0)
        printf(" of %" PRIu64 " (%.0f%%)", report->data_limit,
               100 * (double)report->data_size / (double)report->data_limit);
    putchar('\n');
    if (!report->from_primary)
        printf("as seen by   %s (%s)\n", report->answered_by,
               report->primary == NULL ? "there is no primary" : "the primary did not answer");
    for (size_t i = 0; i < report->member_count; i++) {
        const struct hf_member_report *member = report->members[i];
        if (member->disk == HF_DISK_FULL || member->disk == HF_DISK_STALLED)
            printf("warning      the disk of %s is %s\n", member->id, disk_names[member->disk]);
    }
    putchar('\n');
    print_member_table(report);
    print_conditions(report);
}

enum hf_status run_status(struct hf_client *client, const struct job *job, struct hf_error *err)
{
    struct hf_group_report *report;
    enum hf_status status = hf_group_status(client, NULL, &report, err);
    if (status != HF_OK)
        return status;
    if (job->json)
        print_report_json(report);
    else
        print_report_text(report);
    if (report->primary == NULL)
        status =
            hf_fail(err, HF_UNAVAILABLE, "the group has no primary: %s",
                    report->advice != NULL ? report->advice
                                           : "check that a majority of its members are running");
    hf_group_report_free(report);
    return status;
}

enum hf_status run_member_list(struct hf_client *client, const struct job *job,
                               struct hf_error *err)
{
    struct hf_group_report *report;
    enum hf_status status = hf_group_status(client, NULL, &report, err);
    if (status != HF_OK)
        return status;
    if (job->json)
        print_json(json_pack("{s:o}", "members", json_of_members(report)), "\n");
    else
        print_member_table(report);
    hf_group_report_free(report);
    return HF_OK;
}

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

enum hf_status run_member_remove(struct hf_client *client, const struct job *job,
                                 struct hf_error *err)
{
    const char *id = job->invocation->operands[0];
    struct hf_group_report *report;
    enum hf_status status = hf_remove_member(client, id, NULL, &report, err);
    return status != HF_OK ? status : conclude(job, report, "member %s is removed\n", id);
}

enum hf_status run_failover(struct hf_client *client, const struct job *job, struct hf_error *err)
{
    const char *const *options = job->invocation->options;
    struct hf_group_report *report;
    enum hf_status status =
        options[OPTION_FORCE] != NULL
            ? force_failover(client, options[OPTION_TO], options[OPTION_YES] != NULL, &report, err)
            : hf_failover(client, options[OPTION_TO], NULL, &report, err);
    if (status != HF_OK)
        return status;
    return conclude(job, report, "the primary is %s, in epoch %" PRIu64 "\n", primary_name(report),
                    report->epoch);
}

enum hf_status run_failover_mode(struct hf_client *client, const struct job *job,
                                 struct hf_error *err)
{
    struct hf_group_report *report;
    enum hf_status status = hf_set_failover_mode(client, job->failover, NULL, &report, err);
    if (status != HF_OK)
        return status;
    return conclude(job, report, "failover is %s\n", failover_name(report));
}

enum hf_status run_replication(struct hf_client *client, const struct job *job,
                               struct hf_error *err)
{
    struct hf_group_report *report;
    enum hf_status status = hf_set_replication(client, job->replication, NULL, &report, err);
    if (status != HF_OK)
        return status;
    return conclude(job, report, "replication is %s\n", replication_names[report->replication]);
}
