/* Puts a load on a server. A connection sends a batch of requests, and awaits every reply before it
 * sends another. In a closed loop it does so at once. With a rate, the loop is open: each batch is
 * due at a time of its own, takes the connection that has been free longest, and is timed from when
 * it was due, so a stall counts against every batch that it holds up.
 *
 * That leaves the backlog with the load, where a server cannot see it. A flood hands it over: a
 * connection is free as soon as its socket has taken the last batch, answered or not.
 *
 * A batch costs one send, one receive and no allocation, since the load may share the machine with
 * what it measures. Threads: it runs on the caller's. */
#pragma once

#include "client/bench/histogram.h"
#include "client/bench/plan.h"

enum {
    HF_LOAD_BACKLOG_LIMIT_MS = 2000,
    HF_LOAD_TIMELY_MS = 1000
};

struct hf_load_result {
    uint64_t sent;
    uint64_t succeeded;
    uint64_t failed;  /* Errors, misses and wrong values. */
    uint64_t refused; /* Those of the failed that the server shed. */
    /* Never sent, since no connection came free within the backlog's limit; or still unanswered
     * that long after a flood. */
    uint64_t dropped;
    uint64_t timely; /* Succeeded within HF_LOAD_TIMELY_MS, and within the load's duration. */
    uint64_t elapsed_us;
    uint64_t value_bytes;
    uint64_t digest; /* Of the values that HF_LOAD_DIGEST got, in any order. */
    bool was_stopped;
    struct hf_error first_failure;
    /* Of the requests that succeeded, each until its whole batch was answered. One that is dropped
     * counts with its wait so far. */
    struct hf_histogram latency;
    struct hf_histogram settled; /* The same, of those due in the second half of the duration. */
    /* The load's own fault: how long each batch stayed unsent, though due and with a connection. */
    struct hf_histogram lag;
};

/* *result starts zeroed. Fails if a connection breaks, or the server falls silent; result->sent is
 * right even then. */
enum hf_status hf_load_run(const struct hf_load_plan *plan, struct hf_load_result *result,
                           struct hf_error *err);
