/* A full copy, taken in by an empty store. The input is a byte that picks where it is split, its
 * header, and then its frames without their checksums. Bytes that make no frame go as they are. */
#include <unistd.h>

#include "base/file.h"
#include "server/storage/copy.h"
#include "server/storage/copy_format.h"
#include "tests/fuzz/store.h"

enum {
    POLL_US = 50
};

static void seal(struct hf_slice input, struct hf_buffer *copy)
{
    hf_buffer_append(copy, fuzz_take_up_to(&input, HF_COPY_HEADER_SIZE));
    for (uint64_t checksum = 0;;) {
        struct hf_reader reader = {.rest = input};
        struct hf_slice frame = hf_take_sized(&reader);
        if (reader.overrun)
            break;
        checksum = hf_copy_checksum(frame, checksum);
        hf_put_u32(copy, (uint32_t)frame.size);
        hf_put_u64(copy, checksum);
        hf_buffer_append(copy, frame);
        input = reader.rest;
    }
    hf_buffer_append(copy, input);
}

static void unseal(struct hf_slice copy, struct hf_buffer *input)
{
    struct hf_reader reader = {.rest = copy};
    hf_buffer_append(input, hf_take(&reader, HF_COPY_HEADER_SIZE));
    while (reader.rest.size > 0) {
        size_t size = hf_take_u32(&reader);
        (void)hf_take_u64(&reader);
        hf_put_sized(input, hf_take(&reader, size));
    }
}

static bool take_in(struct fixture *fixture, struct hf_slice copy, uint64_t random)
{
    hf_store_receive_begin(fixture->store, copy.size);
    while (copy.size > 0)
        hf_store_receive(fixture->store, fuzz_take_piece(&copy, &random));
    struct hf_error err;
    enum hf_copy_state state;
    while ((state = hf_store_receive_poll(fixture->store, &err)) == HF_COPY_BUSY)
        usleep(POLL_US);
    if (state != HF_COPY_DONE)
        fuzz_check_message(&err);
    return state == HF_COPY_DONE;
}

/* Returns false if the store finds its data damaged. */
static bool give_out(struct fixture *fixture, struct hf_buffer *copy)
{
    struct hf_copy_file file;
    enum hf_copy_state state;
    hf_store_copy_begin(fixture->store);
    while ((state = hf_store_copy_poll(fixture->store, &file, NULL)) == HF_COPY_BUSY) {
        (void)hf_store_poll(fixture->store, 0, 0, NULL);
        usleep(POLL_US);
    }
    if (state != HF_COPY_DONE)
        return false;
    enum hf_status status = hf_file_read_at(file.fd, "the copy", 0, file.size, copy, NULL);
    HF_ASSERT(status == HF_OK);
    close(file.fd);
    return true;
}

/* Whatever a store has accepted, it can read and can pass on. */
static void check_passed_on(struct fixture *first)
{
    struct fixture *second = fuzz_store_open();
    struct hf_buffer copy = {0};
    struct hf_buffer dumps[2] = {0};
    fuzz_store_dump(first, &dumps[0]);
    HF_ASSERT(give_out(first, &copy));
    HF_ASSERT(take_in(second, hf_buffer_view(&copy), 1));
    fuzz_store_dump(second, &dumps[1]);
    HF_ASSERT(hf_slice_equal(hf_buffer_view(&dumps[0]), hf_buffer_view(&dumps[1])));
    hf_buffer_free(&dumps[0]);
    hf_buffer_free(&dumps[1]);
    hf_buffer_free(&copy);
    fuzz_store_close(second);
}

static bool check_copy(void *state, struct hf_slice input)
{
    (void)state;
    struct hf_reader reader = {.rest = input};
    uint64_t random = hf_take_u8(&reader);
    if (reader.rest.size == 0)
        return false;
    struct hf_buffer copy = {0};
    seal(reader.rest, &copy);

    struct fixture *fixture = fuzz_store_open();
    bool accepted = take_in(fixture, hf_buffer_view(&copy), random);
    HF_ASSERT(hf_store_poll(fixture->store, 0, 0, NULL) == HF_OK);
    fixture->last = hf_store_checkpoint(fixture->store)->position;
    HF_ASSERT((fixture->last.index != 0) == accepted);
    if (accepted)
        check_passed_on(fixture);
    fuzz_store_close(fixture);
    hf_buffer_free(&copy);
    return accepted;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    struct fixture *fixture = fuzz_store_open();
    run(fixture, "set gone 1");
    run(fixture, "flushdb");
    run(fixture, "mset a 1 %0510d long", 0);
    run(fixture, "lock.acquire n 9000");
    for (uint64_t now_us = 0; hf_store_checkpoint(fixture->store)->position.index == 0;
         now_us += 10000000) { /* Long enough for the store to take itself for quiet. */
        (void)hf_store_poll(fixture->store, fixture->last.index, now_us, NULL);
        usleep(POLL_US);
    }
    struct hf_buffer copy = {0};
    struct hf_buffer seed = {0};
    HF_ASSERT(give_out(fixture, &copy));
    hf_put_u8(&seed, 1);
    unseal(hf_buffer_view(&copy), &seed);
    fuzz_sow(seeds, &seed);
    hf_buffer_free(&copy);
    fuzz_store_close(fixture);
}

const struct fuzz_target fuzz_copy_in = {"copy", 300, .sow = sow, .run = check_copy};
