/* Which connections count as costly, and so make a crowd in small numbers. */
#include "server/front/admission.h"
#include "tests/support/test.h"

enum {
    TURN_COUNT = 10
};

/* Each turn takes one request. */
static unsigned costly_turns_after(uint64_t request_size, uint64_t spent_us)
{
    struct hf_connection connection = {0};
    for (size_t turn = 0; turn < TURN_COUNT; turn++) {
        hf_arrivals_consume(&connection.arrivals, request_size);
        hf_admission_note_work(&connection, 1, spent_us);
    }
    return connection.costly_turns;
}

static void test_a_short_request_is_costly_past_a_millisecond(void **state)
{
    (void)state;
    assert_int_equal(costly_turns_after(100, 900), 0);
    assert_int_equal(costly_turns_after(100, 1200), 3);
}

/* 10,000 steps, on a machine so busy that they take nearly all of --max-run-time. */
static void test_an_imports_transaction_may_take_its_time(void **state)
{
    (void)state;
    assert_int_equal(costly_turns_after(250000, 190000), 0);
    assert_int_equal(costly_turns_after(25000, 190000), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_short_request_is_costly_past_a_millisecond),
        cmocka_unit_test(test_an_imports_transaction_may_take_its_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
