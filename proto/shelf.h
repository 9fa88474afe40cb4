/* holdfast's own databases, which follow the ones that clients can select. No command names one,
 * and FLUSHALL empties none. The numbers are in files and on the wire. */
#pragma once

#include "proto/limits.h"

enum hf_shelf {
    HF_SHELF_ANSWERS = HF_DATABASE_COUNT, /* Of tagged writes, by lane. */
    HF_SHELF_COUNTERS,
    HF_SHELF_SESSIONS,   /* By the digest of the id. */
    HF_SHELF_FORMER_IDS, /* In their grace period. */
    HF_SHELF_USERS,
    HF_SHELF_EVENTS,
    HF_SHELF_LOCKS,
    HF_SHELF_FIELDS, /* Of large sessions, by handle. */
    HF_SHELF_SCRIPTS,
    HF_SHELF_SETTINGS, /* The group's own. */
    HF_SHELF_SPACES,
    HF_SHELF_TOMBSTONES, /* Of keys whose deletion is final. */
    HF_SHELF_LIMITS,
    HF_SHELF_QUEUES,     /* Their messages. */
    HF_SHELF_DELIVERIES, /* All else about queues. */
    HF_SHELF_END
};
