#include "server/commands/rows.h"

const struct hf_rows hf_limit_rows = {NULL, 0};
