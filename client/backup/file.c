#include "client/backup/file.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/file.h"
#include "proto/copy.h"
#include "proto/frame.h"

#define MAGIC HF_LITERAL(BACKUP_MAGIC)
#define REMEDY ": use another copy of it, or an earlier backup"

enum {
    FORMAT = 1,
    HEADER_SIZE = 16,
};

enum hf_status backup_report(struct backup_watcher watcher, enum backup_stage stage, uint64_t done,
                             uint64_t size, struct hf_error *err)
{
    if (watcher.on_progress(watcher.context, stage, done, size))
        return HF_OK;
    return hf_fail(err, HF_CANCELLED, "interrupted");
}

void backup_file_free(struct backup_file *file)
{
    hf_arena_free(&file->arena);
    hf_buffer_free(&file->bytes);
}

void backup_put_head(struct hf_buffer *out, const Hf__Manifest *manifest)
{
    struct hf_buffer packed = {0};
    hf_message_put(&packed, &manifest->base);
    hf_buffer_append(out, MAGIC);
    hf_put_u32(out, FORMAT);
    hf_put_u32(out, (uint32_t)hf_buffer_size(&packed));
    hf_put_u64(out, hf_copy_checksum(hf_buffer_view(&packed), FORMAT));
    hf_buffer_append(out, hf_buffer_view(&packed));
    hf_buffer_free(&packed);
}

static enum hf_status damaged(uint64_t at, struct hf_error *err)
{
    return hf_fail(err, HF_CORRUPT, "the backup is damaged at or after byte %" PRIu64 REMEDY, at);
}

/* `at` is in the file. */
static enum hf_status read_exactly(struct backup_file *file, uint64_t at, size_t size,
                                   struct hf_error *err)
{
    hf_buffer_clear(&file->bytes);
    enum hf_status status = hf_file_read_at(file->fd, "the backup", at, size, &file->bytes, err);
    if (status == HF_OK && hf_buffer_size(&file->bytes) < size)
        return hf_fail(err, HF_CORRUPT, "the backup is truncated or damaged" REMEDY);
    return status;
}

enum hf_status backup_file_frame(struct backup_file *file, uint64_t offset, struct hf_slice *frame,
                                 struct hf_error *err)
{
    uint64_t at = file->copy_start + offset;
    enum hf_status status = read_exactly(file, at, HF_COPY_FRAME_HEAD_SIZE, err);
    if (status != HF_OK)
        return status;
    size_t size = hf_load_u32(hf_buffer_data(&file->bytes));
    if (size > HF_COPY_FRAME_LIMIT)
        return damaged(at, err);
    status = read_exactly(file, at, HF_COPY_FRAME_HEAD_SIZE + size, err);
    *frame = hf_buffer_view(&file->bytes);
    return status;
}

static enum hf_status check_header(struct backup_file *file, struct hf_error *err)
{
    enum hf_status status = read_exactly(file, 0, HEADER_SIZE, err);
    struct hf_slice header = hf_buffer_view(&file->bytes);
    if (status != HF_OK && status != HF_CORRUPT)
        return status;
    if (header.size == 0)
        return hf_fail(err, HF_CORRUPT, "the file is empty");
    if (!hf_slice_starts_with(header, hf_slice_of(MAGIC.data, hf_min(header.size, MAGIC.size))))
        return hf_fail(err, HF_CORRUPT,
                       "the file is not a holdfast backup: unpack one that is compressed or "
                       "encrypted, and give JSON Lines to `holdfast import`");
    if (status != HF_OK)
        return status;
    uint32_t format = hf_load_u32(header.data + MAGIC.size);
    if (format > FORMAT)
        return hf_fail(err, HF_INCOMPATIBLE,
                       "the backup has format %" PRIu32 ", and this release reads only up to %d: "
                       "run a newer holdfast",
                       format, FORMAT);
    return format == FORMAT ? HF_OK : damaged(MAGIC.size, err);
}

static enum hf_status read_manifest(struct backup_file *file, struct hf_error *err)
{
    struct hf_slice frame;
    enum hf_status status = backup_file_frame(file, HEADER_SIZE, &frame, err);
    if (status != HF_OK)
        return status;
    struct hf_slice packed;
    if (hf_copy_open_frame(frame, &(uint64_t){FORMAT}, &packed))
        file->manifest = hf_message_unpack(&hf__manifest__descriptor, packed, &file->arena);
    if (file->manifest == NULL)
        return damaged(HEADER_SIZE, err);
    file->copy_start = HEADER_SIZE + frame.size;
    return hf_copy_check_format(file->manifest->copy_format, err);
}

static enum hf_status check_size(const struct backup_file *file, uint64_t size,
                                 struct hf_error *err)
{
    uint64_t stated = file->copy_start + file->manifest->copy_size;
    if (size == stated)
        return HF_OK;
    return hf_fail(err, HF_CORRUPT,
                   "the backup is %s, with %" PRIu64 " bytes in place of %" PRIu64 REMEDY,
                   size < stated ? "truncated" : "damaged", size, stated);
}

static enum hf_status check_copy(struct backup_file *file, struct backup_watcher watcher,
                                 struct hf_error *err)
{
    enum hf_status status = read_exactly(file, file->copy_start, HF_COPY_HEADER_SIZE, err);
    if (status != HF_OK)
        return status;
    struct hf_reader header = {.rest = hf_buffer_view(&file->bytes)};
    if (!hf_slice_equal(hf_take(&header, HF_COPY_MAGIC.size), HF_COPY_MAGIC) ||
        hf_take_u32(&header) != file->manifest->copy_format)
        return damaged(file->copy_start, err);

    uint64_t size = file->manifest->copy_size;
    uint64_t checksum = 0;
    for (uint64_t offset = HF_COPY_HEADER_SIZE; status == HF_OK;) {
        struct hf_slice frame;
        struct hf_slice contents;
        status = backup_file_frame(file, offset, &frame, err);
        if (status != HF_OK)
            break;
        if (!hf_copy_open_frame(frame, &checksum, &contents) ||
            (contents.size == 0) != (offset + frame.size == size))
            return damaged(file->copy_start + offset, err);
        if (contents.size == 0)
            break;
        offset += frame.size;
        status = backup_report(watcher, BACKUP_CHECKING, offset, size, err);
    }
    return status;
}

enum hf_status backup_file_check(struct backup_file *file, struct backup_watcher watcher,
                                 struct hf_error *err)
{
    struct stat facts;
    if (fstat(file->fd, &facts) != 0)
        return hf_fail_errno(err, HF_IO, "read the backup");
    if (!S_ISREG(facts.st_mode))
        return hf_fail(err, HF_IO, "it is not a regular file, and a backup is read twice");
    enum hf_status status = check_header(file, err);
    if (status == HF_OK)
        status = read_manifest(file, err);
    if (status == HF_OK)
        status = check_size(file, (uint64_t)facts.st_size, err);
    return status == HF_OK ? check_copy(file, watcher, err) : status;
}
