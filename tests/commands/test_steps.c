#include "fixture.h"
#include "server/commands/steps.h"
#include "server/resp/resp.h"

struct request {
    struct hf_buffer out;
    struct hf_reply reply;
    struct hf_call call;
    struct hf_steps steps;
};

static void begin(struct fixture *f, struct request *request, enum hf_steps_kind kind)
{
    *request = (struct request){
        .reply = {&hf_resp_encoder, HF_DIALECT_RESP2, .out = &request->out},
        .call = {.reply = &request->reply,
                 .host = &f->host,
                 .wall_ms = f->wall_ms,
                 .txn = fixture_begin(f),
                 .now_ms = f->now_ms},
    };
    f->host.run_limit_ms = 60000;
    request->steps = hf_steps_begin(&request->call, kind);
}

/* Returns whether the request may go on. */
static bool step(struct request *request, const char *line, const char *expected)
{
    struct hf_arena arena = {0};
    struct hf_slice input = hf_slice_of_text(line);
    struct hf_words words;
    assert_int_equal(
        hf_resp_parse(&(struct hf_resp_parser){0}, &input, HF_REQUEST_LIMIT, &arena, &words, NULL),
        HF_OK);
    struct hf_buffer out = {0};
    struct hf_reply reply = {&hf_resp_encoder, HF_DIALECT_RESP2, .out = &out};
    bool goes_on = hf_step_run(&request->steps, words, &reply);
    hf_buffer_append(&out, HF_LITERAL("\0"));
    assert_contains(hf_buffer_data(&out), expected);
    hf_buffer_free(&out);
    hf_arena_free(&arena);
    return goes_on;
}

static void a_step_that_fails_takes_back_only_its_own_changes(void **state)
{
    struct fixture *f = *state;
    run(f, "SET old v PX 10");
    pass_time(f, 11);
    struct request request;
    begin(f, &request, HF_STEPS_TRANSACTION);
    assert_true(step(&request, "MSET a x b y\n", "+OK"));
    assert_true(step(&request,
                     "HF.BATCH 2 GET old 3 SET b 2 3 SET c 3 1 FLUSHDB 3 SET a z 2 INCR a\n",
                     "not an integer"));
    assert_true(step(&request, "DBSIZE\n", ":2\r\n"));
    assert_true(step(&request, "KEYS *\n", "*2\r\n$1\r\na\r\n$1\r\nb\r\n"));
    assert_true(step(&request, "SELECT 1\n", "+OK"));
    assert_true(step(&request, "SET a other\n", "+OK"));
    fixture_commit(f, request.call.txn);

    assert_int_equal(hf_store_data_size(f->store), 2 + 2 + 6);
    expect(f, "MGET a b c", "*3 'x' 'y' nil");
    run(f, "SELECT 1");
    expect(f, "GET a", "'other'");
}

static void scripts_are_refused_what_only_a_connection_can_do(void **state)
{
    struct request request;
    begin(*state, &request, HF_STEPS_READING_SCRIPT);
    assert_true(step(&request, "NOPE\n", "-ERR Unknown Redis command called from script"));
    assert_true(step(&request, "GET\n", "-ERR Wrong number of args calling"));
    assert_true(step(&request, "CLIENT ID\n", "not allowed from script"));
    assert_true(step(&request, "SESSION.GET id\n", "not allowed from script"));
    assert_true(step(&request, "SESSION.EVENTS WAIT 5\n", "not allowed from script"));
    assert_true(step(&request, "HF.BATCH 3 EVAL return 0\n", "not allowed from script"));
    assert_true(step(&request, "DEL a\n", "not allowed from read-only scripts"));
    assert_true(step(&request, "PING\n", "+PONG"));
}

static void the_time_limit_ends_the_whole_request(void **state)
{
    struct request request;
    begin(*state, &request, HF_STEPS_SCRIPT);
    request.call.stop_at_us = 1;
    assert_false(step(&request, "SET a 1\n", "+OK"));
    hf_buffer_append(&request.out, HF_LITERAL("\0"));
    assert_contains(hf_buffer_data(&request.out), "-ERR the script was stopped");
    assert_contains(hf_buffer_data(&request.out), "--max-run-time");
    hf_buffer_free(&request.out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_step_that_fails_takes_back_only_its_own_changes),
        FIXTURE_TEST(scripts_are_refused_what_only_a_connection_can_do),
        FIXTURE_TEST(the_time_limit_ends_the_whole_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
