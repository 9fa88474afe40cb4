#include "server/repair/lost_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

static enum hf_status take_header(struct hf_slice *file, uint64_t *count, struct hf_error *err)
{
    enum hf_status status = hf_lost_take_header(file, count, err);
    if (status != HF_OK)
        hf_error_wrap(err, HF_LOST_FILE);
    return status;
}

static uint64_t count_records(struct hf_slice records)
{
    uint64_t count = 0;
    for (struct hf_lost_write write; hf_lost_take(&records, &write);)
        count++;
    return count;
}

enum hf_status hf_lost_file_count(int dir_fd, uint64_t *count, struct hf_error *err)
{
    *count = 0;
    int fd = openat(dir_fd, HF_LOST_FILE, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? HF_OK : hf_fail_errno(err, HF_IO, "open " HF_LOST_FILE);
    struct hf_buffer header = {0};
    enum hf_status status = hf_file_read_at(fd, HF_LOST_FILE, 0, HF_LOST_HEADER_SIZE, &header, err);
    struct hf_slice bytes = hf_buffer_view(&header);
    if (status == HF_OK)
        status = take_header(&bytes, count, err);
    hf_buffer_free(&header);
    close(fd);
    return status;
}

/* Gives *records even if the file is damaged, for some of them may be sound. */
static enum hf_status load(int dir_fd, struct hf_buffer *file, struct hf_slice *records,
                           struct hf_error *err)
{
    enum hf_status status = hf_file_load(dir_fd, HF_LOST_FILE, HF_LOST_FILE_LIMIT, file, err);
    *records = hf_buffer_view(file);
    if (status == HF_NOT_FOUND)
        return HF_OK;
    uint64_t count = 0;
    if (status == HF_OK)
        status = take_header(records, &count, err);
    if (status == HF_OK && count_records(*records) != count)
        return hf_fail(err, HF_CORRUPT, HF_LOST_FILE ": some of its records are damaged");
    return status == HF_TOO_LARGE ? HF_CORRUPT : status;
}

enum hf_status hf_lost_file_verify(int dir_fd, struct hf_error *err)
{
    struct hf_buffer file = {0};
    struct hf_slice records;
    enum hf_status status = load(dir_fd, &file, &records, err);
    hf_buffer_free(&file);
    return status;
}

static int compare_positions(const void *left, const void *right)
{
    const struct hf_position *a = left;
    const struct hf_position *b = right;
    return hf_position_is_before(*b, *a) - hf_position_is_before(*a, *b);
}

/* Copies the sound old records, but for those of the entries that `added` has too. It comes from
 * one log, so those are in order. A record of a gap has no epoch, and belongs to no entry. */
static void keep_others(struct hf_slice old, struct hf_slice added, struct hf_buffer *kept)
{
    struct hf_buffer positions = {0};
    struct hf_lost_write write;
    while (hf_lost_take(&added, &write)) {
        if (write.position.epoch != 0)
            hf_buffer_append(&positions, hf_slice_of(&write.position, sizeof(write.position)));
    }
    size_t count = hf_buffer_size(&positions) / sizeof(write.position);
    while (hf_lost_take(&old, &write)) {
        if (count == 0 || bsearch(&write.position, hf_buffer_data(&positions), count,
                                  sizeof(write.position), compare_positions) == NULL)
            hf_lost_put(kept, &write);
    }
    hf_buffer_free(&positions);
}

/* Keeps the newest that fit, and returns how many did not. */
static uint64_t drop_oldest(struct hf_slice *records)
{
    uint64_t dropped_count = 0;
    struct hf_lost_write write;
    while (records->size > HF_LOST_FILE_LIMIT - HF_LOST_HEADER_SIZE &&
           hf_lost_take(records, &write))
        dropped_count++;
    return dropped_count;
}

enum hf_status hf_lost_file_add(int dir_fd, struct hf_slice records, uint64_t *count,
                                struct hf_error *err)
{
    struct hf_buffer file = {0};
    struct hf_buffer merged = {0};
    struct hf_slice old;
    enum hf_status status = load(dir_fd, &file, &old, err);
    bool was_damaged = status == HF_CORRUPT;
    uint64_t dropped_count = 0;
    if (status == HF_OK || was_damaged) {
        keep_others(old, records, &merged);
        hf_buffer_append(&merged, records);
        records = hf_buffer_view(&merged);
        dropped_count = drop_oldest(&records);
        *count = count_records(records);
        hf_buffer_clear(&file);
        hf_lost_put_header(&file, *count);
        hf_buffer_append(&file, records);
        status = hf_file_replace(dir_fd, HF_LOST_FILE, hf_buffer_view(&file), err);
    }
    if (status == HF_OK && was_damaged)
        hf_log_warning(HF_LOST_FILE " is damaged, so only its sound records are kept");
    if (status == HF_OK && dropped_count > 0)
        hf_log_warning(HF_LOST_FILE " is full, so its oldest %" PRIu64 " records are dropped",
                       dropped_count);
    hf_buffer_free(&merged);
    hf_buffer_free(&file);
    return status;
}
