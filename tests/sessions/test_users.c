/* One user's sessions: the list, revoking, and caps. */
#include <ctype.h>
#include <stdio.h>

#include "proto/session_limits.h"
#include "tests/sessions/support.h"

static void the_list_has_handles_and_the_fields_asked_for(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.LIST ann", "*0");
    expect(f, "SESSION.CREATE FIELDS device tablet" C, "+OK");
    expect(f, "SESSION.CREATE USER ann FIELDS device phone secret s" A, "+OK");
    expect(f, "SESSION.CREATE USER Ann FIELDS device other" B, "+OK");
    expect(f, "SESSION.ROTATE" C "USER ann" D, "+OK");
    struct text first = handle_of(f, A);

    const char *list = run(f, "SESSION.LIST ann FIELDS device");
    assert_contains(list, "*2 %9 'user' 'ann' 'version' '3.2' 'fields' %1 'device' 'phone'");
    assert_contains(list, ":0 %9 'user' 'ann' 'version' '3.1' 'fields' %1 'device' 'tablet'");
    assert_string_equal(value_of(list, "handle").chars, first.chars);
    assert_int_equal(count_of(run(f, "SESSION.LIST ann"), "'fields' %0"), 2);
}

static void a_handle_revokes_only_its_own_users_session(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE USER ann" A, "+OK");
    expect(f, "SESSION.CREATE USER ann" B, "+OK");
    expect(f, "SESSION.CREATE USER bob" C, "+OK");
    struct text handle = handle_of(f, B);
    assert_string_equal(run(f, "SESSION.REVOKE bob %s", handle.chars), ":0");
    assert_string_equal(run(f, "SESSION.REVOKE ann %.31s", handle.chars), ":0");
    expect(f, "SESSION.REVOKE ann \"\"", ":0");

    for (char *at = handle.chars; *at != '\0'; at++)
        *at = (char)toupper((unsigned char)*at);
    assert_string_equal(run(f, "SESSION.REVOKE ann %s", handle.chars), ":1");
    assert_string_equal(run(f, "SESSION.REVOKE ann %s", handle.chars), ":0");
    expect(f, "SESSION.TOUCH" A, ":1");
    expect(f, "SESSION.TOUCH" B, ":0");
    expect_events(f, "created ann, created ann, created bob, ended revoked ann");
}

static void ending_all_but_one_is_one_entry_and_counts_the_living(void **state)
{
    struct fixture *f = *state;
    run(f, "SESSION.CREATE USER ann IDLE 10" NUMBERED, 0);
    expect(f, "SESSION.CREATE USER ann" A, "+OK");
    expect(f, "SESSION.CREATE USER ann" B, "+OK");
    expect(f, "SESSION.CREATE USER ann" C, "+OK");
    expect(f, "SESSION.ROTATE" B "GRACE 1000" D, "+OK");
    pass_time(f, 100);
    uint64_t index = f->last.index;
    expect(f, "SESSION.ENDALL ann EXCEPT" B, ":2");
    assert_int_equal(f->last.index, index + 1);
    expect(f, "SESSION.TOUCH" D, ":1");
    assert_contains(run(f, "SESSION.LIST ann"), "*1 ");
    expect_events(f, "created ann, created ann, created ann, created ann, "
                     "expired idle ann, ended revoked ann, ended revoked ann");
}

static void an_exception_that_is_not_the_users_spares_none(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE USER bob" B, "+OK");
    const char *const exceptions[] = {B, C, "\"\""};
    for (size_t i = 0; i < HF_COUNT_OF(exceptions); i++) {
        expect(f, "SESSION.CREATE USER ann" A, "+OK");
        assert_string_equal(run(f, "SESSION.ENDALL ann EXCEPT %s", exceptions[i]), ":1");
    }
    expect(f, "SESSION.TOUCH" B, ":1");
}

static void a_cap_ends_the_oldest_or_refuses(void **state)
{
    struct fixture *f = *state;
    for (int i = 0; i < 4; i++)
        run(f, "SESSION.CREATE USER ann" NUMBERED, i);
    expect(f, "SESSION.CREATE" A, "+OK");
    expect_error(f, "SESSION.CREATE USER ann CAP 4 REFUSE" B, HF_CONFLICT,
                 "CONFLICT the user is at the cap on sessions, which is 4");
    expect_error(f, "SESSION.ROTATE" A "USER ann CAP 4 REFUSE" B, HF_CONFLICT,
                 "CONFLICT the user is at the cap on sessions, which is 4");

    expect(f, "SESSION.ROTATE" A "USER ann CAP 2" B, "+OK");
    for (int i = 0; i < 4; i++)
        assert_string_equal(run(f, "SESSION.TOUCH" NUMBERED, i), i == 3 ? ":1" : ":0");
    assert_int_equal(count_of(run(f, "SESSION.EVENTS"), "'reason' 'cap'"), 3);

    /* Signing in again takes no second place, and makes a session the newest. */
    assert_string_equal(run(f, "SESSION.ROTATE" NUMBERED "USER ann CAP 2 REFUSE" C, 3), "+OK");
    expect(f, "SESSION.CREATE USER ann CAP 2" D, "+OK");
    expect(f, "SESSION.TOUCH" B, ":0");
    expect(f, "SESSION.TOUCH" C, ":1");
}

static void expired_sessions_do_not_count_against_a_cap(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE USER ann" A, "+OK");
    expect(f, "SESSION.CREATE USER ann IDLE 10" B, "+OK");
    pass_time(f, 12);
    expect(f, "SESSION.CREATE USER ann CAP 2 REFUSE" C, "+OK");
    expect_events(f, "created ann, created ann, expired idle ann, created ann");
}

static void create_the_most(struct fixture *f, const char *options)
{
    for (int i = 0; i < HF_USER_SESSION_LIMIT; i++)
        assert_string_equal(run(f, "SESSION.CREATE USER ann %s" NUMBERED, options, i), "+OK");
}

static void a_user_at_the_limit_needs_a_cap_to_sign_in(void **state)
{
    struct fixture *f = *state;
    create_the_most(f, "");
    expect_error(f, "SESSION.CREATE USER ann" A, HF_TOO_LARGE,
                 "ERR the user has 1024 sessions, which is the limit: end some, or give a cap");
    expect(f, "SESSION.CREATE USER ann CAP 1024" A, "+OK");
    expect(f, "SESSION.ROTATE" A "USER ann" B, "+OK");
    assert_int_equal(count_of(run(f, "SESSION.LIST ann"), "'handle'"), 1024);
    expect(f, "SESSION.ENDALL ann", ":1024");
    assert_nothing_is_left(f);
}

static void sessions_that_expire_together_rewrite_their_users_list_once(void **state)
{
    struct fixture *f = *state;
    create_the_most(f, "IDLE 10");
    checkpoint(f);
    uint64_t index = f->last.index;
    pass_time(f, 12);
    sweep(f);
    assert_int_equal(f->last.index, index + 1);
    assert_nothing_is_left(f);
}

static void a_list_bounds_how_much_it_reads(void **state)
{
    struct fixture *f = *state;
    for (int i = 0; i < 257; i++) {
        char digest[32];
        snprintf(digest, sizeof(digest), NUMBERED, i);
        run_with_filler(f, "SESSION.CREATE USER ann FIELDS device phone big", 262000, digest);
    }
    expect_error(f, "SESSION.LIST ann FIELDS device", HF_TOO_LARGE,
                 "ERR the user's sessions hold more than 64 MiB: list them without FIELDS");
    assert_int_equal(count_of(run(f, "SESSION.LIST ann"), "'handle'"), 257);

    expect(f, "SESSION.CREATE USER ann CAP 3" A, "+OK");
    assert_int_equal(count_of(run(f, "SESSION.LIST ann FIELDS device"), "'phone'"), 2);
    f->stop_at_us = 1;
    expect_error(
        f, "SESSION.LIST ann FIELDS device", HF_TOO_LARGE,
        "ERR SESSION.LIST was stopped at its limit of 200 ms (--max-run-time): omit FIELDS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_list_has_handles_and_the_fields_asked_for),
        FIXTURE_TEST(a_handle_revokes_only_its_own_users_session),
        FIXTURE_TEST(ending_all_but_one_is_one_entry_and_counts_the_living),
        FIXTURE_TEST(an_exception_that_is_not_the_users_spares_none),
        FIXTURE_TEST(a_cap_ends_the_oldest_or_refuses),
        FIXTURE_TEST(expired_sessions_do_not_count_against_a_cap),
        FIXTURE_TEST(a_user_at_the_limit_needs_a_cap_to_sign_in),
        FIXTURE_TEST(sessions_that_expire_together_rewrite_their_users_list_once),
        FIXTURE_TEST(a_list_bounds_how_much_it_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
