#include "server/commands/rows.h"

const struct hf_rows hf_space_rows = {NULL, 0};
