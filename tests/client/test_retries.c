/* What the client does about members that refuse, fall silent, hang up or have no primary. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include "base/clock.h"
#include "base/memory.h"
#include "proto/limits.h"
#include "tests/client/mock.h"

#define KEY hf_text("key")
#define LATE_MS 3000 /* Past a deadline by this much is not the scheduler's doing. */

static const struct mock_step says_seven = {.values = ":7"};

static struct mock *healthy_member(void)
{
    return MOCK(.steps = &says_seven, .step_count = 1);
}

static enum hf_status try_read(struct hf_client *client, uint32_t timeout_ms, struct hf_error *err)
{
    struct hf_call_options options = {.size = sizeof(options), .timeout_ms = timeout_ms};
    int64_t ttl_ms;
    return hf_ttl(client, KEY, &options, &ttl_ms, err);
}

static enum hf_status try_write(struct hf_client *client, uint32_t timeout_ms, struct hf_error *err)
{
    struct hf_write_options options = {.size = sizeof(options), .timeout_ms = timeout_ms};
    return hf_increment(client, KEY, 1, &options, NULL, err);
}

static uint64_t ms_since(uint64_t start_us)
{
    return (hf_clock_us() - start_us) / HF_US_PER_MS;
}

static void a_write_that_was_not_applied_goes_to_the_next_member(void **state)
{
    (void)state;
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
        struct hf_client *client = mock_client(bad, good, IMPATIENT);
        assert_int_equal(try_write(client, 0, NULL), HF_OK);
        assert_int_equal(mock_seen(good).requests, 1);
        mock_finish(client, bad, good);
    }
}

static void the_client_stays_with_a_member_that_serves(void **state)
{
    (void)state;
    struct mock *bad = MOCK(MOCK_STEPS({.code = HF_UNAVAILABLE}));
    struct mock *good = healthy_member();
    struct hf_client *client = mock_client(bad, good, PATIENT);
    for (int i = 0; i < 5; i++)
        assert_int_equal(try_write(client, 0, NULL), HF_OK);
    assert_int_equal(mock_seen(bad).requests, 1);
    assert_int_equal(mock_seen(good).connections, 1);
    assert_int_equal(mock_seen(good).requests, 5);
    mock_finish(client, bad, good);
}

static const struct mock_step lost_answers[] = {
    {.act = MOCK_CLOSE},
    {.act = MOCK_STAY_SILENT},
    {.act = MOCK_ANSWER_OTHER_ID, .values = ":7"},
    {.act = MOCK_SEND_RAW, .raw = {"\x09\0\0\0half", 8}},
    {.act = MOCK_SEND_RAW, .raw = {"\x02\0\0\0\xff\xff", 6}},
    {.code = HF_OUTCOME_UNKNOWN, .message = "OUTCOMEUNKNOWN outcome unknown: no majority"},
};

static void a_write_whose_answer_is_lost_is_not_repeated(void **state)
{
    (void)state;
    for (size_t i = 0; i < HF_COUNT_OF(lost_answers); i++) {
        struct mock *bad = MOCK(.steps = &lost_answers[i], .step_count = 1);
        struct mock *good = healthy_member();
        struct hf_client *client = mock_client(bad, good, PATIENT);
        struct hf_error err;
        assert_int_equal(try_write(client, 600, &err), HF_OUTCOME_UNKNOWN);
        assert_memory_equal(err.message, "outcome unknown", strlen("outcome unknown"));
        assert_int_equal(mock_seen(good).requests, 0);

        /* The next call does not fall into the same hole. */
        assert_int_equal(try_write(client, 0, NULL), HF_OK);
        assert_int_equal(mock_seen(bad).requests, 1);
        mock_finish(client, bad, good);
    }
}

static void a_read_whose_answer_is_lost_is_repeated(void **state)
{
    (void)state;
    for (size_t i = 0; i < HF_COUNT_OF(lost_answers); i++) {
        struct mock *bad = MOCK(.steps = &lost_answers[i], .step_count = 1);
        struct mock *good = healthy_member();
        struct hf_client *client = mock_client(bad, good, IMPATIENT);
        assert_int_equal(try_read(client, 0, NULL), HF_OK);
        assert_int_equal(mock_seen(good).requests, 1);
        mock_finish(client, bad, good);
    }
}

static void only_a_batch_without_writes_is_repeated(void **state)
{
    (void)state;
    struct mock *member =
        MOCK(MOCK_STEPS({.act = MOCK_CLOSE}, {.values = "*1 _"}, {.act = MOCK_CLOSE}));
    struct hf_client *client = mock_client(member, NULL, PATIENT);
    struct hf_batch *batch = hf_batch_create();
    hf_batch_get(batch, KEY);
    assert_int_equal(hf_batch_run(client, batch, NULL, NULL, NULL), HF_OK);
    hf_batch_delete(batch, KEY, NULL);
    assert_int_equal(hf_batch_run(client, batch, NULL, NULL, NULL), HF_OUTCOME_UNKNOWN);
    assert_int_equal(mock_seen(member).requests, 3);
    hf_batch_free(batch);
    mock_finish(client, member, NULL);
}

static enum hf_status write_largest_value(struct hf_client *client, struct hf_error *err)
{
    char *value = hf_alloc(HF_VALUE_LIMIT);
    enum hf_status status =
        hf_set(client, KEY, hf_slice_of(value, HF_VALUE_LIMIT), NULL, NULL, err);
    free(value);
    return status;
}

/* Were SIGPIPE raised, it would end this program. */
static void a_write_that_was_sent_only_in_part_is_repeated(void **state)
{
    (void)state;
    const struct mock_script scripts[] = {
        {.welcome = MOCK_NEVER_READS},
        {.welcome = MOCK_HANGS_UP, MOCK_STEPS({.act = MOCK_CLOSE})},
    };
    for (size_t i = 0; i < HF_COUNT_OF(scripts); i++) {
        struct mock *bad = mock_start(scripts[i]);
        struct mock *good = MOCK(MOCK_STEPS({.values = "$1.2"}));
        struct hf_client *client = mock_client(bad, good, IMPATIENT);
        assert_int_equal(write_largest_value(client, NULL), HF_OK);
        assert_int_equal(mock_seen(good).requests, 1);
        mock_finish(client, bad, good);
    }
}

static void a_refusal_in_the_middle_of_a_write_is_reported(void **state)
{
    (void)state;
    struct mock *member = MOCK(.welcome = MOCK_HANGS_UP, MOCK_STEPS({.act = MOCK_PROTOCOL_ERROR,
                                                                     .delay_ms = 50,
                                                                     .code = HF_DENIED,
                                                                     .message = "log in first"}));
    struct hf_client *client = mock_client(member, NULL, PATIENT);
    struct hf_error err;
    assert_int_equal(write_largest_value(client, &err), HF_DENIED);
    assert_contains(err.message, "log in first");
    mock_finish(client, member, NULL);
}

static void a_connection_that_was_closed_while_idle_costs_no_write(void **state)
{
    (void)state;
    struct mock *member = MOCK(MOCK_STEPS({.act = MOCK_ANSWER_THEN_CLOSE, .values = ":7"}));
    struct hf_client *client = mock_client(member, NULL, PATIENT);
    assert_int_equal(try_write(client, 0, NULL), HF_OK);
    mock_wait_closed(member, 1);
    assert_int_equal(try_write(client, 0, NULL), HF_OK);
    assert_int_equal(mock_seen(member).requests, 2);
    mock_finish(client, member, NULL);
}

static void a_member_that_froze_while_idle_costs_no_write(void **state)
{
    (void)state;
    struct mock *frozen = MOCK(MOCK_STEPS({.values = ":7"}, {.act = MOCK_STAY_SILENT}));
    struct mock *good = healthy_member();
    struct hf_client *client = mock_client(frozen, good, IMPATIENT);
    assert_int_equal(try_write(client, 0, NULL), HF_OK);
    poll(NULL, 0, (int)IMPATIENT.silence_ms + 10); /* The rest itself is what is tested. */
    assert_int_equal(try_write(client, 0, NULL), HF_OK);
    assert_string_equal(mock_seen(frozen).words, "PING");
    mock_finish(client, frozen, good);
}

static void an_outage_is_unavailable_at_the_deadline(void **state)
{
    (void)state;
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
        struct hf_client *client = mock_client(member, NULL, PATIENT);
        struct hf_error err;
        uint64_t start_us = hf_clock_us();
        assert_int_equal(try_read(client, 300, &err), HF_UNAVAILABLE);
        assert_in_range(ms_since(start_us), 300, 300 + LATE_MS);
        assert_contains(err.message, cases[i].cause);
        assert_in_range(mock_seen(member).requests, 0, 12); /* It pauses between rounds. */
        mock_finish(client, member, NULL);
    }
}

static void a_write_that_no_member_takes_is_unavailable_and_not_unknown(void **state)
{
    (void)state;
    struct mock *dead = MOCK(.welcome = MOCK_REFUSES);
    struct mock *lonely = MOCK(MOCK_STEPS({.code = HF_UNAVAILABLE, .message = "no majority"}));
    struct hf_client *client = mock_client(dead, lonely, PATIENT);
    struct hf_error err;
    assert_int_equal(try_write(client, 1000, &err), HF_UNAVAILABLE);
    assert_string_equal(err.message, "no majority");
    assert_true(mock_seen(lonely).requests > 1);
    mock_finish(client, dead, lonely);
}

static void a_silent_member_does_not_use_up_a_short_deadline(void **state)
{
    (void)state;
    struct mock *frozen = MOCK(.welcome = MOCK_NEVER_GREETS);
    struct mock *good = healthy_member();
    struct hf_client *client = mock_client(frozen, good, PATIENT);
    assert_int_equal(try_read(client, 1000, NULL), HF_OK);
    mock_finish(client, frozen, good);
}

static void a_slow_member_is_waited_for_in_the_end(void **state)
{
    (void)state;
    struct mock *slow = MOCK(MOCK_STEPS({.delay_ms = 60, .values = ":7"}));
    struct hf_client *client =
        mock_client(slow, NULL, (struct hf_client_options){.timeout_ms = 30000, .silence_ms = 10});
    assert_int_equal(try_read(client, 0, NULL), HF_OK);
    assert_int_equal(try_write(client, 0, NULL), HF_OK);
    mock_finish(client, slow, NULL);
}

static void the_member_is_told_to_give_up_before_the_client_does(void **state)
{
    (void)state;
    struct mock *member = healthy_member();
    struct hf_client *client = mock_client(member, NULL, PATIENT);
    assert_int_equal(try_write(client, 10000, NULL), HF_OK);
    assert_in_range(mock_seen(member).timeout_ms, 10000 - LATE_MS, 9900);
    mock_finish(client, member, NULL);
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

static void signals_neither_shorten_nor_stretch_a_deadline(void **state)
{
    (void)state;
    struct mock *frozen = MOCK(.welcome = MOCK_NEVER_GREETS);
    struct hf_client *client = mock_client(frozen, NULL, PATIENT);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);

    struct hf_error err;
    uint64_t start_us = hf_clock_us();
    enum hf_status status = try_read(client, 200, &err);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    assert_int_equal(status, HF_UNAVAILABLE);
    assert_contains(err.message, "silent for");
    assert_in_range(ms_since(start_us), 200, 200 + LATE_MS);
    mock_finish(client, frozen, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_that_was_not_applied_goes_to_the_next_member),
        cmocka_unit_test(the_client_stays_with_a_member_that_serves),
        cmocka_unit_test(a_write_whose_answer_is_lost_is_not_repeated),
        cmocka_unit_test(a_read_whose_answer_is_lost_is_repeated),
        cmocka_unit_test(only_a_batch_without_writes_is_repeated),
        cmocka_unit_test(a_write_that_was_sent_only_in_part_is_repeated),
        cmocka_unit_test(a_refusal_in_the_middle_of_a_write_is_reported),
        cmocka_unit_test(a_connection_that_was_closed_while_idle_costs_no_write),
        cmocka_unit_test(a_member_that_froze_while_idle_costs_no_write),
        cmocka_unit_test(an_outage_is_unavailable_at_the_deadline),
        cmocka_unit_test(a_write_that_no_member_takes_is_unavailable_and_not_unknown),
        cmocka_unit_test(a_silent_member_does_not_use_up_a_short_deadline),
        cmocka_unit_test(a_slow_member_is_waited_for_in_the_end),
        cmocka_unit_test(the_member_is_told_to_give_up_before_the_client_does),
        cmocka_unit_test(signals_neither_shorten_nor_stretch_a_deadline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
