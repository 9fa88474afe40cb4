/* Commands' arguments. The input is a script for fuzz_store_run(). */
#include "tests/fuzz/scripts.h"
#include "tests/fuzz/store.h"

static void add_size(void *total, const struct fuzz_key *found)
{
    if (found->database < HF_DATABASE_COUNT)
        *(uint64_t *)total += found->key.size + found->item.value.size;
}

static bool run_script(void *fixture, struct hf_slice input)
{
    fuzz_store_reset(fixture);
    bool accepted = fuzz_store_run(fixture, input);

    /* The quota also counts sessions, and keys that are yet to be swept. */
    uint64_t live_size = 0;
    fuzz_store_visit(fixture, add_size, &live_size);
    uint64_t counted_size = hf_store_data_size(((struct fixture *)fixture)->store);
    HF_ASSERT(live_size <= counted_size && counted_size < HF_GIB);
    return accepted;
}

static void sow(void *fixture, struct hf_buffer *seeds)
{
    (void)fixture;
    for (size_t i = 0; fuzz_script_at(i) != NULL; i++)
        hf_put_sized(seeds, hf_slice_of_text(fuzz_script_at(i)));
}

const struct fuzz_target fuzz_commands = {"commands",       3000, fuzz_store_open,
                                          fuzz_store_close, sow,  run_script};
