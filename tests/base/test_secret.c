#include <stdio.h>
#include <unistd.h>

#include "base/secret.h"
#include "tests/support/in_scratch.h"
#include "tests/support/test.h"

static void a_file_gives_the_same_secret_however_it_was_saved(void **state)
{
    (void)state;
    const char *saved[] = {
        "Open s\xc3\xa9same #1",
        "Open s\xc3\xa9same #1\n",
        "Open s\xc3\xa9same #1\r\n",
        "Open s\xc3\xa9same #1\r",
        "\n\n \tOpen s\xc3\xa9same #1 \t\r\n\r\n",
        "\xef\xbb\xbfOpen s\xc3\xa9same #1\r\n",
    };
    for (size_t i = 0; i < HF_COUNT_OF(saved); i++) {
        struct hf_secret secret;
        write_file("secret", hf_slice_of_text(saved[i]));
        assert_int_equal(hf_secret_load("secret", &secret, NULL), HF_OK);
        assert_slice_equal(hf_secret_view(&secret), hf_slice_of_text(saved[0]));
    }
}

static void an_unclear_file_is_refused_without_showing_it(void **state)
{
    (void)state;
    const struct {
        struct hf_slice contents;
        const char *cause;
    } cases[] = {
        {HF_LITERAL(""), "is empty"},
        {HF_LITERAL("\xef\xbb\xbf \r\n"), "is empty"},
        {HF_LITERAL("# comment\nhunter2\n"), "several lines"},
        {HF_LITERAL("hunter2\rhunter3"), "several lines"},
        {HF_LITERAL("\xff\xfeh\0u\0n\0t\0\r\0\n\0"), "UTF-16"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++) {
        struct hf_secret secret;
        struct hf_error err;
        write_file("secret", cases[i].contents);
        assert_int_equal(hf_secret_load("secret", &secret, &err), HF_INVALID);
        assert_contains(err.message, cases[i].cause);
        assert_null(strstr(err.message, "hunter"));
    }
}

static void a_second_secret_is_read_however_it_was_saved(void **state)
{
    (void)state;
    const char *saved[] = {"old one\nalso new one", "old one\ralso new one\r",
                           "\xef\xbb\xbf\r\n old one \r\n\r\n\tALSO\t new one \r\n\r\n"};
    struct hf_secret own;
    struct hf_secret also;
    for (size_t i = 0; i < HF_COUNT_OF(saved); i++) {
        write_file("secret", hf_slice_of_text(saved[i]));
        assert_int_equal(hf_secret_load_pair("secret", &own, &also, NULL), HF_OK);
        assert_slice_equal(hf_secret_view(&own), HF_LITERAL("old one"));
        assert_slice_equal(hf_secret_view(&also), HF_LITERAL("new one"));
    }
    write_file("secret", HF_LITERAL("also a secret\n"));
    assert_int_equal(hf_secret_load_pair("secret", &own, &also, NULL), HF_OK);
    assert_slice_equal(hf_secret_view(&own), HF_LITERAL("also a secret"));
    assert_int_equal(also.size, 0);
}

static void no_other_second_line_is_taken_for_a_secret(void **state)
{
    (void)state;
    const char *saved[] = {"hunter2\nhunter3", "hunter2\nalsohunter3",   "hunter2\nalso ",
                           "also hunter2\nx",  "hunter2\nalso\nhunter3", "hunter2\nalso x\nalso y"};
    for (size_t i = 0; i < HF_COUNT_OF(saved); i++) {
        struct hf_secret own;
        struct hf_secret also;
        struct hf_error err;
        write_file("secret", hf_slice_of_text(saved[i]));
        assert_int_equal(hf_secret_load_pair("secret", &own, &also, &err), HF_INVALID);
        assert_contains(err.message, "several lines");
        assert_null(strstr(err.message, "hunter"));
    }
}

static void a_missing_second_secret_is_not_an_empty_one(void **state)
{
    (void)state;
    const struct hf_slice none = HF_LITERAL("");
    const struct hf_secrets secrets = {.own = HF_LITERAL("own")};
    struct hf_proof proof = hf_prove(none, "test", none, none);
    struct hf_slice proved;
    assert_false(hf_secrets_check(secrets, hf_proof_view(&proof), "test", none, none, &proved));
    assert_false(hf_secrets_have_mark(secrets, hf_secret_mark(none)));
}

static void a_missing_file_gets_a_remedy(void **state)
{
    (void)state;
    struct hf_secret secret;
    struct hf_error err;
    assert_int_equal(hf_secret_load("missing", &secret, &err), HF_NOT_FOUND);
    assert_contains(err.message, "open missing: No such file or directory; name a file");
}

static void a_secret_past_the_limit_is_refused_not_cut(void **state)
{
    (void)state;
    char line[HF_SECRET_LIMIT + 1];
    memset(line, 'x', sizeof(line));
    struct hf_secret secret;
    write_file("secret", hf_slice_of(line, HF_SECRET_LIMIT));
    assert_int_equal(hf_secret_load("secret", &secret, NULL), HF_OK);
    assert_int_equal(secret.size, HF_SECRET_LIMIT);
    write_file("secret", hf_slice_of(line, sizeof(line)));
    assert_int_equal(hf_secret_load("secret", &secret, NULL), HF_TOO_LARGE);
}

static void a_secret_may_come_from_a_pipe(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "piped\n", 6), 6);
    close(ends[1]);
    char path[32];
    snprintf(path, sizeof(path), "/dev/fd/%d", ends[0]);
    struct hf_secret secret;
    assert_int_equal(hf_secret_load(path, &secret, NULL), HF_OK);
    assert_slice_equal(hf_secret_view(&secret), HF_LITERAL("piped"));
    close(ends[0]);
}

static void secrets_are_equal_only_byte_for_byte(void **state)
{
    (void)state;
    assert_true(hf_secret_equal(HF_LITERAL("abc"), HF_LITERAL("abc")));
    assert_true(hf_secret_equal(HF_LITERAL(""), (struct hf_slice){0}));
    assert_false(hf_secret_equal(HF_LITERAL("abc"), HF_LITERAL("abC")));
    assert_false(hf_secret_equal(HF_LITERAL("abc"), HF_LITERAL("abc\0")));
    assert_false(hf_secret_equal(HF_LITERAL("abc"), (struct hf_slice){0}));
}

static void a_proof_is_the_documented_hmac(void **state)
{
    (void)state;
    /* From Python: hmac.new(b"0123456789abcdef",
     *     b"\x0e\0\0\0holdfast admin" b"\4\0\0\0\0\1\2\3" b"\1\0\0\0a", "sha256").hexdigest() */
    const char *expected = "9d7fc81c6874806e855635b18233136f176fe86905cbd0d0d48a7bfb054522fe";
    struct hf_proof proof = hf_prove(HF_LITERAL("0123456789abcdef"), "holdfast admin",
                                     HF_LITERAL("\0\1\2\3"), HF_LITERAL("a"));
    char hex[2 * HF_PROOF_SIZE + 1];
    for (size_t i = 0; i < HF_PROOF_SIZE; i++)
        snprintf(hex + 2 * i, 3, "%02x", proof.bytes[i]);
    assert_string_equal(hex, expected);
}

static void a_proof_depends_on_each_part_and_where_it_ends(void **state)
{
    (void)state;
    const struct hf_slice key = HF_LITERAL("key");
    const struct hf_proof proofs[] = {
        hf_prove(key, "ab", HF_LITERAL("c"), HF_LITERAL("d")),
        hf_prove(key, "a", HF_LITERAL("bc"), HF_LITERAL("d")),
        hf_prove(key, "ab", HF_LITERAL("cd"), (struct hf_slice){0}),
        hf_prove((struct hf_slice){0}, "ab", HF_LITERAL("c"), HF_LITERAL("d")),
    };
    for (size_t i = 1; i < HF_COUNT_OF(proofs); i++)
        assert_memory_not_equal(proofs[0].bytes, proofs[i].bytes, HF_PROOF_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_scratch(a_file_gives_the_same_secret_however_it_was_saved),
        test_in_scratch(an_unclear_file_is_refused_without_showing_it),
        test_in_scratch(a_second_secret_is_read_however_it_was_saved),
        test_in_scratch(no_other_second_line_is_taken_for_a_secret),
        test_in_scratch(a_missing_second_secret_is_not_an_empty_one),
        test_in_scratch(a_missing_file_gets_a_remedy),
        test_in_scratch(a_secret_past_the_limit_is_refused_not_cut),
        test_in_scratch(a_secret_may_come_from_a_pipe),
        test_in_scratch(secrets_are_equal_only_byte_for_byte),
        test_in_scratch(a_proof_is_the_documented_hmac),
        test_in_scratch(a_proof_depends_on_each_part_and_where_it_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
