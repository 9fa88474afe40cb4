/* A backup's file, to the tool's check. The input is a u32 that picks a byte to damage, and then
 * either the file as it is, or a sized manifest and a copy. */
#include <unistd.h>

#include "client/backup/file.h"
#include "proto/copy.h"
#include "proto/frame.h"
#include "tests/fuzz/copies.h"

static void make_file(struct hf_slice input, struct hf_buffer *file)
{
    struct hf_arena arena = {0};
    struct hf_reader reader = {.rest = input};
    struct hf_slice packed = hf_take_sized(&reader);
    Hf__Manifest *manifest =
        reader.overrun ? NULL : hf_message_unpack(&hf__manifest__descriptor, packed, &arena);
    struct hf_buffer copy = {0};
    if (manifest != NULL) {
        fuzz_copy_seal(reader.rest, &copy);
        if (manifest->copy_size == 0)
            manifest->copy_size = hf_buffer_size(&copy);
        backup_put_head(file, manifest);
    }
    hf_buffer_append(file, manifest != NULL ? hf_buffer_view(&copy) : input);
    hf_buffer_free(&copy);
    hf_arena_free(&arena);
}

static bool on_progress(void *context, enum backup_stage stage, uint64_t done, uint64_t size)
{
    (void)context;
    HF_ASSERT(stage == BACKUP_CHECKING && done <= size);
    return true;
}

static bool passes(struct hf_slice bytes)
{
    struct backup_file file = {.fd = fuzz_file_of(bytes)};
    struct hf_error err;
    enum hf_status status =
        backup_file_check(&file, (struct backup_watcher){on_progress, NULL}, &err);
    HF_ASSERT(status == HF_OK || status == HF_CORRUPT || status == HF_INCOMPATIBLE);
    if (status != HF_OK)
        fuzz_check_message(&err);
    close(file.fd);
    backup_file_free(&file);
    return status == HF_OK;
}

static bool check_file(void *state, struct hf_slice input)
{
    (void)state;
    struct hf_reader reader = {.rest = input};
    size_t place = hf_take_u32(&reader);
    struct hf_buffer file = {0};
    make_file(reader.rest, &file);
    bool has_passed = passes(hf_buffer_view(&file));
    if (has_passed) {
        HF_ASSERT(hf_buffer_size(&file) > 0);
        place %= hf_buffer_size(&file);
        HF_ASSERT(!passes(hf_slice_of(hf_buffer_data(&file), place)));
        hf_buffer_data(&file)[place] ^= 1;
        HF_ASSERT(!passes(hf_buffer_view(&file)));
    }
    hf_buffer_free(&file);
    return has_passed;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    struct hf_buffer copy = {0};
    fuzz_copy_sample(HF_LITERAL("set a 1\n"), &copy);
    Hf__Manifest manifest = HF__MANIFEST__INIT;
    manifest.group = "holdfast";
    manifest.copy_format = hf_load_u32(hf_buffer_data(&copy) + HF_COPY_MAGIC.size);
    struct hf_buffer packed = {0};
    hf_message_put(&packed, &manifest.base);

    struct hf_buffer parts = {0};
    struct hf_buffer whole = {0};
    hf_put_u32(&parts, 0);
    hf_put_sized(&parts, hf_buffer_view(&packed));
    hf_buffer_append(&parts, hf_buffer_view(&copy));
    hf_put_u32(&whole, 0);
    make_file(hf_slice_skip(hf_buffer_view(&parts), sizeof(uint32_t)), &whole);
    fuzz_sow(seeds, &parts);
    fuzz_sow(seeds, &whole);
    hf_buffer_free(&packed);
    hf_buffer_free(&copy);
}

const struct fuzz_target fuzz_backup = {"backup", 10000, .sow = sow, .run = check_file};
