/* Lua's numbers as Redis 7.2 writes them, where Lua itself would keep 14 digits. Threads: any. */
#pragma once

#include "base/slice.h"

struct hf_number_text {
    char bytes[32];
};

/* The fewest digits that read back as the same number. The result points into `room`. */
struct hf_slice hf_number_format(double number, struct hf_number_text *room);
