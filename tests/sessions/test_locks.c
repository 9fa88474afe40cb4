/* Locks: leases, tokens, and what a waiter hopes for. The fixture's epoch is 3. */
#include "proto/topic.h"
#include "server/sessions/locks.h"
#include "tests/sessions/support.h"

#define FIRST "206158430208" /* 3 << 36 */
#define SECOND "206158430209"
#define HELD "CONFLICT the lock is held"
#define NOT_HOLDER "CONFLICT the token does not hold the lock"

static void only_the_holder_checks_extends_and_releases(void **state)
{
    struct fixture *f = *state;
    expect_error(f, "LOCK.CHECK job 0", HF_CONFLICT, NOT_HOLDER);
    expect(f, "LOCK.ACQUIRE job 100", ":" FIRST);
    expect(f, "LOCK.ACQUIRE other 100", ":" SECOND);
    expect_error(f, "LOCK.ACQUIRE job 100", HF_CONFLICT, HELD);
    expect_error(f, "LOCK.CHECK job " SECOND, HF_CONFLICT, NOT_HOLDER);
    expect_error(f, "LOCK.EXTEND job " SECOND " 100", HF_CONFLICT, NOT_HOLDER);
    expect_error(f, "LOCK.RELEASE job " SECOND, HF_CONFLICT, NOT_HOLDER);

    pass_time(f, 100);
    expect(f, "LOCK.EXTEND job " FIRST " 50", "+OK");
    pass_time(f, 50);
    expect(f, "LOCK.CHECK job " FIRST, "+OK");
    expect(f, "LOCK.RELEASE job " FIRST, "+OK");
    expect_error(f, "LOCK.RELEASE job " FIRST, HF_CONFLICT, NOT_HOLDER);
}

static void a_lapse_that_was_reported_is_in_the_log(void **state)
{
    struct fixture *f = *state;
    expect(f, "LOCK.ACQUIRE job 100", ":" FIRST);
    pass_time(f, 101);
    expect(f, "LOCK.EXTEND job " FIRST " 100", "-" NOT_HOLDER);
    f->now_ms -= 10;
    expect(f, "LOCK.CHECK job " FIRST, "-" NOT_HOLDER);
    expect(f, "LOCK.ACQUIRE job 100", ":" SECOND);
}

static void a_new_epoch_starts_beyond_any_token_that_was_lost(void **state)
{
    struct fixture *f = *state;
    expect(f, "LOCK.ACQUIRE a 100", ":" FIRST);
    f->last.epoch = 4;
    expect(f, "LOCK.CHECK a " FIRST, "+OK");
    expect(f, "LOCK.ACQUIRE b 100", ":274877906944");
    expect(f, "LOCK.ACQUIRE c 100", ":274877906945");
}

static void a_waiter_hopes_for_a_change_or_the_end_of_the_lease(void **state)
{
    struct fixture *f = *state;
    struct hf_lock_key room;
    struct hf_slice key = hf_lock_key_of_name(HF_LITERAL("WAIT"), &room);
    expect(f, "LOCK.ACQUIRE WAIT 100 WAIT 500", ":" FIRST);
    assert_int_equal(f->hope.topic, 0);
    expect(f, "LOCK.ACQUIRE WAIT 100", "-" HELD);
    assert_int_equal(f->hope.topic, 0);
    expect(f, "LOCK.ACQUIRE WAIT 100 wait 500", "-" HELD);
    assert_int_equal(f->hope.topic, hf_topic_of(HF_SHELF_LOCKS, key));

    f->now_ms = f->hope.retry_at_ms - 1;
    expect(f, "LOCK.ACQUIRE WAIT 100 WAIT 500", "-" HELD);
    f->now_ms++;
    expect(f, "LOCK.ACQUIRE WAIT 100 WAIT 500", ":" SECOND);
}

static void a_former_holders_write_is_refused(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE" A, "+OK");
    expect(f, "SESSION.LOCK" A "100", ":" FIRST);
    expect(f, "SESSION.UPDATE" A "FENCE " FIRST " SET by first", "*2 '3.3' *0");
    pass_time(f, 101);
    expect(f, "SESSION.UPDATE" A "FENCE " FIRST " SET by late", "-" NOT_HOLDER);
    expect(f, "SESSION.LOCK" A "100", ":" SECOND);
    expect_error(f, "SESSION.UPDATE" A "FENCE " FIRST " SET by late", HF_CONFLICT, NOT_HOLDER);
    expect_error(f, "SESSION.UNLOCK" A FIRST, HF_CONFLICT, NOT_HOLDER);
    assert_contains(run(f, "SESSION.GET" A), "'by' 'first'");
}

static void a_check_guards_a_batch(void **state)
{
    struct fixture *f = *state;
    expect(f, "LOCK.ACQUIRE job 100", ":" FIRST);
    expect(f, "HF.BATCH 3 SET k one 3 LOCK.RELEASE job " FIRST, "*2 +OK +OK");
    expect_error(f, "HF.BATCH 3 SET k two 3 LOCK.CHECK job " FIRST, HF_CONFLICT,
                 NOT_HOLDER " (command 2 of the batch)");
    expect(f, "GET k", "'one'");
}

static void a_claim_takes_the_lock_only_for_a_key_that_is_not_fresh(void **state)
{
    struct fixture *f = *state;
    expect(f, "HF.CLAIM k 0 job 100", ":" FIRST);
    expect(f, "HF.CLAIM k 0 job 100 WAIT 500", "-" HELD);
    assert_int_equal(f->hope.retry_at_ms, f->now_ms + 101);
    expect(f, "SET k v", "+OK");
    expect(f, "HF.CLAIM k 50 job 100 WAIT 500", "nil");
    expect(f, "HF.BATCH 3 PEXPIRE k 50 3 LOCK.RELEASE job " FIRST, "*2 :1 +OK");
    expect(f, "HF.CLAIM k 50 job 100", "nil");
    pass_time(f, 1);
    expect(f, "HF.CLAIM k 50 job 100", ":" SECOND);

    expect_error(f, "HF.CLAIM k 0 job 100 SOON", HF_INVALID, "ERR syntax error");
    assert_contains(run(f, "HF.CLAIM k -1 job 100"), "-ERR the stale time");
}

static void no_name_reaches_a_sessions_lock(void **state)
{
    struct hf_handle handle = {"0123456789abcdef"};
    struct hf_lock_key rooms[2];
    struct hf_slice key = hf_lock_key_of_session(&handle, &rooms[0]);
    (void)state;
    for (size_t skipped = 0; skipped <= key.size; skipped++)
        assert_false(
            hf_slice_equal(key, hf_lock_key_of_name(hf_slice_skip(key, skipped), &rooms[1])));
}

static void bad_arguments_are_refused(void **state)
{
    struct fixture *f = *state;
    expect_error(f, "LOCK.ACQUIRE job 0", HF_INVALID,
                 "ERR the lease, in milliseconds, must be a whole number from 1 to 86400000");
    expect_error(f, "SESSION.LOCK" A "86400001", HF_TOO_LARGE,
                 "ERR the lease, in milliseconds, must be a whole number from 1 to 86400000");
    expect_error(f, "LOCK.ACQUIRE job 1 WAIT 3600001", HF_TOO_LARGE,
                 "ERR WAIT, in milliseconds, must be a whole number from 0 to 3600000");
    expect_error(f, "LOCK.ACQUIRE job 1 WAIT", HF_INVALID, "ERR syntax error");
    expect_error(f, "LOCK.ACQUIRE job 1 WAIT 1 WAIT 1", HF_INVALID, "ERR syntax error");
    expect_error(f, "LOCK.RELEASE job mine", HF_INVALID,
                 "ERR invalid token: expected the number that came with the lock");
    assert_string_equal(run_with_filler(f, "LOCK.ACQUIRE", 1025, "1"),
                        "-ERR a lock's name has 1025 bytes; the limit is 1024");
    assert_string_equal(run_with_filler(f, "LOCK.ACQUIRE", 1024, "1"), ":" FIRST);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(only_the_holder_checks_extends_and_releases),
        FIXTURE_TEST(a_lapse_that_was_reported_is_in_the_log),
        FIXTURE_TEST(a_new_epoch_starts_beyond_any_token_that_was_lost),
        FIXTURE_TEST(a_waiter_hopes_for_a_change_or_the_end_of_the_lease),
        FIXTURE_TEST(a_former_holders_write_is_refused),
        FIXTURE_TEST(a_check_guards_a_batch),
        FIXTURE_TEST(a_claim_takes_the_lock_only_for_a_key_that_is_not_fresh),
        FIXTURE_TEST(no_name_reaches_a_sessions_lock),
        FIXTURE_TEST(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
