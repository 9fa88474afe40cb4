/* A series is an op that is made of others, its parts, which run one after another. Each part is a
 * call of its own, with its own deadline and tag. The series' type chooses them with `advance`, and
 * so it too is defined once for both drivers. No I/O. Threads: its call's. */
#pragma once

#include "client/op/op.h"

/* The driver's, and in one place from the first turn to the last. */
struct hf_series {
    struct hf_op *part;
    enum hf_status status; /* The last part's, and in the end the series' own. */
    struct hf_error err;
    bool is_cancelled;
    void (*resume)(struct hf_series *series); /* NULL if the driver cannot pause. */
};
