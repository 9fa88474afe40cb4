/* Spaces, limits, queues and get-or-compute against a real group, through the shared library.
 * tests/system/test_library_services.py starts the group and runs one test at a time:
 *
 *   client_services_live TEST blocking|async MEMBERS PID_OF_THE_PRIMARY */
#include "live.h"

#include <stdio.h>
#include <stdlib.h>

#define SPACE(...) OPTIONS(hf_space_options, __VA_ARGS__)

static void a_space_is_set_changed_listed_and_removed(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_slice prefix = hf_text("page:");
    assert_ok(CALL(space_set, prefix,
                   SPACE(.max_data = 5000, .evict = HF_EVICT_LFU, .ttl_ms = HOUR_MS,
                         .final_delete_ms = 1500, .slack_ms = 7)));
    assert_ok(CALL(space_set, prefix, SPACE(.ttl_ms = HF_OFF, .slack_ms = 9)));
    assert_ok(CALL(set, hf_text("page:1"), hf_text("text"), NULL, NULL));
    assert_status(CALL(space_set, prefix, SPACE(.evict = 9)), HF_INVALID);
    assert_status(CALL(space_set, prefix, SPACE(.ttl_ms = HOUR_MS * 24 * 366 * 11)), HF_TOO_LARGE);

    struct hf_space_list *list;
    assert_ok(CALL(space_list, NULL, &list));
    assert_int_equal(list->count, 1);
    const struct hf_space *space = list->at[0];
    assert_text(space->prefix, "page:");
    assert_int_equal(space->max_data, 5000);
    assert_int_equal(space->evict, HF_EVICT_LFU);
    assert_int_equal(space->ttl_ms, 0);
    assert_int_equal(space->final_delete_ms, 1500);
    assert_int_equal(space->slack_ms, 9);
    assert_true(space->is_measuring || space->key_count == 1);
    hf_space_list_free(list);

    assert_ok(CALL(space_remove, prefix, NULL));
    assert_status(CALL(space_remove, prefix, NULL), HF_NOT_FOUND);
}

static struct hf_rate_limit limit_of(const char *key, const char *rate)
{
    struct hf_rate_limit limit = {.key = hf_text(key)};
    assert_int_equal(hf_rate_from_text(hf_text(rate), &limit, NULL), HF_OK);
    return limit;
}

static void a_limit_grants_its_amount_and_says_when_to_return(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_rate_limit upload = limit_of("upload", "1GB/d");
    assert_ok(hf_amount_from_text(hf_text("400 MB"), &upload.cost, &err));
    struct hf_limit_answer answer;
    assert_ok(CALL(limit_peek, &upload, 1, NULL, &answer));
    assert_true(answer.allowed);
    for (uint64_t remaining = 600000000; remaining < 1000000000; remaining -= upload.cost) {
        assert_ok(CALL(limit_take, &upload, 1, NULL, &answer));
        assert_true(answer.allowed && answer.retry_after_ms == 0);
        assert_int_equal(answer.remaining, remaining);
    }
    assert_ok(CALL(limit_take, &upload, 1, NULL, &answer));
    assert_false(answer.allowed);
    assert_int_equal(answer.limit, 1000000000);
    assert_in_range(answer.retry_after_ms, 23 * HOUR_MS, 25 * HOUR_MS);
    assert_in_range(answer.reset_ms, answer.retry_after_ms, 25 * HOUR_MS);

    upload.cost = HF_NO_COST;
    assert_ok(CALL(limit_take, &upload, 1, NULL, &answer));
    assert_true(answer.allowed && answer.remaining == 200000000);

    uint64_t in_use;
    assert_ok(CALL(limit_reset, &upload, 1, NULL, &in_use));
    assert_int_equal(in_use, 1);
    upload.cost = upload.amount + 1;
    assert_ok(CALL(limit_take, &upload, 1, NULL, &answer));
    assert_true(!answer.allowed && answer.retry_after_ms == HF_NEVER);
}

static void limits_are_taken_all_or_none(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    /* A key may be any of the command's own words. */
    struct hf_rate_limit limits[] = {limit_of("AND", "20 per hour"), limit_of("COST", "5/h")};
    limits[1].smooth = 1;
    limits[1].burst = 1;
    struct hf_limit_answer answer;
    assert_ok(CALL(limit_take, limits, 2, NULL, &answer));
    assert_true(answer.allowed);
    assert_ok(CALL(limit_take, limits, 2, NULL, &answer));
    assert_true(!answer.allowed && answer.which == 1 && answer.limit == 1);
    assert_in_range(answer.retry_after_ms, HOUR_MS / 6, HOUR_MS / 5);
    assert_ok(CALL(limit_take, limits, 1, NULL, &answer));
    assert_int_equal(answer.remaining, 18);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_space_is_set_changed_listed_and_removed),
        cmocka_unit_test(a_limit_grants_its_amount_and_says_when_to_return),
        cmocka_unit_test(limits_are_taken_all_or_none),
        cmocka_unit_test(a_message_is_delivered_until_it_is_acknowledged),
        cmocka_unit_test(messages_go_in_batches_and_in_order),
        cmocka_unit_test(dead_letters_are_seen_and_redriven),
        cmocka_unit_test(a_checkout_is_all_or_none),
        cmocka_unit_test(a_value_is_computed_once_and_then_read),
        cmocka_unit_test(a_stale_value_serves_while_one_caller_renews_it),
        cmocka_unit_test(a_failed_computation_passes_the_turn_on),
        cmocka_unit_test(a_computer_that_dies_is_replaced),
        cmocka_unit_test(a_slow_computer_overwrites_nothing),
        cmocka_unit_test(a_plain_write_beats_a_computation),
        cmocka_unit_test(a_waiter_without_a_connection_does_not_compute),
        cmocka_unit_test(a_value_that_does_not_fit_is_still_given),
        cmocka_unit_test(a_killed_primary_repeats_no_put_take_or_grant),
        cmocka_unit_test(stampede),
        cmocka_unit_test(flood),
    };
    return run_live_test(argc, argv, tests, HF_COUNT_OF(tests));
}
