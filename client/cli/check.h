/* `holdfast check`, and what `holdfast status` says of the members' files. */
#pragma once

#include "client/cli/encoding.h"
#include "client/cli/tool.h"

enum hf_status prepare_check(struct job *job, struct hf_error *err);
enum hf_status run_check(struct hf_client *client, const struct job *job, struct hf_error *err);

void add_condition_json(json_t *object, const struct hf_member_report *member);

/* A line for each thing that there is to say, after a blank one. */
void print_conditions(const struct hf_group_report *report);
