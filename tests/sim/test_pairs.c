/* Groups of exactly two voters. */
#include "story.h"

static bool holds_tie_break(const struct sim *sim, enum sim_node node)
{
    return hf_id_equal(&sim_view(sim, node)->group->tie_break, &sim->members[node].id);
}

static void secondary_takes_over_alone_with_everything(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, seed);
        assert_true(holds_tie_break(sim, NODE_B));
        assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
        uint64_t died_us = sim->now_us;
        (seed % 2 == 0 ? sim_crash : sim_cut_power)(sim, NODE_A, NEVER);

        assert_int_equal(sim_put(sim, sim_run_until_primary(sim, 1), 2, 8), SIM_DONE);
        assert_in_range(sim->now_us - died_us, 0, seed % 2 == 0 ? 150 * MS : 650 * MS);
        assert_true(sim_view(sim, NODE_B)->group->degraded && sim_view(sim, NODE_B)->single_copy);
        assert_int_equal(sim_value(sim, NODE_B, 1), 7);

        /* The pair mends itself, and survives the same again. */
        sim_start(sim, NODE_A);
        sim_settle(sim);
        assert_false(sim_view(sim, NODE_B)->single_copy);
        sim_cut_power(sim, NODE_B, NEVER);
        assert_int_equal(sim_value(sim, sim_run_until_primary(sim, 2), 2), 8);
    }
}

static void cut_wire_leaves_one_primary(void **state)
{
    struct sim *sim = story_begin(state, 2, HF_MODE_ASYNC, 1);
    sim_sever(sim, NODE_A, NODE_B, NEVER);
    sim_run_for(sim, SECOND);
    assert_int_equal(sim_put(sim, NODE_A, 0, 1), SIM_UNAVAILABLE);
    assert_int_equal(sim_put(sim, NODE_B, 0, 2), SIM_DONE);
}

static void primary_waits_for_a_secondary_that_crashed(void **state)
{
    struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, 1);
    sim_crash(sim, NODE_B, NEVER);
    assert_int_equal(sim_put(sim, NODE_A, 0, 1), SIM_UNKNOWN);
    sim_run_for(sim, 5 * SECOND);
    assert_null(sim_primary(sim));
    sim_start(sim, NODE_B);
    assert_int_equal(sim_put(sim, sim_run_until_primary(sim, 1), 0, 2), SIM_DONE);
}

static void clean_stop_of_either_is_survived_at_any_moment(void **state)
{
    for (uint64_t seed = 0; seed < 2 * STORY_SEED_COUNT; seed++) {
        struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, seed);
        /* The tie-break moves after a switchover, and the stop falls before, during or after. */
        sim_hand_over(sim, NODE_A, NODE_B);
        sim_run_until_primary(sim, 1);
        sim_run_for(sim, seed / 2 * 200);

        enum sim_node stopped = seed % 2 == 0 ? NODE_A : NODE_B;
        assert_in_range(sim_stop_and_wait(sim, stopped), 0, 150 * MS);
        enum sim_node survivor = sim_run_until_primary(sim, 1);
        sim_keep_writing(sim, survivor, SECOND);

        /* Alone, it even survives a restart of its own. */
        sim_crash(sim, survivor, 0);
        assert_int_equal(sim_put(sim, sim_run_until_primary(sim, 1), 0, 1), SIM_DONE);
    }
}

static void both_may_stop_at_once(void **state)
{
    struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, 1);
    sim_stop(sim, NODE_A, SECOND);
    sim_stop(sim, NODE_B, SECOND);
    sim_run_for(sim, 500 * MS);
    assert_int_equal(sim->totals.of[TALLY_CLEAN_STOPS], 2);
    sim_settle(sim);
}

/* A and B are a pair that is whole, but A keeps the tie-break because B is short of room. */
static struct sim *begin_with_primary_holding(void **state)
{
    struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, 1);
    sim_fill_disk(sim, NODE_B, NEVER);
    sim_keep_writing(sim, NODE_A, 500 * MS);
    assert_true(holds_tie_break(sim, NODE_A) && !sim_view(sim, NODE_A)->single_copy);
    return sim;
}

static void write_waits_for_both_disks_until_the_pair_is_degraded(void **state)
{
    struct sim *sim = begin_with_primary_holding(state);
    const struct hf_replica_view *view = sim_view(sim, NODE_A);
    sim_cut_power(sim, NODE_B, NEVER);
    const struct sim_request *write =
        client_send(sim, &sim->members[NODE_A], SIM_WRITE, (struct sim_write){1, 7});
    sim_run_for(sim, 300 * MS);
    uint64_t index = view->last.index;
    assert_int_equal(write->outcome, SIM_PENDING);

    assert_int_equal(sim_await(sim, write), SIM_DONE);
    assert_true(view->single_copy);

    /* A caller that wants two copies goes on holding that reply, and serves reads. */
    uint64_t value;
    assert_int_equal(sim_get(sim, NODE_A, 0, &value), SIM_DONE);
    assert_int_equal(view->two_copies_index, index - 1);
    sim_start(sim, NODE_B);
    sim_run_for(sim, SECOND);
    assert_int_equal(view->two_copies_index, view->last.index);
    assert_false(view->single_copy);
}

static void own_lease_ends_when_the_tie_break_starts_to_move(void **state)
{
    struct sim *sim = begin_with_primary_holding(state);
    const struct hf_replica_view *view = sim_view(sim, NODE_A);
    sim->options.weather.delay_us = 200 * MS; /* So that what B promises is out of date. */
    sim_run_for(sim, SECOND);
    assert_true(member_has_lease(sim, &sim->members[NODE_A]));
    sim_fill_disk(sim, NODE_B, 0);
    while (!view->changing)
        assert_true(sim_step(sim, 10 * SECOND));
    assert_false(member_has_lease(sim, &sim->members[NODE_A]));
}

static void wiped_primary_is_readmitted(void **state)
{
    struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, 1);
    assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
    sim_wipe(sim, NODE_A, 0);
    sim_settle(sim);
    assert_true(holds_tie_break(sim, NODE_A));
    assert_int_equal(sim_value(sim, NODE_A, 1), 7);
}

static void witness_lifts_the_limits_of_a_pair(void **state)
{
    struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, 1);
    sim_add(sim, NODE_A, NODE_C, HF_SEAT_WITNESS);
    sim_settle(sim);
    assert_false(hf_group_is_pair(sim_view(sim, NODE_A)->group));
    sim_crash(sim, NODE_B, NEVER);
    sim_keep_writing(sim, NODE_A, SECOND);
    assert_false(sim_view(sim, NODE_A)->single_copy);
}

/* The founding entry is also what a release that had no tie-break wrote. */
static void pair_without_a_tie_break_needs_both_until_it_gains_one(void **state)
{
    struct sim *sim = story_begin_empty(state, 2, HF_MODE_SYNC, 1);
    SIM_FOR_EACH (member, sim)
        sim_start(sim, member->node);
    while (sim_view(sim, NODE_B)->synced_index == 0)
        assert_true(sim_step(sim, SECOND));
    sim_crash(sim, NODE_A, NEVER);
    sim_run_for(sim, 5 * SECOND);
    assert_null(sim_primary(sim));

    sim_start(sim, NODE_A);
    sim_settle(sim);
    assert_false(hf_id_is_empty(&sim_view(sim, NODE_B)->group->tie_break));
}

static void wrong_clock_of_the_survivor_does_not_move_time(void **state)
{
    for (int restarts = 0; restarts < 2; restarts++) {
        struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, 1);
        sim_set_wall_error(sim, NODE_B, (int64_t)(HOUR / MS));
        sim_crash(sim, restarts ? NODE_B : NODE_A, restarts ? SECOND : NEVER);
        assert_int_equal(sim_put(sim, sim_run_until_primary(sim, 1), 0, 1), SIM_DONE);
        uint64_t now_ms = true_wall_ms(sim->now_us);
        assert_in_range(sim_primary(sim)->view->last_time_ms, now_ms - 100, now_ms + 100);
    }
}

static void time_passes_while_the_pair_is_off_even_if_one_returns(void **state)
{
    struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, 1);
    sim_cut_power(sim, NODE_A, NEVER);
    sim_cut_power(sim, NODE_B, HOUR);
    sim_run_for(sim, HOUR);
    assert_int_equal(sim_run_until_primary(sim, 1), NODE_B);
    uint64_t now_ms = true_wall_ms(sim->now_us);
    assert_in_range(sim_view(sim, NODE_B)->last_time_ms, now_ms - 100, now_ms + 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(secondary_takes_over_alone_with_everything),
        story(cut_wire_leaves_one_primary),
        story(primary_waits_for_a_secondary_that_crashed),
        story(clean_stop_of_either_is_survived_at_any_moment),
        story(both_may_stop_at_once),
        story(write_waits_for_both_disks_until_the_pair_is_degraded),
        story(own_lease_ends_when_the_tie_break_starts_to_move),
        story(wiped_primary_is_readmitted),
        story(witness_lifts_the_limits_of_a_pair),
        story(pair_without_a_tie_break_needs_both_until_it_gains_one),
        story(wrong_clock_of_the_survivor_does_not_move_time),
        story(time_passes_while_the_pair_is_off_even_if_one_returns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
