/* Forcing a group that has lost its majority onto a new history. */
#include "story.h"

static uint64_t history_of(const struct sim *sim, enum sim_node node)
{
    return sim_view(sim, node)->group->fork.id;
}

static void force(struct sim *sim, enum sim_node node)
{
    sim_run_for(sim, 2 * SECOND);
    assert_int_equal(sim_force(sim, node), HF_RULING_ALLOWED);
    sim_run_for(sim, 20 * MS);
    assert_int_equal(sim_put(sim, node, 0, node), SIM_DONE);
}

static void pair_becomes_a_pair_again_unaided(void **state)
{
    for (int wiped = 0; wiped < 2; wiped++) {
        struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, 1);
        assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
        (wiped ? sim_wipe : sim_crash)(sim, NODE_B, NEVER);
        force(sim, NODE_A);
        assert_in_range(sim_view(sim, NODE_A)->epoch, 2000, 5000);

        sim_start(sim, NODE_B);
        sim_settle(sim);
        assert_int_equal(sim->totals.of[TALLY_DATA_GIVEN_UP], !wiped);
        sim_crash(sim, NODE_A, NEVER);
        assert_int_equal(sim_value(sim, sim_run_until_primary(sim, 1), 1), 7);
    }
}

static void force_is_refused_with_a_cause(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    assert_int_equal(sim_force(sim, NODE_A), HF_RULING_HAS_PRIMARY);
    assert_int_equal(sim_force(sim, NODE_B), HF_RULING_HAS_PRIMARY);
    sim_crash(sim, NODE_B, NEVER);
    sim_start(sim, NODE_B);
    assert_int_equal(sim_force(sim, NODE_B), HF_RULING_BUSY);
    sim_wipe(sim, NODE_C, NEVER);
    sim_start(sim, NODE_C);
    assert_int_equal(sim_force(sim, NODE_C), HF_RULING_EMPTY);
    assert_int_equal(sim->totals.of[TALLY_FORCES], 0);
}

static void survivor_shows_who_has_more(void **state)
{
    struct sim *sim = story_begin(state, 5, HF_MODE_SYNC, 1);
    sim_crash(sim, NODE_E, NEVER);
    sim_keep_writing(sim, NODE_A, 100 * MS);
    for (enum sim_node node = NODE_A; node <= NODE_C; node++)
        sim_crash(sim, node, NEVER);
    sim_start(sim, NODE_E);
    sim_run_for(sim, 2 * SECOND);

    const struct hf_replica *replica = sim->members[NODE_E].replica;
    struct hf_peer_view peer;
    assert_false(hf_replica_hears_quorum(replica));
    assert_true(hf_replica_peer(replica, &sim->members[NODE_A].id, &peer) && !peer.up);
    assert_true(hf_replica_peer(replica, &sim->members[NODE_D].id, &peer) && peer.up);
    assert_true(hf_position_equal(peer.last, sim_view(sim, NODE_D)->last));
    assert_true(peer.last.index > sim_view(sim, NODE_E)->last.index);
}

static void old_majority_stops_as_soon_as_it_hears(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
    sim_settle(sim);
    uint64_t shared_index = sim_view(sim, NODE_C)->last.index;
    sim_isolate(sim, NODE_C, NEVER);
    force(sim, NODE_C);
    assert_int_equal(sim_put(sim, NODE_A, 1, 8), SIM_DONE);

    sim_sever(sim, NODE_A, NODE_C, 0);
    uint64_t healed_us = sim->now_us;
    while (!sim_view(sim, NODE_A)->outdated)
        assert_true(sim_step(sim, healed_us + 50 * MS));
    assert_false(sim_view(sim, NODE_A)->serving);
    assert_int_equal(sim->members[NODE_A].said.kept_index, shared_index);

    sim_isolate(sim, NODE_C, 0);
    sim_settle(sim);
    assert_int_equal(sim_value(sim, NODE_B, 1), 7);
}

static void rival_histories_end_in_one(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT / 2; seed++) {
        struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, seed);
        SIM_FOR_EACH (member, sim)
            sim_isolate(sim, member->node, NEVER);
        force(sim, NODE_A);
        force(sim, NODE_B);
        uint64_t newer = history_of(sim, sim_primary(sim)->node);
        SIM_FOR_EACH (member, sim)
            sim_isolate(sim, member->node, 0);
        sim_settle(sim);
        SIM_FOR_EACH (member, sim)
            assert_int_equal(history_of(sim, member->node), newer);
    }
}

static void non_voting_member_can_be_forced(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    sim_add(sim, NODE_A, NODE_D, HF_SEAT_NON_VOTING);
    assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
    sim_settle(sim);
    for (enum sim_node node = NODE_A; node <= NODE_C; node++)
        sim_cut_power(sim, node, 3 * SECOND);
    force(sim, NODE_D);
    sim_settle(sim);
    assert_int_equal(hf_group_voter_count(sim_view(sim, NODE_A)->group), 4);
    assert_int_equal(sim_value(sim, NODE_A, 1), 7);
}

static void nobody_hears_of_a_force_before_it_is_on_the_disk(void **state)
{
    struct sim *sim = story_begin(state, 5, HF_MODE_SYNC, 1);
    for (enum sim_node node = NODE_A; node <= NODE_C; node++)
        sim_crash(sim, node, NEVER);
    sim_run_for(sim, 2 * SECOND);
    sim_stall_disk(sim, NODE_D, SECOND);
    assert_int_equal(sim_force(sim, NODE_D), HF_RULING_ALLOWED);
    sim_run_for(sim, 900 * MS);
    assert_int_equal(sim->totals.of[TALLY_DATA_GIVEN_UP], 0);
    assert_int_equal(sim_run_until_primary(sim, 1), NODE_D);
}

/* Its log shows the old history and its vote the new one's epoch, which would unseat A. */
static void member_that_restarts_half_refilled_begins_again(void **state)
{
    struct sim *sim = story_begin(state, 5, HF_MODE_SYNC, 1);
    sim_keep_writing(sim, NODE_A, 200 * MS);
    sim->options.weather.run_limit = 1;
    sim_isolate(sim, NODE_D, NEVER);
    sim_isolate(sim, NODE_E, NEVER);
    force(sim, NODE_E);
    sim_sever(sim, NODE_D, NODE_E, 0);
    const struct sim_disk *disk = &sim->members[NODE_D].disk;
    while (sim->totals.of[TALLY_DATA_GIVEN_UP] == 0 || index_of(disk->synced.last) == 0)
        assert_true(sim_step(sim, 10 * SECOND));
    sim_crash(sim, NODE_D, NEVER);
    sim_start(sim, NODE_D);
    assert_int_equal(history_of(sim, NODE_D), 0);

    sim_isolate(sim, NODE_D, 0);
    sim_isolate(sim, NODE_E, NEVER);
    sim_keep_writing(sim, NODE_A, SECOND);
    assert_int_equal(sim_view(sim, NODE_A)->epoch, 1);
    assert_int_equal(sim->totals.of[TALLY_DATA_GIVEN_UP], 2);
}

enum expulsion {
    REMOVED,
    REMOVED_AND_LISTED_AGAIN,
    REMOVED_BEFORE_A_BLACKOUT,
    EXPULSION_COUNT
};

static void member_that_was_forced_and_then_removed_is_ignored(void **state)
{
    for (enum expulsion how = REMOVED; how < EXPULSION_COUNT; how++) {
        struct sim *sim = story_begin(state, 4, HF_MODE_SYNC, 1);
        sim_isolate(sim, NODE_D, NEVER);
        force(sim, NODE_D);
        assert_int_equal(sim_remove(sim, NODE_A, NODE_D), HF_RULING_ALLOWED);
        assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
        sim_run_for(sim, 100 * MS);
        if (how == REMOVED_AND_LISTED_AGAIN)
            assert_int_equal(sim_add(sim, NODE_A, NODE_D, HF_SEAT_VOTER), HF_RULING_ALLOWED);
        sim_run_for(sim, 100 * MS);
        for (enum sim_node node = NODE_A; how == REMOVED_BEFORE_A_BLACKOUT && node < NODE_D; node++)
            sim_cut_power(sim, node, 100 * MS);

        sim_isolate(sim, NODE_D, 0);
        sim_run_for(sim, 2 * SECOND);
        assert_int_equal(sim->totals.of[TALLY_DATA_GIVEN_UP], 0);
        assert_int_equal(sim_value(sim, NODE_A, 1), 7);
    }
}

static void follower_of_a_removed_members_force_is_ignored(void **state)
{
    struct sim *sim = story_begin(state, 5, HF_MODE_SYNC, 1);
    sim_isolate(sim, NODE_D, NEVER);
    sim_isolate(sim, NODE_E, NEVER);
    sim_sever(sim, NODE_D, NODE_E, 0);
    force(sim, NODE_E);
    sim_run_for(sim, SECOND);
    assert_int_equal(history_of(sim, NODE_D), history_of(sim, NODE_E));
    assert_int_equal(sim_remove(sim, NODE_A, NODE_E), HF_RULING_ALLOWED);
    sim_run_for(sim, 100 * MS);

    sim_isolate(sim, NODE_D, 0);
    sim_keep_writing(sim, NODE_A, SECOND);
    assert_int_equal(sim->totals.of[TALLY_DATA_GIVEN_UP], 1);
}

/* The old primary has changed its group since the fork, and never knew the one that it meets. */
static void rightful_force_prevails_through_a_newcomer(void **state)
{
    struct sim *sim = story_begin(state, 2, HF_MODE_SYNC, 1);
    sim_stop_and_wait(sim, NODE_B);
    sim_keep_writing(sim, NODE_A, 100 * MS);
    sim_crash(sim, NODE_A, NEVER);
    sim_start(sim, NODE_B);
    force(sim, NODE_B);
    assert_int_equal(sim_add(sim, NODE_B, NODE_C, HF_SEAT_VOTER), HF_RULING_ALLOWED);
    sim_run_for(sim, SECOND);
    sim_crash(sim, NODE_B, NEVER);
    sim_start(sim, NODE_A);
    sim_run_for(sim, 3 * SECOND);
    assert_int_equal(history_of(sim, NODE_A), history_of(sim, NODE_C));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(pair_becomes_a_pair_again_unaided),
        story(force_is_refused_with_a_cause),
        story(survivor_shows_who_has_more),
        story(old_majority_stops_as_soon_as_it_hears),
        story(rival_histories_end_in_one),
        story(non_voting_member_can_be_forced),
        story(nobody_hears_of_a_force_before_it_is_on_the_disk),
        story(member_that_restarts_half_refilled_begins_again),
        story(member_that_was_forced_and_then_removed_is_ignored),
        story(follower_of_a_removed_members_force_is_ignored),
        story(rightful_force_prevails_through_a_newcomer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
