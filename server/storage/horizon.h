/* For each database, a time before which none of a set of keys is due, so that the sweep can rest
 * until then. It may err on the early side. A zeroed horizon knows nothing. */
#pragma once

#include "base/slice.h"
#include "proto/shelf.h"
#include "server/storage/shape.h"

struct hf_horizon {
    uint64_t earliest_ms[HF_SHELF_END];
};

/* As for no keys. */
static inline void hf_horizon_clear(struct hf_horizon *horizon)
{
    for (unsigned i = 0; i < HF_SHELF_END; i++)
        horizon->earliest_ms[i] = UINT64_MAX;
}

static inline void hf_horizon_note(struct hf_horizon *horizon, unsigned database,
                                   uint64_t deadline_ms)
{
    if (deadline_ms != HF_NO_DEADLINE)
        horizon->earliest_ms[database] = hf_min(horizon->earliest_ms[database], deadline_ms);
}

static inline void hf_horizon_merge(struct hf_horizon *horizon, const struct hf_horizon *other)
{
    for (unsigned i = 0; i < HF_SHELF_END; i++)
        horizon->earliest_ms[i] = hf_min(horizon->earliest_ms[i], other->earliest_ms[i]);
}

/* A bit for each database in which a key may be past its deadline. */
static inline uint32_t hf_horizon_due(const struct hf_horizon *horizon, uint64_t now_ms)
{
    uint32_t due = 0;
    for (unsigned i = 0; i < HF_SHELF_END; i++)
        due |= (uint32_t)(horizon->earliest_ms[i] < now_ms) << i;
    return due;
}
