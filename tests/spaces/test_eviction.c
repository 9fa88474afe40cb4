/* What goes when a space or the store is full, and what never does. */
#include "support.h"

static void lru_evicts_what_was_used_longest_ago(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET c: MAX-DATA 500 EVICT lru", "+OK");
    fill(fixture, "c:", 0, 5, 100);
    expect_unlogged(fixture, "GETRANGE c:00000 0 0", "'0'");
    expect_unlogged(fixture, "TOUCH c:00001", ":1");
    expect_unlogged(fixture, "EXISTS c:00002", ":1");
    fill(fixture, "c:", 5, 2, 100);
    expect(fixture, "KEYS *", "*5 'c:00000' 'c:00001' 'c:00004' 'c:00005' 'c:00006'");
    assert_int_equal(reported(fixture, "c:", "evicted"), 2);
    assert_int_equal(fixture->stats.evicted_key_count, 2);
}

static void lfu_outlasts_a_scan_and_follows_a_change_of_fashion(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET c: MAX-DATA 1100 EVICT lfu", "+OK");
    for (int round = 0; round < 40; round++)
        fill(fixture, "c:", 0, 10, 100);
    fill(fixture, "c:", 100, 500, 100);
    assert_int_equal(count_present(fixture, "c:", 0, 10), 10);
    for (int round = 0; round < 1000; round++)
        fill(fixture, "c:", 10, 10, 100);
    assert_int_equal(count_present(fixture, "c:", 10, 10), 10);
}

static void random_keeps_some_old_keys_and_loses_some_new(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET c: MAX-DATA 100000 EVICT random", "+OK");
    fill(fixture, "c:", 0, 2000, 100);
    expect(fixture, "DBSIZE", ":1000");
    assert_in_range(count_present(fixture, "c:", 0, 1000), 200, 600);
}

static void a_write_that_cannot_fit_loses_nothing(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET kept: MAX-DATA 200", "+OK");
    expect(fixture, "SPACE.SET c: MAX-DATA 300 EVICT lru", "+OK");
    fill(fixture, "kept:", 0, 2, 100);
    fill(fixture, "c:", 0, 3, 100);
    uint64_t index = fixture->last.index;
    expect_error(fixture, "SET kept:x v", HF_FULL,
                 "OOM command not allowed when the space 'kept:' is full: it would add 7 bytes to "
                 "200, and its max-data is 200; nothing changed, so remove data, raise that or let "
                 "it evict");
    assert_starts_with(run(fixture, "SET c:00002 %0300d", 0), "-OOM");
    assert_starts_with(run(fixture, "MSET c:00001 %0150d c:00002 %0150d", 0, 0), "-OOM");
    expect_start(fixture, "MSET c:x v kept:x v", "-OOM");
    assert_int_equal(fixture->last.index, index);
    assert_int_equal(fixture->stats.evicted_key_count, 0);

    fill(fixture, "kept:", 0, 2, 100);
    fill(fixture, "c:", 3, 1, 100);
    expect(fixture, "KEYS c:*", "*3 'c:00001' 'c:00002' 'c:00003'");
}

static void a_key_that_grows_does_not_evict_itself(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET c: MAX-DATA 300 EVICT lru", "+OK");
    fill(fixture, "c:", 0, 3, 100);
    fill(fixture, "c:", 0, 1, 250);
    expect(fixture, "KEYS *", "*1 'c:00000'");
}

static void an_eviction_aborts_a_watch(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET c: MAX-DATA 100 EVICT lru", "+OK");
    fill(fixture, "c:", 0, 1, 100);
    expect(fixture, "WATCH c:00000", "+OK");
    fill(fixture, "c:", 1, 1, 100);
    assert_int_equal(fixture->watches.count, 0);
}

static void a_new_primary_first_evicts_what_it_has_not_seen_used(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET c: MAX-DATA 200000 EVICT lru", "+OK");
    fill(fixture, "c:", 0, 2000, 100);
    take_office(fixture, 0, HF_USE_MEMORY_LIMIT);
    fill(fixture, "c:", 0, 100, 100);
    fill(fixture, "c:", 2000, 1900, 100);
    assert_int_equal(count_present(fixture, "c:", 0, 100), 100);
    assert_int_equal(count_present(fixture, "c:", 100, 1900), 0);
}

static void a_lower_limit_is_reached_in_slices_while_writes_go_on(void **state)
{
    struct fixture *fixture = *state;
    fill(fixture, "c:", 0, 20000, 20);
    expect(fixture, "SPACE.SET c: MAX-DATA 2000 EVICT lru", "+OK");
    fill(fixture, "c:", 20000, 1, 20);
    assert_true(tend_once(fixture));
    assert_in_range(fixture->stats.evicted_key_count, 1, 8193);
    tend(fixture);
    expect(fixture, "DBSIZE", ":100");
    assert_int_equal(reported(fixture, "c:", "data_size"), 2000);
}

static void a_huge_write_is_asked_to_come_again(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET c: MAX-DATA 100000 EVICT lru", "+OK");
    fill(fixture, "c:", 0, 10000, 10);
    expect_error(fixture, "SETRANGE c:huge 89993 x", HF_REFUSED, "TRYAGAIN");
    tend(fixture);
    expect(fixture, "SETRANGE c:huge 89993 x", ":89994");
    assert_int_equal(count_present(fixture, "c:", 9000, 1000), 1000);
}

static void a_flushed_cache_fills_and_evicts_as_a_new_one(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET c: MAX-DATA 100000 EVICT lru", "+OK");
    fill(fixture, "c:", 0, 10000, 10);
    expect(fixture, "FLUSHALL", "+OK");
    fill(fixture, "c:", 10000, 101, 1000);
    assert_int_equal(count_present(fixture, "c:", 10001, 100), 100);
}

static void keys_that_were_sheltered_are_evicted_once_they_are_not(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET c: MAX-DATA 500 EVICT lru", "+OK");
    fill(fixture, "c:pin:", 0, 5, 100);
    expect(fixture, "SPACE.SET c:pin:", "+OK");
    fill(fixture, "c:", 0, 20, 100);
    assert_int_equal(count_present(fixture, "c:pin:", 0, 5), 5);
    expect(fixture, "SPACE.REMOVE c:pin:", ":1");
    tend(fixture);
    assert_int_equal(count_present(fixture, "c:pin:", 0, 5), 0);
    assert_int_equal(count_present(fixture, "c:", 15, 5), 5);
}

/* Commands get a digest where a client gives an id. */
static const char *create_session(struct fixture *fixture, size_t number, const char *options)
{
    return run(fixture, "SESSION.CREATE %s %024zu", options, number);
}

static size_t count_sessions(struct fixture *fixture, size_t first, size_t count)
{
    size_t present = 0;
    for (size_t i = first; i < first + count; i++)
        present += strcmp(run(fixture, "SESSION.TOUCH %024zu", i), ":1") == 0;
    return present;
}

static void a_full_store_gives_up_caches_then_guests_then_nothing(void **state)
{
    struct fixture *fixture = *state;
    take_office(fixture, 20000, HF_USE_MEMORY_LIMIT);
    expect(fixture, "SPACE.SET c: EVICT lru", "+OK");
    expect(fixture, "SPACE.SET kept:", "+OK");
    fill(fixture, "kept:", 0, 10, 100);
    fill(fixture, "c:", 0, 50, 100);
    for (size_t i = 0; i < 30; i++)
        assert_string_equal(create_session(fixture, i, i < 10 ? "USER alice" : ""), "+OK");
    take_office(fixture, 20000, HF_USE_MEMORY_LIMIT);

    size_t plain_count = 0;
    while (fixture->stats.evicted_session_count == 0) {
        assert_int_equal(count_sessions(fixture, 10, 1), 1);
        fill(fixture, "plain:", plain_count++, 1, 100);
    }
    assert_int_equal(count_present(fixture, "c:", 0, 50), 0);
    assert_int_equal(count_sessions(fixture, 10, 1), 1);
    while (strcmp(run(fixture, "SET plain:%05zu %089d", plain_count, 0), "+OK") == 0)
        plain_count++;
    assert_int_equal(fixture->status, HF_FULL);
    assert_int_equal(fixture->stats.evicted_session_count, 20);
    assert_int_equal(count_sessions(fixture, 0, 10), 10);
    assert_int_equal(count_present(fixture, "kept:", 0, 10), 10);
    assert_int_equal(count_present(fixture, "plain:", 0, plain_count), plain_count);
    assert_non_null(strstr(run(fixture, "SESSION.EVENTS"), "'event' 'ended' 'reason' 'evicted'"));
}

static void a_guest_who_signs_in_is_safe(void **state)
{
    struct fixture *fixture = *state;
    take_office(fixture, 2000, HF_USE_MEMORY_LIMIT);
    assert_string_equal(create_session(fixture, 0, ""), "+OK");
    assert_string_equal(run(fixture, "SESSION.ROTATE %024d USER alice %024d", 0, 1), "+OK");
    for (size_t i = 2; i < 100; i++)
        assert_string_equal(create_session(fixture, i, ""), "+OK");
    assert_int_equal(count_sessions(fixture, 1, 1), 1);
    assert_int_equal(count_sessions(fixture, 2, 50), 0);
    assert_int_equal(count_sessions(fixture, 90, 10), 10);
}

static void a_guest_among_many_users_is_searched_for_in_slices(void **state)
{
    struct fixture *fixture = *state;
    for (size_t i = 0; i < 17000; i++)
        assert_string_equal(run(fixture, "SESSION.CREATE USER %zu %024zu", i, i), "+OK");
    assert_string_equal(create_session(fixture, 17000, ""), "+OK");
    take_office(fixture, hf_store_data_size(fixture->store), HF_USE_MEMORY_LIMIT);
    expect_error(fixture, "SET k v", HF_REFUSED, "TRYAGAIN");
    tend(fixture);
    assert_int_equal(fixture->stats.evicted_session_count, 0);
    expect(fixture, "SET k v", "+OK");
    expect_start(fixture, "SETRANGE k 500 v", "-OOM");
    assert_int_equal(count_sessions(fixture, 0, 17001), 17000);
}

static void caches_keep_out_of_the_last_of_the_store_the_largest_first(void **state)
{
    struct fixture *fixture = *state;
    take_office(fixture, 10000, HF_USE_MEMORY_LIMIT);
    expect(fixture, "SPACE.SET small: EVICT lru", "+OK");
    expect(fixture, "SPACE.SET large: EVICT lfu", "+OK");
    fill(fixture, "small:", 0, 10, 100);
    fill(fixture, "large:", 0, 200, 100);
    assert_int_equal(hf_store_data_size(fixture->store), 10000);
    tend(fixture);
    assert_int_equal(hf_store_data_size(fixture->store), 9800);
    assert_int_equal(reported(fixture, "small:", "keys"), 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(lru_evicts_what_was_used_longest_ago),
        FIXTURE_TEST(lfu_outlasts_a_scan_and_follows_a_change_of_fashion),
        FIXTURE_TEST(random_keeps_some_old_keys_and_loses_some_new),
        FIXTURE_TEST(a_write_that_cannot_fit_loses_nothing),
        FIXTURE_TEST(a_key_that_grows_does_not_evict_itself),
        FIXTURE_TEST(an_eviction_aborts_a_watch),
        FIXTURE_TEST(a_new_primary_first_evicts_what_it_has_not_seen_used),
        FIXTURE_TEST(a_lower_limit_is_reached_in_slices_while_writes_go_on),
        FIXTURE_TEST(a_huge_write_is_asked_to_come_again),
        FIXTURE_TEST(a_flushed_cache_fills_and_evicts_as_a_new_one),
        FIXTURE_TEST(keys_that_were_sheltered_are_evicted_once_they_are_not),
        FIXTURE_TEST(a_full_store_gives_up_caches_then_guests_then_nothing),
        FIXTURE_TEST(a_guest_who_signs_in_is_safe),
        FIXTURE_TEST(a_guest_among_many_users_is_searched_for_in_slices),
        FIXTURE_TEST(caches_keep_out_of_the_last_of_the_store_the_largest_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
