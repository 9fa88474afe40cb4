/* Hashes and sets, where the differential test cannot look: order, chance, pages and limits. */
#include <stdlib.h>

#include "base/memory.h"
#include "fixture.h"
#include "server/storage/collection.h"

#define WRONG_TYPE "WRONGTYPE Operation against a key holding the wrong kind of value"

enum {
    LARGE_COUNT = 600
};

/* Makes the set "s" of members "m0" and up. */
static void add_members(struct fixture *f, int count)
{
    for (int i = 0; i < count; i++)
        assert_string_equal(run(f, "SADD s m%d", i), ":1");
}

/* Counts each member that a reply names, and returns how many it does. */
static size_t tally(const char *reply, unsigned counts[LARGE_COUNT])
{
    size_t total = 0;
    for (const char *at = reply; (at = strstr(at, "'m")) != NULL; at++, total++)
        counts[strtoul(at + 2, NULL, 10)]++;
    return total;
}

static void small_collections_keep_the_order_that_redis_does(void **state)
{
    struct fixture *f = *state;
    expect(f, "HSET h z 1 a 2 m 3", ":3");
    expect(f, "HSET h a longer b 4", ":1");
    expect(f, "HDEL h z", ":1");
    expect(f, "HGETALL h", "%3 'a' 'longer' 'm' '3' 'b' '4'");
    expect(f, "HSCAN h 77 COUNT 1", "*2 '0' *6 'a' 'longer' 'm' '3' 'b' '4'");
    expect(f, "SADD words z 3 a", ":3");
    expect(f, "SMEMBERS words", "*3 'z' '3' 'a'");
    expect(f, "SADD numbers 10 -3 9", ":3");
    expect(f, "SMEMBERS numbers", "*3 '-3' '9' '10'");
}

static void encodings_have_the_names_of_redis(void **state)
{
    struct fixture *f = *state;
    run(f, "MSET int -5 short text long %045d", 1);
    expect(f, "OBJECT ENCODING int", "'int'");
    expect(f, "OBJECT ENCODING short", "'embstr'");
    expect(f, "OBJECT ENCODING long", "'raw'");
    expect(f, "OBJECT ENCODING missing", "nil");
    run(f, "HSET h f %064d", 1);
    expect(f, "OBJECT ENCODING h", "'listpack'");
    run(f, "HSET h f %065d", 1);
    expect(f, "OBJECT ENCODING h", "'hashtable'");
    add_members(f, 128);
    expect(f, "OBJECT ENCODING s", "'listpack'");
    run(f, "SADD s more");
    expect(f, "OBJECT ENCODING s", "'hashtable'");
    for (int i = 0; i < 512; i++)
        run(f, "SADD numbers %d", i);
    expect(f, "OBJECT ENCODING numbers", "'intset'");
    assert_contains(run(f, "SSCAN numbers 0"), "*2 '0' *512 '0' '1' '2' ");
    expect(f, "MEMORY USAGE short SAMPLES 0", ":9");
}

static void a_scan_finds_each_lasting_member_once(void **state)
{
    struct fixture *f = *state;
    add_members(f, LARGE_COUNT);
    unsigned counts[LARGE_COUNT] = {0};
    unsigned long long cursor = 0;
    int page_count = 0;
    do {
        const char *reply = run(f, "SSCAN s %llu COUNT 20", cursor);
        assert_true(tally(reply, counts) <= 20);
        cursor = strtoull(reply + strlen("*2 '"), NULL, 10);
        run(f, "SADD s new%d", page_count++);
        run(f, "SREM s new%d", page_count / 2);
    } while (cursor != 0);
    for (size_t i = 0; i < LARGE_COUNT; i++)
        assert_int_equal(counts[i], 1);
    expect(f, "SSCAN s 18446744073709551615", "*2 '0' *0");
}

/* Stepping over the removed members takes longer than a page of a large set may. */
static void a_small_set_is_scanned_whole_even_if_that_is_slow(void **state)
{
    struct fixture *f = *state;
    f->host.run_limit_ms = 60000;
    for (int i = 0; i < 200; i++)
        run(f, "SADD numbers %d", i);
    struct hf_txn *txn = fixture_begin(f);
    struct hf_collection set;
    assert_true(hf_collection_open(&set, txn, 0, HF_LITERAL("numbers"), HF_TYPE_SET));
    for (uint64_t i = 0; i < 20000; i++) {
        hf_collection_put(&set, (struct hf_element){.name = hf_slice_of(&i, sizeof(i))});
        hf_collection_remove(&set, hf_slice_of(&i, sizeof(i)));
    }
    hf_collection_close(&set);
    fixture_commit(f, txn);
    assert_contains(run(f, "SSCAN numbers 0"), "*2 '0' *200 '0' '1' '2' ");
}

/* Each member is expected 40 times; the bounds are further out than a run will ever come. */
static void every_member_has_its_chance(void **state)
{
    struct fixture *f = *state;
    static const int sizes[] = {5, 200};
    for (size_t i = 0; i < HF_COUNT_OF(sizes); i++) {
        run(f, "DEL s");
        add_members(f, sizes[i]);
        unsigned counts[LARGE_COUNT] = {0};
        for (int draw = 0; draw < 8 * sizes[i]; draw++) {
            assert_int_equal(tally(run(f, "SRANDMEMBER s"), counts), 1);
            assert_int_equal(tally(run(f, "SRANDMEMBER s %d", draw % 2 ? 4 : -4), counts), 4);
        }
        for (int member = 0; member < sizes[i]; member++)
            assert_in_range(counts[member], 2, 120);
    }
}

/* A few values are fetched once they are drawn, and many along with the pool. */
static void drawn_fields_come_with_their_own_values(void **state)
{
    struct fixture *f = *state;
    for (int i = 0; i < LARGE_COUNT; i++)
        run(f, "HSET h m%d m%d", i, i);
    static const int counts[] = {1, -5, 31, 32, -100};
    for (size_t i = 0; i < HF_COUNT_OF(counts); i++) {
        const char *at = run(f, "HRANDFIELD h %d WITHVALUES", counts[i]);
        for (int pair = 0; pair < abs(counts[i]); pair++) {
            char *end;
            assert_non_null(at = strstr(at, "'m"));
            unsigned long field = strtoul(at + strlen("'m"), &end, 10);
            assert_memory_equal(end, "' 'm", strlen("' 'm"));
            assert_int_equal(strtoul(end + strlen("' 'm"), &end, 10), field);
            at = end;
        }
    }
}

static void popping_gives_each_member_once(void **state)
{
    struct fixture *f = *state;
    add_members(f, LARGE_COUNT);
    unsigned counts[LARGE_COUNT] = {0};
    assert_int_equal(tally(run(f, "SPOP s 350"), counts), 350);
    for (int left = LARGE_COUNT - 350; left > 0; left--)
        assert_int_equal(tally(run(f, "SPOP s"), counts), 1);
    for (size_t i = 0; i < LARGE_COUNT; i++)
        assert_int_equal(counts[i], 1);
    expect(f, "SPOP s", "nil");
    assert_int_equal(hf_store_data_size(f->store), 0);
}

static void our_own_commands_respect_types_and_see_elements_change(void **state)
{
    struct fixture *f = *state;
    add_members(f, 200);
    expect_error(f, "HF.GET s", HF_INVALID, WRONG_TYPE);
    expect_error(f, "HF.INCR s 1 PX 5", HF_INVALID, WRONG_TYPE);
    expect(f, "SADD s m1", ":0");
    expect(f, "HF.CHECK s IFVERSION 3.200", "+OK");
    expect(f, "SREM s m1", ":1");
    expect_error(f, "HF.CHECK s IFVERSION 3.200", HF_CONFLICT,
                 "CONFLICT the key has version 3.201");
    expect(f, "HF.SET s text XX", "'3.202'");
    assert_int_equal(hf_store_data_size(f->store), strlen("stext"));
}

static void limits_refuse_the_whole_command(void **state)
{
    struct fixture *f = *state;
    char *name = memset(hf_alloc(HF_KEY_LIMIT + 2), 'n', HF_KEY_LIMIT + 1);
    assert_contains(run(f, "HSET h first 1 %s 2", name), "-ERR field or member exceeds");
    assert_contains(run(f, "SADD h first %s", name), "-ERR field or member exceeds");
    expect(f, "EXISTS h", ":0");
    assert_string_equal(run(f, "HSET h %s 1", name + 1), ":1");
    assert_string_equal(run(f, "HGET h %s", name + 1), "'1'");
    assert_string_equal(run(f, "HGET h %s", name), "nil");
    assert_string_equal(run(f, "HDEL h %s", name), ":0");
    free(name);

    f->host.value_limit = 3;
    assert_contains(run(f, "HSET h a 1 b 1234"), "--max-value is 3");
    assert_contains(run(f, "HINCRBY h a 1234"), "--max-value is 3");
    expect(f, "HLEN h", ":1");
    assert_contains(run(f, "HRANDFIELD h -9223372036854775807"), "-ERR the reply");
}

static void long_work_is_stopped_and_changes_nothing(void **state)
{
    struct fixture *f = *state;
    add_members(f, LARGE_COUNT);
    run(f, "SET kept v");
    uint64_t index = f->last.index;
    f->stop_at_us = 1;
    static const char *const commands[] = {
        "SMEMBERS s",     "SUNIONSTORE kept s s", "SINTERSTORE kept s s", "SDIFF s none",
        "SINTERCARD 1 s", "COPY s kept REPLACE",  "SPOP s 500",           "SRANDMEMBER s -100000",
    };
    for (size_t i = 0; i < HF_COUNT_OF(commands); i++)
        assert_contains(run(f, "%s", commands[i]), "-ERR the command was stopped at its limit");
    assert_int_equal(f->last.index, index);
    expect(f, "SINTERCARD 1 s LIMIT 5", ":5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(small_collections_keep_the_order_that_redis_does),
        FIXTURE_TEST(encodings_have_the_names_of_redis),
        FIXTURE_TEST(a_scan_finds_each_lasting_member_once),
        FIXTURE_TEST(a_small_set_is_scanned_whole_even_if_that_is_slow),
        FIXTURE_TEST(every_member_has_its_chance),
        FIXTURE_TEST(drawn_fields_come_with_their_own_values),
        FIXTURE_TEST(popping_gives_each_member_once),
        FIXTURE_TEST(our_own_commands_respect_types_and_see_elements_change),
        FIXTURE_TEST(limits_refuse_the_whole_command),
        FIXTURE_TEST(long_work_is_stopped_and_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
