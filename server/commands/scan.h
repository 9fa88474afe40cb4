/* What SCAN, HSCAN and SSCAN share. Private to this folder. A function that reads arguments writes
 * the error when it returns false. */
#pragma once

#include "server/commands/command.h"

#define HF_PAGE_SIZE_LIMIT HF_MIB

enum {
    HF_PAGE_LIMIT_MS = 5,
    /* The clock is read once matching may have taken this many steps. */
    HF_MATCH_WORK_LIMIT = 65536
};

struct hf_scan_options {
    struct hf_slice pattern;
    size_t count;
    unsigned hidden_types; /* As in struct hf_scan. */
};

bool hf_read_cursor(struct hf_call *call, size_t at, uint64_t *cursor);

/* Reads the words from `at` on. TYPE is an option only in a scan of keys. */
bool hf_read_scan_options(struct hf_call *call, size_t at, bool is_of_keys,
                          struct hf_scan_options *options);
