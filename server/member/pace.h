/* How fast a full copy is sent. Taking one in at full speed keeps a core and a disk busy, which may
 * be shared with the members that clients are waiting for. So while entries are being logged, a
 * copy keeps to a rate; but never one that draws it out past a minute, for the log that the
 * receiver will need builds up meanwhile. Threads: one at a time. */
#pragma once

#include <stdbool.h>

#include "base/check.h"

#define HF_PACE_BYTES_PER_S (48 * HF_MIB)
#define HF_PACE_LONGEST_S 60
#define HF_PACE_LULL_US UINT64_C(100000)  /* With no entry for so long, there is no limit. */
#define HF_PACE_CREDIT_US UINT64_C(25000) /* Heartbeats bring a pass at least this often. */

/* Zero it. */
struct hf_pace {
    uint64_t last_index;
    uint64_t busy_until_us;
    uint64_t next_part_us;
};

/* `last_index` is the log's. */
static inline bool hf_pace_allows(struct hf_pace *pace, uint64_t last_index, uint64_t now_us)
{
    if (last_index != pace->last_index)
        pace->busy_until_us = now_us + HF_PACE_LULL_US;
    pace->last_index = last_index;
    if (now_us >= pace->busy_until_us)
        pace->next_part_us = now_us;
    return pace->next_part_us <= now_us + HF_PACE_CREDIT_US;
}

static inline void hf_pace_spend(struct hf_pace *pace, size_t part_size, uint64_t copy_size,
                                 uint64_t now_us)
{
    uint64_t bytes_per_s = hf_max(HF_PACE_BYTES_PER_S, copy_size / HF_PACE_LONGEST_S);
    pace->next_part_us = hf_max(pace->next_part_us, now_us) + part_size * 1000000 / bytes_per_s;
}
