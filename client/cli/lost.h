/* `holdfast lost`, which reads a file and asks no member. */
#pragma once

#include "client/cli/tool.h"

enum hf_status run_lost(struct hf_client *client, const struct job *job, struct hf_error *err);
