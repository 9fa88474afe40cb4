/* The commands on locks: those that have a name, and sessions' own. */
#pragma once

#include "client/cli/tool.h"

/* Reads the name or id, the token if one follows it, --lease and --wait. */
enum hf_status prepare_lock(struct job *job, struct hf_error *err);

enum hf_status run_lock_acquire(struct hf_client *client, const struct job *job,
                                struct hf_error *err);
enum hf_status run_lock_extend(struct hf_client *client, const struct job *job,
                               struct hf_error *err);
enum hf_status run_lock_release(struct hf_client *client, const struct job *job,
                                struct hf_error *err);
enum hf_status run_lock_check(struct hf_client *client, const struct job *job,
                              struct hf_error *err);

enum hf_status run_session_lock(struct hf_client *client, const struct job *job,
                                struct hf_error *err);
enum hf_status run_session_extend_lock(struct hf_client *client, const struct job *job,
                                       struct hf_error *err);
enum hf_status run_session_unlock(struct hf_client *client, const struct job *job,
                                  struct hf_error *err);
