/* Limits on sessions, their events and locks, which libholdfast and members both check. */
#pragma once

#include "base/check.h"

#define HF_USER_SIZE_LIMIT ((size_t)256)
#define HF_FIELD_NAME_LIMIT HF_KIB
#define HF_SESSION_SIZE_LIMIT (256 * HF_KIB) /* The names and values of one session's fields. */
#define HF_LOCK_NAME_LIMIT HF_KIB

#define HF_SESSION_TIMEOUT_LIMIT_MS (UINT64_C(3653) * 24 * 3600000) /* Any ten years. */
#define HF_GRACE_LIMIT_MS UINT64_C(3600000)
#define HF_LEASE_LIMIT_MS (24 * UINT64_C(3600000))

enum {
    HF_FIELD_COUNT_LIMIT = 1024,
    HF_EDIT_COUNT_LIMIT = 4096, /* In one request. */
    HF_USER_SESSION_LIMIT = 1024,
    HF_EVENT_PAGE_LIMIT = 1000,
};
