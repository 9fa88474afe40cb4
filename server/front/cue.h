/* A connection's wait for the cue of its next command (enum hf_cue), which stays in the input
 * meanwhile.
 *
 * A subscription begins only once this member has delivered every message that was acknowledged
 * before it was asked for. From then on it gets whatever is delivered, so it hears nothing older
 * and misses nothing newer, however far the member lags. Threads: the loop's. */
#pragma once

#include "server/front/conveyor.h"

/* Zero it. */
struct hf_cue_wait {
    enum hf_cue cue; /* HF_CUE_NONE while there is no wait. */
    uint64_t since_us;
    uint64_t until_us;
};

/* `timeout_us` is how long a request may wait for a primary. */
struct hf_cue_wait hf_cue_await(struct hf_dispatch *dispatch, enum hf_cue cue, uint64_t timeout_us);

enum hf_cue_state {
    HF_CUE_PENDING,
    HF_CUE_GIVEN,
    HF_CUE_MISSED, /* The command must not run. */
};
enum hf_cue_state hf_cue_state(const struct hf_dispatch *dispatch, const struct hf_cue_wait *wait);
