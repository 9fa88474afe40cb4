#pragma once

#include "client/cli/tool.h"

enum hf_status prepare_bench(struct job *job, struct hf_error *err);
enum hf_status run_bench(struct hf_client *client, const struct job *job, struct hf_error *err);
