/* What takes too long, or cannot be brought about, on a real member. */
#include "server/http/routes.h"
#include "tests/support/test.h"

#define SECOND_US UINT64_C(1000000)

static unsigned status_of(const char *path, const struct hf_http_bulletin *bulletin,
                          uint64_t now_us)
{
    struct hf_http_answer answer = hf_http_route("GET", path, bulletin, now_us);
    hf_buffer_free(&answer.body);
    return answer.status;
}

static void a_stuck_member_loses_its_clients_long_before_its_life(void **state)
{
    (void)state;
    struct hf_config config = {.run_limit_ms = 5000};
    struct hf_http_bulletin bulletin = {.config = &config, .readiness.is_primary = true};
    assert_int_equal(status_of("/primary", &bulletin, SECOND_US), 200);
    assert_int_equal(status_of("/primary", &bulletin, SECOND_US + 1), 503);
    assert_int_equal(status_of("/readyz", &bulletin, SECOND_US + 1), 503);
    assert_int_equal(status_of("/livez", &bulletin, 15 * SECOND_US), 200);
    assert_int_equal(status_of("/livez", &bulletin, 15 * SECOND_US + 1), 503);
}

static void a_long_recovery_is_not_taken_for_a_stuck_loop(void **state)
{
    (void)state;
    struct hf_config config = {0};
    struct hf_http_bulletin bulletin = {.config = &config, .absence = "starting"};
    assert_int_equal(status_of("/livez", &bulletin, 3600 * SECOND_US), 200);
    assert_int_equal(status_of("/readyz", &bulletin, 0), 503);
}

static void a_label_stays_text(void **state)
{
    (void)state;
    struct hf_config config = {.group_name = {"x\"} 1\n\\"}, .id = {"a"}};
    struct hf_http_bulletin bulletin = {.config = &config, .absence = "starting"};
    struct hf_http_answer answer = hf_http_route("GET", "/metrics", &bulletin, 0);
    *hf_buffer_extend(&answer.body, 1) = '\0';
    assert_non_null(strstr(hf_buffer_data(&answer.body),
                           "\nholdfast_ready{group=\"x\\\"} 1\\n\\\\\",member=\"a\"} 0\n"));
    hf_buffer_free(&answer.body);
}

static void history_keeps_the_newest_two_minutes_and_no_catching_up(void **state)
{
    (void)state;
    struct hf_traffic_history history = {0};
    struct hf_vitals vitals = {0};
    for (uint64_t second = 1; second <= 200; second++) {
        for (uint64_t i = 0; i < second; i++)
            hf_timings_add(&vitals.timings.writes, 700);
        vitals.commit_index += 5;
        hf_history_follow(&history, &vitals, second != 199, second * SECOND_US);
        hf_history_follow(&history, &vitals, true, second * SECOND_US + SECOND_US / 2);
    }
    assert_int_equal(history.count, HF_HISTORY_SIZE);
    assert_int_equal((int)history.samples[0].write_rate, 81);
    assert_int_equal((int)history.samples[0].commit_rate, 5);
    assert_in_range(history.samples[0].write_p99_us, 700, 1000);
    assert_int_equal(history.samples[0].read_p99_us, 0);
    assert_int_equal((int)history.samples[HF_HISTORY_SIZE - 1].write_rate, 200);
    assert_int_equal((int)history.samples[HF_HISTORY_SIZE - 1].commit_rate, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stuck_member_loses_its_clients_long_before_its_life),
        cmocka_unit_test(a_long_recovery_is_not_taken_for_a_stuck_loop),
        cmocka_unit_test(a_label_stays_text),
        cmocka_unit_test(history_keeps_the_newest_two_minutes_and_no_catching_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
