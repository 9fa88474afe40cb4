/* Manual failover: the primary changes only when an operator says so. */
#include "story.h"

static struct sim *begin(void **state, size_t size, uint64_t seed)
{
    struct sim *sim = story_begin(state, size, HF_MODE_SYNC, seed);
    assert_int_equal(sim_set_failover(sim, NODE_A, HF_FAILOVER_MANUAL), HF_RULING_ALLOWED);
    assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
    sim_settle(sim);
    return sim;
}

static void nobody_takes_over_and_the_primary_resumes(void **state)
{
    for (size_t size = 2; size <= 5; size++) {
        struct sim *sim = begin(state, size, size);
        sim_crash(sim, NODE_A, NEVER);
        sim_run_for(sim, 10 * SECOND);
        assert_int_equal(sim_view(sim, NODE_B)->epoch, 1);
        sim_start(sim, NODE_A);
        assert_int_equal(sim_run_until_primary(sim, 1), NODE_A);

        sim_settle(sim);
        sim_isolate(sim, NODE_A, 2 * SECOND);
        assert_int_equal(sim_run_until_primary(sim, sim_view(sim, NODE_A)->epoch), NODE_A);
    }
}

static void neither_bad_health_nor_a_stop_moves_the_primary(void **state)
{
    struct sim *sim = begin(state, 3, 1);
    sim_stall_disk(sim, NODE_A, 4 * SECOND);
    assert_int_equal(sim_put(sim, NODE_A, 0, 1), SIM_UNKNOWN);
    sim_settle(sim);
    sim_stop(sim, NODE_A, SECOND);
    assert_int_equal(sim_run_until_primary(sim, 1), NODE_A);
    assert_int_equal(sim->totals.of[TALLY_HANDOVERS], 0);
}

/* A restarts without entries that it has sent to the others. */
static void cut_power_behind_the_stream(struct sim *sim, uint64_t down_us)
{
    sim_stall_disk(sim, NODE_A, 100 * MS);
    for (uint64_t value = 1; value <= 100; value++)
        client_send(sim, &sim->members[NODE_A], SIM_WRITE, (struct sim_write){0, value});
    sim_run_for(sim, 50 * MS);
    sim_cut_power(sim, NODE_A, down_us);
}

static void primary_resumes_even_if_it_lost_entries_that_the_others_have(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        struct sim *sim = begin(state, seed % 2 == 0 ? 3 : 2, seed);
        cut_power_behind_the_stream(sim, 100 * MS);

        assert_int_equal(sim_run_until_primary(sim, 1), NODE_A);
        assert_int_equal(sim_value(sim, NODE_A, 0), 100);
    }
}

static void operator_chooses_the_next_primary_even_if_it_is_behind(void **state)
{
    struct sim *sim = begin(state, 3, 1);
    sim_crash(sim, NODE_C, NEVER);
    assert_int_equal(sim_put(sim, NODE_A, 1, 8), SIM_DONE);
    sim_crash(sim, NODE_A, NEVER);
    sim_start(sim, NODE_C);
    sim_run_for(sim, 2 * SECOND);
    assert_true(hf_replica_hears_quorum(sim->members[NODE_C].replica));

    sim_order_to_stand(sim, NODE_C);
    assert_int_equal(sim_run_until_primary(sim, 1), NODE_C);
    assert_int_equal(sim_value(sim, NODE_C, 1), 8);
    assert_int_equal(sim->totals.of[TALLY_REGENCIES], 1);
}

static void primary_that_can_ask_but_not_hear_gets_no_regent(void **state)
{
    struct sim *sim = begin(state, 3, 1);
    cut_power_behind_the_stream(sim, 100 * MS);
    sim_block(sim, NODE_B, NODE_A, NEVER);
    sim_block(sim, NODE_C, NODE_A, NEVER);
    sim_run_for(sim, 5 * SECOND);
    assert_true(sim_view(sim, NODE_A)->last.index < sim_view(sim, NODE_B)->last.index);
    assert_int_equal(sim_view(sim, NODE_B)->epoch, 1);

    sim_order_to_stand(sim, NODE_B);
    assert_int_equal(sim_run_until_primary(sim, 1), NODE_B);
}

static void nobody_stands_as_regent_for_a_primary_that_has_been_replaced(void **state)
{
    struct sim *sim = begin(state, 5, 1);
    cut_power_behind_the_stream(sim, NEVER);
    sim_run_for(sim, SECOND);
    sim_start(sim, NODE_A);

    /* The others hear A's claim just as the operator chooses B, which then dies. */
    while (sim_view(sim, NODE_A)->role != HF_ROLE_SOUNDING)
        assert_true(sim_step(sim, 10 * SECOND));
    sim_run_for(sim, MS);
    sim_order_to_stand(sim, NODE_B);
    assert_int_equal(sim_run_until_primary(sim, 1), NODE_B);
    sim_settle(sim);
    sim_crash(sim, NODE_B, NEVER);
    sim_run_for(sim, 3 * SECOND);
    assert_null(sim_primary(sim));
}

static void former_primary_does_not_resume_after_a_switchover(void **state)
{
    struct sim *sim = begin(state, 3, 1);
    sim_hand_over(sim, NODE_A, NODE_B);
    assert_int_equal(sim_run_until_primary(sim, 1), NODE_B);
    sim_crash(sim, NODE_A, NEVER);
    assert_int_equal(sim_put(sim, NODE_B, 0, 1), SIM_DONE);
    sim_crash(sim, NODE_B, NEVER);
    sim_start(sim, NODE_A);
    sim_run_for(sim, 10 * SECOND);
    assert_null(sim_primary(sim));

    sim_start(sim, NODE_B);
    assert_int_equal(sim_run_until_primary(sim, 2), NODE_B);
}

static void automatic_failover_can_be_restored(void **state)
{
    struct sim *sim = begin(state, 3, 1);
    sim_set_failover(sim, NODE_A, HF_FAILOVER_AUTOMATIC);
    sim_settle(sim);
    sim_crash(sim, NODE_A, NEVER);
    assert_int_equal(sim_value(sim, sim_run_until_primary(sim, 1), 1), 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(nobody_takes_over_and_the_primary_resumes),
        story(neither_bad_health_nor_a_stop_moves_the_primary),
        story(primary_resumes_even_if_it_lost_entries_that_the_others_have),
        story(operator_chooses_the_next_primary_even_if_it_is_behind),
        story(primary_that_can_ask_but_not_hear_gets_no_regent),
        story(nobody_stands_as_regent_for_a_primary_that_has_been_replaced),
        story(former_primary_does_not_resume_after_a_switchover),
        story(automatic_failover_can_be_restored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
