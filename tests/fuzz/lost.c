/* The file of lost writes. The input is its header, and then the bodies of its records, each after
 * a u8 size, without their checksums. A size of 0 puts the next body in as it is, as damage. */
#include <stdlib.h>
#include <xxhash.h>

#include "proto/lost.h"
#include "tests/fuzz/target.h"

enum {
    CHECKSUM_SIZE = 8,
    RECORD_HEAD_SIZE = 8
};

static void put_checked(struct hf_buffer *file, struct hf_slice bytes)
{
    hf_buffer_append(file, bytes);
    hf_put_u64(file, XXH3_64bits(bytes.data, bytes.size));
}

static void seal(struct hf_slice input, struct hf_buffer *file)
{
    put_checked(file, fuzz_take_up_to(&input, HF_LOST_HEADER_SIZE - CHECKSUM_SIZE));
    for (struct hf_reader reader = {.rest = input}; reader.rest.size > 0;) {
        uint8_t size[sizeof(uint32_t)] = {hf_take_u8(&reader)};
        if (size[0] == 0) {
            hf_buffer_append(file, hf_take(&reader, hf_take_u8(&reader)));
            continue;
        }
        hf_buffer_append(file, hf_slice_of(size, sizeof(size)));
        hf_put_u32(file, (uint32_t)XXH3_64bits(size, sizeof(size)));
        put_checked(file, fuzz_take_up_to(&reader.rest, size[0]));
    }
}

/* Writes the sound records again, and counts them. */
static uint64_t rewrite(struct hf_slice records, struct hf_buffer *out)
{
    char *copy = fuzz_copy(records);
    struct hf_slice rest = hf_slice_of(copy, records.size);
    uint64_t count = 0;
    for (struct hf_lost_write write; hf_lost_take(&rest, &write); count++)
        hf_lost_put(out, &write);
    HF_ASSERT(hf_buffer_size(out) <= records.size);
    free(copy);
    return count;
}

static bool check_records(struct hf_slice records, uint64_t claimed_count)
{
    struct hf_buffer once = {0};
    struct hf_buffer twice = {0};
    uint64_t count = rewrite(records, &once);
    HF_ASSERT(rewrite(hf_buffer_view(&once), &twice) == count);
    HF_ASSERT(hf_slice_equal(hf_buffer_view(&once), hf_buffer_view(&twice)));
    hf_buffer_free(&once);
    hf_buffer_free(&twice);
    return count == claimed_count;
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    struct hf_buffer file = {0};
    seal(input, &file);
    struct hf_slice rest = hf_buffer_view(&file);
    struct hf_error err;
    uint64_t count;
    bool accepted = hf_lost_take_header(&rest, &count, &err) == HF_OK;
    if (accepted)
        accepted = check_records(rest, count);
    else
        fuzz_check_message(&err);
    hf_buffer_free(&file);
    return accepted;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    struct hf_buffer record = {0};
    hf_lost_put(&record, &(struct hf_lost_write){.position = {1, 2},
                                                 .database = HF_LITERAL("0"),
                                                 .operation = HF_LITERAL("set"),
                                                 .key = HF_LITERAL("key"),
                                                 .value = HF_LITERAL("value")});
    struct hf_slice body = hf_slice_skip(hf_buffer_view(&record), RECORD_HEAD_SIZE);
    body.size -= CHECKSUM_SIZE;

    struct hf_buffer seed = {0};
    hf_lost_put_header(&seed, 2);
    hf_buffer_truncate(&seed, HF_LOST_HEADER_SIZE - CHECKSUM_SIZE);
    for (int i = 0; i < 2; i++) {
        hf_buffer_append(&seed, HF_LITERAL("\0\4junk"));
        hf_put_u8(&seed, (uint8_t)body.size);
        hf_buffer_append(&seed, body);
    }
    hf_buffer_free(&record);
    fuzz_sow(seeds, &seed);
}

const struct fuzz_target fuzz_lost = {"lost", 10000, .sow = sow, .run = run};
