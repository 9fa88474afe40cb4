/* The table of parked requests, at sizes that a test on sockets cannot afford. */
#include <stdlib.h>

#include "base/memory.h"
#include "proto/frame.h"
#include "server/front/native.h"
#include "server/front/waiters.h"
#include "tests/support/test.h"

#define WAITERS_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static int set_up(void **state)
{
    hf_waiters_init(*state = hf_alloc(sizeof(struct hf_waiters)));
    return 0;
}

static int tear_down(void **state)
{
    hf_waiters_clear(*state);
    free(*state);
    return 0;
}

/* For a second from time 0. Returns false if there is no room. */
static bool park(struct hf_waiters *waiters, uint64_t connection, uint64_t topic,
                 struct hf_slice word)
{
    struct hf_request request = {.words = {&word, 1}, .wait_ms = 1000};
    struct hf_waiter *waiter =
        hf_waiters_add(waiters, &request, (struct hf_tag){.connection = connection}, 0);
    if (waiter != NULL)
        hf_waiters_park(waiters, waiter, topic, UINT64_MAX);
    return waiter != NULL;
}

static void a_full_table_refuses_until_somebody_leaves(void **state)
{
    uint64_t count = 0;
    while (park(*state, count, 7, HF_LITERAL("w")))
        count++;
    assert_int_equal(count, 16384);
    hf_waiters_withdraw(*state, 0, 5000);
    assert_true(park(*state, count, 7, HF_LITERAL("w")));
}

static void long_requests_fill_it_sooner(void **state)
{
    struct hf_slice word = {hf_alloc(6 * HF_MIB), 6 * HF_MIB};
    assert_true(park(*state, 1, 7, word) && park(*state, 2, 7, word));
    assert_false(park(*state, 3, 7, word));
    free((void *)word.data);
}

static void a_change_wakes_one_line_from_its_front(void **state)
{
    const uint64_t topic = 7;
    const uint64_t neighbour = topic + HF_WAITER_BUCKETS;
    for (uint64_t connection = 0; connection < 6; connection++)
        assert_true(park(*state, connection, connection % 2 ? topic : neighbour, HF_LITERAL("w")));

    hf_waiters_wake(*state, topic);
    struct hf_waiter *served = hf_waiters_next(*state, 0);
    assert_int_equal(served->tag.connection, 1);
    hf_waiters_remove(*state, served);

    /* The next finds the lock taken again, so the one behind it sleeps on. */
    struct hf_waiter *unlucky = hf_waiters_next(*state, 0);
    assert_int_equal(unlucky->tag.connection, 3);
    hf_waiters_park(*state, unlucky, topic, 500000);
    assert_null(hf_waiters_next(*state, 499999));
    assert_ptr_equal(hf_waiters_next(*state, 500000), unlucky);
}

static void a_refusal_says_when_to_come_back(void **state)
{
    (void)state;
    struct hf_buffer out = {0};
    struct hf_arena arena = {0};
    struct hf_reply reply = hf_reply_begin(HF_DIALECT_NATIVE, &out);
    hf_reply_refuse(&reply, 250, "no room");
    const Hf__Response *response =
        hf_message_unpack(&hf__response__descriptor, hf_buffer_view(&out), &arena);
    assert_int_equal(response->code, HF__CODE__CODE_REFUSED);
    assert_int_equal(response->retry_after_ms, 250);

    reply = hf_reply_begin(HF_DIALECT_RESP2, &out);
    hf_reply_refuse(&reply, 250, "no room");
    assert_true(hf_slice_equal(hf_buffer_view(&out),
                               HF_LITERAL("-TRYAGAIN refused: no room; try again in 250 ms\r\n")));
    hf_arena_free(&arena);
    hf_buffer_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WAITERS_TEST(a_full_table_refuses_until_somebody_leaves),
        WAITERS_TEST(long_requests_fill_it_sooner),
        WAITERS_TEST(a_change_wakes_one_line_from_its_front),
        cmocka_unit_test(a_refusal_says_when_to_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
