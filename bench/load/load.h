/* A closed-loop load: each connection sends a batch of requests, awaits every reply, and sends the
 * next. It costs one send, one receive and no allocation for each batch, since it shares the
 * machine with what it measures. Threads: it runs on the caller's. */
#pragma once

#include "bench/load/histogram.h"
#include "bench/load/plan.h"

struct hf_load_result {
    uint64_t succeeded;
    uint64_t failed; /* Errors, misses and wrong values. */
    uint64_t elapsed_us;
    uint64_t digest; /* Of the values that HF_LOAD_DIGEST got, in any order. */
    struct hf_error first_failure;
    struct hf_histogram latency; /* Of whole batches in which nothing failed. */
};

/* *result starts zeroed. Fails if a connection breaks, or the server falls silent for 30 s.
 * Blocks SIGUSR1 for good, and takes it as the end of a load that draws its keys. */
enum hf_status hf_load_run(const struct hf_load_plan *plan, struct hf_load_result *result,
                           struct hf_error *err);
