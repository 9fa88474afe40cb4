/* Decimal numbers as Redis reads and adds them: in a long double. Private to this folder. */
#pragma once

#include "server/commands/command.h"

enum {
    HF_FLOAT_TEXT_SIZE = 5 * 1024 /* Room for every digit of the largest. */
};

struct hf_float_text {
    size_t size;
    char bytes[HF_FLOAT_TEXT_SIZE];
};

/* Takes what strtold() does, infinity included, but no NaN and no white space. */
bool hf_parse_float(struct hf_slice text, long double *number);

/* Writes the error if it returns false: the sum is not finite, or its text is too long a value. */
bool hf_add_floats(struct hf_call *call, long double a, long double b, struct hf_float_text *sum);
