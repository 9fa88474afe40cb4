/* `holdfast-server --check`: verifies the files of a stopped member, and changes none.
 * Threads: one. It blocks. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* Prints a line for each part of the directory. HF_OK if all are sound, HF_CORRUPT if any is
 * damaged, and otherwise the reason why one could not be checked. */
enum hf_status hf_inspect(const char *path, FILE *out, struct hf_error *err);
