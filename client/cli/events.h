/* The command that prints the feed of sessions' events. */
#pragma once

#include "client/cli/tool.h"

enum hf_status prepare_session_events(struct job *job, struct hf_error *err);
enum hf_status run_session_events(struct hf_client *client, const struct job *job,
                                  struct hf_error *err);
