/* What load to put on which server. */
#pragma once

#include "base/address.h"

enum {
    HF_LOAD_CONNECTION_LIMIT = 1000,
    HF_LOAD_PIPELINE_LIMIT = 64
};

enum hf_load_mode {
    HF_LOAD_FILL,   /* Sets every key once. */
    HF_LOAD_WRITE,  /* Sets keys drawn uniformly. */
    HF_LOAD_READ,   /* Gets keys drawn uniformly. */
    HF_LOAD_DIGEST, /* Gets every key once. */
    HF_LOAD_CREATE, /* Creates every session once. */
    HF_LOAD_VIEW    /* Reads and renews sessions drawn uniformly, and writes one in ten. */
};

struct hf_load_plan {
    struct hf_address server;
    enum hf_load_mode mode;
    uint64_t keys; /* Or sessions. */
    uint64_t connections;
    uint64_t pipeline;
    uint64_t seed;
    const char *ids_path; /* Which creating writes, and viewing reads. */
    bool plain;           /* Sessions are keys with a deadline, for a server that has no others. */
    bool wait;            /* Ends each batch with WAIT 1 0, without which none of it succeeds. */
    bool hashes;          /* Filling and writing are of hashes, which have keys of their own. */
    const char *script;   /* Unless it is NULL, a write runs the script with this SHA-1. */
    /* A load that draws its keys goes on until both of these are reached. */
    uint64_t duration_ms;
    uint64_t requests;
};

static inline bool hf_load_takes_each_once(const struct hf_load_plan *plan)
{
    return plan->mode == HF_LOAD_FILL || plan->mode == HF_LOAD_DIGEST ||
           plan->mode == HF_LOAD_CREATE;
}

static inline bool hf_load_has_sessions(const struct hf_load_plan *plan)
{
    return plan->mode == HF_LOAD_CREATE || plan->mode == HF_LOAD_VIEW;
}
