/* Moving a member's identity, log and store out of its way, so that it can begin again.
 *
 *   1. A folder "PLACE.new" is made. From then on every start finishes the job.
 *   2. The file `refilling` is made, and the three entries move into the folder.
 *   3. The folder takes the place of the last one.
 *
 * There are two places. A refill that is given up before it was finished goes to the second, and so
 * cannot push out the last files that the group counted on.
 * Private to this folder. Threads: one. Every call blocks. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define HF_SET_ASIDE "set-aside"
#define HF_SET_ASIDE_PARTIAL "set-aside-partial"
#define HF_REFILLING "refilling"

/* Both take the locked data directory, and its path. `reason` is left in the folder, for people. */
enum hf_status hf_set_aside(int dir_fd, const char *path, const char *reason, struct hf_error *err);
enum hf_status hf_set_aside_resume(int dir_fd, const char *path, struct hf_error *err);

bool hf_has_entry(int dir_fd, const char *name);
