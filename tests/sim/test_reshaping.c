/* Changing the members of a group that serves. */
#include "story.h"

static const struct hf_seat *seat_of(struct sim *sim, enum sim_node node)
{
    return hf_group_find(sim_primary(sim)->view->group, &sim->members[node].id);
}

static void group_grows_from_one_to_five_and_back_while_it_writes(void **state)
{
    for (uint64_t seed = 0; seed < 5; seed++) {
        struct sim *sim = story_begin(state, 1, HF_MODE_SYNC, seed);
        assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
        for (enum sim_node node = NODE_B; node <= NODE_E; node++) {
            assert_int_equal(sim_add(sim, NODE_A, node, HF_SEAT_VOTER), HF_RULING_ALLOWED);
            assert_int_equal(seat_of(sim, node)->tenure, HF_TENURE_VOTELESS);
            sim_keep_writing(sim, NODE_A, 200 * MS);
            sim_settle(sim);
            assert_int_equal(hf_group_voter_count(sim_view(sim, node)->group), node + 1);
            assert_int_equal(sim_value(sim, node, 1), 7);
        }
        for (enum sim_node node = NODE_E; node >= NODE_B; node--) {
            assert_int_equal(sim_remove(sim, NODE_A, node), HF_RULING_ALLOWED);
            sim_keep_writing(sim, NODE_A, 200 * MS);
            sim_settle(sim);
            assert_null(seat_of(sim, node));
        }
        /* The four are still running, and nobody has told them. */
        sim_keep_writing(sim, NODE_A, 2 * SECOND);
        assert_int_equal(sim_view(sim, NODE_A)->epoch, 1);
    }
}

static void newcomer_that_never_comes_costs_nothing(void **state)
{
    struct sim *sim = story_begin(state, 1, HF_MODE_SYNC, 1);
    sim_add(sim, NODE_A, NODE_B, HF_SEAT_VOTER);
    sim->members[NODE_B].boot_due_us = NEVER;
    sim_keep_writing(sim, NODE_A, SECOND);
    sim_crash(sim, NODE_A, 0);
    assert_int_equal(sim_put(sim, sim_run_until_primary(sim, 1), 0, 1), SIM_DONE);
    assert_int_equal(sim_remove(sim, NODE_A, NODE_B), HF_RULING_ALLOWED);
    sim_settle(sim);
}

static void primary_hands_over_before_it_is_removed(void **state)
{
    for (size_t size = 2; size <= 5; size++) {
        struct sim *sim = story_begin(state, size, HF_MODE_ASYNC, size);
        assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
        assert_int_equal(sim_remove(sim, NODE_A, NODE_A), HF_RULING_ALLOWED);
        enum sim_node heir = sim_run_until_primary(sim, 1);
        sim_settle(sim);
        assert_null(seat_of(sim, NODE_A));
        assert_int_equal(sim_value(sim, heir, 1), 7);
        sim_keep_writing(sim, heir, 2 * SECOND);
        assert_int_equal(sim->totals.of[TALLY_HANDOVERS], 1);
    }
}

static void removal_must_leave_a_live_majority(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    sim_crash(sim, NODE_C, NEVER);
    sim_run_for(sim, SECOND);
    assert_int_equal(sim_remove(sim, NODE_A, NODE_A), HF_RULING_NO_MAJORITY);
    assert_int_equal(sim_remove(sim, NODE_A, NODE_B), HF_RULING_NO_MAJORITY);
    assert_int_equal(sim_remove(sim, NODE_A, NODE_C), HF_RULING_ALLOWED);
    sim_settle(sim);
    assert_int_equal(sim_remove(sim, NODE_A, NODE_B), HF_RULING_ALLOWED);
    sim_settle(sim);
    assert_int_equal(sim_remove(sim, NODE_A, NODE_A), HF_RULING_NO_MAJORITY);
}

static void removal_does_not_count_on_a_member_that_has_just_gone_quiet(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    sim_cut_power(sim, NODE_C, NEVER);
    sim_run_for(sim, 4 * HF_HEARTBEAT_US);
    assert_int_equal(sim_remove(sim, NODE_A, NODE_B), HF_RULING_BUSY);
    sim_keep_writing(sim, NODE_A, 400 * MS);
    assert_int_equal(sim_remove(sim, NODE_A, NODE_B), HF_RULING_NO_MAJORITY);
}

static void each_refusal_names_its_cause(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    assert_int_equal(sim_remove(sim, NODE_B, NODE_C), HF_RULING_NOT_PRIMARY);
    assert_int_equal(sim_add(sim, NODE_A, NODE_B, HF_SEAT_VOTER), HF_RULING_NEEDLESS);
    assert_int_equal(sim_add(sim, NODE_A, NODE_B, HF_SEAT_NON_VOTING), HF_RULING_HAS_VOTE);
    assert_int_equal(sim_readdress(sim, NODE_A, NODE_B, SIM_FIRST_PORT), HF_RULING_ADDRESS_TAKEN);
    assert_int_equal(sim_set_failover(sim, NODE_A, HF_FAILOVER_AUTOMATIC), HF_RULING_NEEDLESS);
    assert_int_equal(sim_remove(sim, NODE_A, NODE_C), HF_RULING_ALLOWED);
    assert_int_equal(sim_remove(sim, NODE_A, NODE_B), HF_RULING_BUSY);
    sim_settle(sim);
    assert_int_equal(sim_remove(sim, NODE_A, NODE_C), HF_RULING_NOT_LISTED);
}

/* The simulator has too few machines, so this drives a lone primary by hand. */
static void sixteenth_member_is_refused(void **state)
{
    struct sim *sim = story_begin(state, 1, HF_MODE_SYNC, 1);
    struct hf_replica *replica = sim->members[NODE_A].replica;
    struct hf_instant now = clock_read(&sim->members[NODE_A].clock, sim->now_us);
    for (unsigned count = 1; count <= HF_MEMBER_LIMIT; count++) {
        struct hf_amendment add = {.kind = HF_AMEND_ADD,
                                   .member.text = {(char)('z' - count)},
                                   .address = sim_address(count)};
        assert_int_equal(hf_replica_judge_amendment(replica, &add),
                         count < HF_MEMBER_LIMIT ? HF_RULING_ALLOWED : HF_RULING_FULL);
        hf_replica_step(replica,
                        &(struct hf_event){.kind = HF_EVENT_AMEND, .now = now, .amendment = &add});
        uint64_t last = sim_view(sim, NODE_A)->last.index;
        hf_replica_step(
            replica,
            &(struct hf_event){.kind = HF_EVENT_DISK, .now = now, .disk = {last, last, true}});
    }
    const struct hf_group *group = sim_view(sim, NODE_A)->group;
    assert_int_equal(group->seat_count, HF_MEMBER_LIMIT);
    for (size_t place = 1; place < group->seat_count; place++)
        assert_true(group->seats[place - 1].member.text[0] < group->seats[place].member.text[0]);
}

static void dead_machine_is_replaced_under_its_id_at_a_new_address(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    sim_wipe(sim, NODE_C, NEVER);
    assert_int_equal(sim_readdress(sim, NODE_A, NODE_C, 9000), HF_RULING_ALLOWED);
    sim_start(sim, NODE_C);
    sim_settle(sim);
    sim_crash(sim, NODE_A, NEVER);
    assert_int_equal(sim_put(sim, sim_run_until_primary(sim, 1), 0, 1), SIM_DONE);
    assert_string_equal(seat_of(sim, NODE_C)->address.text, "127.0.0.1:9000");
}

/* C is down while D and E join. Returns with those two up, and the rest down. */
static struct sim *grow_behind_the_back_of_c(void **state, uint64_t seed)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, seed);
    sim_crash(sim, NODE_C, NEVER);
    for (enum sim_node node = NODE_D; node <= NODE_E; node++) {
        assert_int_equal(sim_add(sim, NODE_A, node, HF_SEAT_VOTER), HF_RULING_ALLOWED);
        sim_keep_writing(sim, NODE_A, SECOND);
    }
    sim_crash(sim, NODE_A, NEVER);
    sim_crash(sim, NODE_B, NEVER);
    return sim;
}

static void member_elects_and_follows_one_that_its_log_does_not_list(void **state)
{
    struct sim *sim = grow_behind_the_back_of_c(state, 1);
    sim_start(sim, NODE_C);
    assert_int_equal(sim_view(sim, NODE_C)->group->seat_count, 3);
    enum sim_node primary = sim_run_until_primary(sim, 1);
    assert_in_range(primary, NODE_D, NODE_E);
    assert_int_equal(sim_put(sim, primary, 0, 1), SIM_DONE);
    assert_int_equal(sim_view(sim, NODE_C)->group->seat_count, 5);
}

static void member_that_joins_neither_founds_nor_helps_to(void **state)
{
    for (enum sim_node node = NODE_A; node <= NODE_C; node++) {
        struct sim *sim = story_begin_empty(state, node + 1, HF_MODE_SYNC, 1);
        sim->members[node].disk.joining = true;
        SIM_FOR_EACH (member, sim)
            sim_start(sim, member->node);
        sim_run_for(sim, 5 * SECOND);
        assert_int_equal(sim->totals.of[TALLY_FOUNDINGS], 0);
    }
}

static void non_voting_member_neither_slows_a_commit_nor_counts_nor_stands(void **state)
{
    struct sim *sim = story_begin(state, 1, HF_MODE_SYNC, 1);
    sim_add(sim, NODE_A, NODE_B, HF_SEAT_NON_VOTING);
    sim_settle(sim);
    sim_stall_disk(sim, NODE_B, SECOND);
    uint64_t began_us = sim->now_us;
    assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
    assert_in_range(sim->now_us - began_us, 0, 5 * MS);
    sim_settle(sim);
    assert_int_equal(sim_value(sim, NODE_B, 1), 7);
    assert_int_equal(sim_view(sim, NODE_A)->two_copies_index, 0);

    sim_crash(sim, NODE_A, NEVER);
    sim_run_for(sim, SECOND);
    sim_order_to_stand(sim, NODE_B);
    sim_run_for(sim, 5 * SECOND);
    assert_int_equal(sim_view(sim, NODE_B)->epoch, 1);
}

static struct sim *begin_with_witness_a(void **state, uint64_t seed)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, seed);
    assert_int_equal(sim_add(sim, NODE_A, NODE_A, HF_SEAT_WITNESS), HF_RULING_ALLOWED);
    sim_run_until_primary(sim, 1);
    sim_settle(sim);
    return sim;
}

static void witness_stands_last(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        struct sim *sim = begin_with_witness_a(state, seed);
        (seed % 2 == 0 ? sim_crash : sim_cut_power)(sim, sim_primary(sim)->node, NEVER);
        assert_int_not_equal(sim_run_until_primary(sim, 2), NODE_A);
    }
}

static void witness_leads_only_until_another_has_caught_up(void **state)
{
    struct sim *sim = begin_with_witness_a(state, 1);
    enum sim_node primary = sim_primary(sim)->node;
    enum sim_node other = primary == NODE_B ? NODE_C : NODE_B;
    sim_crash(sim, other, NEVER);
    assert_int_equal(sim_put(sim, primary, 1, 7), SIM_DONE);
    sim_crash(sim, primary, NEVER);
    sim_start(sim, other);

    assert_int_equal(sim_run_until_primary(sim, 2), NODE_A);
    uint64_t elected_us = sim->now_us;
    assert_int_equal(sim_run_until_primary(sim, sim_view(sim, NODE_A)->epoch), other);
    assert_in_range(sim->now_us - elected_us, 0, 100 * MS);
    assert_int_equal(sim_value(sim, other, 1), 7);
}

static void witness_keeps_serving_if_its_heir_cannot_win(void **state)
{
    struct sim *sim = story_begin(state, 5, HF_MODE_SYNC, 1);
    sim_sever(sim, NODE_E, NODE_B, NEVER);
    sim_sever(sim, NODE_E, NODE_C, NEVER);
    sim_sever(sim, NODE_E, NODE_D, NEVER);
    for (int node = NODE_D; node >= NODE_A; node--) {
        assert_int_equal(sim_add(sim, NODE_A, (enum sim_node)node, HF_SEAT_WITNESS),
                         HF_RULING_ALLOWED);
        sim_run_for(sim, 50 * MS);
    }
    sim_run_for(sim, 60 * SECOND);
    assert_in_range(sim->totals.of[TALLY_HANDOVERS], 1, 6);
    assert_int_equal(sim_put(sim, sim_run_until_primary(sim, 1), 0, 1), SIM_DONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(group_grows_from_one_to_five_and_back_while_it_writes),
        story(newcomer_that_never_comes_costs_nothing),
        story(primary_hands_over_before_it_is_removed),
        story(removal_must_leave_a_live_majority),
        story(removal_does_not_count_on_a_member_that_has_just_gone_quiet),
        story(each_refusal_names_its_cause),
        story(sixteenth_member_is_refused),
        story(dead_machine_is_replaced_under_its_id_at_a_new_address),
        story(member_elects_and_follows_one_that_its_log_does_not_list),
        story(member_that_joins_neither_founds_nor_helps_to),
        story(non_voting_member_neither_slows_a_commit_nor_counts_nor_stands),
        story(witness_stands_last),
        story(witness_leads_only_until_another_has_caught_up),
        story(witness_keeps_serving_if_its_heir_cannot_win),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
