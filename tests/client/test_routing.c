/* Which member a call goes to, and what the user's policies make of it. Through both APIs. */
#include <stdio.h>

#include "base/clock.h"
#include "tests/client/driver.h"

#define KEY hf_text("key")

static enum hf_status read_within(struct driver *driver, uint32_t max_age_ms, struct hf_error *err)
{
    struct hf_call_options options = {.size = sizeof(options), .max_age_ms = max_age_ms};
    int64_t ttl_ms;
    return driver_run(driver, hf_ttl_op(KEY, &options, &ttl_ms), err);
}

static void read_times(struct driver *driver, int times, uint32_t max_age_ms)
{
    for (int i = 0; i < times; i++)
        assert_int_equal(read_within(driver, max_age_ms, NULL), HF_OK);
}

static void the_primary_is_followed_even_if_it_is_not_listed(void **state)
{
    struct driver *driver = *state;
    struct mock *primary = MOCK(MOCK_STEPS({.values = ":7"}));
    struct mock *listed =
        MOCK(MOCK_STEPS({.values = ":7", .primary_address = mock_address(primary)}));
    driver_open(driver, mock_client(listed, NULL, PATIENT));
    char address[HF_ADDRESS_TEXT_SIZE];
    assert_false(hf_client_primary(driver->client, address));
    assert_string_equal(address, "");

    read_times(driver, 10, 0);
    assert_int_equal(mock_seen(listed).requests, 1);
    assert_int_equal(mock_seen(primary).connections, 1);
    assert_true(hf_client_primary(driver->client, address));
    assert_string_equal(address, mock_address(primary));
    driver_finish(driver, listed, primary);
}

static void a_client_can_be_kept_to_its_list(void **state)
{
    struct mock *primary = MOCK(MOCK_STEPS({.values = ":7"}));
    struct mock *listed =
        MOCK(MOCK_STEPS({.values = ":7", .primary_address = mock_address(primary)}));
    struct hf_client_options options = PATIENT;
    options.listed_only = true;
    driver_open(*state, mock_client(listed, NULL, options));
    read_times(*state, 10, 0);
    assert_int_equal(mock_seen(primary).connections, 0);
    driver_finish(*state, listed, primary);
}

static void a_primary_out_of_reach_is_tried_rarely(void **state)
{
    struct mock *primary = MOCK(.welcome = MOCK_NEVER_READS);
    struct mock *listed =
        MOCK(MOCK_STEPS({.values = ":7", .primary_address = mock_address(primary)}));
    driver_open(*state, mock_client(listed, NULL, IMPATIENT));
    uint64_t start_us = hf_clock_us();
    read_times(*state, 100, 0);
    uint64_t rests = (hf_clock_us() - start_us) / (10 * IMPATIENT.silence_ms * HF_US_PER_MS);
    assert_in_range(mock_seen(primary).connections, 1, 1 + rests);
    driver_finish(*state, listed, primary);
}

static void a_member_that_names_ever_new_primaries_fills_no_table(void **state)
{
    enum {
        NAMES = 40
    };
    struct mock *dead = MOCK(.welcome = MOCK_REFUSES);
    struct mock *others[NAMES];
    struct mock_step steps[NAMES];
    for (size_t i = 0; i < NAMES; i++) {
        others[i] = MOCK(.greeting_code = HF_UNAVAILABLE);
        steps[i] = (struct mock_step){.values = ":7", .primary_address = mock_address(others[i])};
    }
    struct mock *listed = MOCK(.steps = steps, .step_count = NAMES);
    driver_open(*state, mock_client(dead, listed, PATIENT));
    read_times(*state, NAMES + 1, 0);
    driver_finish(*state, dead, listed);
    for (size_t i = 0; i < NAMES; i++) {
        assert_int_equal(mock_seen(others[i]).connections, 1);
        mock_stop(others[i]);
    }
}

static void stale_reads_go_to_a_secondary_while_there_is_one(void **state)
{
    struct mock *primary = MOCK(MOCK_STEPS({.values = ":7"}));
    const struct mock_step serves = {.values = ":7", .primary_address = mock_address(primary)};
    struct mock *secondary = MOCK(MOCK_STEPS(serves, serves, {.act = MOCK_CLOSE}));
    driver_open(*state, mock_client(primary, secondary, PATIENT));
    read_times(*state, 1, 0);
    assert_int_equal(mock_seen(primary).max_age_ms, 0);

    read_times(*state, 2, 250);
    assert_int_equal(mock_seen(secondary).requests, 2);
    assert_int_equal(mock_seen(secondary).max_age_ms, 250);
    read_times(*state, 3, 250);
    assert_int_equal(mock_seen(primary).requests, 4);
    driver_finish(*state, primary, secondary);
}

static void stale_reads_alone_find_a_secondary(void **state)
{
    for (int clients = 0; clients < 10; clients++) { /* Each starts at random. */
        struct mock *primary = MOCK(MOCK_STEPS({.values = ":7"}));
        struct mock *secondary =
            MOCK(MOCK_STEPS({.values = ":7", .primary_address = mock_address(primary)}));
        driver_open(*state, mock_client(primary, secondary, PATIENT));
        read_times(*state, 4, 250);
        assert_in_range(mock_seen(primary).requests, 0, 1);
        driver_finish(*state, primary, secondary);
    }
}

static void a_member_may_be_listed_by_name(void **state)
{
    struct mock *member = MOCK(MOCK_STEPS({.values = ":7"}));
    char url[64];
    snprintf(url, sizeof(url), "holdfast://localhost%s", strchr(mock_address(member), ':'));
    struct hf_client *client;
    assert_int_equal(hf_client_open(url, NULL, &client, NULL), HF_OK);
    driver_open(*state, client);
    read_times(*state, 1, 0);
    driver_finish(*state, member, NULL);
}

static struct hf_client *client_with(struct mock *member, struct hf_policy **policies, size_t count)
{
    struct hf_client_options options = PATIENT;
    options.policies = policies;
    options.policy_count = count;
    struct hf_client *client = mock_client(member, NULL, options);
    for (size_t i = 0; i < count; i++)
        hf_policy_free(policies[i]);
    return client;
}

static void the_users_policies_replace_the_default_and_hide_no_outage(void **state)
{
    struct hf_policy *policies[3];
    struct hf_breaker_options breaker = {.size = sizeof(breaker), .min_calls = 2, .open_ms = 60000};
    struct hf_retry_options retry = {.size = sizeof(retry), .delay_ms = 1, .max_attempts = 3};
    assert_int_equal(hf_fallback_create(NULL, NULL, &policies[0], NULL), HF_OK);
    assert_int_equal(hf_breaker_create(&breaker, NULL, &policies[1], NULL), HF_OK);
    assert_int_equal(hf_retry_create(&retry, NULL, &policies[2], NULL), HF_OK);
    struct mock *member = MOCK(MOCK_STEPS({.code = HF_UNAVAILABLE}));
    driver_open(*state, client_with(member, policies, 3));

    struct hf_error err;
    assert_int_equal(read_within(*state, 0, &err), HF_UNAVAILABLE);
    assert_int_equal(read_within(*state, 0, &err), HF_UNAVAILABLE);
    assert_int_equal(read_within(*state, 0, &err), HF_REFUSED);
    assert_true(err.retry_after_ms > 0);
    assert_int_equal(mock_seen(member).requests, 6);
    driver_finish(*state, member, NULL);
}

static void a_users_retry_keeps_the_tag_and_hedging_copies_no_write(void **state)
{
    struct hf_policy *policies[2];
    struct hf_hedging_options hedging = {.size = sizeof(hedging), .delay_ms = 1};
    assert_int_equal(hf_hedging_create(&hedging, NULL, &policies[0], NULL), HF_OK);
    assert_int_equal(hf_retry_create(NULL, NULL, &policies[1], NULL), HF_OK);
    struct mock *member = MOCK(MOCK_STEPS({.act = MOCK_CLOSE}, {.delay_ms = 50, .values = ":7"},
                                          {.delay_ms = 50, .values = "*3 $teal $1.2 :-1"}));
    driver_open(*state, client_with(member, policies, 2));
    assert_int_equal(driver_run(*state, hf_increment_op(KEY, 1, NULL, NULL), NULL), HF_OK);
    struct mock_record seen = mock_seen(member);
    assert_int_equal(seen.requests, 2);
    assert_memory_equal(&seen.tag, &seen.earlier_tag, sizeof(seen.tag));

    /* A read that is hedged still gives one result. */
    struct hf_record *record;
    assert_int_equal(driver_run(*state, hf_get_op(KEY, NULL, &record), NULL), HF_OK);
    assert_string_equal(record->value.data, "teal");
    hf_record_free(record);
    mock_wait_requests(member, ((struct driver *)*state)->is_async ? 4 : 3);
    driver_finish(*state, member, NULL);
}

static void count_retries(void *context, const struct hf_policy_event *event)
{
    *(unsigned *)context += event->kind == HF_ON_RETRY;
}

static void the_default_policy_reports_its_retries(void **state)
{
    struct mock *member =
        MOCK(MOCK_STEPS({.code = HF_UNAVAILABLE}, {.code = HF_UNAVAILABLE}, {.values = ":7"}));
    unsigned retries = 0;
    struct hf_client_options options = PATIENT;
    options.on_event = count_retries;
    options.event_context = &retries;
    driver_open(*state, mock_client(member, NULL, options));
    read_times(*state, 1, 0);
    assert_int_equal(retries, 2);
    driver_finish(*state, member, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_primary_is_followed_even_if_it_is_not_listed),
        cmocka_unit_test(a_client_can_be_kept_to_its_list),
        cmocka_unit_test(a_primary_out_of_reach_is_tried_rarely),
        cmocka_unit_test(a_member_that_names_ever_new_primaries_fills_no_table),
        cmocka_unit_test(stale_reads_go_to_a_secondary_while_there_is_one),
        cmocka_unit_test(stale_reads_alone_find_a_secondary),
        cmocka_unit_test(a_member_may_be_listed_by_name),
        cmocka_unit_test(the_users_policies_replace_the_default_and_hide_no_outage),
        cmocka_unit_test(a_users_retry_keeps_the_tag_and_hedging_copies_no_write),
        cmocka_unit_test(the_default_policy_reports_its_retries),
    };
    return DRIVER_RUN_BOTH_WAYS(tests);
}
