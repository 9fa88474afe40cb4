/* The commands on one session. */
#pragma once

#include "client/cli/tool.h"

/* Reads the first operand. Any text will do: a malformed id is not found, as an unknown one is. */
enum hf_status prepare_id(struct job *job, struct hf_error *err);
enum hf_status prepare_session_create(struct job *job, struct hf_error *err);
enum hf_status prepare_session_get(struct job *job, struct hf_error *err);
enum hf_status prepare_session_set(struct job *job, struct hf_error *err);
enum hf_status prepare_session_del(struct job *job, struct hf_error *err);
enum hf_status prepare_session_incr(struct job *job, struct hf_error *err);
enum hf_status prepare_session_save(struct job *job, struct hf_error *err);
enum hf_status prepare_session_rotate(struct job *job, struct hf_error *err);

enum hf_status run_session_create(struct hf_client *client, const struct job *job,
                                  struct hf_error *err);
enum hf_status run_session_get(struct hf_client *client, const struct job *job,
                               struct hf_error *err);
enum hf_status run_session_set(struct hf_client *client, const struct job *job,
                               struct hf_error *err);
enum hf_status run_session_del(struct hf_client *client, const struct job *job,
                               struct hf_error *err);
enum hf_status run_session_incr(struct hf_client *client, const struct job *job,
                                struct hf_error *err);
enum hf_status run_session_save(struct hf_client *client, const struct job *job,
                                struct hf_error *err);
enum hf_status run_session_touch(struct hf_client *client, const struct job *job,
                                 struct hf_error *err);
enum hf_status run_session_rotate(struct hf_client *client, const struct job *job,
                                  struct hf_error *err);
enum hf_status run_session_end(struct hf_client *client, const struct job *job,
                               struct hf_error *err);
