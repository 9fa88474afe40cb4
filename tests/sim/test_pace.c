/* Secondaries whose disks no reply waits for get their entries in a few large batches. */
#include "story.h"

#define PACE_US (5 * MS)

/* A write takes a small part of the pace. */
static struct sim *begin_quick(void **state, size_t size, enum hf_mode mode, uint64_t seed)
{
    struct sim *sim = story_begin(state, size, mode, seed);
    sim->options.weather.delay_us = 50;
    sim->options.weather.sync_us = 100;
    sim->options.weather.run_limit = 1000;
    sim_run_for(sim, 2 * PACE_US);
    return sim;
}

static size_t count_secondaries_with_all(struct sim *sim)
{
    size_t count = 0;
    SIM_FOR_EACH (member, sim)
        count +=
            member->node != NODE_A && member->view->last.index == sim_view(sim, NODE_A)->last.index;
    return count;
}

static void writes_go_at_once_to_a_majority_and_soon_to_the_rest(void **state)
{
    enum {
        WRITE_COUNT = 200
    };
    for (size_t size = 2; size <= 5; size++) {
        struct sim *sim = begin_quick(state, size, HF_MODE_SYNC, size);
        size_t thrifty_count = 0;
        for (uint64_t value = 1; value <= WRITE_COUNT; value++) {
            uint64_t sent_us = sim->now_us;
            assert_int_equal(sim_put(sim, NODE_A, 0, value), SIM_DONE);
            assert_in_range(sim->now_us - sent_us, 0, MS);
            thrifty_count += count_secondaries_with_all(sim) == size / 2;
        }
        assert_in_range(thrifty_count, WRITE_COUNT * 3 / 4, WRITE_COUNT);

        sim_run_for(sim, PACE_US + MS);
        assert_int_equal(count_secondaries_with_all(sim), size - 1);
    }
}

static void stalled_secondary_delays_one_write_by_the_pace(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        struct sim *sim = begin_quick(state, 3, HF_MODE_SYNC, seed);
        size_t slow_count = 0;
        for (uint64_t value = 1; value <= 60; value++) {
            if (value == 20)
                sim_stall_disk(sim, seed % 2 == 0 ? NODE_B : NODE_C, NEVER);
            uint64_t sent_us = sim->now_us;
            assert_int_equal(sim_put(sim, NODE_A, 0, value), SIM_DONE);
            assert_in_range(sim->now_us - sent_us, 0, PACE_US + MS);
            slow_count += sim->now_us - sent_us > MS;
        }
        assert_in_range(slow_count, 0, 1);
    }
}

static void async_write_after_a_lull_is_sent_at_once_and_the_next_within_the_pace(void **state)
{
    struct sim *sim = begin_quick(state, 3, HF_MODE_ASYNC, 1);
    assert_int_equal(sim_put(sim, NODE_A, 0, 1), SIM_DONE);
    sim_run_for(sim, MS);
    assert_int_equal(count_secondaries_with_all(sim), 2);

    assert_int_equal(sim_put(sim, NODE_A, 0, 2), SIM_DONE);
    sim_run_for(sim, MS);
    assert_int_equal(count_secondaries_with_all(sim), 0);
    sim_run_for(sim, PACE_US - MS);
    assert_int_equal(count_secondaries_with_all(sim), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(writes_go_at_once_to_a_majority_and_soon_to_the_rest),
        story(stalled_secondary_delays_one_write_by_the_pace),
        story(async_write_after_a_lull_is_sent_at_once_and_the_next_within_the_pace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
