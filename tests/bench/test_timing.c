#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "client/bench/histogram.h"
#include "client/bench/schedule.h"
#include "tests/support/test.h"

static int compare(const void *one, const void *other)
{
    uint64_t a = *(const uint64_t *)one;
    uint64_t b = *(const uint64_t *)other;
    return (a > b) - (a < b);
}

static void percentiles_are_at_most_one_percent_above_the_sorted_samples(void **state)
{
    (void)state;
    uint64_t samples[5000];
    struct hf_histogram *histogram = hf_alloc(sizeof(*histogram));
    assert_int_equal(hf_histogram_permille_us(histogram, 999), 0);

    uint64_t prng = 1;
    for (size_t at = 0; at < HF_COUNT_OF(samples); at++) {
        uint64_t dropped_bits = hf_prng_between(&prng, 30, 63);
        samples[at] = hf_prng_next(&prng) >> dropped_bits;
        hf_histogram_add(histogram, samples[at], 1);
    }
    qsort(samples, HF_COUNT_OF(samples), sizeof(*samples), compare);
    for (unsigned permille = 1; permille <= 1000; permille++) {
        uint64_t exact = samples[HF_COUNT_OF(samples) * permille / 1000 - 1];
        assert_in_range(hf_histogram_permille_us(histogram, permille), exact, exact + exact / 100);
    }
    free(histogram);
}

static void two_slow_samples_in_a_thousand_show_in_the_tail_and_one_does_not(void **state)
{
    (void)state;
    for (unsigned slow = 1; slow <= 2; slow++) {
        struct hf_histogram *histogram = hf_alloc(sizeof(*histogram));
        hf_histogram_add(histogram, 9000, slow);
        hf_histogram_add(histogram, 10, 1000 - slow);
        assert_int_equal(hf_histogram_permille_us(histogram, 999), slow == 2 ? 9000 : 10);
        free(histogram);
    }
}

static void a_schedule_keeps_its_rate_even_with_gaps_under_a_microsecond(void **state)
{
    (void)state;
    const uint64_t rates[] = {1, 1000, 4000000};
    for (size_t at = 0; at < HF_COUNT_OF(rates); at++) {
        struct hf_schedule schedule = hf_schedule_begin((double)rates[at], at);
        for (int batch = 0; batch < 100000; batch++)
            hf_schedule_advance(&schedule);
        assert_in_range(hf_schedule_due_us(&schedule) * rates[at] / 1000000, 98500, 101500);
    }
}

/* A share of e^-k of them is longer than k times the mean. */
static void gaps_are_exponential(void **state)
{
    (void)state;
    struct hf_schedule schedule = hf_schedule_begin(1, 7);
    unsigned over_one = 0;
    unsigned over_three = 0;
    for (int batch = 0; batch < 100000; batch++) {
        uint64_t before_us = hf_schedule_due_us(&schedule);
        hf_schedule_advance(&schedule);
        over_one += hf_schedule_due_us(&schedule) - before_us > 1000000;
        over_three += hf_schedule_due_us(&schedule) - before_us > 3000000;
    }
    assert_in_range(over_one, 36788 - 700, 36788 + 700);
    assert_in_range(over_three, 4979 - 300, 4979 + 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_at_most_one_percent_above_the_sorted_samples),
        cmocka_unit_test(two_slow_samples_in_a_thousand_show_in_the_tail_and_one_does_not),
        cmocka_unit_test(a_schedule_keeps_its_rate_even_with_gaps_under_a_microsecond),
        cmocka_unit_test(gaps_are_exponential),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
