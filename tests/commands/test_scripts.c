/* Scripts against a real store: what they keep, and which of them the group keeps. */
#include <stdio.h>

#include "fixture.h"
#include "server/commands/script_shelf.h"

static bool is_kept(struct fixture *f, const char *script)
{
    return strcmp(run(f, "SCRIPT EXISTS %s", hf_sha_of(hf_slice_of_text(script)).text), "*1 :1") ==
           0;
}

static void select_lasts_until_the_script_ends(void **state)
{
    struct fixture *f = *state;
    expect(f, "EVAL \"redis.call('SELECT', 3) return redis.call('SET', 'k', 'v')\" 0", "+OK");
    expect(f, "GET k", "nil");
    expect(f, "SELECT 3", "+OK");
    expect(f, "EVAL \"return redis.call('GET', KEYS[1])\" 1 k", "'v'");
}

static void a_known_script_that_only_reads_logs_nothing(void **state)
{
    struct fixture *f = *state;
    expect(f, "EVAL 'return 1' 0", ":1");
    expect(f, "SCRIPT LOAD 'return 1'", "'e0e1f9fabfc9d4800c877a703b823ac0578ff8db'");
    uint64_t index = f->last.index;
    expect(f, "EVAL 'return 1' 0", ":1");
    expect(f, "SCRIPT LOAD 'return 1'", "'e0e1f9fabfc9d4800c877a703b823ac0578ff8db'");
    expect(f, "EVALSHA E0E1F9FABFC9D4800C877A703B823AC0578FF8DB 0", ":1");
    assert_contains(run(f, "EVAL 'return (' 0"), "-ERR Error compiling script");
    assert_int_equal(f->last.index, index);
    assert_int_equal(hf_store_data_size(f->store), 0);
}

static void a_batch_is_undone_by_a_scripts_error(void **state)
{
    struct fixture *f = *state;
    expect(f, "HF.BATCH 3 SET a 1 3 EVAL \"return {redis.call('INCR', 'a'), {err = 'x'}}\" 0",
           "*2 +OK *2 :2 -x");
    expect_error(f,
                 "HF.BATCH 2 DEL a 3 EVAL \"redis.call('SET', 'b', 1) return {err = 'NO no'}\" 0",
                 HF_INVALID, "NO no (command 2 of the batch)");
}

static void generated_scripts_push_out_only_idle_ones_of_their_kind(void **state)
{
    struct fixture *f = *state;
    f->host.run_limit_ms = 60000;
    run(f, "SCRIPT LOAD 'return -2'");
    run(f, "EVAL 'return -3' 0");
    run(f, "SCRIPT LOAD 'return -3'");
    for (int i = 0; i < HF_SCRIPT_LINE_LIMIT + 100; i++) {
        if (i == 0 || i == 5000) /* It is the oldest, but in use. */
            expect(f, "EVAL 'return -1' 0", ":-1");
        run(f, "EVAL 'return %d' 0", i);
        assert_int_equal(f->status, HF_OK);
    }
    assert_true(is_kept(f, "return -1") && is_kept(f, "return -2") && is_kept(f, "return -3"));
    size_t kept = 0;
    for (int i = 0; i < HF_SCRIPT_LINE_LIMIT + 100; i++) {
        char script[32];
        snprintf(script, sizeof(script), "return %d", i);
        kept += is_kept(f, script);
    }
    assert_in_range(kept, HF_SCRIPT_LINE_LIMIT - 2, HF_SCRIPT_LINE_LIMIT - 1);

    expect(f, "SCRIPT FLUSH", "+OK");
    assert_int_equal(hf_txn_count(fixture_begin(f), HF_SHELF_SCRIPTS), 0);
}

static void kept_scripts_are_bounded_in_bytes(void **state)
{
    struct fixture *f = *state;
    f->host.run_limit_ms = 60000;
    struct hf_buffer text = {0};
    char *bytes =
        memset(hf_buffer_extend(&text, HF_KEPT_SCRIPT_LIMIT + 1), '-', HF_KEPT_SCRIPT_LIMIT + 1);
    struct hf_slice load[] = {HF_LITERAL("SCRIPT"), HF_LITERAL("LOAD"), hf_buffer_view(&text)};
    struct hf_slice eval[] = {HF_LITERAL("EVAL"), hf_buffer_view(&text), HF_LITERAL("0")};
    assert_contains(run_words(f, load, 3), "-ERR script exceeds maximum allowed size");
    assert_string_equal(run_words(f, eval, 3), "nil");
    assert_int_equal(f->last.index, 0);

    run(f, "SCRIPT LOAD 'return 1'");
    size_t room = HF_SCRIPT_LINE_SIZE_LIMIT / HF_KEPT_SCRIPT_LIMIT;
    load[2].size = HF_KEPT_SCRIPT_LIMIT;
    for (size_t i = 0; i < room + 2; i++) {
        assert_int_equal(is_kept(f, "return 1"), i < room);
        bytes[2] = (char)('a' + i);
        run_words(f, load, 3);
        assert_int_equal(f->status, HF_OK);
    }
    /* Each has its text, its mark and its ticket; and then there is the line. */
    assert_int_equal(hf_txn_count(fixture_begin(f), HF_SHELF_SCRIPTS), 3 * room + 1);
    hf_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(select_lasts_until_the_script_ends),
        FIXTURE_TEST(a_known_script_that_only_reads_logs_nothing),
        FIXTURE_TEST(a_batch_is_undone_by_a_scripts_error),
        FIXTURE_TEST(generated_scripts_push_out_only_idle_ones_of_their_kind),
        FIXTURE_TEST(kept_scripts_are_bounded_in_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
