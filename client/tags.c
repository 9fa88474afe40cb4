#include "client/tags.h"

#include "base/clock.h"
#include "base/random.h"

#define MARGIN_MS UINT64_C(60000) /* For clocks that differ. */
#define LONGEST_LIFE_MS (HF_TAG_LIFE_LIMIT_MS - 2 * MARGIN_MS)

void hf_tags_init(struct hf_tags *tags)
{
    *tags = (struct hf_tags){0};
    pthread_mutex_init(&tags->lock, NULL);
}

void hf_tags_destroy(struct hf_tags *tags)
{
    hf_buffer_free(&tags->spare);
    pthread_mutex_destroy(&tags->lock);
}

struct hf_write_tag hf_tags_take(struct hf_tags *tags, uint64_t life_ms)
{
    struct hf_write_tag tag = {0};
    pthread_mutex_lock(&tags->lock);
    size_t size = hf_buffer_size(&tags->spare);
    if (size > 0) {
        memcpy(&tag, hf_buffer_data(&tags->spare) + size - sizeof(tag), sizeof(tag));
        hf_buffer_truncate(&tags->spare, size - sizeof(tag));
    }
    uint64_t skew_ms = tags->skew_ms;
    pthread_mutex_unlock(&tags->lock);

    if (tag.sequence++ == 0)
        hf_random_bytes(tag.lane, sizeof(tag.lane));
    /* The lane's record is what stops a late copy of an earlier write, so it must not go sooner. */
    uint64_t expires_ms = hf_wall_ms() + skew_ms + hf_min(life_ms, LONGEST_LIFE_MS) + MARGIN_MS;
    tag.expires_ms = hf_max(tag.expires_ms, expires_ms);
    return tag;
}

void hf_tags_give_back(struct hf_tags *tags, const struct hf_write_tag *tag)
{
    pthread_mutex_lock(&tags->lock);
    hf_buffer_append(&tags->spare, hf_slice_of(tag, sizeof(*tag)));
    pthread_mutex_unlock(&tags->lock);
}

void hf_tags_correct(struct hf_tags *tags, uint64_t time_ms)
{
    pthread_mutex_lock(&tags->lock);
    tags->skew_ms = time_ms - hf_wall_ms();
    hf_buffer_clear(&tags->spare); /* Their times are wrong too. */
    pthread_mutex_unlock(&tags->lock);
}
