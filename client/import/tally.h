/* What an import has done and left out. No I/O. A zeroed one is empty. */
#pragma once

#include "base/slice.h"

enum skip_reason {
    SKIP_LIST,
    SKIP_SORTED_SET,
    SKIP_STREAM,
    SKIP_OTHER_TYPE,
    SKIP_LONG_KEY,
    SKIP_LONG_FIELD,
    SKIP_LARGE_VALUE,
    SKIP_FIELD_DEADLINES,
    SKIP_FAR_DATABASE,
    SKIP_NEWER_HERE,
    SKIP_DELETED_HERE,
    SKIP_REASON_COUNT
};

enum {
    EXAMPLE_LIMIT = 20,
    EXAMPLE_SIZE = 80
};

/* A key as it may be shown: any bytes still, but short, and with what may be an id hidden. */
struct example {
    unsigned database;
    size_t size;
    char bytes[EXAMPLE_SIZE + sizeof("...")];
};

struct skipped {
    uint64_t count;
    size_t example_count;
    struct example examples[EXAMPLE_LIMIT];
};

struct tally {
    uint64_t copied;    /* A key that changes while it is followed counts each time. */
    uint64_t renewed;   /* Only the deadline was news. */
    uint64_t unchanged; /* Since an earlier pass or import. */
    uint64_t deleted;
    uint64_t expired; /* Keys of a file that were past their deadline. */
    struct skipped skipped[SKIP_REASON_COUNT];

    uint64_t keys_before; /* That holdfast had in those databases, and no state told of. */
    bool is_in_pass;
    uint64_t pass_done; /* Keys, out of about pass_size. */
    uint64_t pass_size;
};

void tally_skip(struct tally *tally, enum skip_reason reason, unsigned database,
                struct hf_slice key);
uint64_t tally_skipped(const struct tally *tally);
