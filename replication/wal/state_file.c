#include "replication/wal/state_file.h"

#include <fcntl.h>

enum {
    COPY_COUNT = 2,
    COPY_SPACING = 4096, /* Writing one copy never touches the other's sector. */
};

enum hf_status wal_state_file_create(const struct wal_disk *disk, struct hf_error *err)
{
    struct hf_buffer contents = {0};
    const size_t padding = COPY_SPACING - WAL_STATE_SIZE;
    for (uint64_t copy = 0; copy < COPY_COUNT; copy++) {
        wal_state_put(&contents, &(struct wal_state){.sequence = copy});
        memset(hf_buffer_extend(&contents, padding), 0, padding);
    }
    enum hf_status status = wal_disk_create(disk, WAL_STATE_NAME, hf_buffer_view(&contents), err);
    hf_buffer_free(&contents);
    return status;
}

static enum hf_status load_newer_copy(struct wal_state_file *file, struct hf_error *err)
{
    bool found = false;
    for (uint64_t copy = 0; copy < COPY_COUNT; copy++) {
        hf_buffer_clear(&file->encoded);
        enum hf_status status =
            wal_file_read(&file->file, copy * COPY_SPACING, WAL_STATE_SIZE, &file->encoded, err);
        if (status != HF_OK)
            return status;
        struct wal_state state;
        status = wal_state_decode(hf_buffer_view(&file->encoded), &state);
        if (status == HF_INCOMPATIBLE)
            return wal_refuse_newer(WAL_STATE_NAME, err);
        file->has_damaged_copy |= status != HF_OK;
        if (status == HF_OK && (!found || state.sequence > file->state.sequence)) {
            file->state = state;
            found = true;
        }
    }
    if (!found)
        return hf_fail(err, HF_CORRUPT, "the file " WAL_STATE_NAME " is damaged");
    return HF_OK;
}

enum hf_status wal_state_file_open(const struct wal_disk *disk, struct wal_state_file *file,
                                   struct hf_error *err)
{
    *file = (struct wal_state_file){0};
    enum hf_status status =
        wal_file_open(disk, WAL_STATE_NAME, WAL_OPEN_EXISTING, &file->file, err);
    /* The newer copy may be in the page cache alone, and the next save overwrites the other. */
    if (status == HF_OK)
        status = wal_file_sync(&file->file, err);
    return status == HF_OK ? load_newer_copy(file, err) : status;
}

enum hf_status wal_state_file_peek(const struct wal_disk *disk, struct wal_state_file *file,
                                   struct hf_error *err)
{
    *file = (struct wal_state_file){0};
    enum hf_status status =
        wal_file_open(disk, WAL_STATE_NAME, WAL_OPEN_EXISTING, &file->file, err);
    if (status != HF_OK)
        return status;
    (void)posix_fadvise(file->file.fd, 0, 0, POSIX_FADV_DONTNEED);
    return load_newer_copy(file, err);
}

void wal_state_file_close(struct wal_state_file *file)
{
    wal_file_close(&file->file);
    hf_buffer_free(&file->encoded);
}

enum hf_status wal_state_file_save(struct wal_state_file *file, struct hf_error *err)
{
    file->state.sequence++;
    hf_buffer_clear(&file->encoded);
    wal_state_put(&file->encoded, &file->state);
    uint64_t offset = file->state.sequence % COPY_COUNT * COPY_SPACING;
    enum hf_status status =
        wal_file_write(&file->file, offset, hf_buffer_view(&file->encoded), err);
    return status == HF_OK ? wal_file_sync(&file->file, err) : status;
}
