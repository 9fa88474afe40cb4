/* A smooth limit: GCRA, in the form of a bucket that grants fill and time drains. Its level is in
 * drops, which are so small that a unit of cost and a millisecond's drain are both whole numbers of
 * them. So nothing is rounded, at any rate. Threads: any. */
#pragma once

#include "base/bytes.h"

typedef unsigned __int128 hf_drops;

struct hf_bucket {
    uint64_t drops_per_unit;
    uint64_t drops_per_ms;
    hf_drops level;
};

/* Gives a bucket that has only its first two fields the level that it has drained to. If the record
 * was written with a faster drain, that holds until the next grant: its key expires by it. */
void hf_bucket_read(struct hf_bucket *bucket, struct hf_reader *record, uint64_t now_ms);

/* In units, rounded up. */
uint64_t hf_bucket_used(const struct hf_bucket *bucket);

/* How long it is until no more than `most` units are used. */
uint64_t hf_bucket_wait_ms(const struct hf_bucket *bucket, uint64_t most);

/* Whether that many units drain within `limit_ms`. */
bool hf_bucket_drains_within(const struct hf_bucket *bucket, uint64_t units, uint64_t limit_ms);

/* A negative cost gives back, as far as the bucket holds anything. */
void hf_bucket_add(struct hf_bucket *bucket, int64_t cost);

void hf_bucket_write(const struct hf_bucket *bucket, uint64_t now_ms, struct hf_buffer *record);
