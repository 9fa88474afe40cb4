/* A group's report: its words, its JSON, and its list of members. */
#pragma once

#include <jansson.h>

#include <holdfast/holdfast.h>

const char *role_name(const struct hf_member_report *member);
const char *disk_name(const struct hf_member_report *member);
const char *primary_name(const struct hf_group_report *report);
const char *replication_name(const struct hf_group_report *report);
const char *failover_name(const struct hf_group_report *report);

json_t *json_of_members(const struct hf_group_report *report);
void print_member_table(const struct hf_group_report *report);

void print_report_json(const struct hf_group_report *report);
