/* A script's optional first line: "#!lua flags=no-writes,allow-stale". Threads: any. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

enum hf_script_intent {
    HF_INTENT_UNSTATED, /* There is no such line. */
    HF_INTENT_READ,
    HF_INTENT_WRITE,
};

/* Leaves in *source the code that follows, with its line numbers intact. The message of HF_INVALID
 * is Redis's. */
enum hf_status hf_shebang_take(struct hf_slice *source, enum hf_script_intent *intent,
                               struct hf_error *err);
