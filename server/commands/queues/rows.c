#include "server/commands/rows.h"

const struct hf_rows hf_queue_rows = {NULL, 0};
