/* What a client handle holds. Threads: any; each part that changes has a lock of its own.
 *
 *   op        what to ask, and how to read the reply           op/, calls/, sessions/
 *   call      an op under way: its deadline, tag and outcome   call.c
 *   policies  decide whether there is another attempt          resilience/
 *   errand    one attempt, which goes once round the members   errand.c, roster.c
 *   uplink    the protocol of one connection                   uplink.c
 *
 * None of these does I/O. Two drivers move their bytes: blocking.c, and async.c with link.c. */
#pragma once

#include <holdfast/holdfast.h>

#include "client/pool.h"
#include "client/roster.h"
#include "client/tags.h"

/* Apart, so that calls that wait cannot keep out the one that they wait for, and so that each pool
 * stays with one member. */
enum hf_pool_kind {
    HF_POOL_PROMPT,
    HF_POOL_WAITING,
    HF_POOL_STALE,
    HF_POOL_KIND_COUNT
};

struct hf_client {
    struct hf_settings settings;
    struct hf_tls *tls;         /* Or NULL. */
    const bool *is_own_process; /* In a page that the kernel zeroes for a child. */
    struct hf_roster roster;
    struct hf_tags tags;
    struct hf_pool pools[HF_POOL_KIND_COUNT];

    struct hf_pipeline *pipeline;
    struct hf_policy *cache; /* NULL unless it is on. So is the feed. */
    struct hf_feed *feed;
};

/* HF_INVALID in a forked child. */
enum hf_status hf_client_check_process(const struct hf_client *client, struct hf_error *err);
