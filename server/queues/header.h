/* What is stored once for each queue. A put without a delay reads it and leaves it as it is.
 * Threads: any. */
#pragma once

#include "server/queues/timetable.h"

/* The first byte of a key on HF_SHELF_DELIVERIES, before the queue's name. */
enum {
    HF_HEADER_MARK = 'h',
    HF_DELIVERIES_MARK = 'r',
};

/* For the first three, 0 is no limit. */
struct hf_backlog_settings {
    uint64_t max_length;
    uint64_t max_size;
    uint64_t max_attempts;
    uint64_t lease_ms;
};

/* A queue and its dead letters are two sides of one thing, so a move copies no body. */
enum hf_side {
    HF_SIDE_LIVE,
    HF_SIDE_DEAD,
    HF_SIDE_COUNT
};

struct hf_backlog_header {
    struct hf_backlog_settings settings;
    uint64_t configured_index; /* Of the entry that last set them, or 0. */

    /* Since the queue was made. */
    uint64_t acked_count;
    uint64_t purged_count;
    uint64_t delayed_count; /* Messages that were put with a delay. */
    uint64_t passed_count;  /* Those that were put without, and have left the line. */
    uint64_t delivery_count;
    uint64_t redelivery_count;
    uint64_t dead_letter_count;

    struct hf_timetable waiting[HF_SIDE_COUNT]; /* By when each is ready. */
    struct hf_timetable leased[HF_SIDE_COUNT];  /* By when each lease ends. */
};

struct hf_backlog_header hf_backlog_header_default(void);

void hf_backlog_header_put(struct hf_buffer *out, const struct hf_backlog_header *header);

/* Returns false for a record that is malformed, or of a newer format. */
bool hf_backlog_header_read(struct hf_slice record, struct hf_backlog_header *header);
