/* A group's report, as text and as JSON. */
#pragma once

#include <jansson.h>

#include <holdfast/holdfast.h>

const char *primary_name(const struct hf_group_report *report);
const char *replication_name(const struct hf_group_report *report);
const char *failover_name(const struct hf_group_report *report);

json_t *json_of_members(const struct hf_group_report *report);
void print_member_table(const struct hf_group_report *report);

void print_report_json(const struct hf_group_report *report);
void print_report_text(const struct hf_group_report *report);
