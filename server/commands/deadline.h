/* Between the times that clients give and the store's deadlines, which are in group time.
 * Private to this folder. */
#pragma once

#include "server/commands/command.h"

/* The ways to give a time, named after SET's options. */
enum hf_time_form {
    HF_TIME_EX,   /* Seconds from now. */
    HF_TIME_PX,   /* Milliseconds from now. */
    HF_TIME_EXAT, /* Seconds since 1970. */
    HF_TIME_PXAT, /* Milliseconds since 1970. */
};

bool hf_time_form_named(struct hf_slice word, enum hf_time_form *form);

/* Both give the milliseconds from now until the time in word `at`, or write Redis's error and
 * return false. The result is 0 or less if that time has come. The second is for SET and its kin,
 * which refuse a number below 1. */
bool hf_read_ttl(struct hf_call *call, size_t at, enum hf_time_form form, int64_t *ttl_ms);
bool hf_read_positive_ttl(struct hf_call *call, size_t at, enum hf_time_form form, int64_t *ttl_ms);

/* `ttl_ms` is positive. */
uint64_t hf_deadline_after(const struct hf_call *call, int64_t ttl_ms);

/* Milliseconds left, or -1 if the item has no deadline. */
int64_t hf_ttl_of(const struct hf_call *call, const struct hf_item *item);

/* Moves an existing key's deadline, or deletes the key if `ttl_ms` is 0 or less. It allows the
 * slack of the key's space. */
void hf_expire_after(struct hf_call *call, struct hf_slice key, int64_t ttl_ms);

/* Takes away the deadline of a key that has one. */
void hf_persist(struct hf_call *call, struct hf_slice key);
