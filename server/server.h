/* One member's process: its event loop, from start to stop. */
#pragma once

#include "server/config/data_dir.h"

/* Serves until SIGTERM or SIGINT, or until the member fails in a way that giving up its data and
 * refilling cannot mend. Threads: the main one. */
enum hf_status hf_serve(struct hf_config *config, struct hf_data_dir *dir, struct hf_error *err);
