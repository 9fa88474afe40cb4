/* Group time, among wall clocks that jump. */
#include "story.h"

#define HOUR_MS INT64_C(3600000)

/* As the primary would stamp an entry now. */
static void assert_time_is_off_by(struct sim *sim, int64_t error_ms)
{
    const struct sim_member *primary = sim_primary(sim);
    uint64_t now_us = clock_read(&primary->clock, sim->now_us).us;
    uint64_t expected_ms = true_wall_ms(sim->now_us) + (uint64_t)error_ms;
    assert_in_range(hf_replica_time_ms(primary->replica, now_us), expected_ms - 20,
                    expected_ms + 20);
}

static void one_wrong_wall_clock_moves_neither_time_nor_the_primary(void **state)
{
    for (uint64_t seed = 0; seed < 4; seed++) {
        struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, seed);
        sim_set_wall_error(sim, seed & 1 ? NODE_A : NODE_B, seed & 2 ? HOUR_MS : -HOUR_MS);
        sim_keep_writing(sim, NODE_A, SECOND);
        assert_time_is_off_by(sim, 0);
        assert_int_equal(sim_view(sim, NODE_A)->epoch, 1);

        sim_hand_over(sim, NODE_A, NODE_B);
        assert_int_equal(sim_run_until_primary(sim, 1), NODE_B);
        assert_time_is_off_by(sim, 0);
    }
}

static void founder_with_a_fast_wall_clock_does_not_set_the_time(void **state)
{
    struct sim *sim = story_begin_empty(state, 3, HF_MODE_SYNC, 1);
    sim_set_wall_error(sim, NODE_A, HOUR_MS);
    SIM_FOR_EACH (member, sim)
        sim_start(sim, member->node);
    sim_run_until_primary(sim, 0);
    assert_time_is_off_by(sim, 0);
}

static void founder_whose_vote_was_slow_to_sync_knows_the_time_when_it_serves(void **state)
{
    for (size_t size = 2; size <= 3; size++) {
        struct sim *sim = story_begin_empty(state, size, HF_MODE_SYNC, 1);
        SIM_FOR_EACH (member, sim)
            sim_start(sim, member->node);
        sim_stall_disk(sim, NODE_A, SECOND);
        assert_int_equal(sim_run_until_primary(sim, 0), NODE_A);
        assert_time_is_off_by(sim, 0);
    }
}

static void member_forced_before_the_founder_knew_the_time_takes_its_own(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        struct sim *sim = story_begin_empty(state, 3, HF_MODE_SYNC, seed);
        SIM_FOR_EACH (member, sim)
            sim_start(sim, member->node);
        sim_stall_disk(sim, NODE_A, SECOND);
        while (sim_view(sim, NODE_B)->last.index == 0)
            assert_true(sim_step(sim, 5 * SECOND));
        sim_crash(sim, NODE_A, NEVER);
        sim_crash(sim, NODE_C, NEVER);

        sim_run_for(sim, 2 * SECOND);
        assert_int_equal(sim_force(sim, NODE_B), HF_RULING_ALLOWED);
        assert_int_equal(sim_run_until_primary(sim, 1), NODE_B);
        assert_time_is_off_by(sim, 0);
    }
}

static void majority_moves_time_forward_but_never_back(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    sim_set_wall_error(sim, NODE_B, HOUR_MS);
    sim_set_wall_error(sim, NODE_C, HOUR_MS);
    sim_keep_writing(sim, NODE_A, 200 * MS);
    assert_time_is_off_by(sim, HOUR_MS);

    sim_set_wall_error(sim, NODE_B, 0);
    sim_set_wall_error(sim, NODE_C, 0);
    sim_crash(sim, NODE_A, NEVER);
    const struct sim_member *primary = &sim->members[sim_run_until_primary(sim, 1)];
    sim_run_for(sim, 200 * MS);
    assert_time_is_off_by(sim, HOUR_MS);

    /* A client's absolute deadline is still read against the wall. */
    struct hf_instant now = clock_read(&primary->clock, sim->now_us);
    assert_in_range(hf_replica_wall_ms(primary->replica, now.us), now.wall_ms - 20,
                    now.wall_ms + 20);
}

static void time_passes_while_the_whole_group_is_off(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    SIM_FOR_EACH (member, sim)
        sim_cut_power(sim, member->node, 5 * HOUR);
    sim_run_for(sim, 5 * HOUR);
    sim_run_until_primary(sim, 1);
    assert_time_is_off_by(sim, 0);
}

static void lone_member_trusts_its_wall_clock_only_at_start(void **state)
{
    struct sim *sim = story_begin(state, 1, HF_MODE_SYNC, 1);
    sim_set_wall_error(sim, NODE_A, HOUR_MS);
    sim_keep_writing(sim, NODE_A, SECOND);
    assert_time_is_off_by(sim, 0);

    sim_crash(sim, NODE_A, 0);
    sim_run_until_primary(sim, 1);
    assert_time_is_off_by(sim, HOUR_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(one_wrong_wall_clock_moves_neither_time_nor_the_primary),
        story(founder_with_a_fast_wall_clock_does_not_set_the_time),
        story(founder_whose_vote_was_slow_to_sync_knows_the_time_when_it_serves),
        story(member_forced_before_the_founder_knew_the_time_takes_its_own),
        story(majority_moves_time_forward_but_never_back),
        story(time_passes_while_the_whole_group_is_off),
        story(lone_member_trusts_its_wall_clock_only_at_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
