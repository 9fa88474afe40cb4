/* The tags that make writes safe to send again; see Tag in proto/client.proto. Each lane costs the
 * group a record, so a client has only as many as it has had writes under way at once.
 * No I/O. Threads: any. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "proto/limits.h"

struct hf_write_tag {
    char lane[HF_LANE_SIZE];
    uint64_t sequence; /* 0: there is no tag. */
    uint64_t expires_ms;
};

struct hf_tags {
    pthread_mutex_t lock;
    struct hf_buffer spare; /* A stack of the last tag in each lane that is free. */
    uint64_t skew_ms;       /* Group time less the wall clock, modulo 2^64. */
};

void hf_tags_init(struct hf_tags *tags);
void hf_tags_destroy(struct hf_tags *tags);

/* For a write that may be sent for `life_ms`. Its lane is taken until the tag is given back. */
struct hf_write_tag hf_tags_take(struct hf_tags *tags, uint64_t life_ms);
void hf_tags_give_back(struct hf_tags *tags, const struct hf_write_tag *tag);

/* A member found a tag out of date at `time_ms`. That tag is not to be given back. */
void hf_tags_correct(struct hf_tags *tags, uint64_t time_ms);
