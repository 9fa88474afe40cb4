/* The first failure of a part that goes on being called after it, and then does nothing. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct fault {
    enum hf_status status;
    struct hf_error error;
};

static inline bool is_faulty(const struct fault *fault)
{
    return fault->status != HF_OK;
}

#define set_fault(fault, code, ...)                                                                \
    (is_faulty(fault) ? (void)0                                                                    \
                      : (void)((fault)->status = hf_fail(&(fault)->error, code, __VA_ARGS__)))
