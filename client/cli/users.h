/* The commands on a user's sessions. */
#pragma once

#include "client/cli/tool.h"

/* Reads --user and --except. */
enum hf_status prepare_user(struct job *job, struct hf_error *err);

enum hf_status run_session_list(struct hf_client *client, const struct job *job,
                                struct hf_error *err);
enum hf_status run_session_revoke(struct hf_client *client, const struct job *job,
                                  struct hf_error *err);
enum hf_status run_session_end_all(struct hf_client *client, const struct job *job,
                                   struct hf_error *err);
