#include "tests/fuzz/copies.h"

#include <unistd.h>

#include "base/file.h"
#include "server/storage/copy.h"
#include "server/storage/copy_format.h"

enum {
    POLL_US = 50
};

void fuzz_copy_seal(struct hf_slice input, struct hf_buffer *copy)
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

bool fuzz_copy_take_in(struct fixture *fixture, struct hf_slice copy, uint64_t random)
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

void fuzz_copy_check_passed_on(struct fixture *first)
{
    struct fixture *second = fuzz_store_open();
    struct hf_buffer copy = {0};
    struct hf_buffer dumps[2] = {0};
    second->now_ms = first->now_ms;
    fuzz_store_dump(first, &dumps[0]);
    HF_ASSERT(give_out(first, &copy));
    HF_ASSERT(fuzz_copy_take_in(second, hf_buffer_view(&copy), 1));
    fuzz_store_dump(second, &dumps[1]);
    HF_ASSERT(hf_slice_equal(hf_buffer_view(&dumps[0]), hf_buffer_view(&dumps[1])));
    hf_buffer_free(&dumps[0]);
    hf_buffer_free(&dumps[1]);
    hf_buffer_free(&copy);
    fuzz_store_close(second);
}

void fuzz_checkpoint(struct fixture *fixture)
{
    while (hf_store_checkpoint(fixture->store)->position.index < fixture->last.index) {
        hf_store_hurry(fixture->store);
        HF_ASSERT(hf_store_poll(fixture->store, fixture->last.index, 0, NULL) == HF_OK);
        usleep(POLL_US);
    }
}

void fuzz_copy_sample(struct hf_slice commands, struct hf_buffer *input)
{
    struct fixture *fixture = fuzz_store_open();
    struct hf_buffer copy = {0};
    HF_ASSERT(fuzz_store_run(fixture, commands));
    fuzz_checkpoint(fixture);
    HF_ASSERT(give_out(fixture, &copy));
    unseal(hf_buffer_view(&copy), input);
    hf_buffer_free(&copy);
    fuzz_store_close(fixture);
}
