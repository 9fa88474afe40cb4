/* A full copy, taken in by an empty store. The input is a byte that picks where it is split, and
 * then the copy. */
#include "tests/fuzz/copies.h"

static bool check_copy(void *state, struct hf_slice input)
{
    (void)state;
    struct hf_reader reader = {.rest = input};
    uint64_t random = hf_take_u8(&reader);
    if (reader.rest.size == 0)
        return false;
    struct hf_buffer copy = {0};
    fuzz_copy_seal(reader.rest, &copy);

    struct fixture *fixture = fuzz_store_open();
    bool accepted = fuzz_copy_take_in(fixture, hf_buffer_view(&copy), random);
    HF_ASSERT(hf_store_poll(fixture->store, 0, 0, NULL) == HF_OK);
    fixture->last = hf_store_checkpoint(fixture->store)->position;
    HF_ASSERT((fixture->last.index != 0) == accepted);
    if (accepted)
        fuzz_copy_check_passed_on(fixture);
    fuzz_store_close(fixture);
    hf_buffer_free(&copy);
    return accepted;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    struct hf_buffer commands = {0};
    hf_buffer_printf(&commands, "set gone 1\nflushdb\nmset a 1 %0510d long\nlock.acquire n 9000\n",
                     0);
    struct hf_buffer seed = {0};
    hf_put_u8(&seed, 1);
    fuzz_copy_sample(hf_buffer_view(&commands), &seed);
    fuzz_sow(seeds, &seed);
    hf_buffer_free(&commands);
}

const struct fuzz_target fuzz_copy_in = {"copy", 300, .sow = sow, .run = check_copy};
