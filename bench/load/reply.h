/* Just enough of RESP2 to judge the benchmark's replies, with no allocation. Threads: any. */
#pragma once

#include "base/slice.h"

struct hf_load_reply {
    char type; /* Its first byte. */
    /* The rest of its line, a bulk string's contents, or the longest string within an array. */
    struct hf_slice text;
};

/* Takes the reply at the front of *input, from which it borrows. HF_NOT_FOUND if it is incomplete;
 * HF_INVALID if it is nothing that the benchmark's requests are answered with. */
enum hf_status hf_load_reply_take(struct hf_slice *input, struct hf_load_reply *reply);
