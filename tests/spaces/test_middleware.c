/* Default deadlines, final deletes and slack, with what stock session middleware sends. */
#include <stdlib.h>

#include "server/resp/resp.h"
#include "support.h"

static void a_write_without_a_deadline_gets_the_default(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SET c:old v", "+OK");
    expect(fixture, "SPACE.SET c: TTL 10m", "+OK");
    expect(fixture, "SET c:string v", "+OK");
    expect(fixture, "HSET c:hash f v", ":1");
    expect(fixture, "SET c:own v EX 5000", "+OK");
    expect(fixture, "SET outside v", "+OK");
    expect(fixture, "COPY outside c:copy", ":1");
    pass_time(fixture, 1000);
    expect(fixture, "HSET c:hash g v", ":1");
    expect(fixture, "TTL c:string", ":599");
    expect(fixture, "TTL c:hash", ":599");
    expect(fixture, "TTL c:copy", ":599");
    expect(fixture, "TTL c:own", ":4999");
    expect(fixture, "TTL c:old", ":-1");
    expect(fixture, "TTL outside", ":-1");
    expect(fixture, "HF.BATCH 2 INCR c:n 4 EXPIRE c:n 7 NX", "*2 :1 :1");
    expect(fixture, "TTL c:n", ":7");
}

static void log_out(struct fixture *fixture)
{
    expect(fixture, "SPACE.SET s: FINAL-DELETE 5m", "+OK");
    expect(fixture, "SET s:1 alice", "+OK");
    expect(fixture, "DEL s:1", ":1");
}

static void a_late_save_is_answered_dropped_and_counted(void **state)
{
    struct fixture *fixture = *state;
    log_out(fixture);
    take_office(fixture, 0, HF_USE_MEMORY_LIMIT);
    static const char *const saves[][2] = {
        {"SET s:1 alice", "+OK"},
        {"SETEX s:1 60 alice", "+OK"},
        {"MSET s:1 alice", "+OK"},
        {"HSET s:1 user alice cart tea", ":2"},
        {"HSETNX s:1 user alice", ":1"},
        {"HINCRBY s:1 lock 1", ":1"},
        {"SADD s:1 a", ":1"},
        {"APPEND s:1 ''", ":0"},
        {"HF.BATCH 4 HSET s:1 f v 3 EXPIRE s:1 60", "*2 :1 :1"},
        {"EVAL \"for i = 1, 300 do redis.call('HSET', 's:1', i, i) end return 1\" 0", ":1"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(saves); i++) {
        expect(fixture, saves[i][0], saves[i][1]);
        expect(fixture, "EXISTS s:1", ":0");
    }
    assert_int_equal(reported(fixture, "s:", "dropped"), HF_COUNT_OF(saves));
    assert_int_equal(fixture->stats.dropped_save_count, HF_COUNT_OF(saves));
    assert_int_equal(reported(fixture, "s:", "data_size"), 0);
    assert_int_equal(hf_store_summary(fixture->store)->databases[0].element_count, 0);
}

static void the_rest_of_a_request_with_a_late_save_stands(void **state)
{
    struct fixture *fixture = *state;
    log_out(fixture);
    expect(fixture, "MSET s:1 alice s:2 bob other v", "+OK");
    expect(fixture, "MGET s:1 s:2 other", "*3 nil 'bob' 'v'");
    assert_int_equal(reported(fixture, "s:", "keys"), 1);
}

static void a_delete_is_final_for_its_time_and_its_database(void **state)
{
    struct fixture *fixture = *state;
    log_out(fixture);
    expect(fixture, "HF.BATCH 2 SELECT 1 3 SET s:1 other", "*2 +OK +OK");
    expect(fixture, "HF.BATCH 2 SELECT 1 2 GET s:1", "*2 +OK 'other'");
    expect(fixture, "FLUSHALL", "+OK");
    pass_time(fixture, 300000);
    expect(fixture, "SET s:1 alice", "+OK");
    expect(fixture, "GET s:1", "nil");
    pass_time(fixture, 1);
    expect(fixture, "SET s:1 alice", "+OK");
    expect(fixture, "GET s:1", "'alice'");
}

static bool bars_a_save(struct fixture *fixture, const char *key)
{
    assert_string_equal(run(fixture, "SET %s late", key), "+OK");
    return strcmp(run(fixture, "GET %s", key), "nil") == 0;
}

static void only_a_client_s_delete_is_final(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET s: FINAL-DELETE 5m", "+OK");
    expect(fixture, "MSET s:unlink v s:getdel v s:expire v s:renamed v s:replaced v", "+OK");
    expect(fixture, "UNLINK s:unlink s:missing", ":1");
    expect(fixture, "GETDEL s:getdel", "'v'");
    expect(fixture, "EXPIRE s:expire 0", ":1");
    expect(fixture, "RENAME s:renamed s:new", "+OK");
    assert_true(bars_a_save(fixture, "s:unlink"));
    assert_true(bars_a_save(fixture, "s:getdel"));
    assert_true(bars_a_save(fixture, "s:expire"));
    assert_true(bars_a_save(fixture, "s:renamed"));

    expect(fixture, "HF.BATCH 2 DEL s:replaced 4 HSET s:replaced f v", "*2 :1 :1");
    expect(fixture, "HDEL s:replaced f", ":1");
    expect(fixture, "SET s:lapsed v PX 1", "+OK");
    pass_time(fixture, 2);
    expect(fixture, "DEL s:lapsed", ":0");
    expect_start(fixture, "HF.BATCH 2 DEL s:new 3 HF.CHECK s:new XX", "-CONFLICT");
    assert_false(bars_a_save(fixture, "s:replaced"));
    assert_false(bars_a_save(fixture, "s:lapsed"));
    assert_false(bars_a_save(fixture, "s:missing"));
    assert_false(bars_a_save(fixture, "s:new"));
}

static void a_create_with_nx_is_never_dropped(void **state)
{
    struct fixture *fixture = *state;
    log_out(fixture);
    static const char *const creates[] = {
        "SET s:1 v NX PX 30000", "SETNX s:1 v",   "MSETNX s:1 v",
        "HF.SET s:1 v NX",       "COPY from s:1", "RENAME from s:1",
    };
    expect(fixture, "SET from v", "+OK");
    for (size_t i = 0; i < HF_COUNT_OF(creates); i++) {
        run(fixture, "%s", creates[i]);
        expect(fixture, "GET s:1", "'v'");
        assert_false(bars_a_save(fixture, "s:1"));
        expect(fixture, "EVAL \"return redis.call('DEL', KEYS[1])\" 1 s:1", ":1");
    }
    assert_int_equal(reported(fixture, "s:", "dropped"), 0);
    assert_true(bars_a_save(fixture, "s:1"));
}

static void an_nx_that_creates_nothing_leaves_the_delete_final(void **state)
{
    struct fixture *fixture = *state;
    log_out(fixture);
    expect(fixture, "SET s:1 v NX PXAT 1", "+OK");
    assert_true(bars_a_save(fixture, "s:1"));
}

static void a_full_store_serves_a_final_delete(void **state)
{
    struct fixture *fixture = *state;
    take_office(fixture, 8, HF_USE_MEMORY_LIMIT);
    log_out(fixture);
    assert_true(bars_a_save(fixture, "s:1"));
}

static void renewals_are_logged_once_for_each_slack(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET s: SLACK 1m", "+OK");
    static const char *const renewals[] = {"EXPIRE s:1 1800", "SETEX s:1 1800 alice",
                                           "GETEX s:1 EX 1800", "SET s:1 alice PX 1800000"};
    expect(fixture, "SETEX s:1 1800 alice", "+OK");
    uint64_t first_index = fixture->last.index;
    for (size_t second = 0; second < 610; second++) {
        pass_time(fixture, 1000);
        run(fixture, "%s", renewals[second % HF_COUNT_OF(renewals)]);
        assert_int_equal(fixture->status, HF_OK);
        assert_in_range(strtoul(run(fixture, "PTTL s:1") + 1, NULL, 10), 1800000, 1860000);
    }
    assert_int_equal(fixture->last.index - first_index, 10);
}

static void slack_stretches_only_a_deadline_that_moves_later(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET s: SLACK 1m", "+OK");
    expect(fixture, "SET s:1_LOCK me NX PX 30000", "+OK");
    expect(fixture, "TTL s:1_LOCK", ":30");
    expect(fixture, "HSET s:2 f v", ":1");
    expect(fixture, "EXPIRE s:2 100", ":1");
    expect(fixture, "TTL s:2", ":100");
    expect(fixture, "EXPIRE s:2 200", ":1");
    expect_unlogged(fixture, "EXPIRE s:2 260", ":1");
    expect(fixture, "TTL s:2", ":260");
    expect(fixture, "EXPIRE s:2 5", ":1");
    expect(fixture, "TTL s:2", ":5");
    expect(fixture, "SETEX s:1_LOCK 50 us", "+OK");
    expect(fixture, "GET s:1_LOCK", "'us'");
    expect(fixture, "TTL s:1_LOCK", ":50");
}

/* The reply that a member makes up for a renewal whose answer was lost, or NULL if it never would.
 */
static const char *lost_reply(struct fixture *fixture, struct hf_words words)
{
    hf_buffer_clear(&fixture->reply);
    struct hf_reply reply = {&hf_resp_encoder, HF_DIALECT_RESP2, .out = &fixture->reply};
    struct hf_call call = {.words = words, .reply = &reply, .host = &fixture->host};
    const struct hf_command *declined = hf_command_declined(fixture_receive(fixture, &call));
    if (declined == NULL)
        return NULL;
    call.txn = fixture_begin(fixture);
    hf_command_run(declined, &call);
    *hf_buffer_reserve(&fixture->reply, 1) = '\0';
    return hf_buffer_data(&fixture->reply);
}

static void a_renewal_may_go_without_a_receipt_only_if_its_reply_is_known(void **state)
{
    struct fixture *fixture = *state;
    struct hf_slice expire[] = {HF_LITERAL("EXPIRE"), HF_LITERAL("s:1"), HF_LITERAL("60")};
    struct hf_slice set[] = {HF_LITERAL("SET"), HF_LITERAL("s:1"), HF_LITERAL("v"),
                             HF_LITERAL("EX"),  HF_LITERAL("60"),  HF_LITERAL("GET")};
    assert_null(lost_reply(fixture, (struct hf_words){expire, 3}));
    expect(fixture, "SPACE.SET s: SLACK 1m", "+OK");
    tend(fixture);
    assert_string_equal(lost_reply(fixture, (struct hf_words){expire, 3}), ":1\r\n");
    assert_string_equal(lost_reply(fixture, (struct hf_words){set, 5}), "+OK\r\n");
    assert_null(lost_reply(fixture, (struct hf_words){set, 6}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_write_without_a_deadline_gets_the_default),
        FIXTURE_TEST(a_late_save_is_answered_dropped_and_counted),
        FIXTURE_TEST(the_rest_of_a_request_with_a_late_save_stands),
        FIXTURE_TEST(a_delete_is_final_for_its_time_and_its_database),
        FIXTURE_TEST(only_a_client_s_delete_is_final),
        FIXTURE_TEST(a_create_with_nx_is_never_dropped),
        FIXTURE_TEST(an_nx_that_creates_nothing_leaves_the_delete_final),
        FIXTURE_TEST(a_full_store_serves_a_final_delete),
        FIXTURE_TEST(renewals_are_logged_once_for_each_slack),
        FIXTURE_TEST(slack_stretches_only_a_deadline_that_moves_later),
        FIXTURE_TEST(a_renewal_may_go_without_a_receipt_only_if_its_reply_is_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
