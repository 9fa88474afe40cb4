/* The part of `holdfast import` that reads JSON Lines. */
#pragma once

#include "client/cli/progress.h"
#include "client/cli/tool.h"
#include "client/import/tally.h"

/* `path` is "-" for standard input. */
enum hf_status import_file(struct hf_client *client, const char *path, uint64_t patience_ms,
                           struct progress *progress, struct tally *tally, struct hf_error *err);
