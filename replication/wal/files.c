#include "replication/wal/files.h"

#include "base/bytes.h"

/* Records are gathered up to this size for one write. A larger entry is written where it lies. */
#define STAGING_SIZE (512 * HF_KIB)

/* Files are zeroed in proportion to what has been logged, so that a quiet store stays small. */
#define LEAST_ZEROED_SIZE HF_MIB
enum {
    ZEROED_BYTES_PER_APPENDED = 4
};

enum hf_status wal_files_open(struct wal_files *files, const struct hf_wal_options *options,
                              struct hf_error *err)
{
    *files = (struct wal_files){
        .disk.pulse = &files->pulse,
        .state_file.file = WAL_CLOSED_FILE,
        .pool = {.disk = &files->disk,
                 .segment_size = options->segment_size,
                 .spare_limit = options->spare_limit,
                 .reserve_count = options->reserve_count},
        .file = WAL_CLOSED_FILE,
    };
    return wal_disk_open(&files->disk, options->path, err);
}

void wal_files_close(struct wal_files *files)
{
    hf_buffer_free(&files->staged);
    wal_file_close(&files->file);
    wal_pool_free(&files->pool);
    wal_state_file_close(&files->state_file);
    wal_disk_close(&files->disk);
}

static enum hf_status save(struct wal_files *files, struct wal_state state, struct hf_error *err)
{
    struct wal_state before = files->state_file.state;
    files->state_file.state = state;
    enum hf_status status = wal_state_file_save(&files->state_file, err);
    if (status == HF_OK)
        wal_pool_release(&files->pool, state.oldest_id);
    else
        files->state_file.state = before; /* Its sequence too: that copy may be torn. */
    return status;
}

/* Follows an HF_FULL. Returns HF_OK once the step is worth another try. */
static enum hf_status find_room(struct wal_files *files, struct hf_error *err)
{
    const struct wal_waiter *waiter = &files->waiter;
    if (waiter->wait == NULL)
        return HF_FULL;
    waiter->look_ahead(waiter->context);
    struct wal_state state = files->state_file.state;
    if (files->safe_oldest_id > state.oldest_id) {
        state.oldest_id = files->safe_oldest_id;
        files->oldest_id = hf_max(files->oldest_id, state.oldest_id);
        enum hf_status status = save(files, state, err);
        if (status != HF_FULL)
            return status;
    }
    enum hf_status status = wal_pool_delete_spare(&files->pool, err);
    if (status != HF_NOT_FOUND)
        return status;
    return waiter->wait(waiter->context) ? HF_OK : HF_FULL;
}

/* Whether to repeat the step that gave *status. If not, *status is the outcome. */
static bool tries_again(struct wal_files *files, enum hf_status *status, struct hf_error *err)
{
    if (*status != HF_FULL)
        return false;
    *status = find_room(files, err);
    return *status == HF_OK;
}

enum hf_status wal_files_start(struct wal_files *files, const struct wal_header *header,
                               struct hf_error *err)
{
    HF_ASSERT(header->id == files->header.id + 1);
    enum hf_status status = wal_files_sync(files, err);
    if (status != HF_OK)
        return status;
    if (files->file.fd >= 0)
        wal_pool_set_size(&files->pool, files->slot, files->file.size);
    wal_file_close(&files->file);
    status = wal_pool_reserve(&files->pool, err);
    if (status != HF_OK)
        return status;
    do
        status = wal_pool_take(&files->pool, header->id, &files->slot, &files->file, err);
    while (tries_again(files, &status, err));
    if (status != HF_OK)
        return status;

    files->header = *header;
    files->last_index = header->base.index;
    files->offset = 0;
    files->unsynced = true;
    wal_header_put(&files->staged, header);
    /* Spares that are too large to reuse must go as fast as segments come. */
    return wal_files_trim(files, err);
}

static enum hf_status write_next(struct wal_files *files, struct hf_slice bytes,
                                 struct hf_error *err)
{
    enum hf_status status;
    do
        status = wal_file_write(&files->file, files->offset, bytes, err);
    while (tries_again(files, &status, err));
    files->offset += bytes.size;
    return status;
}

enum hf_status wal_files_write(struct wal_files *files, struct hf_error *err)
{
    enum hf_status status = write_next(files, hf_buffer_view(&files->staged), err);
    hf_buffer_clear(&files->staged);
    return status;
}

static enum hf_status append_record(struct wal_files *files, struct hf_slice entry,
                                    struct hf_error *err)
{
    hf_put_u64(&files->staged, wal_record_checksum(&files->header, entry));
    if (entry.size >= STAGING_SIZE) {
        enum hf_status status = wal_files_write(files, err);
        return status == HF_OK ? write_next(files, entry, err) : status;
    }
    hf_buffer_append(&files->staged, entry);
    return hf_buffer_size(&files->staged) >= STAGING_SIZE ? wal_files_write(files, err) : HF_OK;
}

enum hf_status wal_files_append(struct wal_files *files, struct hf_slice run, struct hf_error *err)
{
    HF_ASSERT(files->file.fd >= 0 && run.size > 0);
    if (!files->in_batch)
        hf_put_u64(&files->staged, files->header.salt);
    files->in_batch = files->unsynced = true;
    files->appended_bytes += run.size;

    enum hf_status status = HF_OK;
    while (status == HF_OK && run.size > 0) {
        struct hf_position position;
        struct hf_slice entry = wal_take_entry(&run, &position);
        HF_ASSERT(position.epoch == files->header.epoch && position.index == files->last_index + 1);
        files->last_index = position.index;
        status = append_record(files, entry, err);
    }
    return status;
}

/* A segment that the state does not name yet may be lost, and those that it supersedes needed. */
void wal_files_foresee(struct wal_files *files, uint64_t oldest_id)
{
    if (oldest_id <= files->state_file.state.newest_id)
        files->safe_oldest_id = hf_max(files->safe_oldest_id, oldest_id);
}

void wal_files_release(struct wal_files *files, uint64_t oldest_id)
{
    HF_ASSERT(oldest_id <= files->header.id);
    wal_files_foresee(files, oldest_id);
    files->oldest_id = hf_max(files->oldest_id, oldest_id);
}

enum hf_status wal_files_save_state(struct wal_files *files, struct hf_error *err)
{
    HF_ASSERT(!files->unsynced);
    enum hf_status status;
    do {
        struct wal_state state = files->state_file.state;
        state.oldest_id = files->oldest_id;
        state.newest_id = files->header.id;
        state.durable_index = files->last_index;
        status = save(files, state, err);
    } while (tries_again(files, &status, err));
    return status;
}

static enum hf_status sync_segment(struct wal_files *files, struct hf_error *err)
{
    if (!files->unsynced)
        return HF_OK;
    files->in_batch = files->unsynced = false;
    enum hf_status status = wal_files_write(files, err);
    return status == HF_OK ? wal_file_sync(&files->file, err) : status;
}

enum hf_status wal_files_sync(struct wal_files *files, struct hf_error *err)
{
    enum hf_status status = sync_segment(files, err);
    /* Until the state names a new segment, damage to its header would pass for a torn start. */
    const struct wal_state *state = &files->state_file.state;
    bool moved = state->newest_id != files->header.id || state->oldest_id != files->oldest_id;
    return status == HF_OK && moved ? wal_files_save_state(files, err) : status;
}

enum hf_status wal_files_save_vote(struct wal_files *files, const struct hf_wal_vote *vote,
                                   struct hf_error *err)
{
    enum hf_status status = sync_segment(files, err);
    files->state_file.state.vote = *vote;
    /* Into both copies, so that damage to either cannot bring back an older vote. */
    for (int copy = 0; copy < 2 && status == HF_OK; copy++)
        status = wal_files_save_state(files, err);
    return status;
}

enum hf_status wal_files_run_errand(struct wal_files *files, struct hf_wal_errand errand,
                                    struct hf_error *err)
{
    enum hf_status status;
    do
        status = errand.run(errand.context, err);
    while (tries_again(files, &status, err));
    return status;
}

enum hf_status wal_files_trim(struct wal_files *files, struct hf_error *err)
{
    enum hf_status status = wal_pool_delete_surplus(&files->pool, err);
    return status == HF_OK || status == HF_NOT_FOUND ? wal_pool_reserve(&files->pool, err) : status;
}

enum hf_status wal_files_tidy(struct wal_files *files, struct hf_error *err)
{
    if (files->state_file.state.durable_index != files->last_index)
        return wal_files_save_state(files, err);

    uint64_t in_proportion = files->appended_bytes * ZEROED_BYTES_PER_APPENDED;
    uint64_t size = hf_min(files->pool.segment_size, hf_max(LEAST_ZEROED_SIZE, in_proportion));
    /* Whole steps, or every pause in a trickle of writes would add a few bytes to each file. */
    if (size < files->pool.segment_size)
        size -= size % LEAST_ZEROED_SIZE;

    enum hf_status status = wal_pool_reserve(&files->pool, err);
    if (status == HF_OK)
        status = wal_pool_delete_surplus(&files->pool, err);
    if (status == HF_NOT_FOUND && files->pool.met_full_disk)
        return HF_FULL;
    if (status == HF_NOT_FOUND && files->file.fd >= 0)
        status = wal_extend_with_zeros(&files->file, size, err);
    if (status == HF_NOT_FOUND)
        status = wal_pool_prepare_spare(&files->pool, size, err);
    return status;
}
