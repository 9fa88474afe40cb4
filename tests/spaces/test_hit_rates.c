/* Hit rates on a Zipf workload, beside the exact algorithms on the same requests. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "support.h"

enum {
    KEY_COUNT = 10000,
    CACHED_COUNT = 500,
    REQUEST_COUNT = 60000,
    WARMING_COUNT = 20000,
    KEY_SIZE = 20,
};

#define SKEW 0.99
#define TOLERANCE 0.02

/* The caller frees the requests. Popular keys lie side by side, which is the worst for a search. */
static size_t *draw_requests(void)
{
    double *sums = hf_alloc(KEY_COUNT * sizeof(*sums));
    for (size_t i = 0; i < KEY_COUNT; i++)
        sums[i] = (i == 0 ? 0 : sums[i - 1]) + pow((double)i + 1, -SKEW);
    size_t *requests = hf_alloc(REQUEST_COUNT * sizeof(*requests));
    uint64_t seed = 1;
    for (size_t i = 0; i < REQUEST_COUNT; i++) {
        double drawn = ldexp((double)hf_prng_next(&seed), -64) * sums[KEY_COUNT - 1];
        for (size_t high = KEY_COUNT - 1; requests[i] < high;) {
            size_t middle = (requests[i] + high) / 2;
            if (sums[middle] < drawn)
                requests[i] = middle + 1;
            else
                high = middle;
        }
    }
    free(sums);
    return requests;
}

struct history {
    uint64_t score; /* The lowest goes. */
    uint64_t use_count;
    bool is_cached;
};

/* This LFU never forgets a count, even of a key that it has evicted. */
static double exact_rate(const size_t *requests, bool is_lfu)
{
    struct history *keys = hf_alloc(KEY_COUNT * sizeof(*keys));
    size_t cached[CACHED_COUNT] = {0};
    size_t cached_count = 0;
    size_t hits = 0;
    for (size_t i = 0; i < REQUEST_COUNT; i++) {
        struct history *key = &keys[requests[i]];
        hits += key->is_cached && i >= WARMING_COUNT;
        if (!key->is_cached && cached_count < CACHED_COUNT) {
            cached[cached_count++] = requests[i];
        } else if (!key->is_cached) {
            size_t lowest = 0;
            for (size_t at = 1; at < cached_count; at++)
                lowest = keys[cached[at]].score < keys[cached[lowest]].score ? at : lowest;
            keys[cached[lowest]].is_cached = false;
            cached[lowest] = requests[i];
        }
        key->is_cached = true;
        key->score = (is_lfu ? ++key->use_count * REQUEST_COUNT : 0) + i;
    }
    free(keys);
    return (double)hits / (REQUEST_COUNT - WARMING_COUNT);
}

static void compare(struct fixture *fixture, bool is_lfu, size_t memory_limit)
{
    size_t *requests = draw_requests();
    take_office(fixture, 0, memory_limit);
    assert_string_equal(run(fixture, "SPACE.SET c: MAX-DATA %d EVICT %s", CACHED_COUNT * KEY_SIZE,
                            is_lfu ? "lfu" : "lru"),
                        "+OK");
    size_t hits = 0;
    for (size_t i = 0; i < REQUEST_COUNT; i++) {
        if (strcmp(run(fixture, "GET c:%05zu", requests[i]), "nil") == 0)
            fill(fixture, "c:", requests[i], 1, KEY_SIZE);
        else
            hits += i >= WARMING_COUNT;
        /* A cache that outgrows the real limit is larger than the overlay. */
        if (memory_limit < HF_USE_MEMORY_LIMIT && i % CACHED_COUNT == 0)
            checkpoint(fixture);
    }
    double rate = (double)hits / (REQUEST_COUNT - WARMING_COUNT);
    double exact = exact_rate(requests, is_lfu);
    free(requests);
    print_message("%.1f%%, and exactly %.1f%%\n", 100 * rate, 100 * exact);
    assert_true(rate >= exact - TOLERANCE);
}

static void lru_is_as_good_as_the_exact_one(void **state)
{
    compare(*state, false, HF_USE_MEMORY_LIMIT);
}

static void lfu_is_as_good_as_the_exact_one(void **state)
{
    compare(*state, true, HF_USE_MEMORY_LIMIT);
}

static void so_is_lru_with_memory_for_a_quarter_of_the_keys(void **state)
{
    compare(*state, false, 8 * HF_KIB);
}

static void so_is_lfu_with_memory_for_half_of_the_keys(void **state)
{
    compare(*state, true, 16 * HF_KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(lru_is_as_good_as_the_exact_one),
        FIXTURE_TEST(lfu_is_as_good_as_the_exact_one),
        FIXTURE_TEST(so_is_lru_with_memory_for_a_quarter_of_the_keys),
        FIXTURE_TEST(so_is_lfu_with_memory_for_half_of_the_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
