/* Disks that stall or fill up, and clean stops. */
#include "story.h"

static void stalled_primary_is_replaced_within_a_bound(void **state)
{
    static const size_t sizes[] = {2, 3, 5};
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        struct sim *sim = story_begin(state, sizes[seed % 3], (enum hf_mode)(seed % 2), seed);
        assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
        uint64_t stalled_us = sim->now_us;
        sim_stall_disk(sim, NODE_A, NEVER);
        client_send(sim, &sim->members[NODE_A], SIM_WRITE, (struct sim_write){0, 1});

        enum sim_node heir = sim_run_until_primary(sim, 1);
        assert_int_equal(sim_put(sim, heir, 0, 2), SIM_DONE);
        assert_in_range(sim->now_us - stalled_us, HF_STALL_US - 5 * MS, HF_STALL_US + 200 * MS);

        sim_stall_disk(sim, NODE_A, 0);
        sim_settle(sim);
        assert_int_equal(sim_primary(sim)->node, heir);
        assert_int_equal(sim_value(sim, NODE_A, 1), 7);
    }
}

static void primary_that_stalls_before_it_serves_is_replaced(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    sim_hand_over(sim, NODE_A, NODE_B);
    while (sim_view(sim, NODE_B)->role != HF_ROLE_PRIMARY)
        assert_true(sim_step(sim, 5 * SECOND));
    sim_stall_disk(sim, NODE_B, NEVER);
    assert_int_not_equal(sim_run_until_primary(sim, 1), NODE_B);
}

static void stalled_primary_stays_if_the_others_could_not_lead(void **state)
{
    for (int others_stall = 0; others_stall < 2; others_stall++) {
        struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
        SIM_FOR_EACH (member, sim) {
            if (member->node == NODE_A || others_stall)
                sim_stall_disk(sim, member->node, 6 * SECOND);
        }
        if (!others_stall)
            sim_crash(sim, NODE_C, NEVER);
        assert_int_equal(sim_put(sim, NODE_A, 0, 1), SIM_UNKNOWN);
        sim_run_for(sim, 3 * SECOND);
        assert_true(sim_view(sim, NODE_A)->serving);
        assert_int_equal(sim_view(sim, NODE_A)->epoch, 1);

        sim_run_for(sim, 2 * SECOND);
        assert_int_equal(sim_put(sim, sim_run_until_primary(sim, 0), 0, 2), SIM_DONE);
    }
}

static void primary_that_is_short_of_room_hands_over_to_one_that_is_not(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_ASYNC, 1);
    sim_fill_disk(sim, NODE_B, NEVER);
    sim_keep_writing(sim, NODE_A, 200 * MS);
    sim_fill_disk(sim, NODE_A, NEVER);
    assert_int_equal(sim_run_until_primary(sim, 1), NODE_C);

    /* With all three short there is nothing to gain. */
    sim_fill_disk(sim, NODE_C, NEVER);
    sim_keep_writing(sim, NODE_C, 5 * SECOND);
    assert_int_equal(sim->totals.of[TALLY_HANDOVERS], 1);
}

static void unhealthy_member_stands_only_if_nobody_else_can_lead(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, seed);
        bool both = seed % 5 == 0;
        sim_fill_disk(sim, NODE_B, NEVER);
        sim_fill_disk(sim, NODE_C, both ? NEVER : 0);
        sim_run_for(sim, 200 * MS);
        (seed % 2 == 0 ? sim_crash : sim_cut_power)(sim, NODE_A, NEVER);
        assert_true(sim_run_until_primary(sim, 1) == NODE_C || both);
    }
}

static void primary_hands_over_before_it_exits(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_ASYNC, 1);
    assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
    assert_in_range(sim_stop_and_wait(sim, NODE_A), 1, 20 * MS);
    assert_int_equal(sim->totals.of[TALLY_HANDOVERS], 1);
    assert_int_equal(sim_value(sim, sim_run_until_primary(sim, 1), 1), 7);
}

static void member_that_nobody_needs_exits_at_once(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    assert_int_equal(sim_stop_and_wait(sim, NODE_B), 0);
    sim = story_begin(state, 1, HF_MODE_SYNC, 1);
    assert_int_equal(sim_stop_and_wait(sim, NODE_A), 0);
}

static void stop_is_bounded_when_nothing_can_be_done(void **state)
{
    struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, 1);
    sim_stall_disk(sim, NODE_B, NEVER);
    assert_in_range(sim_stop_and_wait(sim, NODE_B), HF_STOP_US, HF_STOP_US + MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(stalled_primary_is_replaced_within_a_bound),
        story(primary_that_stalls_before_it_serves_is_replaced),
        story(stalled_primary_stays_if_the_others_could_not_lead),
        story(primary_that_is_short_of_room_hands_over_to_one_that_is_not),
        story(unhealthy_member_stands_only_if_nobody_else_can_lead),
        story(primary_hands_over_before_it_exits),
        story(member_that_nobody_needs_exits_at_once),
        story(stop_is_bounded_when_nothing_can_be_done),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
