#include "base/timings.h"
#include "tests/support/test.h"

static void a_bucket_takes_its_own_bound_and_nothing_more(void **state)
{
    (void)state;
    for (size_t i = 0; i + 1 < HF_TIMING_BUCKETS; i++) {
        struct hf_timings timings = {0};
        hf_timings_add(&timings, hf_timing_bounds_us[i]);
        hf_timings_add(&timings, hf_timing_bounds_us[i] + 1);
        assert_int_equal(timings.counts[i], 1);
        assert_int_equal(timings.counts[i + 1], 1);
        assert_int_equal(timings.sum_us, 2 * hf_timing_bounds_us[i] + 1);
    }
}

static void a_quantile_is_of_what_was_added_since(void **state)
{
    (void)state;
    struct hf_timings timings = {0};
    assert_int_equal(hf_timings_quantile_us(&timings, 0.5), 0);
    hf_timings_add(&timings, UINT32_MAX);
    assert_int_equal(hf_timings_quantile_us(&timings, 0.5), 10000000);

    struct hf_timings earlier = timings;
    for (size_t i = 0; i < 4; i++) {
        hf_timings_add(&timings, 10);
        hf_timings_add(&timings, 700);
    }
    struct hf_timings added = hf_timings_since(&earlier, &timings);
    assert_int_equal(hf_timings_count(&added), 8);
    assert_int_equal(hf_timings_quantile_us(&added, 0.5), 50);
    assert_int_equal(hf_timings_quantile_us(&added, 0.75), 750);
    assert_int_equal(hf_timings_quantile_us(&added, 1), 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bucket_takes_its_own_bound_and_nothing_more),
        cmocka_unit_test(a_quantile_is_of_what_was_added_since),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
