/* What the client does about members that refuse, fall silent, hang up or have no primary. Every
 * test runs through both APIs. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include "base/clock.h"
#include "base/memory.h"
#include "proto/limits.h"
#include "tests/client/driver.h"
#include "tests/client/mock.h"

#define KEY hf_text("key")
#define LATE_MS 3000 /* Past a deadline by this much is not the scheduler's doing. */
#define EARLY_MS 200 /* A call gives up rather than pause past its deadline. */

static const struct mock_step says_seven = {.values = ":7"};

static struct mock *healthy_member(void)
{
    return MOCK(.steps = &says_seven, .step_count = 1);
}

static enum hf_status try_read(struct driver *driver, uint32_t timeout_ms, struct hf_error *err)
{
    struct hf_call_options options = {.size = sizeof(options), .timeout_ms = timeout_ms};
    int64_t ttl_ms;
    return driver_run(driver, hf_ttl_op(KEY, &options, &ttl_ms), err);
}

static enum hf_status try_write(struct driver *driver, uint32_t timeout_ms, struct hf_error *err)
{
    struct hf_write_options options = {.size = sizeof(options), .timeout_ms = timeout_ms};
    return driver_run(driver, hf_increment_op(KEY, 1, &options, NULL), err);
}

static void assert_same_tag(struct mock_tag a, struct mock_tag b)
{
    assert_int_not_equal(a.sequence, 0);
    assert_memory_equal(&a, &b, sizeof(a));
}

static uint64_t ms_since(uint64_t start_us)
{
    return (hf_clock_us() - start_us) / HF_US_PER_MS;
}

static void a_write_that_was_not_applied_goes_to_the_next_member(void **state)
{
    const struct mock_script scripts[] = {
        {.welcome = MOCK_REFUSES},
        {.welcome = MOCK_NEVER_GREETS},
        {.greeting_code = HF_UNAVAILABLE},
        {.greeting_code = HF_INCOMPATIBLE},
        {MOCK_STEPS({.code = HF_UNAVAILABLE})},
    };
    for (size_t i = 0; i < HF_COUNT_OF(scripts); i++) {
        struct mock *bad = mock_start(scripts[i]);
        struct mock *good = healthy_member();
        driver_open(*state, mock_client(bad, good, IMPATIENT));
        assert_int_equal(try_write(*state, 0, NULL), HF_OK);
        assert_int_equal(mock_seen(good).requests, 1);
        driver_finish(*state, bad, good);
    }
}

static void the_client_stays_with_a_member_that_serves(void **state)
{
    struct mock *bad = MOCK(MOCK_STEPS({.code = HF_UNAVAILABLE}));
    struct mock *good = healthy_member();
    driver_open(*state, mock_client(bad, good, PATIENT));
    for (int i = 0; i < 5; i++)
        assert_int_equal(try_write(*state, 0, NULL), HF_OK);
    assert_int_equal(mock_seen(bad).requests, 1);
    assert_int_equal(mock_seen(good).connections, 1);
    assert_int_equal(mock_seen(good).requests, 5);
    driver_finish(*state, bad, good);
}

static const struct mock_step lost_answers[] = {
    {.act = MOCK_CLOSE},
    {.act = MOCK_STAY_SILENT},
    {.act = MOCK_ANSWER_OTHER_ID, .values = ":7"},
    {.act = MOCK_SEND_RAW, .raw = {"\x09\0\0\0half", 8}},
    {.act = MOCK_SEND_RAW, .raw = {"\x02\0\0\0\xff\xff", 6}},
    {.code = HF_OUTCOME_UNKNOWN, .message = "OUTCOMEUNKNOWN outcome unknown: no majority"},
};

static void a_write_whose_answer_is_lost_is_sent_on_under_the_same_tag(void **state)
{
    for (size_t i = 0; i < HF_COUNT_OF(lost_answers); i++) {
        struct mock *bad = MOCK(.steps = &lost_answers[i], .step_count = 1);
        struct mock *good = healthy_member();
        driver_open(*state, mock_client(bad, good, IMPATIENT));
        assert_int_equal(try_write(*state, 0, NULL), HF_OK);
        assert_same_tag(mock_seen(bad).tag, mock_seen(good).tag);

        /* The next write goes straight to that member, in the same lane. */
        assert_int_equal(try_write(*state, 0, NULL), HF_OK);
        struct mock_record seen = mock_seen(good);
        assert_memory_equal(seen.tag.lane, seen.earlier_tag.lane, sizeof(seen.tag.lane));
        assert_int_equal(seen.tag.sequence, seen.earlier_tag.sequence + 1);
        assert_int_equal(mock_seen(bad).requests, 1);
        driver_finish(*state, bad, good);
    }
}

static void a_write_that_may_have_applied_is_never_called_unavailable(void **state)
{
    for (size_t i = 0; i < HF_COUNT_OF(lost_answers); i++) {
        struct mock *bad = MOCK(MOCK_STEPS(lost_answers[i], {.code = HF_UNAVAILABLE},
                                           {.code = HF_REFUSED}, {.code = HF_DENIED}));
        struct mock *dead = MOCK(.welcome = MOCK_REFUSES);
        driver_open(*state, mock_client(bad, dead, IMPATIENT));
        struct hf_error err;
        assert_int_equal(try_write(*state, 0, &err), HF_OUTCOME_UNKNOWN);
        assert_memory_equal(err.message, "outcome unknown", strlen("outcome unknown"));
        assert_int_equal(mock_seen(bad).requests, 4);
        assert_same_tag(mock_seen(bad).tag, mock_seen(bad).earlier_tag);
        driver_finish(*state, bad, dead);
    }
}

static void a_write_that_is_never_answered_is_unknown_at_the_deadline(void **state)
{
    struct mock *member = MOCK(MOCK_STEPS({.values = ":7"}, {.act = MOCK_STAY_SILENT}));
    driver_open(*state, mock_client(member, NULL, PATIENT));
    assert_int_equal(try_write(*state, 0, NULL), HF_OK);
    uint64_t start_us = hf_clock_us();
    assert_int_equal(try_write(*state, 300, NULL), HF_OUTCOME_UNKNOWN);
    assert_in_range(ms_since(start_us), 299, 300 + LATE_MS);
    driver_finish(*state, member, NULL);
}

static void a_tag_follows_the_groups_time_and_never_expires_sooner_than_the_last(void **state)
{
    const uint64_t tomorrow_ms = hf_wall_ms() + 86400000;
    struct mock *member =
        MOCK(MOCK_STEPS({.code = HF_OUTCOME_UNKNOWN, .time_ms = tomorrow_ms}, says_seven));
    driver_open(*state, mock_client(member, NULL, PATIENT));
    assert_int_equal(try_write(*state, 0, NULL), HF_OK);
    struct mock_record seen = mock_seen(member);
    assert_memory_not_equal(seen.tag.lane, seen.earlier_tag.lane, sizeof(seen.tag.lane));
    assert_in_range(seen.tag.expires_ms, tomorrow_ms + 60000, tomorrow_ms + 90000 + LATE_MS);

    assert_int_equal(try_write(*state, 5000, NULL), HF_OK);
    assert_int_equal(mock_seen(member).tag.expires_ms, seen.tag.expires_ms);
    driver_finish(*state, member, NULL);
}

static void a_write_in_doubt_never_gets_another_tag(void **state)
{
    struct mock *member = MOCK(
        MOCK_STEPS({.act = MOCK_CLOSE}, {.code = HF_OUTCOME_UNKNOWN, .time_ms = 1}, says_seven));
    driver_open(*state, mock_client(member, NULL, PATIENT));
    assert_int_equal(try_write(*state, 0, NULL), HF_OUTCOME_UNKNOWN);
    assert_int_equal(mock_seen(member).requests, 2);
    driver_finish(*state, member, NULL);
}

static void a_refusal_is_obeyed_or_passed_on(void **state)
{
    struct mock *member = MOCK(MOCK_STEPS({.code = HF_REFUSED, .retry_after_ms = 150}, says_seven,
                                          {.code = HF_REFUSED, .retry_after_ms = 40000}));
    struct mock *other = healthy_member();
    driver_open(*state, mock_client(member, other, PATIENT));
    uint64_t start_us = hf_clock_us();
    assert_int_equal(try_write(*state, 0, NULL), HF_OK);
    assert_true(ms_since(start_us) >= 150);

    struct hf_error err;
    assert_int_equal(try_write(*state, 0, &err), HF_REFUSED);
    assert_int_equal(err.retry_after_ms, 40000);
    assert_int_equal(mock_seen(other).requests, 0);
    driver_finish(*state, member, other);
}

static void a_member_that_sheds_is_asked_ever_less_and_is_not_given_up(void **state)
{
    struct mock *busy = MOCK(MOCK_STEPS({.code = HF_REFUSED, .retry_after_ms = 60}));
    struct mock *other = healthy_member();
    struct hf_breaker_options touchy = {.size = sizeof(touchy), .min_calls = 1};
    struct hf_retry_options eager = {
        .size = sizeof(eager), .max_attempts = HF_UNLIMITED, .max_delay_ms = 1};
    struct hf_policy *policies[2];
    assert_int_equal(hf_retry_create(&eager, NULL, &policies[0], NULL), HF_OK);
    assert_int_equal(hf_breaker_create(&touchy, NULL, &policies[1], NULL), HF_OK);
    struct hf_client_options options = {.policies = policies, .policy_count = 2};
    driver_open(*state, mock_client(busy, other, options));

    /* Pauses of 60, 120, 240 and 480 ms leave no time for a fifth. */
    assert_int_equal(try_write(*state, 1800, NULL), HF_REFUSED);
    struct mock_record seen = mock_seen(busy);
    assert_in_range(seen.requests, 2, 5);
    assert_int_equal(seen.connections, 1);
    assert_same_tag(seen.tag, seen.earlier_tag);
    assert_true(seen.deadline_ms <= 1800 - 60);
    assert_int_equal(mock_seen(other).connections, 0);
    assert_int_equal(hf_breaker_state(policies[1]), HF_BREAKER_CLOSED);
    hf_policy_free(policies[0]);
    hf_policy_free(policies[1]);
    driver_finish(*state, busy, other);
}

static void a_call_that_is_refused_to_the_end_says_so(void **state)
{
    /* The second try comes too late for a write, and a read gets no answer to it in time. */
    const struct mock_step refusal = {.code = HF_REFUSED, .retry_after_ms = 760};
    for (int writes = 0; writes < 2; writes++) {
        struct mock *member = MOCK(MOCK_STEPS(refusal, {.act = MOCK_STAY_SILENT}));
        driver_open(*state, mock_client(member, NULL, PATIENT));
        struct hf_error err;
        assert_int_equal((writes ? try_write : try_read)(*state, 1000, &err), HF_REFUSED);
        assert_int_equal(err.retry_after_ms, 760);
        driver_finish(*state, member, NULL);
    }
}

static void a_wait_lasts_while_there_are_signs_of_life_and_then_moves_on(void **state)
{
    enum {
        SIGNS = 25
    };
    struct mock *fading = MOCK(MOCK_STEPS({.act = MOCK_STAY_SILENT, .signs_of_life = SIGNS}));
    struct mock *good = healthy_member();
    driver_open(*state, mock_client(fading, good, IMPATIENT));
    struct hf_wait_options options = {.size = sizeof(options), .wait_ms = 60000};
    uint64_t token;
    assert_int_equal(driver_run(*state, hf_lock_acquire_op(KEY, 5, &options, &token), NULL), HF_OK);

    struct mock_record seen = mock_seen(good);
    assert_same_tag(mock_seen(fading).tag, seen.tag);
    assert_contains(seen.words, "LOCK.ACQUIRE key 5 WAIT ");
    long left_ms = strtol(strrchr(seen.words, ' '), NULL, 10);
    assert_in_range(left_ms, 50000, 60000 - SIGNS * MOCK_SIGN_INTERVAL_MS);
    driver_finish(*state, fading, good);
}

static void a_read_whose_answer_is_lost_is_repeated(void **state)
{
    for (size_t i = 0; i < HF_COUNT_OF(lost_answers); i++) {
        struct mock *bad = MOCK(.steps = &lost_answers[i], .step_count = 1);
        struct mock *good = healthy_member();
        driver_open(*state, mock_client(bad, good, IMPATIENT));
        assert_int_equal(try_read(*state, 0, NULL), HF_OK);
        assert_int_equal(mock_seen(good).requests, 1);
        driver_finish(*state, bad, good);
    }
}

static void only_a_batch_that_writes_has_a_tag(void **state)
{
    struct mock *member = MOCK(MOCK_STEPS({.values = "*1 _"}, {.values = "*2 _ :0"}));
    driver_open(*state, mock_client(member, NULL, PATIENT));
    struct hf_batch *batch = hf_batch_create();
    hf_batch_get(batch, KEY);
    assert_int_equal(driver_run(*state, hf_batch_run_op(batch, NULL, NULL), NULL), HF_OK);
    assert_int_equal(mock_seen(member).tag.sequence, 0);
    hf_batch_delete(batch, KEY, NULL);
    assert_int_equal(driver_run(*state, hf_batch_run_op(batch, NULL, NULL), NULL), HF_OK);
    assert_int_equal(mock_seen(member).tag.sequence, 1);
    hf_batch_free(batch);
    driver_finish(*state, member, NULL);
}

static enum hf_status write_largest_value(struct driver *driver, struct hf_error *err)
{
    char *value = hf_alloc(HF_VALUE_LIMIT);
    enum hf_status status =
        driver_run(driver, hf_set_op(KEY, hf_slice_of(value, HF_VALUE_LIMIT), NULL, NULL), err);
    free(value);
    return status;
}

/* Were SIGPIPE raised, it would end this program. */
static void a_write_that_was_sent_only_in_part_is_repeated(void **state)
{
    const struct mock_script scripts[] = {
        {.welcome = MOCK_NEVER_READS},
        {.welcome = MOCK_HANGS_UP, MOCK_STEPS({.act = MOCK_CLOSE})},
    };
    for (size_t i = 0; i < HF_COUNT_OF(scripts); i++) {
        struct mock *bad = mock_start(scripts[i]);
        struct mock *good = MOCK(MOCK_STEPS({.values = "$1.2"}));
        driver_open(*state, mock_client(bad, good, IMPATIENT));
        assert_int_equal(write_largest_value(*state, NULL), HF_OK);
        assert_contains(mock_seen(good).words, "HF.SET key");
        driver_finish(*state, bad, good);
    }
}

static void a_refusal_in_the_middle_of_a_write_is_reported(void **state)
{
    struct mock *member = MOCK(.welcome = MOCK_HANGS_UP, MOCK_STEPS({.act = MOCK_PROTOCOL_ERROR,
                                                                     .delay_ms = 50,
                                                                     .code = HF_DENIED,
                                                                     .message = "log in first"}));
    driver_open(*state, mock_client(member, NULL, PATIENT));
    struct hf_error err;
    assert_int_equal(write_largest_value(*state, &err), HF_DENIED);
    assert_contains(err.message, "log in first");
    driver_finish(*state, member, NULL);
}

static void a_connection_that_was_closed_while_idle_costs_no_write(void **state)
{
    struct mock *member = MOCK(MOCK_STEPS({.act = MOCK_ANSWER_THEN_CLOSE, .values = ":7"}));
    driver_open(*state, mock_client(member, NULL, PATIENT));
    assert_int_equal(try_write(*state, 0, NULL), HF_OK);
    mock_wait_closed(member, 1);
    assert_int_equal(try_write(*state, 0, NULL), HF_OK);
    assert_int_equal(mock_seen(member).requests, 2);
    driver_finish(*state, member, NULL);
}

static void an_outage_is_unavailable_at_the_deadline(void **state)
{
    const struct {
        struct mock_script script;
        const char *cause;
    } cases[] = {
        {{.welcome = MOCK_REFUSES}, "Connection refused"},
        {{.welcome = MOCK_NEVER_GREETS}, "silent for"},
        {{MOCK_STEPS({.act = MOCK_STAY_SILENT})}, "silent for"},
        {{MOCK_STEPS({.code = HF_UNAVAILABLE, .message = "no majority"})}, "no majority"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++) {
        struct mock *member = mock_start(cases[i].script);
        driver_open(*state, mock_client(member, NULL, PATIENT));
        struct hf_error err;
        uint64_t start_us = hf_clock_us();
        assert_int_equal(try_read(*state, 300, &err), HF_UNAVAILABLE);
        assert_in_range(ms_since(start_us), 300 - EARLY_MS, 300 + LATE_MS);
        assert_contains(err.message, cases[i].cause);
        assert_in_range(mock_seen(member).requests, 0, 12); /* It pauses between rounds. */
        driver_finish(*state, member, NULL);
    }
}

static void a_write_that_no_member_takes_is_unavailable_and_not_unknown(void **state)
{
    struct mock *dead = MOCK(.welcome = MOCK_REFUSES);
    struct mock *lonely = MOCK(MOCK_STEPS({.code = HF_UNAVAILABLE, .message = "no majority"}));
    driver_open(*state, mock_client(dead, lonely, PATIENT));
    struct hf_error err;
    assert_int_equal(try_write(*state, 1000, &err), HF_UNAVAILABLE);
    assert_string_equal(err.message, "no majority");
    assert_true(mock_seen(lonely).requests > 1);
    driver_finish(*state, dead, lonely);
}

static void a_silent_member_does_not_use_up_a_short_deadline(void **state)
{
    struct mock *frozen = MOCK(.welcome = MOCK_NEVER_GREETS);
    struct mock *good = healthy_member();
    driver_open(*state, mock_client(frozen, good, PATIENT));
    assert_int_equal(try_read(*state, 1000, NULL), HF_OK);
    driver_finish(*state, frozen, good);
}

static void a_slow_member_is_waited_for_in_the_end(void **state)
{
    struct mock *slow = MOCK(MOCK_STEPS({.delay_ms = 60, .values = ":7"}));
    driver_open(
        *state,
        mock_client(slow, NULL, (struct hf_client_options){.timeout_ms = 30000, .silence_ms = 10}));
    assert_int_equal(try_read(*state, 0, NULL), HF_OK);
    assert_int_equal(try_write(*state, 0, NULL), HF_OK);
    driver_finish(*state, slow, NULL);
}

static void the_member_is_told_to_give_up_before_the_client_does(void **state)
{
    struct mock *member = healthy_member();
    driver_open(*state, mock_client(member, NULL, PATIENT));
    assert_int_equal(try_write(*state, 10000, NULL), HF_OK);
    assert_in_range(mock_seen(member).timeout_ms, 10000 - LATE_MS, 9900);
    assert_in_range(mock_seen(member).deadline_ms, mock_seen(member).timeout_ms + 100, 10001);
    driver_finish(*state, member, NULL);
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

static void signals_neither_shorten_nor_stretch_a_deadline(void **state)
{
    struct mock *frozen = MOCK(.welcome = MOCK_NEVER_GREETS);
    driver_open(*state, mock_client(frozen, NULL, PATIENT));
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);

    struct hf_error err;
    uint64_t start_us = hf_clock_us();
    enum hf_status status = try_read(*state, 200, &err);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    assert_int_equal(status, HF_UNAVAILABLE);
    assert_contains(err.message, "silent for");
    assert_in_range(ms_since(start_us), 199, 200 + LATE_MS);
    driver_finish(*state, frozen, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_that_was_not_applied_goes_to_the_next_member),
        cmocka_unit_test(the_client_stays_with_a_member_that_serves),
        cmocka_unit_test(a_write_whose_answer_is_lost_is_sent_on_under_the_same_tag),
        cmocka_unit_test(a_write_that_may_have_applied_is_never_called_unavailable),
        cmocka_unit_test(a_write_that_is_never_answered_is_unknown_at_the_deadline),
        cmocka_unit_test(a_tag_follows_the_groups_time_and_never_expires_sooner_than_the_last),
        cmocka_unit_test(a_write_in_doubt_never_gets_another_tag),
        cmocka_unit_test(a_refusal_is_obeyed_or_passed_on),
        cmocka_unit_test(a_member_that_sheds_is_asked_ever_less_and_is_not_given_up),
        cmocka_unit_test(a_call_that_is_refused_to_the_end_says_so),
        cmocka_unit_test(a_wait_lasts_while_there_are_signs_of_life_and_then_moves_on),
        cmocka_unit_test(a_read_whose_answer_is_lost_is_repeated),
        cmocka_unit_test(only_a_batch_that_writes_has_a_tag),
        cmocka_unit_test(a_write_that_was_sent_only_in_part_is_repeated),
        cmocka_unit_test(a_refusal_in_the_middle_of_a_write_is_reported),
        cmocka_unit_test(a_connection_that_was_closed_while_idle_costs_no_write),
        cmocka_unit_test(an_outage_is_unavailable_at_the_deadline),
        cmocka_unit_test(a_write_that_no_member_takes_is_unavailable_and_not_unknown),
        cmocka_unit_test(a_silent_member_does_not_use_up_a_short_deadline),
        cmocka_unit_test(a_slow_member_is_waited_for_in_the_end),
        cmocka_unit_test(the_member_is_told_to_give_up_before_the_client_does),
        cmocka_unit_test(signals_neither_shorten_nor_stretch_a_deadline),
    };
    return DRIVER_RUN_BOTH_WAYS(tests);
}
