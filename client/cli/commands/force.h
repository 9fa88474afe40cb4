/* `failover --force`: showing what may be lost, and asking. */
#pragma once

#include "client/cli/tool.h"

/* Talks on standard error and, unless `is_confirmed`, reads the answer from the terminal. */
enum hf_status force_failover(struct hf_client *client, const char *to, bool is_confirmed,
                              struct hf_group_report **report, struct hf_error *err);
