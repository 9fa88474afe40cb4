#include "tests/fuzz/target.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"

const struct fuzz_target *fuzz_target_at(size_t index)
{
    static const struct fuzz_target *const targets[] = {
        &fuzz_resp,    &fuzz_frames,  &fuzz_requests, &fuzz_commands,   &fuzz_handshake,
        &fuzz_core,    &fuzz_entries, &fuzz_log,      &fuzz_effects,    &fuzz_copy_in,
        &fuzz_records, &fuzz_files,   &fuzz_lost,     &fuzz_replies,    &fuzz_url,
        &fuzz_tallies, &fuzz_text,    &fuzz_import,   &fuzz_join,       &fuzz_pages,
        &fuzz_native,  &fuzz_backup,  &fuzz_restore,  &fuzz_json_lines,
    };
    return index < HF_COUNT_OF(targets) ? targets[index] : NULL;
}

void fuzz_sow(struct hf_buffer *seeds, struct hf_buffer *bytes)
{
    hf_put_sized(seeds, hf_buffer_view(bytes));
    hf_buffer_free(bytes);
}

void fuzz_sow_texts(struct hf_buffer *seeds, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hf_put_sized(seeds, hf_slice_of_text(texts[i]));
}

static char *copy_into(size_t room, struct hf_slice bytes)
{
    char *copy = hf_alloc(room);
    return bytes.size == 0 ? copy : memcpy(copy, bytes.data, bytes.size);
}

char *fuzz_copy(struct hf_slice bytes)
{
    return copy_into(bytes.size, bytes);
}

char *fuzz_copy_as_text(struct hf_slice bytes)
{
    return copy_into(bytes.size + 1, bytes);
}

int fuzz_file_of(struct hf_slice bytes)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    HF_ASSERT(fd >= 0 &&
              (bytes.size == 0 || pwrite(fd, bytes.data, bytes.size, 0) == (ssize_t)bytes.size));
    return fd;
}

struct hf_slice fuzz_take_up_to(struct hf_slice *rest, size_t size)
{
    struct hf_slice taken = hf_slice_of(rest->data, hf_min(size, rest->size));
    *rest = hf_slice_skip(*rest, taken.size);
    return taken;
}

struct hf_slice fuzz_take_piece(struct hf_slice *rest, uint64_t *random)
{
    return fuzz_take_up_to(rest, *random == 0 ? 1 : hf_prng_between(random, 1, 40));
}

void fuzz_check_message(const struct hf_error *err)
{
    HF_ASSERT(err->message[0] != '\0');
    for (const char *at = err->message; *at != '\0'; at++)
        HF_ASSERT((unsigned char)*at >= ' ');
}
