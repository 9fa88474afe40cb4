/* Recovery of the write log. The input is a checkpoint and a list of steps, which write its files
 * with right checksums but any contents, and then damage them. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "replication/wal/disk.h"
#include "replication/wal/format.h"
#include "replication/wal/state_file.h"
#include "tests/fuzz/target.h"
#include "tests/support/scratch.h"

enum {
    SLOT_LIMIT = 6,
    FILE_COUNT = 1 + SLOT_LIMIT, /* The state comes first. */
    STATE_STRIDE = 4096
};

/* All operands are u8. Each step but the first two works on the file that was last begun. */
enum step {
    STEP_STATE,   /* Sequence, oldest id, newest id, durable index. */
    STEP_SEGMENT, /* Id, base's epoch, base's index, epoch, flags. */
    STEP_MARKER,
    STEP_RECORD,  /* Size: the segment's next entry. */
    STEP_SKIP,    /* The index of the next record. */
    STEP_BYTES,   /* Size, and the bytes. */
    STEP_FLIP,    /* Distance from the end, bits. */
    STEP_SHORTEN, /* By how much. */
    STEP_COUNT
};

struct draft {
    struct hf_buffer files[FILE_COUNT];
    struct hf_buffer *file;
    size_t slot_count;
    struct wal_header header;
    uint64_t next_index;
};

/* Its bytes follow from its position, so what is read back can be checked. */
static void put_entry(struct hf_buffer *out, struct hf_position position, uint8_t size)
{
    char payload[UINT8_MAX];
    memset(payload, (int)(position.index ^ position.epoch << 4), size);
    hf_entry_put(out, &(struct hf_entry){HF_ENTRY_DATA, position, size, {payload, size}});
}

static void write_state(struct draft *draft, struct hf_reader *steps)
{
    struct wal_state state = {.sequence = hf_take_u8(steps), .vote = {3, "a"}};
    state.oldest_id = hf_take_u8(steps);
    state.newest_id = hf_take_u8(steps);
    state.durable_index = hf_take_u8(steps);
    draft->file = &draft->files[0];
    while (hf_buffer_size(draft->file) % STATE_STRIDE != 0)
        hf_put_u8(draft->file, 0);
    if (hf_buffer_size(draft->file) <= STATE_STRIDE)
        wal_state_put(draft->file, &state);
}

static void write_header(struct draft *draft, struct hf_reader *steps)
{
    struct wal_header *header = &draft->header;
    *header =
        (struct wal_header){.id = hf_take_u8(steps), .salt = 0x5a17ab1e00 + draft->slot_count};
    header->base.epoch = hf_take_u8(steps);
    header->base.index = hf_take_u8(steps);
    header->epoch = hf_take_u8(steps);
    header->restarts = hf_take_u8(steps) & 1;
    draft->next_index = header->base.index + 1;
    draft->file = &draft->files[1 + draft->slot_count++ % SLOT_LIMIT];
    wal_header_put(draft->file, header);
}

static void write_record(struct draft *draft, uint8_t size)
{
    struct hf_buffer entry = {0};
    put_entry(&entry, (struct hf_position){draft->header.epoch, draft->next_index++}, size);
    hf_put_u64(draft->file, wal_record_checksum(&draft->header, hf_buffer_view(&entry)));
    hf_buffer_append(draft->file, hf_buffer_view(&entry));
    hf_buffer_free(&entry);
}

static void take_step(struct draft *draft, struct hf_reader *steps)
{
    size_t size = hf_buffer_size(draft->file);
    switch (hf_take_u8(steps) % STEP_COUNT) {
    case STEP_STATE: write_state(draft, steps); break;
    case STEP_SEGMENT: write_header(draft, steps); break;
    case STEP_MARKER: hf_put_u64(draft->file, draft->header.salt); break;
    case STEP_RECORD: write_record(draft, hf_take_u8(steps)); break;
    case STEP_SKIP: draft->next_index = hf_take_u8(steps); break;
    case STEP_BYTES: hf_buffer_append(draft->file, hf_take(steps, hf_take_u8(steps))); break;
    case STEP_FLIP: {
        size_t distance = hf_take_u8(steps);
        uint8_t bits = hf_take_u8(steps);
        if (distance < size)
            ((uint8_t *)hf_buffer_data(draft->file))[size - 1 - distance] ^= bits;
        break;
    }
    default: hf_buffer_truncate(draft->file, size - hf_min(size, hf_take_u8(steps)));
    }
}

static struct wal_file_name name_of(size_t file)
{
    return file == 0 ? (struct wal_file_name){WAL_STATE_NAME} : wal_slot_name((uint32_t)file - 1);
}

static void save_files(const struct draft *draft, int directory)
{
    for (size_t i = 0; i < FILE_COUNT; i++) {
        struct hf_slice contents = hf_buffer_view(&draft->files[i]);
        HF_ASSERT(contents.size == 0 ||
                  hf_file_replace(directory, name_of(i).text, contents, NULL) == HF_OK);
    }
}

static void check_unchanged(const struct draft *draft, int directory)
{
    for (size_t i = 0; i < FILE_COUNT; i++) {
        struct hf_buffer found = {0};
        (void)hf_file_load(directory, name_of(i).text, HF_MIB, &found, NULL);
        HF_ASSERT(hf_slice_equal(hf_buffer_view(&found), hf_buffer_view(&draft->files[i])));
        hf_buffer_free(&found);
    }
}

/* Every entry after the checkpoint can be read, and is one that was written. */
static void read_entries(struct hf_wal *wal, struct hf_position checkpoint, struct hf_buffer *out)
{
    HF_ASSERT(hf_wal_base(wal).index <= checkpoint.index);
    HF_ASSERT(hf_wal_last_index(wal) >= checkpoint.index);
    struct hf_wal_cursor cursor = {0};
    for (uint64_t index = checkpoint.index + 1; index <= hf_wal_last_index(wal);) {
        struct hf_slice run;
        HF_ASSERT(hf_wal_read(wal, &cursor, index, 200, &run, NULL) == HF_OK && run.size > 0);
        struct hf_slice rest = run;
        size_t start = hf_buffer_size(out);
        for (struct hf_entry entry; hf_entry_take(&rest, &entry); index++)
            put_entry(out, (struct hf_position){entry.position.epoch, index},
                      (uint8_t)entry.time_ms);
        HF_ASSERT(hf_slice_equal(hf_slice_skip(hf_buffer_view(out), start), run));
    }
}

/* A log that opened takes another entry, and then opens with just that much more. Closes it. */
static void check_recovered(struct hf_wal *wal, const struct hf_wal_options *options)
{
    struct hf_buffer expected = {0};
    struct hf_buffer found = {0};
    read_entries(wal, options->checkpoint, &expected);
    size_t size = hf_buffer_size(&expected);
    put_entry(&expected, (struct hf_position){UINT8_MAX + 1, hf_wal_last_index(wal) + 1}, 9);
    hf_wal_append(wal, hf_slice_skip(hf_buffer_view(&expected), size));
    hf_wal_close(wal);

    HF_ASSERT(hf_wal_open(options, &wal, NULL) == HF_OK);
    read_entries(wal, options->checkpoint, &found);
    HF_ASSERT(hf_slice_equal(hf_buffer_view(&found), hf_buffer_view(&expected)));
    hf_wal_close(wal);
    hf_buffer_free(&expected);
    hf_buffer_free(&found);
}

static void ignore_wake(void *context)
{
    (void)context;
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    char *path = scratch_create();
    struct hf_wal_options options = {path, 8 * HF_KIB, .wake = ignore_wake};
    struct hf_reader steps = {.rest = input};
    options.checkpoint.index = hf_take_u8(&steps);
    options.checkpoint.epoch = options.checkpoint.index == 0 ? 0 : 1 + hf_take_u8(&steps) % 4;
    struct draft draft = {.file = &draft.files[0]};
    while (steps.rest.size > 0)
        take_step(&draft, &steps);
    int directory = open(path, O_DIRECTORY | O_CLOEXEC);
    save_files(&draft, directory);

    struct hf_wal *wal;
    struct hf_error err;
    enum hf_status status = hf_wal_open(&options, &wal, &err);
    bool has_entries = status == HF_OK && hf_wal_last_index(wal) > options.checkpoint.index;
    if (status == HF_OK) {
        check_recovered(wal, &options);
    } else {
        HF_ASSERT(status == HF_CORRUPT || status == HF_INCOMPATIBLE);
        fuzz_check_message(&err);
        check_unchanged(&draft, directory);
    }
    for (size_t i = 0; i < FILE_COUNT; i++)
        hf_buffer_free(&draft.files[i]);
    close(directory);
    scratch_remove(path);
    return has_entries;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    /* clang-format off */
    static const uint8_t torn[] = {
        0, STEP_STATE, 0, 1, 1, 1, STEP_STATE, 1, 1, 1, 2,
        STEP_SEGMENT, 1, 0, 0, 1, 1, STEP_MARKER, STEP_RECORD, 5, STEP_RECORD, 0,
        STEP_MARKER, STEP_RECORD, 30, STEP_RECORD, 9, STEP_SHORTEN, 3};
    static const uint8_t cut[] = {
        2, 0, STEP_STATE, 2, 2, 4, 5, STEP_STATE, 1, 1, 3, 3,
        STEP_SEGMENT, 2, 0, 0, 1, 0, STEP_MARKER, STEP_RECORD, 5, STEP_FLIP, 1, 1,
        STEP_RECORD, 0, STEP_RECORD, 7, STEP_RECORD, 7,
        STEP_SEGMENT, 3, 1, 3, 1, 0,
        STEP_SEGMENT, 4, 1, 3, 2, 0, STEP_MARKER, STEP_RECORD, 1, STEP_RECORD, 200,
        STEP_BYTES, 2, 0, 0, STEP_SKIP, 9, STEP_RECORD, 1};
    /* clang-format on */
    hf_put_sized(seeds, hf_slice_of(torn, sizeof(torn)));
    hf_put_sized(seeds, hf_slice_of(cut, sizeof(cut)));
}

const struct fuzz_target fuzz_log = {"log", 1000, .sow = sow, .run = run};
