#include "client/bench/ids.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"

#define FIRST_LINE HF_LITERAL("holdfast-load ids 1\n")

static size_t offset_of(uint64_t number)
{
    return FIRST_LINE.size + number * HF_SESSION_ID_LENGTH;
}

void hf_load_ids_make_room(struct hf_load_ids *ids, uint64_t count)
{
    size_t size = count * HF_SESSION_ID_LENGTH;
    hf_buffer_append(&ids->file, FIRST_LINE);
    memset(hf_buffer_extend(&ids->file, size), '-', size);
}

enum hf_status hf_load_ids_read(struct hf_load_ids *ids, const char *path, uint64_t count,
                                struct hf_error *err)
{
    enum hf_status status = hf_file_load(AT_FDCWD, path, offset_of(count), &ids->file, err);
    if (status != HF_OK && status != HF_TOO_LARGE)
        return status;
    struct hf_slice file = hf_buffer_view(&ids->file);
    if (status != HF_OK || file.size != offset_of(count) || !hf_slice_starts_with(file, FIRST_LINE))
        return hf_fail(err, HF_INVALID,
                       "%s is not what this release's `create` writes for %" PRIu64 " sessions",
                       path, count);
    return HF_OK;
}

enum hf_status hf_load_ids_write(const struct hf_load_ids *ids, const char *path,
                                 struct hf_error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return hf_fail_errno(err, HF_IO, "create %s", path);
    enum hf_status status = hf_file_write_at(fd, path, hf_buffer_view(&ids->file), 0, err);
    close(fd);
    return status;
}

void hf_load_ids_free(struct hf_load_ids *ids)
{
    hf_buffer_free(&ids->file);
}

char *hf_load_id(const struct hf_load_ids *ids, uint64_t number)
{
    HF_ASSERT(offset_of(number) < hf_buffer_size(&ids->file));
    return hf_buffer_data(&ids->file) + offset_of(number);
}
