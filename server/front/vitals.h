/* All that a member shows to those who watch it. It points to nothing of the member's, so another
 * thread may have a copy. Threads: taken on the loop's. */
#pragma once

#include "server/front/briefing.h"
#include "server/front/port.h"
#include "server/member/elections.h"

struct hf_vitals {
    struct hf_packed_status own_view;
    struct hf_packed_status primarys_view; /* Of size 0 unless a secondary has a recent one. */
    struct hf_elections elections;
    uint64_t commit_index;
    bool is_restoring;

    struct hf_stats stats;
    struct hf_request_timings timings;
    struct hf_timings syncs;
    uint64_t slow_count;
    uint64_t client_count;
    uint64_t client_limit;
    uint64_t waiting_count;
    uint64_t key_count;
    uint64_t disk_free_size;
    uint64_t certificate_expiry_s; /* In Unix time; 0 without TLS. */
};

void hf_vitals_take(struct hf_vitals *vitals, const struct hf_port *port,
                    struct hf_briefing *briefing);
