/* Messages that no rightful member sends. Each is dropped, and the group carries on. */
#include "story.h"

/* B has committed everything up to an entry of epoch 2, whose primary is C. */
static struct sim *begin(void **state)
{
    struct sim *sim = story_begin(state, 3, HF_MODE_SYNC, 1);
    sim_hand_over(sim, NODE_A, NODE_C);
    assert_int_equal(sim_put(sim, sim_run_until_primary(sim, 1), 0, 1), SIM_DONE);
    sim_settle(sim);
    return sim;
}

static struct hf_message message_from(const struct sim *sim, enum sim_node node,
                                      enum hf_message_kind kind)
{
    const struct sim_member *sender = &sim->members[node];
    return (struct hf_message){.kind = kind,
                               .peer = sender->id,
                               .incarnation = sender->disk.incarnation,
                               .group_id = sender->view->group->id,
                               .epoch = sender->view->epoch,
                               .position = sender->view->last};
}

static void assert_dropped(struct sim *sim, enum sim_node node, struct hf_message message)
{
    struct sim_member *member = &sim->members[node];
    struct hf_replica_view before = *member->view;
    struct hf_event event = {.kind = HF_EVENT_MESSAGE, .message = &message};
    assert_int_equal(member_step(sim, member, event), 0);
    assert_int_equal(member->view->role, before.role);
    assert_int_equal(member->view->epoch, before.epoch);
    assert_int_equal(member->view->commit_index, before.commit_index);
    assert_int_equal(member->view->confirmed_round, before.confirmed_round);
    assert_int_equal(member->view->lease_until_us, before.lease_until_us);
}

static void assert_carries_on(struct sim *sim)
{
    sim_keep_writing(sim, NODE_C, SECOND);
    sim_settle(sim);
    assert_int_equal(sim_view(sim, NODE_B)->epoch, 2);
}

static void message_with_a_bad_envelope_changes_nothing(void **state)
{
    struct sim *sim = begin(state);
    for (int flaw = 0; flaw < 8; flaw++) {
        struct hf_message message = message_from(sim, NODE_A, HF_MESSAGE_HEARTBEAT);
        message.epoch = 9;
        switch (flaw) {
        case 0: message.peer = (struct hf_id){0}; break;
        case 1: message.peer = sim->members[NODE_B].id; break;
        case 2: message.group_id++; break;
        case 3: message.group_id = 0; break;
        case 4: message.incarnation = 0; break;
        case 5: message.epoch = UINT64_MAX; break;
        case 6: message.kind = (enum hf_message_kind)0; break;
        default: message.kind = (enum hf_message_kind)(HF_MESSAGE_LAST_KIND + 1);
        }
        assert_dropped(sim, NODE_B, message);
    }
    assert_carries_on(sim);
}

static void vote_for_a_log_from_the_future_changes_nothing(void **state)
{
    struct sim *sim = begin(state);
    struct hf_message vote = message_from(sim, NODE_A, HF_MESSAGE_VOTE);
    vote.handed_over = true;
    vote.epoch = 3;
    vote.position.epoch = 4;
    assert_dropped(sim, NODE_B, vote);
    assert_carries_on(sim);
}

static void assert_append_dropped(struct sim *sim, struct hf_message append, struct hf_entry entry,
                                  size_t missing_bytes)
{
    struct hf_buffer run = {0};
    hf_entry_put(&run, &entry);
    hf_buffer_truncate(&run, hf_buffer_size(&run) - missing_bytes);
    append.entries = hf_buffer_view(&run);
    assert_dropped(sim, NODE_B, append);
    hf_buffer_free(&run);
}

static void malformed_run_changes_nothing_whatever_its_epoch(void **state)
{
    struct sim *sim = begin(state);
    struct hf_group foreign = *sim_view(sim, NODE_C)->group;
    struct hf_buffer foreign_payload = {0};
    foreign.id++;
    hf_group_encode(&foreign, &foreign_payload);

    struct hf_message append = message_from(sim, NODE_C, HF_MESSAGE_APPEND);
    uint64_t next = append.position.index + 1;
    const struct hf_entry bad[] = {
        {.kind = HF_ENTRY_EPOCH, .position = {2, next + 1}},
        {.kind = HF_ENTRY_EPOCH, .position = {1, next}},
        {.kind = HF_ENTRY_EPOCH, .position = {4, next}},
        {.kind = (enum hf_entry_kind)9, .position = {2, next}},
        {.kind = HF_ENTRY_GROUP, .position = {2, next}, .payload = HF_LITERAL("junk")},
        {.kind = HF_ENTRY_GROUP,
         .position = {2, next},
         .payload = hf_buffer_view(&foreign_payload)},
    };
    const struct hf_entry good = {.kind = HF_ENTRY_EPOCH, .position = {2, next}};
    for (; append.epoch <= 3; append.epoch++) {
        for (size_t i = 0; i < HF_COUNT_OF(bad); i++)
            assert_append_dropped(sim, append, bad[i], 0);
        for (size_t missing = 1; missing < HF_ENTRY_HEADER_SIZE; missing++)
            assert_append_dropped(sim, append, good, missing);
    }
    hf_buffer_free(&foreign_payload);
    assert_carries_on(sim);
}

static void run_that_contradicts_a_committed_entry_is_dropped(void **state)
{
    struct sim *sim = begin(state);
    struct hf_message append = message_from(sim, NODE_C, HF_MESSAGE_APPEND);
    append.position = (struct hf_position){1, 1};
    assert_append_dropped(sim, append, (struct hf_entry){HF_ENTRY_EPOCH, {2, 2}, 0, {0}}, 0);
    assert_carries_on(sim);
}

static void run_that_contradicts_the_base_is_dropped(void **state)
{
    struct sim *sim = begin(state);
    sim->options.weather.retained_entries = 0;
    member_checkpoint(sim, &sim->members[NODE_B]);
    uint64_t base_index = index_of(sim->members[NODE_B].disk.current.base);

    struct hf_message append = message_from(sim, NODE_C, HF_MESSAGE_APPEND);
    append.position = (struct hf_position){1, base_index - 1};
    struct hf_buffer run = {0};
    hf_entry_put(&run, &(struct hf_entry){.kind = HF_ENTRY_EPOCH, .position = {1, base_index}});
    hf_entry_put(&run, &(struct hf_entry){.kind = HF_ENTRY_EPOCH, .position = {2, base_index + 1}});
    append.entries = hf_buffer_view(&run);
    assert_dropped(sim, NODE_B, append);
    hf_buffer_free(&run);
    assert_carries_on(sim);
}

static void reply_to_what_was_never_sent_changes_nothing(void **state)
{
    struct sim *sim = begin(state);
    struct hf_message reply = message_from(sim, NODE_B, HF_MESSAGE_HEARTBEAT_REPLY);
    reply.round = UINT64_MAX;
    assert_dropped(sim, NODE_C, reply);
    reply.round = sim_view(sim, NODE_C)->round;
    reply.sent_us = UINT64_MAX;
    assert_dropped(sim, NODE_C, reply);

    reply = message_from(sim, NODE_B, HF_MESSAGE_APPEND_REPLY);
    reply.synced_index = reply.received_index = UINT64_MAX;
    assert_dropped(sim, NODE_C, reply);
    reply.accepted = true;
    assert_dropped(sim, NODE_C, reply);
    assert_carries_on(sim);
}

static uint64_t draw_number(struct sim *sim)
{
    uint64_t near = sim_between(sim, 0, 6);
    return sim_chance(sim, 900) ? near : UINT64_MAX - near;
}

/* Lies can break the promises, so these bypass the checks: the core only has to keep standing. */
static void random_fields_trip_no_assertion(void **state)
{
    for (uint64_t seed = 0; seed < 6 * STORY_SEED_COUNT; seed++) {
        struct sim *sim = begin(state);
        struct sim_member *member = &sim->members[NODE_B + seed % 2];
        struct hf_buffer run = {0};
        sim->prng = seed;
        for (int count = 0; count < 200; count++) {
            struct hf_message message = message_from(
                sim, NODE_A, (enum hf_message_kind)sim_between(sim, 0, HF_MESSAGE_LAST_KIND + 1));
            uint64_t *numbers[] = {&message.position.epoch, &message.position.index,
                                   &message.round,          &message.sent_us,
                                   &message.commit_index,   &message.time_ms,
                                   &message.synced_index,   &message.received_index};
            for (size_t i = 0; i < HF_COUNT_OF(numbers); i++)
                *numbers[i] = draw_number(sim);
            message.epoch = member->view->epoch + sim_chance(sim, 20);
            message.accepted = sim_chance(sim, 500);
            hf_buffer_clear(&run);
            struct hf_position position = {draw_number(sim), message.position.index + 1};
            if (sim_chance(sim, 500))
                hf_entry_put(&run, &(struct hf_entry){.kind = HF_ENTRY_DATA, .position = position});
            message.entries = hf_buffer_view(&run);

            uint64_t commit_index = member->view->commit_index;
            hf_replica_step(member->replica,
                            &(struct hf_event){.kind = HF_EVENT_MESSAGE,
                                               .now = clock_read(&member->clock, sim->now_us),
                                               .message = &message});
            assert_in_range(member->view->commit_index, commit_index, member->view->last.index);
        }
        hf_buffer_free(&run);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        story(message_with_a_bad_envelope_changes_nothing),
        story(vote_for_a_log_from_the_future_changes_nothing),
        story(malformed_run_changes_nothing_whatever_its_epoch),
        story(run_that_contradicts_a_committed_entry_is_dropped),
        story(run_that_contradicts_the_base_is_dropped),
        story(reply_to_what_was_never_sent_changes_nothing),
        story(random_fields_trip_no_assertion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
