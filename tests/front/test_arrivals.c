/* When a connection's requests arrived, and how its client sends. */
#include "server/front/arrivals.h"
#include "tests/support/test.h"

static void add(struct hf_arrivals *arrivals, size_t input_size, uint64_t now_us,
                enum hf_occasion occasion)
{
    hf_arrivals_add(arrivals, input_size, (struct hf_arrival){now_us, now_us}, occasion);
}

static void a_request_arrives_with_its_last_byte(void **state)
{
    (void)state;
    struct hf_arrivals arrivals = {0};
    add(&arrivals, 100, 1, HF_OCCASION_IDLE);
    add(&arrivals, 250, 2, HF_OCCASION_BUSY);
    assert_int_equal(hf_arrivals_find(&arrivals, 100).sent_us, 1);
    hf_arrivals_consume(&arrivals, 100);
    add(&arrivals, 200, 3, HF_OCCASION_BUSY);
    assert_int_equal(hf_arrivals_find(&arrivals, 150).sent_us, 2);
    assert_int_equal(hf_arrivals_find(&arrivals, 151).sent_us, 3);
    hf_arrivals_free(&arrivals);
}

static void what_the_kernel_held_has_waited_since_reading_stopped(void **state)
{
    (void)state;
    struct hf_arrivals arrivals = {0};
    hf_arrivals_begin_turn(&arrivals, false, 10);
    hf_arrivals_begin_turn(&arrivals, false, 20);
    add(&arrivals, 100, 30, HF_OCCASION_BUSY);
    hf_arrivals_begin_turn(&arrivals, true, 40);
    add(&arrivals, 200, 50, HF_OCCASION_BUSY);
    assert_int_equal(hf_arrivals_find(&arrivals, 100).sent_us, 10);
    assert_int_equal(hf_arrivals_find(&arrivals, 100).read_us, 30);
    assert_int_equal(hf_arrivals_find(&arrivals, 200).sent_us, 50);
    hf_arrivals_free(&arrivals);
}

static void a_trickle_takes_bounded_memory(void **state)
{
    (void)state;
    struct hf_arrivals arrivals = {0};
    for (size_t size = 1; size <= 100000; size++)
        add(&arrivals, size, size, HF_OCCASION_BUSY);
    assert_true(arrivals.marks.capacity <= 4 * HF_KIB);
    assert_int_equal(hf_arrivals_find(&arrivals, 100000).read_us, 100000);
    hf_arrivals_free(&arrivals);
}

/* Requests have 10 bytes. Each read has a turn before it, and is taken at once. */
static void receive(struct hf_arrivals *arrivals, size_t size, enum hf_occasion occasion,
                    bool is_drained)
{
    hf_arrivals_begin_turn(arrivals, is_drained, 1);
    size_t input_size = arrivals->read_size - arrivals->taken_size + size;
    add(arrivals, input_size, 1, occasion);
    for (; input_size >= 10; input_size -= 10) {
        (void)hf_arrivals_find(arrivals, 10);
        hf_arrivals_consume(arrivals, 10);
    }
}

static void only_new_requests_that_do_not_wait_make_a_stream(void **state)
{
    (void)state;
    struct hf_arrivals halves = {0};
    struct hf_arrivals pieces = {0};
    struct hf_arrivals bulk = {0};
    struct hf_arrivals stream = {0};
    for (size_t turn = 0; turn < 40; turn++) {
        receive(&halves, 30, turn % 2 == 0 ? HF_OCCASION_IDLE : HF_OCCASION_BUSY, true);
        assert_false(hf_arrivals_is_stream(&halves));
        receive(&pieces, 32, HF_OCCASION_BUSY, true);
        assert_false(hf_arrivals_is_stream(&pieces));
        receive(&bulk, 30, HF_OCCASION_BUSY, false);
        assert_true(hf_arrivals_is_bulk(&bulk) && !hf_arrivals_is_stream(&bulk));
        receive(&stream, 30, HF_OCCASION_BUSY, turn < 10);
        assert_int_equal(hf_arrivals_is_stream(&stream), turn >= 2);
        assert_false(hf_arrivals_is_bulk(&stream));
    }
    hf_arrivals_free(&halves);
    hf_arrivals_free(&pieces);
    hf_arrivals_free(&bulk);
    hf_arrivals_free(&stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_arrives_with_its_last_byte),
        cmocka_unit_test(what_the_kernel_held_has_waited_since_reading_stopped),
        cmocka_unit_test(a_trickle_takes_bounded_memory),
        cmocka_unit_test(only_new_requests_that_do_not_wait_make_a_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
