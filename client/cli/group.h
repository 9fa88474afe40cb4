/* The commands on the group. */
#pragma once

#include "client/cli/tool.h"

enum hf_status prepare_failover(struct job *job, struct hf_error *err);
enum hf_status prepare_replication(struct job *job, struct hf_error *err);
enum hf_status prepare_failover_mode(struct job *job, struct hf_error *err);

enum hf_status run_status(struct hf_client *client, const struct job *job, struct hf_error *err);
enum hf_status run_failover(struct hf_client *client, const struct job *job, struct hf_error *err);
enum hf_status run_replication(struct hf_client *client, const struct job *job,
                               struct hf_error *err);
enum hf_status run_failover_mode(struct hf_client *client, const struct job *job,
                                 struct hf_error *err);
enum hf_status run_member_remove(struct hf_client *client, const struct job *job,
                                 struct hf_error *err);
enum hf_status run_member_list(struct hf_client *client, const struct job *job,
                               struct hf_error *err);
