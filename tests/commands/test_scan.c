/* SCAN, KEYS and HF.SCAN. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "fixture.h"
#include "server/commands/cursors.h"

enum {
    KEY_COUNT = 100
};

static void fill(struct fixture *f, const char *prefix, int count)
{
    for (int i = 0; i < count; i++)
        assert_string_equal(run(f, "SET %s%05d v", prefix, i), "+OK");
}

struct page {
    uint64_t cursor;
    size_t count;
    const char *keys;
};

static struct page scan(struct fixture *f, uint64_t cursor, const char *options)
{
    const char *reply = run(f, "SCAN %" PRIu64 " %s", cursor, options);
    assert_int_equal(f->status, HF_OK);
    char *rest;
    struct page page = {.cursor = strtoull(reply + strlen("*2 '"), &rest, 10)};
    page.count = strtoull(rest + strlen("' *"), &rest, 10);
    page.keys = rest;
    assert_true(page.cursor < UINT64_C(1) << 53);
    return page;
}

static void a_scan_finds_every_lasting_key_while_others_come_and_go(void **state)
{
    struct fixture *f = *state;
    fill(f, "k", KEY_COUNT);
    struct hf_buffer seen = {0};
    struct page page = {0};
    int round = 0;
    do {
        page = scan(f, page.cursor, "COUNT 7");
        assert_in_range(page.count, 0, 7);
        hf_buffer_printf(&seen, "%s", page.keys);
        run(f, "DEL k%05dx", round * 37 % KEY_COUNT);
        run(f, "SET k%05dx v", ++round * 37 % KEY_COUNT);
    } while (page.cursor != 0);

    *hf_buffer_extend(&seen, 1) = '\0';
    for (int i = 0; i < KEY_COUNT; i++) {
        char key[16];
        snprintf(key, sizeof(key), "'k%05d'", i);
        assert_contains(seen.memory, key);
    }
    hf_buffer_free(&seen);
}

static void a_literal_prefix_skips_other_keys(void **state)
{
    struct fixture *f = *state;
    fill(f, "a", KEY_COUNT);
    fill(f, "m*", 3);
    fill(f, "z", KEY_COUNT);
    expect(f, "SCAN 0 MATCH m\\**[02] TYPE STRING", "*2 '0' *2 'm*00000' 'm*00002'");
    expect(f, "KEYS m?00001", "*1 'm*00001'");
    expect(f, "SCAN 0 TYPE zset", "*2 '0' *0");
}

static void a_page_can_be_asked_for_again_and_an_unknown_cursor_restarts(void **state)
{
    struct fixture *f = *state;
    fill(f, "k", KEY_COUNT);
    uint64_t cursor = scan(f, 0, "COUNT 1").cursor;
    assert_string_equal(scan(f, cursor, "COUNT 1").keys, " 'k00001'");
    assert_string_equal(scan(f, cursor, "COUNT 1").keys, " 'k00001'");
    assert_string_equal(scan(f, cursor + HF_OPEN_SCAN_LIMIT, "COUNT 1").keys, " 'k00000'");
    hf_cursors_clear(f->host.cursors);
    assert_string_equal(scan(f, cursor, "COUNT 1").keys, " 'k00000'");
}

static void only_abandoned_scans_push_out_an_idle_one(void **state)
{
    struct fixture *f = *state;
    fill(f, "k", 3);
    uint64_t idle = scan(f, 0, "COUNT 1").cursor;
    for (int i = 0; i < 2 * HF_OPEN_SCAN_LIMIT; i++)
        assert_int_equal(scan(f, scan(f, 0, "COUNT 1").cursor, "").cursor, 0);
    assert_string_equal(scan(f, idle, "COUNT 1").keys, " 'k00001'");

    for (int i = 0; i < HF_OPEN_SCAN_LIMIT; i++)
        scan(f, 0, "COUNT 1");
    assert_string_equal(scan(f, idle, "COUNT 1").keys, " 'k00000'");
}

static void a_page_is_capped_whatever_count_says(void **state)
{
    struct fixture *f = *state;
    fill(f, "k", 10100);
    struct page page = scan(f, 0, "COUNT 9223372036854775807");
    assert_in_range(page.count, 1, 10000);
    assert_int_not_equal(page.cursor, 0);

    for (int i = 0; i < 100; i++)
        run(f, "SET long%03d%016000d v", i, 0);
    page = scan(f, 0, "COUNT 1000 MATCH long*");
    assert_in_range(page.count, 1, HF_MIB / 16000 + 1);
    assert_int_not_equal(page.cursor, 0);
}

static void a_costly_pattern_stops_keys_and_shortens_a_page(void **state)
{
    struct fixture *f = *state;
    for (int i = 0; i < 250; i++) /* Matching each of these takes 16 million steps. */
        run(f, "SET %03d%016000d v", i, 0);
    assert_string_equal(run(f, "KEYS *%01000dx", 0),
                        "-ERR KEYS was stopped at its limit of 200 ms (--max-run-time): use SCAN");
    assert_int_equal(f->status, HF_TOO_LARGE);
    assert_null(strstr(run(f, "SCAN 0 COUNT 1000 MATCH *%01000dx", 0), "'0'"));
    assert_int_equal(f->status, HF_OK);

    assert_contains(run(f, "KEYS %01025d", 0), "-ERR pattern exceeds maximum allowed size");
    assert_contains(run(f, "SCAN 0 MATCH %01025d", 0), "-ERR pattern exceeds maximum allowed size");
}

static void hf_scan_goes_on_from_the_place_that_it_gave(void **state)
{
    struct fixture *f = *state;
    expect(f, "MSET a 1 p*1 1 p*2 1 p*3 1 px 1", "+OK");
    const char *reply = run(f, "HF.SCAN p* '' 2");
    const struct hf_slice keys = HF_LITERAL("' *2 'p*1' 'p*2'");
    struct hf_slice rest = hf_slice_skip(hf_buffer_view(&f->reply), strlen("*2 '"));
    assert_in_range(rest.size, keys.size + 1, keys.size + HF_SCAN_PLACE_LIMIT);
    assert_memory_equal(reply, "*2 '", 4);
    assert_slice_equal(hf_slice_skip(rest, rest.size - keys.size), keys);

    char place[HF_SCAN_PLACE_LIMIT];
    memcpy(place, rest.data, rest.size - keys.size);
    const struct hf_slice words[] = {HF_LITERAL("HF.SCAN"), HF_LITERAL("p*"),
                                     hf_slice_of(place, rest.size - keys.size), HF_LITERAL("2")};
    assert_string_equal(run_words(f, words, HF_COUNT_OF(words)), "*2 nil *1 'p*3'");

    expect_error(f, "HF.SCAN p '' 0", HF_INVALID, "ERR count must be from 1 to 10000");
    expect_error(f, "HF.SCAN p '' 10001", HF_INVALID, "ERR count must be from 1 to 10000");
    assert_contains(run(f, "HF.SCAN p %0513d 1", 0), "-ERR invalid place");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_scan_finds_every_lasting_key_while_others_come_and_go),
        FIXTURE_TEST(a_literal_prefix_skips_other_keys),
        FIXTURE_TEST(a_page_can_be_asked_for_again_and_an_unknown_cursor_restarts),
        FIXTURE_TEST(only_abandoned_scans_push_out_an_idle_one),
        FIXTURE_TEST(a_page_is_capped_whatever_count_says),
        FIXTURE_TEST(a_costly_pattern_stops_keys_and_shortens_a_page),
        FIXTURE_TEST(hf_scan_goes_on_from_the_place_that_it_gave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
