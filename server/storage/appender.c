#include "server/storage/appender.h"

#include <stdlib.h>

#include "base/memory.h"
#include "server/storage/prefetch.h"

enum {
    PREFETCH_DISTANCE = 3 /* In records. */
};

struct queued {
    uint64_t generation;
    struct hf_slice key;
    struct hf_slice value;
};

void hf_appender_open(struct hf_appender *appender, struct hf_view *view, uint64_t tail)
{
    *appender = (struct hf_appender){.view = view, .end = tail, .block = hf_alloc(HF_BLOCK_SIZE)};
    if (tail % HF_BLOCK_SIZE == 0)
        return;
    const char *block = hf_view_block(view, tail / HF_BLOCK_SIZE);
    if (block != NULL)
        memcpy(appender->block, block, HF_BLOCK_SIZE);
}

void hf_appender_close(struct hf_appender *appender)
{
    hf_buffer_free(&appender->queue);
    free(appender->block);
}

void hf_appender_queue(struct hf_appender *appender, const struct hf_row *row)
{
    struct queued record = {hf_stored_key_generation(row->stored), row->key, row->value};
    hf_buffer_append(&appender->queue, hf_slice_of(&record, sizeof(record)));
}

/* Every block is stored at full size, so the pages of a deleted one fit any later one. */
static void save_block(struct hf_appender *appender)
{
    struct hf_view *view = appender->view;
    if (!appender->block_changed || hf_faulted(view->fault))
        return;
    uint64_t last_byte = appender->end - 1;
    size_t used = last_byte % HF_BLOCK_SIZE + 1;
    memset(appender->block + used, 0, HF_BLOCK_SIZE - used);

    uint64_t number = htobe64(last_byte / HF_BLOCK_SIZE);
    MDB_val key = {.mv_size = sizeof(number), .mv_data = &number};
    MDB_val value = {.mv_size = HF_BLOCK_SIZE, .mv_data = appender->block};
    hf_lmdb_ok(mdb_put(view->txn, view->disk->blocks, &key, &value, 0), "write", view->fault);
    appender->block_changed = false;
}

static void append_bytes(struct hf_appender *appender, struct hf_slice bytes)
{
    while (bytes.size > 0) {
        size_t offset = appender->end % HF_BLOCK_SIZE;
        size_t part = hf_min(bytes.size, HF_BLOCK_SIZE - offset);
        memcpy(appender->block + offset, bytes.data, part);
        bytes = hf_slice_skip(bytes, part);
        appender->end += part;
        appender->block_changed = true;
        if (offset + part == HF_BLOCK_SIZE)
            save_block(appender);
    }
}

static void append_record(struct hf_appender *appender, const struct queued *record)
{
    struct hf_record_head head = {
        .generation = record->generation,
        .key_size = record->key.size,
        .value_size = record->value.size,
        .value_checksum = hf_value_checksum(record->value),
    };
    char head_bytes[HF_RECORD_HEAD_SIZE];
    hf_record_head_encode(head_bytes, appender->end, &head, record->key);
    append_bytes(appender, hf_slice_of(head_bytes, sizeof(head_bytes)));
    append_bytes(appender, record->key);
    append_bytes(appender, record->value);
}

void hf_appender_drain(struct hf_appender *appender)
{
    const struct queued *records = (const void *)hf_buffer_data(&appender->queue);
    size_t count = hf_buffer_size(&appender->queue) / sizeof(*records);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count) {
            hf_prefetch(records[i + PREFETCH_DISTANCE].key);
            hf_prefetch(records[i + PREFETCH_DISTANCE].value);
        }
        append_record(appender, &records[i]);
    }
    hf_buffer_clear(&appender->queue);
}

void hf_appender_flush(struct hf_appender *appender)
{
    hf_appender_drain(appender);
    save_block(appender);
}
