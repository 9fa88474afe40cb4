/* A stream as lines of text, as they arrive. A line is given without its LF or CRLF, and the
 * first without a byte order mark. Blank lines are left out. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* A zeroed one is at the start of standard input. Its owner frees `pending`. */
struct line_reader {
    int fd;
    size_t limit; /* Of a line; 0 for as long as a value may be. */
    struct hf_buffer pending;
    size_t searched; /* So much of `pending` has no LF. */
    uint64_t line_count;
    bool has_ended;
};

/* Waits for a line, and gives up to `most` that have arrived: none only at the end of the input.
 * They last until the next call. Fails on a line that is past the limit, or that has
 * a NUL, but gives those before it first. */
enum hf_status read_lines(struct line_reader *reader, struct hf_slice *lines, size_t most,
                          size_t *count, struct hf_error *err);
