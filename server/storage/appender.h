/* Adds records at the tail of the stream of blocks. They wait in a queue until their transaction
 * ends, so that LMDB gives its blocks one run of pages and its keys another. Mixed, they would
 * leave holes too small for a block, and every later commit would be many small writes.
 *
 * Threads: that of the writer which owns it. */
#pragma once

#include "server/storage/table.h"
#include "server/storage/view.h"

struct hf_appender {
    struct hf_view *view; /* Of the writer's transaction. */
    struct hf_buffer queue;
    uint64_t end; /* Of what has left the queue. */
    char *block;  /* The one that holds that end. */
    bool block_changed;
};

/* `view` must outlive the appender, which is to be closed even after a fault. */
void hf_appender_open(struct hf_appender *appender, struct hf_view *view, uint64_t tail);
void hf_appender_close(struct hf_appender *appender);

/* Borrows the row's key and value until the queue is drained. */
void hf_appender_queue(struct hf_appender *appender, const struct hf_row *row);

/* Both empty the queue. Only the second also gives LMDB a last block that is not full. */
void hf_appender_drain(struct hf_appender *appender);
void hf_appender_flush(struct hf_appender *appender);
