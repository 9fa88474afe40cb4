#include "tests/resilience/rig.h"

static void past_the_limit_a_call_is_refused(void **state)
{
    struct rig *rig = *state;
    ADD(rig, limit, .max_running = 2, .retry_after_ms = 30);
    SCRIPT(rig, {.takes_ms = 100});
    struct call running[2];
    rig_start(rig, &running[0]);
    rig_start(rig, &running[1]);
    struct call call = rig_call(rig);
    assert_int_equal(call.status, HF_REFUSED);
    assert_int_equal(call.err.retry_after_ms, 30);
    assert_int_equal(rig->last_event.kind, HF_ON_LIMIT_REFUSED);

    rig_pass(rig, 100);
    assert_int_equal(rig_call(rig).value, 3);
}

static void the_queue_is_bounded_and_served_in_order(void **state)
{
    struct rig *rig = *state;
    ADD(rig, limit, .max_running = 1, .max_queued = 3);
    SCRIPT(rig, {.takes_ms = 100});
    struct call calls[5];
    for (size_t i = 0; i < 5; i++)
        rig_start(rig, &calls[i]);
    assert_int_equal(calls[4].status, HF_REFUSED);
    assert_int_equal(rig->events[HF_ON_LIMIT_QUEUED], 3);
    rig_drain(rig);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(calls[i].done_ms, 100 * (i + 1));
}

static void a_write_that_leaves_the_queue_was_not_applied_and_makes_room(void **state)
{
    struct rig *rig = *state;
    ADD(rig, limit, .max_running = 1, .max_queued = 1);
    rig->work.effect = HF_WORK_WRITES;
    SCRIPT(rig, {.takes_ms = 100});
    struct call running;
    struct call queued;
    rig_start(rig, &running);
    rig_start(rig, &queued);
    rig_cancel(&queued);
    assert_int_equal(queued.status, HF_CANCELLED);

    rig->work.timeout_ms = 40;
    struct call call = rig_call(rig);
    assert_int_equal(call.status, HF_UNAVAILABLE);
    assert_int_equal(call.done_ms, 40);

    rig->work.timeout_ms = 0;
    assert_int_equal(rig_call(rig).value, 2);
}

static void a_slot_that_is_handed_to_a_cancelled_call_is_passed_on(void **state)
{
    struct rig *rig = *state;
    ADD(rig, limit, .max_running = 1, .max_queued = 2);
    SCRIPT(rig, {.takes_ms = 100});
    struct call calls[3];
    for (size_t i = 0; i < 3; i++)
        rig_start(rig, &calls[i]);
    /* The loop does not turn in between, so the second has not yet heard of its slot. */
    hf_run_cancel(calls[0].run);
    hf_run_cancel(calls[1].run);
    rig_drain(rig);
    assert_int_equal(calls[1].status, HF_CANCELLED);
    assert_int_equal(calls[2].value, 2);
    assert_int_equal(calls[2].done_ms, 100);
}

static void pass_time_in_the_queue(struct rig *rig, const struct hf_policy_event *event)
{
    if (event->kind == HF_ON_LIMIT_QUEUED)
        rig_pass(rig, 60);
}

static void a_blocking_call_queues_until_its_deadline_or_its_turn(void **state)
{
    struct rig *rig = *state;
    ADD(rig, limit, .max_running = 1, .max_queued = 1);
    SCRIPT(rig, {.takes_ms = 100}, {.takes_ms = 0});
    struct call running;
    rig_start(rig, &running);
    rig->on_event = pass_time_in_the_queue;

    rig->work.timeout_ms = 50;
    assert_contains(rig_call(rig).err.message, "timed out in the queue");
    rig->work.timeout_ms = 70;
    assert_int_equal(rig_call(rig).value, 2);
    assert_int_equal(rig->last_left_ms, 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(past_the_limit_a_call_is_refused),
        ASYNCHRONOUS(the_queue_is_bounded_and_served_in_order),
        ASYNCHRONOUS(a_write_that_leaves_the_queue_was_not_applied_and_makes_room),
        ASYNCHRONOUS(a_slot_that_is_handed_to_a_cancelled_call_is_passed_on),
        BLOCKING(a_blocking_call_queues_until_its_deadline_or_its_turn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
