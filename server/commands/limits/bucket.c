/* A record is four numbers: a time, the drain, and the upper and lower half of the level then. */
#include "server/commands/limits/bucket.h"

#include "server/storage/numbers.h"

static hf_drops less(hf_drops level, hf_drops drained)
{
    return level > drained ? level - drained : 0;
}

static uint64_t divide_up(hf_drops drops, uint64_t divisor)
{
    return (uint64_t)((drops + divisor - 1) / divisor);
}

void hf_bucket_read(struct hf_bucket *bucket, struct hf_reader *record, uint64_t now_ms)
{
    uint64_t written_ms = hf_take_number(record);
    bucket->drops_per_ms = hf_max(bucket->drops_per_ms, hf_take_number(record));
    hf_drops level = (hf_drops)hf_take_number(record) << 64;
    level |= hf_take_number(record);
    uint64_t elapsed_ms = now_ms - hf_min(written_ms, now_ms);
    bucket->level = less(level, (hf_drops)elapsed_ms * bucket->drops_per_ms);
}

uint64_t hf_bucket_used(const struct hf_bucket *bucket)
{
    return divide_up(bucket->level, bucket->drops_per_unit);
}

uint64_t hf_bucket_wait_ms(const struct hf_bucket *bucket, uint64_t most)
{
    return divide_up(less(bucket->level, (hf_drops)most * bucket->drops_per_unit),
                     bucket->drops_per_ms);
}

bool hf_bucket_drains_within(const struct hf_bucket *bucket, uint64_t units, uint64_t limit_ms)
{
    return (hf_drops)units * bucket->drops_per_unit <= (hf_drops)limit_ms * bucket->drops_per_ms;
}

void hf_bucket_add(struct hf_bucket *bucket, int64_t cost)
{
    if (cost >= 0)
        bucket->level += (hf_drops)cost * bucket->drops_per_unit;
    else
        bucket->level =
            less(bucket->level, (hf_drops)(0 - (uint64_t)cost) * bucket->drops_per_unit);
}

void hf_bucket_write(const struct hf_bucket *bucket, uint64_t now_ms, struct hf_buffer *record)
{
    hf_put_number(record, now_ms);
    hf_put_number(record, bucket->drops_per_ms);
    hf_put_number(record, (uint64_t)(bucket->level >> 64));
    hf_put_number(record, (uint64_t)bucket->level);
}
