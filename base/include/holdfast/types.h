/* The vocabulary that libholdfast shares with the rest of holdfast. Include <holdfast/holdfast.h>.
 * Values and layouts here never change; new statuses are added at the end. */
#ifndef HOLDFAST_TYPES_H
#define HOLDFAST_TYPES_H

#include <stddef.h>
#include <stdint.h>

enum hf_status {
    HF_OK = 0,
    HF_NOT_FOUND = 1,       /* The key does not exist. Never the answer during an outage. */
    HF_CONFLICT = 2,        /* A condition was false, so nothing changed. */
    HF_INVALID = 3,         /* The input is malformed, or makes no sense for the value. */
    HF_TOO_LARGE = 4,       /* The input is past a stated limit. */
    HF_DENIED = 5,          /* A password or secret is missing or wrong. */
    HF_UNAVAILABLE = 6,     /* The request was not applied, and is safe to repeat. */
    HF_OUTCOME_UNKNOWN = 7, /* The write may have been applied, or may be yet. */
    HF_INCOMPATIBLE = 8,    /* A file or the other side has a newer version. */
    HF_IO = 9,              /* A system call failed. */
    HF_CORRUPT = 10,        /* Stored or received data is damaged. */
    HF_REFUSED = 11,        /* Not applied, for want of room. Repeat it after `retry_after_ms`. */
    HF_CANCELLED = 12,      /* The caller withdrew the call before anything was applied. */
    HF_FULL = 13,           /* Not applied: it would add data, and a quota or a disk is full. */
};

/* Why a call failed. Set only when the status is not HF_OK. */
struct hf_error {
    char message[508];       /* One line, for a person. */
    uint32_t retry_after_ms; /* How long to wait before repeating the call; 0 if nobody said. */
};

/* Borrowed bytes, with any content. `data` may be NULL when `size` is 0. */
struct hf_slice {
    const char *data;
    size_t size;
};

#endif
