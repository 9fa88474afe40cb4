/* Numbers, sizes, durations and rates in text. Threads: any. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* Canonical decimals only, as Redis reads them: no spaces, '+', leading zeros or "-0". */
bool hf_parse_u64(struct hf_slice text, uint64_t *value);
bool hf_parse_i64(struct hf_slice text, int64_t *value);

/* As people type them, in any letter case and with a space before the unit or none.
 * The message of HF_INVALID gives a good example. */

/* "512", "64KiB", "1.5 GB". KB, MB, GB and TB count in thousands; K and KiB in 1024s. */
enum hf_status hf_parse_size(const char *text, uint64_t *bytes, struct hf_error *err);
enum hf_status hf_parse_size_slice(struct hf_slice text, uint64_t *bytes, struct hf_error *err);

/* "250ms", "30s", "1.5h", "30 minutes", "1h30m". A bare number other than 0 is refused. */
enum hf_status hf_parse_duration(const char *text, uint64_t *ms, struct hf_error *err);
enum hf_status hf_parse_duration_slice(struct hf_slice text, uint64_t *ms, struct hf_error *err);

/* A count or a size, such as a cost: "5", "25MB". A bare K, M, G or T is refused as unclear. */
enum hf_status hf_parse_amount(struct hf_slice text, uint64_t *amount, struct hf_error *err);

#define HF_WINDOW_LIMIT_MS (UINT64_C(36500) * 86400000)

/* "10/s", "20 per hour", "100/5m", "1GB/d". Neither part is 0, and the window is within its limit.
 */
enum hf_status hf_parse_rate(struct hf_slice text, uint64_t *amount, uint64_t *window_ms,
                             struct hf_error *err);
