/* How the calls on spaces, limits and queues read replies and tell of them. */
#include <stdlib.h>

#include "tests/client_sessions/scripted.h"

#define NAME HF_LITERAL("n")

static const struct hf_rate_limit a_limit = {.key = {"k", 1}, .amount = 10, .window_ms = 1000};

static void a_space_of_a_later_release_is_read(void **state)
{
    (void)state;
    struct hf_space_list *list;
    struct outcome outcome = run_answered(
        hf_space_list_op(NULL, &list),
        "*1 %12 $later *1 :1 $prefix $p $max_data :1 $evict $arc $ttl_ms :2 $final_delete_ms :3 "
        "$slack_ms :4 $keys :5 $data_size :6 $measuring :1 $evicted :7 $dropped :8");
    assert_int_equal(outcome.status, HF_OK);
    const struct hf_space *space = list->at[0];
    assert_string_equal(hf_eviction_to_text(space->evict), "unknown");
    assert_true(space->key_count == 5 && space->data_size == 6 && space->is_measuring);
    assert_true(space->evicted_count == 7 && space->dropped_count == 8);
    hf_space_list_free(list);
}

static void a_malformed_answer_allows_nothing(void **state)
{
    (void)state;
    static const char *const answers[] = {
        "",
        "*5 :1 :9 :8 :0 :5",
        "*6 :2 :9 :8 :0 :5 :0",
        "*6 :1 :9 :8 :-2 :5 :0",
        "*6 :1 :9 :8 :0 :5 :1", /* There is no such limit. */
    };
    for (size_t i = 0; i < HF_COUNT_OF(answers); i++) {
        struct hf_limit_answer answer = {.allowed = true};
        struct hf_op *op = hf_limit_peek_op(&a_limit, 1, NULL, &answer);
        assert_int_equal(run_answered(op, answers[i]).status, HF_CORRUPT);
        assert_false(answer.allowed);
    }
}

static void malformed_messages_and_ids_are_not_passed_on(void **state)
{
    (void)state;
    static const char *const peeks[] = {
        "_",
        "*1",
        "*4 _ _ _ _",
        "*3 *0 *0 *0",
        "*1 *3 $ $body :0",
        "*1 *3 $\x1b $body :0",
        "*2 *3 $id $body :0 *2 $id $body",
    };
    for (size_t i = 0; i < HF_COUNT_OF(peeks); i++) {
        struct hf_messages *messages;
        struct hf_op *op = hf_queue_peek_op(NAME, 9, NULL, &messages);
        assert_int_equal(run_answered(op, peeks[i]).status, HF_CORRUPT);
        assert_null(messages);
    }

    struct hf_message_id id = {"untouched"};
    char too_long[sizeof("*1 $") + sizeof(id.text)] = "*1 $";
    memset(too_long + strlen(too_long), 'x', sizeof(id.text));
    struct hf_op *op = hf_queue_put_op(NAME, NAME, NULL, &id);
    assert_int_equal(run_answered(op, too_long).status, HF_OUTCOME_UNKNOWN);
    assert_string_equal(id.text, "untouched");
}

static void a_limit_that_makes_no_sense_is_not_sent(void **state)
{
    (void)state;
    const struct hf_rate_limit limits[] = {
        {.amount = 1},
        {.window_ms = 1},
        {.amount = 1, .window_ms = 1, .burst = 2},
        {.amount = 1, .window_ms = 1, .reserved = 1},
    };
    for (size_t i = 0; i <= HF_COUNT_OF(limits); i++) {
        struct hf_limit_answer answer;
        struct hf_op *op = hf_limit_take_op(limits + i, i < HF_COUNT_OF(limits), NULL, &answer);
        struct outcome outcome = run_answered(op, "");
        assert_true(outcome.status == HF_INVALID && outcome.seen.requests == 0);
    }
    struct hf_error err;
    assert_status(hf_rate_from_text(hf_text("fast"), &(struct hf_rate_limit){0}, &err), HF_INVALID);
    assert_non_null(strstr(err.message, "10/s"));
}

static void retry_after_is_never_early(void **state)
{
    (void)state;
    static const struct {
        uint64_t ms;
        const char *seconds;
    } cases[] = {
        {0, "1"}, {1000, "1"}, {1001, "2"}, {HF_NEVER - 1, "18446744073709552"}, {HF_NEVER, ""}};
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++) {
        char text[HF_RETRY_AFTER_TEXT_SIZE];
        struct hf_limit_answer denial = {.retry_after_ms = cases[i].ms};
        assert_int_equal(hf_limit_retry_after(&denial, text), cases[i].ms != HF_NEVER);
        assert_string_equal(text, cases[i].seconds);
    }
}

static void a_denial_becomes_a_whole_response(void **state)
{
    (void)state;
    char text[HF_429_TEXT_SIZE];
    size_t size = hf_limit_format_429(&(struct hf_limit_answer){.retry_after_ms = 2500}, text);
    assert_string_equal(text, "HTTP/1.1 429 Too Many Requests\r\nRetry-After: 3\r\n"
                              "Content-Type: text/plain\r\nContent-Length: 36\r\n\r\n"
                              "Too many requests. Try again later.\n");
    assert_int_equal(size, strlen(text));

    size = hf_limit_format_429(&(struct hf_limit_answer){.retry_after_ms = HF_NEVER}, text);
    assert_null(strstr(text, "Retry-After"));
    assert_int_equal(strtoul(strstr(text, "Length: ") + strlen("Length: "), NULL, 10),
                     text + size - (strstr(text, "\r\n\r\n") + 4));
    assert_int_equal(hf_limit_format_429(&(struct hf_limit_answer){.allowed = true}, text), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_space_of_a_later_release_is_read),
        cmocka_unit_test(a_malformed_answer_allows_nothing),
        cmocka_unit_test(malformed_messages_and_ids_are_not_passed_on),
        cmocka_unit_test(a_limit_that_makes_no_sense_is_not_sent),
        cmocka_unit_test(retry_after_is_never_early),
        cmocka_unit_test(a_denial_becomes_a_whole_response),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
