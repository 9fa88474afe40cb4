#include "client/cli/commands/group_output.h"

#include <inttypes.h>
#include <stdio.h>

#include "client/cli/encoding.h"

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

const char *role_name(const struct hf_member_report *member)
{
    return role_names[member->role];
}

const char *disk_name(const struct hf_member_report *member)
{
    return disk_names[member->disk];
}

const char *primary_name(const struct hf_group_report *report)
{
    return report->primary == NULL ? "none" : report->primary;
}

const char *replication_name(const struct hf_group_report *report)
{
    return replication_names[report->replication];
}

const char *failover_name(const struct hf_group_report *report)
{
    return report->failover == HF_FAILOVER_MODE_MANUAL ? "manual" : "auto";
}

static void add_condition_json(json_t *object, const struct hf_member_report *member)
{
    json_object_set_new(object, "damaged", json_boolean(member->is_damaged));
    set_setting(object, "scrubbed_ms", member->scrubbed_ms);
    set_count(object, "lost_writes", member->lost_count);
    set_setting(object, "protocol", member->protocol);
    json_object_set_new(object, "release",
                        member->release[0] == '\0' ? json_null() : json_string(member->release));
}

json_t *json_of_members(const struct hf_group_report *report)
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

static json_t *json_of_load(const struct hf_group_report *report)
{
    json_t *load = json_pack("{s:b}", "shedding", report->shedding);
    set_count(load, "wait_us", report->wait_us);
    set_count(load, "shed", report->shed_count);
    set_count(load, "shed_cache", report->shed_cache_count);
    set_count(load, "overdue", report->overdue_count);
    set_count(load, "client_memory", report->client_memory);
    set_count(load, "evicted_clients", report->evicted_client_count);
    set_count(load, "evicted_keys", report->evicted_key_count);
    set_count(load, "evicted_sessions", report->evicted_session_count);
    set_count(load, "dropped_saves", report->dropped_save_count);
    return load;
}

void print_report_json(const struct hf_group_report *report)
{
    json_t *object = json_object();
    json_object_set_new(object, "primary",
                        report->primary == NULL ? json_null() : json_string(report->primary));
    set_count(object, "epoch", report->epoch);
    json_object_set_new(object, "replication", json_string(replication_name(report)));
    json_object_set_new(object, "members", json_of_members(report));
    json_object_set_new(object, "group", json_string(report->group));
    json_object_set_new(object, "answered_by", json_string(report->answered_by));
    set_count(object, "commit_index", report->commit_index);
    json_object_set_new(object, "failover", json_string(failover_name(report)));
    json_object_set_new(object, "degraded", json_boolean(report->degraded));
    set_count(object, "min_copies", report->min_copies);
    set_count(object, "spare_members", report->spare_count);
    json_object_set_new(object, "survives", json_string(report->survives));
    json_object_set_new(object, "advice",
                        report->advice == NULL ? json_null() : json_string(report->advice));
    set_count(object, "data_size", report->data_size);
    set_setting(object, "data_limit", report->data_limit);
    json_object_set_new(object, "load", json_of_load(report));
    set_setting(object, "protocol", report->protocol);
    json_object_set_new(object, "restoring", json_boolean(report->is_restoring));
    print_json(object, "\n");
}

void print_member_table(const struct hf_group_report *report)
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
