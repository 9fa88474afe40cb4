/* The fuzz targets without libFuzzer: their seeds, and inputs that it has found. */
#include <stdlib.h>

#include "tests/fuzz/target.h"
#include "tests/support/test.h"

static void run_seeds(const struct fuzz_target *target)
{
    void *state = target->open != NULL ? target->open() : NULL;
    struct hf_buffer seeds = {0};
    target->sow(state, &seeds);
    assert_true(hf_buffer_size(&seeds) > 0);

    struct hf_reader reader = {.rest = hf_buffer_view(&seeds)};
    for (unsigned number = 0; reader.rest.size > 0; number++) {
        if (!target->run(state, hf_take_sized(&reader)))
            fail_msg("the target %s refuses its seed %u", target->name, number);
    }
    hf_buffer_free(&seeds);
    if (target->close != NULL)
        target->close(state);
}

/* One that a change of format has spoilt would leave its target fuzzing the first check only. */
static void every_target_accepts_its_seeds(void **state)
{
    (void)state;
    for (size_t i = 0; fuzz_target_at(i) != NULL; i++)
        run_seeds(fuzz_target_at(i));
}

/* Checkpoint 0; a state whose oldest id is 36; segment 1 with one record. */
static void a_log_of_released_segments_is_refused(void **state)
{
    (void)state;
    assert_false(fuzz_log.run(NULL, HF_LITERAL("\0\0\0\44\1\1\1\1\0\0\1\1\2\3\5")));
    assert_true(fuzz_log.run(NULL, HF_LITERAL("\0\0\0\1\1\1\1\1\0\0\1\1\2\3\5")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_target_accepts_its_seeds),
        cmocka_unit_test(a_log_of_released_segments_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
