/* An administrator's check: logs a marker, and compares what each member digests there. It takes as
 * long as the slowest member does, or as the administrator allows. Threads: the loop's. */
#pragma once

#include "proto/client.pb-c.h"
#include "server/front/route.h"

struct hf_check_task {
    uint64_t wait_ms;
    struct hf_position marker; /* Of epoch 0 until it is logged. */
    uint64_t marked_us;
    uint64_t next_sign_us; /* Of life, for the client. */
};

/* Goes on with request `id`, which may wait for a primary until `until_us`. Appends frames to
 * `out`, and returns true when the last of them is the answer. */
bool hf_check_continue(struct hf_check_task *task, uint64_t id, uint64_t until_us,
                       const struct hf_route *route, struct hf_buffer *out);
