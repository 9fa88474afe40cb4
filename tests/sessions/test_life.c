/* A session from its start, through renewals and rotations, to its end. */
#include "server/sessions/sessions.h"
#include "tests/sessions/support.h"

static void a_new_session_tells_its_user_fields_and_times(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE" A, "+OK");
    expect(f, "SESSION.GET" A, "%3 'user' nil 'version' '3.1' 'fields' %0");
    expect(f, "session.create absolute 9000 user ann Idle 1000 fields b 2 a 1 b 3" B, "+OK");
    expect(f, "SESSION.GET" B, "%3 'user' 'ann' 'version' '3.2' 'fields' %2 'a' '1' 'b' '3'");
    expect(f, "SESSION.GET" B "FIELDS z b b",
           "%3 'user' 'ann' 'version' '3.2' 'fields' %1 'b' '3'");

    pass_time(f, 40);
    assert_contains(run(f, "SESSION.GET" B "FULL"), "'created_ms' :1800000000000 'ttl_ms' :1060 "
                                                    "'idle_ms' :1000 'absolute_ttl_ms' :8960 "
                                                    "'rotated' :0");
    assert_contains(run(f, "SESSION.GET" A "FULL"),
                    "'idle_ms' :1800000 'absolute_ttl_ms' :43199960");
    assert_int_equal(strlen(handle_of(f, A).chars), HF_HANDLE_LENGTH);
    assert_string_not_equal(handle_of(f, A).chars, handle_of(f, B).chars);
}

static void assert_unknown(struct fixture *f, const char *digest)
{
    static const char *const refused[][2] = {
        {"SET", "a 1"}, {"DEL", "a"},     {"INCR", "a 1"}, {"SAVE", "3.1"},       {"UPDATE", ""},
        {"ROTATE", D},  {"LOCK", "1000"}, {"UNLOCK", "1"}, {"EXTENDLOCK", "1 1"},
    };
    uint64_t index = f->last.index;
    assert_string_equal(run(f, "SESSION.GET %s", digest), "nil");
    assert_string_equal(run(f, "SESSION.TOUCH %s", digest), ":0");
    assert_string_equal(run(f, "SESSION.END %s", digest), ":0");
    for (size_t i = 0; i < HF_COUNT_OF(refused); i++) {
        assert_string_equal(run(f, "SESSION.%s %s %s", refused[i][0], digest, refused[i][1]),
                            "-" NO_SESSION);
        assert_int_equal(f->status, HF_NOT_FOUND);
    }
    assert_int_equal(f->last.index, index);
}

static void an_unknown_malformed_or_ended_id_is_not_found(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE USER ann FIELDS a 1" A, "+OK");
    assert_unknown(f, B);
    assert_unknown(f, "\"\"");
    assert_unknown(f, "AAAAAAAAAAAAAAAAAAAAAAA");
    assert_unknown(f, handle_of(f, A).chars);
    expect(f, "SESSION.END" A, ":1");
    assert_unknown(f, A);
    assert_nothing_is_left(f);
    expect_events(f, "created ann, ended logout ann");
}

static void touches_are_logged_only_when_the_slack_is_used_up(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE" A, "+OK");
    for (int i = 0; i < 1000; i++) {
        pass_time(f, 60);
        expect(f, "SESSION.TOUCH" A, ":1");
    }
    assert_int_equal(f->last.index, 1);
    pass_time(f, 1);
    assert_int_equal(number_of(run(f, "SESSION.GET" A "FULL"), "ttl_ms"), 1860000);
    assert_int_equal(f->last.index, 2);
    assert_contains(run(f, "SESSION.GET" A), "'version' '3.1'");
}

static void every_use_renews_a_session_unless_it_says_not(void **state)
{
    struct fixture *f = *state;
    static const char *const uses[] = {
        "SESSION.GET" A,
        "SESSION.TOUCH" A,
        "SESSION.SET" A "a 1",
        "SESSION.UPDATE" A,
        "SESSION.LOCK" A "9000",
        "SESSION.EXTENDLOCK" A "206158430208 9000",
        "SESSION.UNLOCK" A "206158430208",
        "SESSION.ROTATE" A B,
    };
    expect(f, "SESSION.CREATE USER ann IDLE 1000" A, "+OK");
    for (size_t i = 0; i < HF_COUNT_OF(uses); i++) {
        pass_time(f, 1000);
        run(f, "%s", uses[i]);
        assert_int_equal(f->status, HF_OK);
        assert_int_equal(number_of(run(f, "SESSION.LIST ann"), "ttl_ms"), 1100);
    }
    pass_time(f, 1100);
    assert_int_equal(number_of(run(f, "SESSION.GET" B "NOTOUCH FULL"), "ttl_ms"), 0);
    pass_time(f, 1);
    expect(f, "SESSION.GET" B, "nil");
    expect_events(f, "created ann, expired idle ann");
}

static void nothing_extends_the_absolute_timeout(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE IDLE 1000 ABSOLUTE 2500" A, "+OK");
    pass_time(f, 900);
    expect(f, "SESSION.ROTATE" A "USER ann" B, "+OK");
    pass_time(f, 900);
    expect(f, "SESSION.INCR" B "n 1", ":1");
    uint64_t index = f->last.index;
    pass_time(f, 700);
    expect(f, "SESSION.TOUCH" B, ":1");
    assert_int_equal(f->last.index, index);
    pass_time(f, 1);
    expect(f, "SESSION.TOUCH" B, ":0");
    expect_events(f, "created, expired absolute ann");
}

/* Group time on a new primary may be a little behind the old one's. */
static void an_error_that_says_a_session_expired_logs_that_it_did(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE USER ann IDLE 1000" A, "+OK");
    expect(f, "SESSION.ROTATE" A "GRACE 5000" B, "+OK");
    pass_time(f, 1101);
    expect(f, "SESSION.SET" A "a 1", "-" NO_SESSION);
    f->now_ms -= 10;
    expect(f, "SESSION.GET" B, "nil");
    expect_events(f, "created ann, expired idle ann");
}

static void the_sweep_ends_a_session_with_all_that_it_has(void **state)
{
    struct fixture *f = *state;
    run_with_filler(f, "SESSION.CREATE USER ann IDLE 1000 FIELDS big", 5000, A);
    expect(f, "SESSION.ROTATE" A "GRACE 500" B, "+OK");
    expect(f, "SESSION.LOCK" B "60000", ":206158430208");
    checkpoint(f);
    pass_time(f, 1100);
    sweep(f);
    assert_int_equal(shelf_count(f, HF_SHELF_FIELDS), 1);
    pass_time(f, 1);
    sweep(f);
    assert_nothing_is_left(f);
    expect_events(f, "created ann, expired idle ann");
}

static void a_rotation_has_one_successor_and_keeps_all_but_the_id(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE USER ann FIELDS a 1" A, "+OK");
    struct text handle = handle_of(f, A);
    expect(f, "SESSION.LOCK" A "60000", ":206158430208");
    expect(f, "SESSION.ROTATE" A B, "+OK");
    assert_unknown(f, A);
    assert_string_equal(handle_of(f, B).chars, handle.chars);
    expect(f, "SESSION.UPDATE" B "IFVERSION 3.1 FENCE 206158430208 INCR a 1", "*2 '3.4' *1 :2");
    expect(f, "SESSION.ENDALL ann", ":1");
    assert_nothing_is_left(f);
}

static void an_old_id_works_until_its_grace_is_over_but_cannot_rotate(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE" A, "+OK");
    expect(f, "SESSION.ROTATE" A "GRACE 100" B, "+OK");
    pass_time(f, 100);
    expect_error(f, "SESSION.ROTATE" A C, HF_CONFLICT, "CONFLICT the id has been rotated already");
    expect(f, "SESSION.INCR" A "n 5", ":5");
    expect(f, "SESSION.INCR" B "n 5", ":10");
    assert_int_equal(number_of(run(f, "SESSION.GET" A "FULL"), "rotated"), 1);
    assert_int_equal(number_of(run(f, "SESSION.GET" B "FULL"), "rotated"), 0);
    pass_time(f, 1);
    expect(f, "SESSION.INCR" A "n 5", "-" NO_SESSION);
    f->now_ms -= 1;
    assert_unknown(f, A);

    expect(f, "SESSION.ROTATE" B "GRACE 100" C, "+OK");
    expect(f, "SESSION.END" B, ":1");
    assert_unknown(f, B);
    assert_unknown(f, C);
}

static void signing_in_kills_every_earlier_id(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE FIELDS cart apples" A, "+OK");
    expect(f, "SESSION.ROTATE" A "GRACE 60000" B, "+OK");
    expect_error(f, "SESSION.ROTATE" B "GRACE 1 USER ann" C, HF_INVALID,
                 "ERR USER allows no GRACE: the old id would be signed in too");
    expect(f, "SESSION.ROTATE" B "GRACE 0 USER ann" C, "+OK");
    assert_unknown(f, A);
    assert_unknown(f, B);
    expect(f, "SESSION.GET" C, "%3 'user' 'ann' 'version' '3.1' 'fields' %1 'cart' 'apples'");
    expect_error(f, "SESSION.ROTATE" C "USER bob" D, HF_CONFLICT,
                 "CONFLICT the session is another user's: end it, and create a new one");
}

static void a_chain_of_old_ids_is_followed_only_so_far(void **state)
{
    struct fixture *f = *state;
    run(f, "SESSION.CREATE" NUMBERED, 0);
    for (int i = 0; i <= HF_FORMER_ID_HOP_LIMIT; i++)
        assert_string_equal(run(f, "SESSION.ROTATE" NUMBERED "GRACE 100" NUMBERED, i, i + 1),
                            "+OK");
    assert_string_equal(run(f, "SESSION.TOUCH" NUMBERED, 1), ":1");
    assert_string_equal(run(f, "SESSION.TOUCH" NUMBERED, 0), ":0");
}

static void a_new_digest_must_be_whole_and_unused(void **state)
{
    struct fixture *f = *state;
    expect_error(f, "SESSION.CREATE", HF_INVALID, "ERR the digest of the new id is missing");
    expect_error(f, "SESSION.CREATE short", HF_INVALID,
                 "ERR the digest of a new id must have 24 bytes");
    expect(f, "SESSION.CREATE" A, "+OK");
    expect_error(f, "SESSION.ROTATE" A, HF_INVALID, "ERR the digest of the new id is missing");
    expect_error(f, "SESSION.ROTATE" A A, HF_CONFLICT, "CONFLICT the new id is in use");
    expect(f, "SESSION.ROTATE" A "GRACE 100" B, "+OK");
    expect_error(f, "SESSION.CREATE" A, HF_CONFLICT, "CONFLICT the new id is in use");
    expect_error(f, "SESSION.CREATE" B, HF_CONFLICT, "CONFLICT the new id is in use");

    pass_time(f, 101);
    expect(f, "SESSION.CREATE" A, "+OK");
    assert_string_not_equal(handle_of(f, A).chars, handle_of(f, B).chars);
}

static void bad_options_name_their_cause_and_quote_nothing(void **state)
{
    struct fixture *f = *state;
    static const struct {
        const char *command;
        enum hf_status status;
        const char *cause;
    } cases[] = {
        {"SESSION.CREATE IDLE 0" B, HF_INVALID, "IDLE, in milliseconds, must be"},
        {"SESSION.CREATE IDLE 30m" B, HF_INVALID, "IDLE, in milliseconds, must be"},
        {"SESSION.CREATE IDLE" A B, HF_INVALID, "IDLE, in milliseconds, must be"},
        {"SESSION.CREATE ABSOLUTE -1" B, HF_INVALID, "ABSOLUTE"},
        {"SESSION.CREATE ABSOLUTE 315619200001" B, HF_TOO_LARGE, "from 1 to 315619200000"},
        {"SESSION.CREATE IDLE 1 IDLE 1" B, HF_INVALID, "syntax"},
        {"SESSION.CREATE USER" B, HF_INVALID, "syntax"},
        {"SESSION.CREATE USER a USER a" B, HF_INVALID, "syntax"},
        {"SESSION.CREATE USER \"\"" B, HF_INVALID, "may not be empty"},
        {"SESSION.CREATE CAP 1" B, HF_INVALID, "CAP needs USER"},
        {"SESSION.CREATE USER a REFUSE" B, HF_INVALID, "REFUSE needs CAP"},
        {"SESSION.CREATE USER a CAP 0" B, HF_INVALID, "CAP must be"},
        {"SESSION.CREATE USER a CAP 1025" B, HF_TOO_LARGE, "from 1 to 1024"},
        {"SESSION.CREATE FIELDS a" B, HF_INVALID, "has no value"},
        {"SESSION.CREATE GRACE 1" B, HF_INVALID, "syntax"},
        {"SESSION.ROTATE" A "GRACE 3600001" B, HF_TOO_LARGE, "from 0 to 3600000"},
        {"SESSION.ROTATE" A "GRACE 0 GRACE 0" B, HF_INVALID, "syntax"},
        {"SESSION.ROTATE" A "IDLE 5" B, HF_INVALID, "syntax"},
        {"SESSION.GET" A A, HF_INVALID, "syntax"},
        {"SESSION.ENDALL ann" A, HF_INVALID, "syntax"},
        {"SESSION.ENDALL ann BUT" A, HF_INVALID, "syntax"},
        {"SESSION.LIST ann" A, HF_INVALID, "syntax"},
        {"SESSION.GTE" A, HF_INVALID, "unknown command 'SESSION.GTE'"},
        {"session get" A, HF_INVALID, "unknown command 'session'"},
        {"HF.BATCH 2 SESSION.ROTATE" A, HF_INVALID, "not allowed in a batch"},
    };
    expect(f, "SESSION.CREATE USER ann" A, "+OK");
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++) {
        const char *reply = run(f, "%s", cases[i].command);
        assert_contains(reply, cases[i].cause);
        assert_null(strstr(reply, "AAAA"));
        assert_int_equal(f->status, cases[i].status);
    }
    assert_int_equal(f->last.index, 1);
}

static void commands_on_keys_do_not_see_sessions(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE USER ann" A, "+OK");
    expect(f, "LOCK.ACQUIRE job 1000", ":206158430208");
    expect(f, "DBSIZE", ":0");
    expect(f, "KEYS *", "*0");
    expect(f, "SCAN 0", "*2 '0' *0");
    expect(f, "SET k v", "+OK");
    expect(f, "FLUSHALL", "+OK");
    expect(f, "SELECT 5", "+OK");
    expect(f, "SESSION.TOUCH" A, ":1");
    expect(f, "LOCK.CHECK job 206158430208", "+OK");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_new_session_tells_its_user_fields_and_times),
        FIXTURE_TEST(an_unknown_malformed_or_ended_id_is_not_found),
        FIXTURE_TEST(touches_are_logged_only_when_the_slack_is_used_up),
        FIXTURE_TEST(every_use_renews_a_session_unless_it_says_not),
        FIXTURE_TEST(nothing_extends_the_absolute_timeout),
        FIXTURE_TEST(an_error_that_says_a_session_expired_logs_that_it_did),
        FIXTURE_TEST(the_sweep_ends_a_session_with_all_that_it_has),
        FIXTURE_TEST(a_rotation_has_one_successor_and_keeps_all_but_the_id),
        FIXTURE_TEST(an_old_id_works_until_its_grace_is_over_but_cannot_rotate),
        FIXTURE_TEST(signing_in_kills_every_earlier_id),
        FIXTURE_TEST(a_chain_of_old_ids_is_followed_only_so_far),
        FIXTURE_TEST(a_new_digest_must_be_whole_and_unused),
        FIXTURE_TEST(bad_options_name_their_cause_and_quote_nothing),
        FIXTURE_TEST(commands_on_keys_do_not_see_sessions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
