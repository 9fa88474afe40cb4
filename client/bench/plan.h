/* What load to put on which server. */
#pragma once

#include "base/address.h"

enum {
    HF_LOAD_CONNECTION_LIMIT = 1000,
    HF_LOAD_PIPELINE_LIMIT = 64,
    HF_LOAD_RATE_LIMIT = 100000000,
    HF_LOAD_PREFIX_LIMIT = 32,
    HF_LOAD_WORD_LIMIT = 16,
    HF_LOAD_VALUE_LIMIT = 1024 * 1024,
    /* Mixed sizes fall into each doubling between these equally often, and evenly within it. */
    HF_LOAD_MIXED_LEAST = 32,
    HF_LOAD_MIXED_DOUBLINGS = 10,
    HF_LOAD_MIXED_MOST = (HF_LOAD_MIXED_LEAST << HF_LOAD_MIXED_DOUBLINGS) - 1
};

enum hf_load_mode {
    HF_LOAD_FILL,   /* Sets every key once. */
    HF_LOAD_WRITE,  /* Sets keys drawn uniformly. */
    HF_LOAD_READ,   /* Gets keys drawn uniformly. */
    HF_LOAD_DIGEST, /* Gets every key once. */
    HF_LOAD_REMOVE, /* Deletes every key once. */
    HF_LOAD_CREATE, /* Creates every session once. */
    HF_LOAD_VIEW    /* Reads and renews sessions drawn uniformly, and writes one in ten. */
};

struct hf_load_plan {
    struct hf_address server;
    struct hf_tls *tls; /* Or NULL. With a `client`, its TLS is used instead. */
    const struct hf_load_protocol *protocol;
    /* Of the native protocol: whose login to use, unless it is NULL, and whether to omit tags. */
    const struct hf_client *client;
    bool untagged;
    uint64_t patience_ms; /* With a server that is silent. */

    enum hf_load_mode mode;
    const char *prefix;  /* Of every key. */
    uint64_t keys;       /* Or sessions. */
    uint64_t value_size; /* 0: each write draws a mixed size. */
    uint64_t ttl_s;      /* Of keys. */
    uint64_t seed;
    const char *ids_path; /* Which creating writes, and viewing reads. */
    /* Sessions are keys with a deadline, for a server that has no others. Without `ids_path` they
     * are the keys that filling sets. */
    bool plain;
    bool wait;          /* Ends each batch with WAIT 1 0, without which none of it succeeds. */
    bool hashes;        /* Filling and writing are of hashes. */
    const char *script; /* Unless it is NULL, a write runs the script with this SHA-1. */
    /* If there are any, filling and writing send these, and any reply will do but an error, a
     * null or 0. The words {key} and {value} stand for the request's own. */
    struct hf_slice words[HF_LOAD_WORD_LIMIT];
    size_t word_count;

    uint64_t connections;
    uint64_t pipeline; /* Requests in a batch. */
    uint64_t rate;     /* Requests a second, in all. 0: as fast as they are answered. */
    bool floods;       /* With a rate, over RESP: a batch does not wait for those before it. */
    /* A load that draws its keys goes on until both of these are reached. */
    uint64_t duration_ms;
    uint64_t requests;
    bool ends_on_failure;
    int stop_fd; /* Any load ends early once this is readable. -1 for none. */

    /* May be NULL. Is called about five times a second. */
    void (*on_progress)(void *context, uint64_t answered, uint64_t elapsed_us);
    void *context;
};

static inline bool hf_load_takes_each_once(const struct hf_load_plan *plan)
{
    return plan->mode != HF_LOAD_WRITE && plan->mode != HF_LOAD_READ && plan->mode != HF_LOAD_VIEW;
}

static inline bool hf_load_has_sessions(const struct hf_load_plan *plan)
{
    return plan->mode == HF_LOAD_CREATE || plan->mode == HF_LOAD_VIEW;
}
