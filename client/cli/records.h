/* A key, or a piece of one, as a line of JSON. docs/import.md has the fields. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "client/import/piece.h"

#define RECORD_LINE_LIMIT (256 * HF_MIB) /* JSON may spell each byte of a value with six. */

json_t *json_of_piece(const struct piece *piece);

/* Zero it, and set `value_limit`. */
struct record_reader {
    size_t value_limit;
    struct piece piece; /* Of the last line; it lasts until the next. */

    json_t *json;
    struct hf_arena arena;
    struct hf_buffer parts;
    struct hf_buffer key;
};

/* Every failure is HF_INVALID. */
enum hf_status read_record(struct record_reader *reader, struct hf_slice line,
                           struct hf_error *err);
void free_record_reader(struct record_reader *reader);
