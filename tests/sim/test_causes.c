/* The cause that members give for each election. Every replica of a simulated group has a member
 * beside it here, of which elections.c is the only working part. Damage and a restore need real
 * files, so system tests check those two. */
#include "../world/os/wrap.h"
#include "server/member/state.h"
#include "story.h"

WRAP(hf_replica_step);

struct scribe {
    struct hf_config config;
    struct hf_member member;
    uint64_t boot_count;
    /* The simulated network carries only the core's messages. This went beside the last of each. */
    struct hf_election beside_heartbeat, beside_take_over;
};

/* A wrapped function has no other way to its context. */
static struct sim *sim;
static struct scribe scribes[SIM_NODE_LIMIT];

static struct hf_election *note_beside(struct scribe *sender, const struct hf_message *message)
{
    return message->kind == HF_MESSAGE_TAKE_OVER ? &sender->beside_take_over
                                                 : &sender->beside_heartbeat;
}

static void hear(struct scribe *scribe, const struct hf_message *message)
{
    struct hf_election *note =
        note_beside(&scribes[sim_member_named(sim, &message->peer)->node], message);
    Hf__ReplicaMessage wire = {.kind = message->kind, .epoch = message->epoch};
    Hf__Election said = {.cause = note->cause, .previous = note->previous.text};
    hf_elections_hear(&scribe->member, &message->peer,
                      &(Hf__Envelope){.replica = &wire, .election = &said});
}

static void say(struct scribe *scribe, const struct hf_message *message)
{
    Hf__Election room;
    Hf__Envelope envelope = {0};
    hf_elections_attach(&scribe->member, message, &room, &envelope);
    if (envelope.election == NULL)
        return;
    struct hf_election *note = note_beside(scribe, message);
    *note = (struct hf_election){.cause = (enum hf_election_cause)room.cause};
    (void)hf_id_parse(hf_slice_of_text(room.previous), &note->previous);
}

struct hf_actions wrapped_hf_replica_step(struct hf_replica *replica, const struct hf_event *event)
{
    const struct sim_member *actor = sim->latest_actor;
    struct scribe *scribe = &scribes[actor->node];
    if (scribe->member.replica == NULL || scribe->boot_count != actor->boot_count) {
        scribe->boot_count = actor->boot_count;
        scribe->config.id = actor->id;
        scribe->member =
            (struct hf_member){.config = &scribe->config, .replica = replica, .view = actor->view};
    }
    if (event->kind == HF_EVENT_MESSAGE)
        hear(scribe, event->message);
    struct hf_actions actions = real_hf_replica_step(replica, event);
    for (size_t i = 0; i < actions.count; i++) {
        if (actions.at[i].kind == HF_ACTION_SEND)
            say(scribe, &actions.at[i].message);
        else if (actions.at[i].kind == HF_ACTION_ANNOUNCE)
            hf_elections_note(&scribe->member, &actions.at[i].news);
    }
    return actions;
}

/* Waits for a primary after `epoch`, and checks what it and each of its followers say of it. */
static enum sim_node expect_cause(uint64_t epoch, const char *text)
{
    enum sim_node primary = sim_run_until_primary(sim, epoch);
    const struct hf_election *own = &scribes[primary].member.elections.recent[0];
    size_t follower_count = 0;
    SIM_FOR_EACH (member, sim) {
        if (member->replica == NULL || member->view->epoch != sim_view(sim, primary)->epoch ||
            hf_id_is_empty(&member->view->primary))
            continue;
        const struct hf_election *told = &scribes[member->node].member.elections.recent[0];
        assert_int_equal(told->epoch, member->view->epoch);
        assert_string_equal(told->primary.text, sim->members[primary].id.text);
        assert_string_equal(told->previous.text, own->previous.text);
        assert_string_equal(hf_cause_text(told->cause), text);
        follower_count++;
    }
    assert_true(follower_count > 0);
    return primary;
}

static void begin(void **state, size_t size, uint64_t seed)
{
    memset(scribes, 0, sizeof(scribes));
    sim = story_begin_empty(state, size, HF_MODE_SYNC, seed);
    SIM_FOR_EACH (member, sim)
        sim_start(sim, member->node);
    assert_int_equal(expect_cause(0, "the group was founded"), NODE_A);
    sim_run_for(sim, SECOND);
    sim_settle(sim);
}

static void begin_manual(void **state, uint64_t seed)
{
    begin(state, 3, seed);
    assert_int_equal(sim_set_failover(sim, NODE_A, HF_FAILOVER_MANUAL), HF_RULING_ALLOWED);
    sim_settle(sim);
}

static void group_restarts(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        begin(state, 1 + seed % 3, seed);
        SIM_FOR_EACH (member, sim)
            sim_cut_power(sim, member->node, 100 * MS);
        expect_cause(1, "it started and found no primary");
    }
}

static void primary_dies_with_its_machine_or_alone(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        begin(state, 5, seed);
        sim_cut_power(sim, NODE_A, NEVER);
        enum sim_node heir = expect_cause(1, "the primary fell silent");
        assert_string_equal(scribes[heir].member.elections.recent[0].previous.text, "a");

        sim_run_for(sim, SECOND);
        uint64_t epoch = sim_view(sim, heir)->epoch;
        sim_crash(sim, heir, NEVER);
        expect_cause(epoch, "the primary's process was gone");
    }
}

static void primary_wins_again_after_losing_its_majority(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        begin(state, 3, seed);
        sim_crash(sim, NODE_B, 2 * SECOND);
        sim_crash(sim, NODE_C, NEVER);
        assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_UNKNOWN); /* Only A can win now. */
        expect_cause(1, "it had lost touch with the majority");
    }
}

static void primary_is_stopped(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        begin(state, 2 + seed % 2, seed);
        sim_stop(sim, NODE_A, NEVER);
        expect_cause(1, "the primary was told to stop");
    }
}

static void primary_is_removed_whatever_the_state_of_the_disks(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        begin(state, 3, seed);
        for (int node = NODE_C; node >= NODE_A && seed % 2 == 1; node--) {
            sim_fill_disk(sim, (enum sim_node)node, NEVER);
            sim_run_for(sim, 200 * MS);
        }
        assert_int_equal(sim_remove(sim, NODE_A, NODE_A), HF_RULING_ALLOWED);
        expect_cause(1, "the primary was being removed");
    }
}

static void disk_stalls(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        begin(state, 2 + seed % 2, seed);
        sim_stall_disk(sim, NODE_A, NEVER);
        (void)sim_put(sim, NODE_A, 1, 7);
        expect_cause(1, "the primary's disk stalled");
    }
}

static void disk_fills_and_an_operator_later_switches_back_and_forth(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        begin(state, 3, seed);
        sim_fill_disk(sim, NODE_A, SECOND);
        enum sim_node heir = expect_cause(1, "the primary's disk was short of room");
        sim_run_for(sim, 2 * SECOND);
        sim_hand_over(sim, heir, NODE_A);
        expect_cause(2, "an operator asked for a switchover");
        sim_settle(sim);
        sim_hand_over(sim, NODE_A, heir);
        expect_cause(3, "an operator asked for a switchover");
    }
}

static void heir_dies_and_the_primary_returns(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        begin(state, 3, seed);
        sim_crash(sim, NODE_C, NEVER);
        assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE); /* Only A and B can win now. */
        sim_hand_over(sim, NODE_A, NODE_B);
        while (sim_view(sim, NODE_A)->role == HF_ROLE_PRIMARY)
            assert_true(sim_step(sim, 10 * SECOND));
        sim_crash(sim, NODE_B, NEVER);
        sim_start(sim, NODE_C);
        assert_int_equal(expect_cause(1, "an operator asked for a switchover"), NODE_A);
    }
}

static void witness_wins_and_makes_way(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        begin(state, 2, seed);
        assert_int_equal(sim_add(sim, NODE_A, NODE_C, HF_SEAT_WITNESS), HF_RULING_ALLOWED);
        sim_settle(sim);
        sim_crash(sim, NODE_B, NEVER);
        assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
        sim_crash(sim, NODE_A, NEVER);
        sim_start(sim, NODE_B);
        assert_int_equal(expect_cause(1, "the primary's process was gone"), NODE_C);
        expect_cause(sim_view(sim, NODE_C)->epoch, "the primary was only a witness");
    }
}

static void operator_chooses_a_member(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        begin_manual(state, seed);
        (seed % 2 == 0 ? sim_crash : sim_cut_power)(sim, NODE_A, NEVER);
        while (!hf_id_is_empty(&sim_view(sim, NODE_B)->primary))
            assert_true(sim_step(sim, 10 * SECOND));
        sim_run_for(sim, seed % 4 < 2 ? SECOND : 0);
        sim_order_to_stand(sim, NODE_B);
        expect_cause(1, "there was no primary, and an operator chose it");
    }
}

static void operator_chooses_a_member_that_is_behind(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        begin_manual(state, seed);
        sim_crash(sim, NODE_C, NEVER);
        assert_int_equal(sim_put(sim, NODE_A, 1, 7), SIM_DONE);
        sim_crash(sim, NODE_A, NEVER);
        sim_start(sim, NODE_C);
        sim_run_for(sim, 2 * SECOND);
        sim_order_to_stand(sim, NODE_C);
        expect_cause(1, "the chosen member had to be brought up to date");
        assert_int_equal(scribes[NODE_C].member.elections.recent[1].cause, HF_CAUSE_REGENCY);
    }
}

static void operator_forces_a_survivor(void **state)
{
    for (uint64_t seed = 0; seed < STORY_SEED_COUNT; seed++) {
        begin(state, 3, seed);
        sim_crash(sim, NODE_A, NEVER);
        sim_crash(sim, NODE_C, NEVER);
        sim_run_for(sim, 2 * SECOND);
        assert_int_equal(sim_force(sim, NODE_B), HF_RULING_ALLOWED);
        expect_cause(1, "an operator forced it");
    }
}

static void primary_of_another_release_gives_no_cause_or_a_new_one(void **state)
{
    begin(state, 3, 1);
    struct hf_member *member = &scribes[NODE_B].member;
    Hf__Election newer = {.cause = HF_CAUSE_COUNT, .previous = "a"};
    for (uint64_t epoch = 2; epoch <= 3; epoch++) {
        Hf__ReplicaMessage heartbeat = {.kind = HF_MESSAGE_HEARTBEAT, .epoch = epoch};
        hf_elections_hear(
            member, &sim->members[NODE_C].id,
            &(Hf__Envelope){.replica = &heartbeat, .election = epoch == 2 ? NULL : &newer});
        assert_int_equal(member->elections.recent[0].epoch, epoch);
        assert_string_equal(hf_cause_text(member->elections.recent[0].cause),
                            "a member of another release did not say why");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(group_restarts),
        story(primary_dies_with_its_machine_or_alone),
        story(primary_wins_again_after_losing_its_majority),
        story(primary_is_stopped),
        story(primary_is_removed_whatever_the_state_of_the_disks),
        story(disk_stalls),
        story(disk_fills_and_an_operator_later_switches_back_and_forth),
        story(heir_dies_and_the_primary_returns),
        story(witness_wins_and_makes_way),
        story(operator_chooses_a_member),
        story(operator_chooses_a_member_that_is_behind),
        story(operator_forces_a_survivor),
        story(primary_of_another_release_gives_no_cause_or_a_new_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
