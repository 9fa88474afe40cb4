/* What an operator asks for: another primary, or another mode. A begins as primary of epoch 1. */
#include "story.h"

/* Returns the newest value that was acknowledged. */
static uint64_t write_until_stopped(struct sim *sim, uint64_t value)
{
    while (sim_put(sim, NODE_A, 0, value + 1) == SIM_DONE)
        value++;
    return value;
}

static void switchover_under_load_loses_nothing_in_either_mode(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        struct sim *sim = story_begin(state, 3, seed % 2 ? HF_MODE_ASYNC : HF_MODE_SYNC, seed);
        for (uint64_t value = 1; value <= 20; value++)
            assert_int_equal(sim_put(sim, NODE_A, 0, value), SIM_DONE);

        uint64_t from_us = sim->now_us;
        sim_hand_over(sim, NODE_A, NODE_C);
        uint64_t value = write_until_stopped(sim, 20);
        assert_int_equal(sim_run_until_primary(sim, 1), NODE_C);
        assert_in_range(sim->now_us - from_us, 1, 20 * MS);

        sim_settle(sim);
        assert_int_equal(sim->totals.of[TALLY_OUTCOMES_UNKNOWN], 0);
        assert_int_equal(sim_value(sim, NODE_C, 0), value);
        assert_int_equal(sim->totals.of[TALLY_COPIES], 0);
    }
}

static void handover_to_a_dead_member_is_given_up(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    sim_crash(sim, NODE_C, NEVER);
    sim_keep_writing(sim, NODE_A, 10 * MS);

    sim_hand_over(sim, NODE_A, NODE_C);
    sim_keep_writing(sim, NODE_A, SECOND);
    assert_int_equal(sim->totals.of[TALLY_HANDOVERS_FAILED], 1);
    assert_false(sim_view(sim, NODE_A)->handing_over);
}

static void writes_resume_when_the_heir_stalls(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    sim_stall_disk(sim, NODE_C, NEVER);
    const struct sim_request *write =
        client_send(sim, &sim->members[NODE_A], SIM_WRITE, (struct sim_write){0, 1});
    sim_run_for(sim, 1);

    sim_hand_over(sim, NODE_A, NODE_C);
    assert_true(sim_view(sim, NODE_A)->draining);
    assert_int_equal(sim_await(sim, write), SIM_DONE);

    sim_run_for(sim, 1100 * MS);
    assert_int_equal(sim->totals.of[TALLY_HANDOVERS_FAILED], 1);
    assert_int_equal(sim_put(sim, NODE_A, 0, 2), SIM_DONE);
}

static void handover_ends_with_the_operators_patience(void **state)
{
    for (int is_close = 0; is_close < 2; is_close++) {
        struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
        struct sim_member *primary = &sim->members[NODE_A];
        sim_stall_disk(sim, NODE_C, NEVER);
        client_send(sim, primary, SIM_WRITE, (struct sim_write){0, 1});
        sim_run_for(sim, is_close ? 1 : 50 * MS);

        member_tell(
            sim, primary,
            (struct hf_event){.kind = HF_EVENT_HAND_OVER,
                              .peer = &sim->members[NODE_C].id,
                              .limit_us = clock_read(&primary->clock, sim->now_us).us + 300 * MS});
        sim_run_for(sim, 290 * MS);
        assert_true(primary->view->handing_over);
        assert_int_equal(primary->view->draining, is_close);
        sim_run_for(sim, 50 * MS);
        assert_int_equal(sim->totals.of[TALLY_HANDOVERS_FAILED], 1);
    }
}

static void heir_that_dies_at_the_last_moment_is_replaced(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_ASYNC, 1);
    assert_int_equal(sim_put(sim, NODE_A, 0, 1), SIM_DONE);
    sim_settle(sim);

    sim_hand_over(sim, NODE_A, NODE_C);
    while (sim->totals.of[TALLY_HANDOVERS] == 0)
        assert_true(sim_step(sim, 10 * SECOND));
    assert_false(member_has_lease(sim, &sim->members[NODE_A]));
    sim_crash(sim, NODE_C, NEVER);
    assert_int_equal(sim_value(sim, sim_run_until_primary(sim, 1), 0), 1);
}

static void handover_to_itself_or_by_a_secondary_does_nothing(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    sim_hand_over(sim, NODE_A, NODE_A);
    sim_hand_over(sim, NODE_B, NODE_C);
    sim_keep_writing(sim, NODE_A, SECOND);
    assert_int_equal(sim_view(sim, NODE_A)->epoch, 1);
}

static void async_holds_from_its_commit_and_sync_from_its_append(void **state)
{
    struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, 1);
    struct sim_member *primary = &sim->members[NODE_A];

    sim_stall_disk(sim, NODE_B, 30 * MS);
    sim_set_mode(sim, NODE_A, HF_MODE_ASYNC);
    const struct sim_request *write =
        client_send(sim, primary, SIM_WRITE, (struct sim_write){0, 1});
    sim_run_for(sim, 20 * MS);
    assert_int_equal(write->outcome, SIM_PENDING);
    sim_settle(sim);

    sim_stall_disk(sim, NODE_B, 30 * MS);
    write = client_send(sim, primary, SIM_WRITE, (struct sim_write){0, 2});
    sim_run_for(sim, 5 * MS);
    assert_int_equal(write->outcome, SIM_DONE);

    sim_set_mode(sim, NODE_A, HF_MODE_SYNC);
    write = client_send(sim, primary, SIM_WRITE, (struct sim_write){0, 3});
    sim_run_for(sim, 15 * MS);
    assert_int_equal(write->outcome, SIM_PENDING);
    assert_int_equal(sim_await(sim, write), SIM_DONE);
}

static void mode_outlives_the_primary_that_set_it(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    sim_set_mode(sim, NODE_A, HF_MODE_ASYNC);
    sim_settle(sim);
    SIM_FOR_EACH (member, sim) {
        member_checkpoint(sim, member);
        sim_cut_power(sim, member->node, MS);
    }
    assert_int_equal(sim_view(sim, sim_run_until_primary(sim, 1))->group->mode, HF_MODE_ASYNC);
}

static void a_leap_keeps_the_primary_and_its_writes(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        struct sim *sim = story_begin(state, 1 + seed % 3, HF_MODE_SYNC, seed);
        sim_settle(sim);
        assert_int_equal(sim_put(sim, NODE_A, 0, 7), SIM_DONE);
        struct hf_event leap = {.kind = HF_EVENT_LEAP, .epoch = 5000};
        sim->members[NODE_A].said.handed_over_epoch = 1; /* To itself, which frees the voters. */
        member_step(sim, &sim->members[NODE_A], leap);
        assert_int_equal(sim_run_until_primary(sim, 1), NODE_A);
        assert_int_equal(sim_view(sim, NODE_A)->epoch, 5000);

        member_step(sim, &sim->members[NODE_A], leap);
        assert_true(sim_view(sim, NODE_A)->serving);
        sim_settle(sim);
        assert_int_equal(sim_value(sim, NODE_A, 0), 7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(switchover_under_load_loses_nothing_in_either_mode),
        story(handover_to_a_dead_member_is_given_up),
        story(writes_resume_when_the_heir_stalls),
        story(handover_ends_with_the_operators_patience),
        story(heir_that_dies_at_the_last_moment_is_replaced),
        story(handover_to_itself_or_by_a_secondary_does_nothing),
        story(async_holds_from_its_commit_and_sync_from_its_append),
        story(mode_outlives_the_primary_that_set_it),
        story(a_leap_keeps_the_primary_and_its_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
