#include "server/storage/writer.h"

#include "base/clock.h"

#define TXN_BYTE_LIMIT (4 * HF_MIB)
#define QUICK_COMMIT_US (100 * HF_US_PER_MS)
#define SLOW_COMMIT_US (500 * HF_US_PER_MS)

enum {
    SLOWNESS_LIMIT = 5,
    TXN_KEY_LIMIT = 2000,
    GENTLE_TXN_KEY_LIMIT = 500,
    PRESSED_TXN_KEY_LIMIT = 6000,
    /* More than a transaction adds, yet few enough to keep LMDB's list of free pages short. */
    TRIM_BLOCK_LIMIT = 96
};

static bool failed(const struct hf_writer *writer)
{
    return hf_faulted(writer->view.fault);
}

static bool wrote(struct hf_writer *writer, int result)
{
    return hf_lmdb_ok(result, "write", writer->view.fault);
}

static void begin(struct hf_writer *writer)
{
    struct hf_view *view = &writer->view;
    writer->key_count = writer->byte_count = 0;
    if (!failed(writer) && wrote(writer, mdb_txn_begin(view->disk->env, NULL, 0, &view->txn)))
        wrote(writer, mdb_cursor_open(view->txn, view->disk->keys, &view->keys));
}

void hf_writer_open(struct hf_writer *writer, struct hf_disk *disk, struct hf_fault *fault)
{
    *writer = (struct hf_writer){.view = {.disk = disk, .fault = fault}};
    /* An outside reader that died, such as mdb_stat, would make the file grow for ever. */
    wrote(writer, mdb_reader_check(disk->env, NULL));
    begin(writer);
    hf_disk_load_state(disk, writer->view.txn, &writer->state, fault);
    hf_appender_open(&writer->appender, &writer->view, writer->state.tail);
}

void hf_writer_close(struct hf_writer *writer)
{
    hf_view_close(&writer->view);
    hf_summary_free(&writer->state.summary);
    hf_arena_free(&writer->scratch);
    hf_buffer_free(&writer->draft);
    hf_appender_close(&writer->appender);
}

/* Returns the key record that points to the new block record. */
static struct hf_key_record append_record(struct hf_writer *writer, const struct hf_row *row)
{
    struct hf_key_record record = {
        .shape = row->shape,
        .deadline_ms = row->deadline_ms,
        .version = row->version,
        .address = writer->state.tail,
        .key_size = row->key.size,
        .value_size = row->value.size,
    };
    hf_appender_queue(&writer->appender, row);

    size_t size = hf_record_size(record.key_size, record.value_size);
    writer->state.tail += size;
    writer->state.live_size += size;
    writer->byte_count += size;
    return record;
}

static void discount(struct hf_writer *writer, const struct hf_key_record *record)
{
    writer->state.live_size -= hf_record_size(record->key_size, record->value_size);
}

/* Returns LMDB's result. */
static int put_key(struct hf_writer *writer, struct hf_slice stored,
                   const struct hf_key_record *record, unsigned flags)
{
    if (failed(writer))
        return MDB_BAD_TXN;
    char bytes[HF_KEY_RECORD_SIZE];
    hf_key_record_encode(bytes, stored, record);
    MDB_val key = hf_lmdb_value(stored);
    MDB_val value = {.mv_size = sizeof(bytes), .mv_data = bytes};
    writer->key_count++;
    hf_bulletin_draft(&writer->view.disk->bulletin, &writer->draft, stored, record);
    return mdb_cursor_put(writer->view.keys, &key, &value, flags);
}

/* Deletes the key under the cursor. */
static void delete_key(struct hf_writer *writer, struct hf_slice stored,
                       const struct hf_key_record *record)
{
    hf_bulletin_draft(&writer->view.disk->bulletin, &writer->draft, stored, NULL);
    discount(writer, record);
    writer->key_count++;
    wrote(writer, mdb_cursor_del(writer->view.keys, 0));
}

static void move_to_tail(struct hf_writer *writer, struct hf_slice stored,
                         struct hf_key_record *record)
{
    struct hf_row row = {.stored = stored,
                         .shape = record->shape,
                         .deadline_ms = record->deadline_ms,
                         .version = record->version};
    if (hf_view_read(&writer->view, record, &writer->scratch, &row.key, &row.value)) {
        /* The next write ends what was borrowed from LMDB. */
        row.key = hf_arena_copy(&writer->scratch, row.key);
        row.value = hf_arena_copy(&writer->scratch, row.value);
        discount(writer, record);
        *record = append_record(writer, &row);
    }
}

/* For a row that leaves the value as it is. */
static void keep_value(struct hf_writer *writer, const struct hf_row *row,
                       struct hf_key_record *record)
{
    bool moves = record->address < writer->clean_below;
    bool renews = row->kind != HF_ROW_BLANK && row->deadline_ms != record->deadline_ms;
    if (renews)
        record->deadline_ms = row->deadline_ms;
    if (moves)
        move_to_tail(writer, row->stored, record);
    if (moves || renews)
        wrote(writer, put_key(writer, row->stored, record, MDB_CURRENT));
}

/* So it has when a batch is begun again, after a crash or for want of room. */
static bool has_value_of(const struct hf_key_record *record, const struct hf_row *row)
{
    return record->version.epoch == row->version.epoch &&
           record->version.index == row->version.index;
}

void hf_writer_apply(struct hf_writer *writer, const struct hf_row *row)
{
    struct hf_key_record record;
    bool exists = hf_view_find(&writer->view, row->stored, &record);
    switch (row->kind) {
    case HF_ROW_VALUE:
        if (exists && has_value_of(&record, row)) {
            keep_value(writer, row, &record);
            break;
        }
        if (exists)
            discount(writer, &record);
        record = append_record(writer, row);
        wrote(writer, put_key(writer, row->stored, &record, exists ? MDB_CURRENT : 0));
        break;
    case HF_ROW_DELETED:
        if (exists)
            delete_key(writer, row->stored, &record);
        break;
    case HF_ROW_BLANK:
    case HF_ROW_DEADLINE:
        if (exists)
            keep_value(writer, row, &record);
        break;
    }
}

bool hf_writer_append(struct hf_writer *writer, const struct hf_row *row)
{
    struct hf_key_record record = append_record(writer, row);
    hf_appender_drain(&writer->appender);
    int result = put_key(writer, row->stored, &record, MDB_APPEND);
    if (result == MDB_KEYEXIST)
        return false;
    wrote(writer, result);
    return true;
}

void hf_writer_drop(struct hf_writer *writer, uint64_t generation)
{
    uint64_t number = htobe64(generation);
    MDB_val key = {.mv_size = sizeof(number), .mv_data = &number};
    char room[HF_DROP_NOTE_SIZE];
    MDB_val note = hf_lmdb_value(hf_disk_drop_note(room, generation));
    writer->key_count++;
    if (!failed(writer))
        wrote(writer, mdb_put(writer->view.txn, writer->view.disk->dropped, &key, &note, 0));
}

/* For `blocks` and `dropped`, whose keys are big-endian numbers. False if there is none. */
static bool first_number(struct hf_writer *writer, MDB_dbi database, uint64_t *number,
                         MDB_val *value)
{
    MDB_cursor *cursor;
    if (failed(writer) || !wrote(writer, mdb_cursor_open(writer->view.txn, database, &cursor)))
        return false;
    MDB_val key;
    bool found = hf_lmdb_found(mdb_cursor_get(cursor, &key, value, MDB_FIRST), writer->view.fault);
    mdb_cursor_close(cursor);
    if (!found)
        return false;
    if (key.mv_size != sizeof(*number)) {
        hf_disk_damaged(writer->view.fault, "a number has the wrong size");
        return false;
    }
    memcpy(number, key.mv_data, sizeof(*number));
    *number = be64toh(*number);
    return true;
}

static void delete_number(struct hf_writer *writer, MDB_dbi database, uint64_t number)
{
    number = htobe64(number);
    MDB_val key = {.mv_size = sizeof(number), .mv_data = &number};
    if (!failed(writer))
        wrote(writer, mdb_del(writer->view.txn, database, &key, NULL));
}

/* In the transaction that deletes the root, so no crash can leave its elements without a note. */
static void drop_elements(struct hf_writer *writer, const struct hf_key_record *record)
{
    struct hf_slice key;
    struct hf_slice value;
    if (hf_view_read(&writer->view, record, &writer->scratch, &key, &value))
        hf_writer_drop(writer, hf_root_decode(value).generation);
}

/* Returns false if the generation has no key. */
static bool delete_first_key(struct hf_writer *writer, uint64_t generation)
{
    struct hf_stored_key room;
    struct hf_slice start = hf_stored_key_join(&room, generation, (struct hf_slice){0});
    struct hf_walk walk;
    struct hf_key_record record;
    hf_walk_open(&walk, &writer->view, start);
    bool found =
        walk.valid && hf_slice_starts_with(walk.stored, start) && hf_walk_decode(&walk, &record);
    struct hf_row row = {.kind = HF_ROW_DELETED};
    if (found)
        row.stored = hf_stored_key_copy(&room, walk.stored);
    hf_walk_close(&walk);
    if (found && record.shape.is_spread)
        drop_elements(writer, &record);
    if (found)
        hf_writer_apply(writer, &row);
    return found;
}

bool hf_writer_reclaim(struct hf_writer *writer)
{
    uint64_t generation;
    MDB_val note;
    if (!first_number(writer, writer->view.disk->dropped, &generation, &note) ||
        !hf_disk_check_drop(&writer->state.summary, generation, hf_lmdb_slice(note),
                            writer->view.fault))
        return false;
    if (!delete_first_key(writer, generation)) {
        delete_number(writer, writer->view.disk->dropped, generation);
        writer->key_count++;
    }
    return true;
}

bool hf_writer_trim(struct hf_writer *writer)
{
    MDB_dbi blocks = writer->view.disk->blocks;
    uint64_t first;
    MDB_val block;
    if (!first_number(writer, blocks, &first, &block))
        return false;
    uint64_t end = hf_min(writer->state.head / HF_BLOCK_SIZE, first + TRIM_BLOCK_LIMIT);
    for (uint64_t number = first; number < end; number++)
        delete_number(writer, blocks, number);
    return first < end;
}

static size_t key_limit(const struct hf_writer *writer)
{
    if (writer->tempo == HF_TEMPO_GENTLE)
        return GENTLE_TXN_KEY_LIMIT;
    bool is_long = writer->tempo == HF_TEMPO_PRESSED && writer->last_commit_us < QUICK_COMMIT_US;
    return is_long ? PRESSED_TXN_KEY_LIMIT : TXN_KEY_LIMIT;
}

bool hf_writer_is_due(const struct hf_writer *writer)
{
    unsigned slowness = writer->view.disk->slowness;
    return writer->key_count << slowness >= key_limit(writer) ||
           writer->byte_count << slowness >= TXN_BYTE_LIMIT;
}

/* Nobody can see a commit move, so a long one would make a slow disk look stalled. */
static void pace(struct hf_disk *disk, uint64_t commit_us)
{
    if (commit_us > SLOW_COMMIT_US && disk->slowness < SLOWNESS_LIMIT)
        disk->slowness++;
    else if (commit_us < SLOW_COMMIT_US / 4 && disk->slowness > 0)
        disk->slowness--;
}

void hf_writer_commit(struct hf_writer *writer)
{
    struct hf_view *view = &writer->view;
    hf_appender_flush(&writer->appender);
    hf_arena_reset(&writer->scratch);
    hf_disk_save_state(view->disk, view->txn, &writer->state, view->fault);
    if (failed(writer))
        return;
    /* A commit frees the transaction and its cursors even if it fails. */
    uint64_t begun_us = hf_clock_us();
    if (wrote(writer, hf_lmdb_commit(view->txn)))
        hf_bulletin_post(&view->disk->bulletin, &writer->draft);
    writer->last_commit_us = hf_clock_us() - begun_us;
    pace(view->disk, writer->last_commit_us);
    view->txn = NULL;
    view->keys = NULL;
    begin(writer);
}
