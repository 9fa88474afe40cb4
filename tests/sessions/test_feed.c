/* The feed of events: pages, positions, and every way to a gap. */
#include "server/sessions/feed.h"
#include "tests/sessions/support.h"

static void create(struct fixture *f, const char *user)
{
    assert_string_equal(run(f, "SESSION.CREATE USER %s" NUMBERED, user, (int)f->last.index), "+OK");
}

static struct text now(struct fixture *f)
{
    return value_of(run(f, "SESSION.EVENTS FROM now"), "next");
}

/* Returns the next position, from which there must be no gap. */
static struct text assert_page(struct fixture *f, const char *from, bool gap, const char *events)
{
    const char *reply = run(f, "SESSION.EVENTS FROM %s", from);
    struct text next = value_of(reply, "next");
    assert_int_equal(number_of(reply, "gap"), gap);
    assert_string_equal(events_in_brief(f), events);
    assert_int_equal(number_of(run(f, "SESSION.EVENTS FROM %s", next.chars), "gap"), 0);
    return next;
}

/* A test replays those that an async failover would have kept. */
static void lose_every_entry(struct fixture *f)
{
    f->last.index = hf_store_roll_back(f->store, 0);
    assert_int_equal(f->last.index, 0);
}

static void an_event_says_what_happened_to_whom_and_when(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.EVENTS", "%3 'next' '0-0-0' 'gap' :0 'events' *0");
    expect(f, "SESSION.CREATE" A, "+OK");
    struct text handle = handle_of(f, A);
    pass_time(f, 7);
    expect(f, "SESSION.ROTATE" A "USER ann" B, "+OK");
    expect(f, "SESSION.END" B, ":1");
    pass_time(f, 100);

    struct hf_buffer expected = {0};
    hf_buffer_printf(&expected,
                     "%%3 'next' '5000-3-2' 'gap' :0 'events' *2 "
                     "%%6 'position' '5000-3-1' 'event' 'created' 'reason' '' 'handle' '%s' "
                     "'user' nil 'time_ms' :1800000000000 "
                     "%%6 'position' '5000-3-2' 'event' 'ended' 'reason' 'logout' 'handle' '%s' "
                     "'user' 'ann' 'time_ms' :1800000000007",
                     handle.chars, handle.chars);
    assert_slice_equal(hf_slice_of_text(run(f, "SESSION.EVENTS FROM 0-0-0")),
                       hf_buffer_view(&expected));
    hf_buffer_free(&expected);
}

static void pages_follow_each_other_across_epochs(void **state)
{
    struct fixture *f = *state;
    create(f, "a");
    create(f, "b");
    f->last.epoch = 5;
    create(f, "c");
    struct text next = value_of(run(f, "SESSION.EVENTS COUNT 2 FROM \"\""), "next");
    assert_string_equal(events_in_brief(f), "created a, created b");
    next = assert_page(f, next.chars, false, "created c");
    assert_string_equal(next.chars, now(f).chars);
    assert_string_equal(assert_page(f, next.chars, false, "").chars, next.chars);
}

static void only_an_empty_page_from_a_fixed_place_waits(void **state)
{
    struct fixture *f = *state;
    run(f, "SESSION.EVENTS WAIT 100");
    assert_int_equal(f->hope.topic, hf_feed_topic());
    create(f, "a");
    run(f, "SESSION.EVENTS FROM %s WAIT 100", now(f).chars);
    assert_int_equal(f->hope.topic, hf_feed_topic());
    run(f, "SESSION.EVENTS WAIT 100");
    assert_int_equal(f->hope.topic, 0);
    run(f, "SESSION.EVENTS FROM NOW WAIT 100");
    assert_int_equal(f->hope.topic, 0);

    pass_time(f, HF_FEED_AGE_LIMIT_MS + 1);
    assert_contains(run(f, "SESSION.EVENTS FROM 0-0-0 WAIT 100"), "'gap' :1 'events' *0");
    assert_int_equal(f->hope.topic, 0);
}

static void a_position_that_a_failover_lost_resumes_at_the_new_epoch(void **state)
{
    struct fixture *f = *state;
    create(f, "kept");
    struct text kept = now(f);
    create(f, "lost");
    create(f, "lost");
    struct text lost = now(f);

    lose_every_entry(f);
    create(f, "kept");
    f->last.epoch = 4;
    assert_page(f, lost.chars, true, "");
    create(f, "x");
    assert_page(f, lost.chars, true, "created x");
    create(f, "y"); /* It has the number of the lost one. */
    assert_page(f, lost.chars, true, "created x, created y");
    create(f, "z");
    assert_page(f, lost.chars, true, "created x, created y, created z");
    assert_page(f, kept.chars, false, "created x, created y, created z");
}

static void a_position_from_elsewhere_resumes_at_the_oldest(void **state)
{
    struct fixture *f = *state;
    assert_page(f, "5000-3-1", true, "");
    create(f, "a");
    create(f, "b");
    f->last.epoch = 4;
    create(f, "c");
    static const char *const strangers[] = {
        "4999-3-1",
        "4999-4-3",
        "5000-4-4",
        "5000-9-1",
        "5000-3-0",
        "5000-2-1",
        "5000-4-18446744073709551615",
    };
    for (size_t i = 0; i < HF_COUNT_OF(strangers); i++)
        assert_page(f, strangers[i], true, "created a, created b, created c");
}

static void events_go_after_a_week_and_leave_a_gap(void **state)
{
    struct fixture *f = *state;
    create(f, "a");
    struct text after_a = now(f);
    create(f, "b");
    struct text after_b = now(f);
    pass_time(f, 1);
    f->last.epoch = 4;
    create(f, "c");
    pass_time(f, HF_FEED_AGE_LIMIT_MS);

    assert_page(f, after_a.chars, true, "created c");
    assert_page(f, after_b.chars, false, "created c");
    assert_page(f, "\"\"", false, "created c");
}

static void the_oldest_events_give_way_to_new_ones(void **state)
{
    struct fixture *f = *state;
    enum {
        PER_ENTRY = 1 << 12
    };
    create(f, "a");
    struct text after_a = now(f);
    create(f, "b");
    struct text after_b = now(f);
    for (uint64_t appended = 0; appended < HF_FEED_LENGTH_LIMIT; appended += PER_ENTRY) {
        struct hf_txn *txn = fixture_begin(f);
        for (int i = 0; i < PER_ENTRY; i++)
            hf_feed_append(txn, HF_CAUSE_IDLE, &(struct hf_handle){0}, HF_LITERAL(""), NULL);
        fixture_commit(f, txn);
    }
    assert_int_equal(shelf_count(f, HF_SHELF_EVENTS), HF_FEED_LENGTH_LIMIT);
    assert_contains(run(f, "SESSION.EVENTS FROM %s COUNT 1", after_a.chars), "-3-3' 'gap' :1");
    assert_contains(run(f, "SESSION.EVENTS FROM %s COUNT 1", after_b.chars), "-3-3' 'gap' :0");
    assert_contains(run(f, "SESSION.EVENTS"), "-3-102' 'gap' :0 'events' *100 ");
}

static void bad_arguments_are_refused(void **state)
{
    struct fixture *f = *state;
    static const char *const malformed[] = {"soon", "1-2", "1-2-", "-1-2-3", "1-2-3-4", "3.1"};
    for (size_t i = 0; i < HF_COUNT_OF(malformed); i++)
        assert_string_equal(run(f, "SESSION.EVENTS FROM %s", malformed[i]),
                            "-ERR invalid position: expected one that the feed gave, or 'now'");
    expect_error(f, "SESSION.EVENTS COUNT 0", HF_INVALID,
                 "ERR COUNT must be a whole number from 1 to 1000");
    expect_error(f, "SESSION.EVENTS COUNT 1001", HF_TOO_LARGE,
                 "ERR COUNT must be a whole number from 1 to 1000");
    expect_error(f, "SESSION.EVENTS WAIT 5 COUNT 1", HF_INVALID, "ERR syntax error");
    expect_error(f, "SESSION.EVENTS FROM", HF_INVALID, "ERR syntax error");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(an_event_says_what_happened_to_whom_and_when),
        FIXTURE_TEST(pages_follow_each_other_across_epochs),
        FIXTURE_TEST(only_an_empty_page_from_a_fixed_place_waits),
        FIXTURE_TEST(a_position_that_a_failover_lost_resumes_at_the_new_epoch),
        FIXTURE_TEST(a_position_from_elsewhere_resumes_at_the_oldest),
        FIXTURE_TEST(events_go_after_a_week_and_leave_a_gap),
        FIXTURE_TEST(the_oldest_events_give_way_to_new_ones),
        FIXTURE_TEST(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
