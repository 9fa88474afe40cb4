/* Requests that only the primary serves. Every test runs through both APIs. */
#include "tests/client/driver.h"
#include "tests/client/mock.h"

static void assert_view(struct driver *driver, const char *answered_by, const char *primary)
{
    struct hf_group_report *report;
    assert_int_equal(driver_run(driver, hf_group_status_op(NULL, &report), NULL), HF_OK);
    assert_string_equal(report->answered_by, answered_by);
    if (primary == NULL)
        assert_null(report->primary);
    else
        assert_string_equal(report->primary, primary);
    assert_int_equal(report->from_primary, primary != NULL && strcmp(primary, answered_by) == 0);
    hf_group_report_free(report);
}

static void status_comes_from_the_primary_even_if_it_is_not_listed(void **state)
{
    struct mock *a = MOCK(MOCK_STEPS({.answered_by = "a", .primary = "a"}));
    struct mock *b =
        MOCK(MOCK_STEPS({.answered_by = "b", .primary = "a", .primary_address = mock_address(a)}));
    driver_open(*state, mock_client(b, NULL, PATIENT));
    assert_view(*state, "a", "a");
    driver_finish(*state, a, b);
}

static void status_falls_back_on_the_members_own_view(void **state)
{
    const struct mock_script primaries[] = {
        {.welcome = MOCK_REFUSES},
        {.welcome = MOCK_NEVER_GREETS},
        {MOCK_STEPS({.act = MOCK_STAY_SILENT})},
        {MOCK_STEPS({.code = HF_DENIED})},
    };
    for (size_t i = 0; i < HF_COUNT_OF(primaries); i++) {
        struct mock *a = mock_start(primaries[i]);
        struct mock *b = MOCK(
            MOCK_STEPS({.answered_by = "b", .primary = "a", .primary_address = mock_address(a)}));
        driver_open(*state, mock_client(b, NULL, IMPATIENT));
        assert_view(*state, "b", "a");
        driver_finish(*state, a, b);
    }
}

static void status_says_no_primary_only_if_no_member_knows_one(void **state)
{
    struct mock *a = MOCK(MOCK_STEPS({.answered_by = "a"}));
    struct mock *b =
        MOCK(MOCK_STEPS({.answered_by = "b", .primary = "b"}, {.code = HF_UNAVAILABLE}));
    driver_open(*state, mock_client(a, b, PATIENT));
    assert_view(*state, "b", "b");
    assert_view(*state, "a", NULL);
    driver_finish(*state, a, b);
}

static void a_failover_follows_the_primarys_address(void **state)
{
    struct mock *a = MOCK(MOCK_STEPS({.answered_by = "a", .primary = "c"}));
    struct mock *b = MOCK(MOCK_STEPS({.code = HF_UNAVAILABLE},
                                     {.code = HF_UNAVAILABLE, .primary_address = "no address"},
                                     {.code = HF_UNAVAILABLE, .primary_address = mock_address(a)}));
    driver_open(*state, mock_client(b, NULL, PATIENT));
    struct hf_group_report *report;
    assert_int_equal(driver_run(*state, hf_failover_op("c", NULL, &report), NULL), HF_OK);
    assert_string_equal(report->primary, "c");
    assert_string_equal(mock_seen(a).words, "failover c");
    assert_int_equal(mock_seen(a).requests, 1);
    hf_group_report_free(report);
    driver_finish(*state, a, b);
}

static void a_failover_whose_answer_is_lost_is_not_repeated(void **state)
{
    struct mock *a = MOCK(MOCK_STEPS({.act = MOCK_CLOSE}));
    struct mock *b = MOCK(MOCK_STEPS({.code = HF_UNAVAILABLE, .primary_address = mock_address(a)}));
    driver_open(*state, mock_client(b, a, PATIENT));
    assert_int_equal(driver_run(*state, hf_failover_op(NULL, NULL, NULL), NULL),
                     HF_OUTCOME_UNKNOWN);
    assert_int_equal(mock_seen(a).requests, 1);
    driver_finish(*state, a, b);
}

static void the_primarys_reason_beats_a_secondarys_pointer_to_it(void **state)
{
    struct mock *a = MOCK(MOCK_STEPS({.code = HF_UNAVAILABLE, .message = "c is down"}));
    struct mock *b = MOCK(MOCK_STEPS(
        {.code = HF_UNAVAILABLE, .message = "ask a", .primary_address = mock_address(a)}));
    driver_open(*state, mock_client(b, NULL, PATIENT));
    struct hf_call_options options = {.size = sizeof(options), .timeout_ms = 1000};
    struct hf_error err;
    assert_int_equal(driver_run(*state, hf_failover_op("c", &options, NULL), &err), HF_UNAVAILABLE);
    assert_string_equal(err.message, "c is down");
    driver_finish(*state, a, b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(status_comes_from_the_primary_even_if_it_is_not_listed),
        cmocka_unit_test(status_falls_back_on_the_members_own_view),
        cmocka_unit_test(status_says_no_primary_only_if_no_member_knows_one),
        cmocka_unit_test(a_failover_follows_the_primarys_address),
        cmocka_unit_test(a_failover_whose_answer_is_lost_is_not_repeated),
        cmocka_unit_test(the_primarys_reason_beats_a_secondarys_pointer_to_it),
    };
    return DRIVER_RUN_BOTH_WAYS(tests);
}
