/* The words that each call sends, and what it makes of good and bad answers. */
#include "base/random.h"
#include "base/secret.h"
#include "proto/frame.h"
#include "tests/client/mock.h"

#define KEY hf_text("k")
#define WRITE(...)                                                                                 \
    (&(struct hf_write_options){.size = sizeof(struct hf_write_options), __VA_ARGS__})
#define assert_sent(mock, expected) assert_string_equal(mock_seen(mock).words, (expected))

static void a_record_outlives_its_client(void **state)
{
    (void)state;
    struct mock *member = MOCK(MOCK_STEPS({.values = "*3 $teal $3.1042 :900"}));
    struct hf_client *client = mock_client(member, NULL, PATIENT);
    struct hf_record *record;
    assert_int_equal(hf_get(client, KEY, NULL, &record, NULL), HF_OK);
    assert_sent(member, "HF.GET k");
    mock_finish(client, member, NULL);

    assert_string_equal(record->value.data, "teal");
    assert_int_equal(record->version.epoch, 3);
    assert_int_equal(record->version.index, 1042);
    assert_int_equal(record->ttl_ms, 900);
    hf_record_free(record);
}

static void options_become_words(void **state)
{
    (void)state;
    struct mock *member = MOCK(MOCK_STEPS({.values = "$1.2"}));
    struct hf_client *client = mock_client(member, NULL, PATIENT);
    struct hf_slice value = hf_text("v");
    hf_set(client, KEY, value, WRITE(.condition = HF_IF_ABSENT, .ttl_ms = 5), NULL, NULL);
    assert_sent(member, "HF.SET k v NX PX 5");
    hf_set(client, KEY, value, WRITE(.condition = HF_IF_PRESENT, .keep_ttl = true), NULL, NULL);
    assert_sent(member, "HF.SET k v XX KEEPTTL");
    hf_compare_and_swap(client, KEY, (struct hf_version){UINT64_MAX, UINT64_MAX}, value,
                        WRITE(.ttl_ms = 5), NULL, NULL);
    assert_sent(member, "HF.SET k v IFVERSION 18446744073709551615.18446744073709551615 PX 5");
    hf_increment(client, KEY, INT64_MIN, WRITE(.ttl_ms = 5), NULL, NULL);
    assert_sent(member, "HF.INCR k -9223372036854775808 PX 5");
    hf_expire(client, KEY, 5, NULL, NULL);
    assert_sent(member, "PEXPIRE k 5");
    mock_finish(client, member, NULL);
}

static void a_login_proves_the_secret_without_sending_it(void **state)
{
    (void)state;
    struct mock *member = MOCK(MOCK_STEPS({0}, {.values = "+PONG"}));
    struct hf_client_options options = PATIENT;
    options.password = hf_text("sesame");
    options.secret = hf_text("the secret");
    struct hf_client *client = mock_client(member, NULL, options);
    assert_int_equal(hf_ping(client, NULL, NULL), HF_OK);

    struct hf_proof proof =
        hf_prove(options.secret, HF_ADMIN_PROOF_PURPOSE, hf_text(MOCK_CHALLENGE), hf_text(""));
    struct mock_record seen = mock_seen(member);
    assert_string_equal(seen.password, "sesame");
    assert_memory_equal(seen.proof, proof.bytes, sizeof(proof.bytes));
    mock_finish(client, member, NULL);
}

static void a_member_that_will_never_do_is_reported_at_once(void **state)
{
    (void)state;
    const struct {
        struct mock_script script;
        enum hf_status status;
        const char *cause;
    } cases[] = {
        {{MOCK_STEPS({.code = HF_DENIED, .message = "wrong password"})},
         HF_DENIED,
         "wrong password"},
        {{.greeting_code = HF_INCOMPATIBLE, .version = 2}, HF_INCOMPATIBLE, "version 2"},
        {{.raw_greeting = HF_LITERAL("HTTP/1.1 400 Bad Request\r\n")}, HF_CORRUPT, "protocol"},
        {{.raw_greeting = HF_LITERAL("\0\0\0\0")}, HF_CORRUPT, "protocol"},
        /* None of these is about a key. */
        {{.greeting_code = HF_NOT_FOUND}, HF_CORRUPT, "protocol"},
        {{MOCK_STEPS({.code = HF_NOT_FOUND})}, HF_CORRUPT, "protocol"},
        {{MOCK_STEPS({.act = MOCK_PROTOCOL_ERROR, .code = HF_NOT_FOUND})}, HF_CORRUPT, "protocol"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++) {
        struct mock *member = mock_start(cases[i].script);
        struct mock *dead = MOCK(.welcome = MOCK_REFUSES);
        struct hf_client_options options = PATIENT;
        options.password = hf_text("sesame");
        struct hf_client *client = mock_client(member, dead, options);
        struct hf_error err;
        assert_int_equal(hf_delete(client, KEY, NULL, &err), cases[i].status);
        assert_contains(err.message, cases[i].cause);
        assert_contains(err.message, mock_address(member));
        assert_int_equal(mock_seen(member).connections, 1);
        mock_finish(client, member, dead);
    }
}

static void a_newer_member_that_speaks_our_version_is_used(void **state)
{
    (void)state;
    struct mock *member = MOCK(.version = 7, MOCK_STEPS({.values = "+PONG"}, {.code = 42}));
    struct hf_client *client = mock_client(member, NULL, PATIENT);
    assert_int_equal(hf_ping(client, NULL, NULL), HF_OK);
    assert_int_equal(hf_ping(client, NULL, NULL), HF_INCOMPATIBLE);
    assert_int_equal(hf_delete(client, KEY, NULL, NULL), HF_OUTCOME_UNKNOWN);
    mock_finish(client, member, NULL);
}

static void an_answer_of_the_wrong_shape_is_never_believed(void **state)
{
    (void)state;
    const char *const shapes[] = {
        "",
        "?",
        "_ _",
        ":2",
        "$1.",
        "*3 $v $1.2",
        "*3 $v $1.2 :-2",
        "*3 $v $one :5",
        "*3 $v $1.2 :5 :5",
        "*4294967295",
        "*2 _ *4294967295 $k",
        "*2 _ *1 :1",
        "*2 $ *0",
        "*2 $here *0",
    };
    for (size_t i = 0; i < HF_COUNT_OF(shapes); i++) {
        struct mock *member = MOCK(MOCK_STEPS({.values = shapes[i]}));
        struct hf_client *client = mock_client(member, NULL, PATIENT);
        struct hf_record *record;
        struct hf_key_page *page;
        struct hf_group_report *report;
        assert_int_equal(hf_get(client, KEY, NULL, &record, NULL), HF_CORRUPT);
        assert_int_equal(hf_scan(client, KEY, hf_text("here"), 1, NULL, &page, NULL), HF_CORRUPT);
        assert_int_equal(hf_group_status(client, NULL, &report, NULL), HF_CORRUPT);
        assert_true(record == NULL && page == NULL && report == NULL);
        assert_int_equal(hf_set(client, KEY, KEY, NULL, NULL, NULL), HF_OUTCOME_UNKNOWN);
        assert_int_equal(hf_delete(client, KEY, NULL, NULL), HF_OUTCOME_UNKNOWN);
        assert_int_equal(hf_persist(client, KEY, NULL, NULL), HF_OUTCOME_UNKNOWN);
        mock_finish(client, member, NULL);
    }
}

static void an_oversized_frame_is_refused_from_its_header(void **state)
{
    (void)state;
    struct mock *member = MOCK(MOCK_STEPS({.act = MOCK_SEND_RAW, .raw = {"\xff\xff\xff\x7f", 4}}));
    struct hf_client *client = mock_client(member, NULL, PATIENT);
    assert_int_equal(hf_ping(client, NULL, NULL), HF_CORRUPT);
    mock_finish(client, member, NULL);
}

/* The sanitizers judge this one too. */
static void a_damaged_answer_gives_a_record_or_a_printable_error(void **state)
{
    (void)state;
    /* id 1, then array(3), bulk "v", bulk "1.2" and integer -1. */
    static const char whole[] = "\x16\0\0\0\x08\x01\x22\x02\x28\x03\x22\x03\x1a\x01v"
                                "\x22\x05\x1a\x03\x31.2\x22\x02\x10\x01";
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        char frame[sizeof(whole) - 1];
        memcpy(frame, whole, sizeof(frame));
        for (int hits = round % 3; hits > 0; hits--)
            frame[hf_prng_between(&seed, 4, sizeof(frame) - 1)] = (char)hf_prng_next(&seed);

        struct mock *member = MOCK(MOCK_STEPS({.act = MOCK_SEND_RAW, .raw = {frame, sizeof(frame)}},
                                              {.code = HF_INVALID}));
        /* The damage may make it a sign of life, after which nothing comes. */
        struct hf_client *client = mock_client(member, NULL, round % 3 == 0 ? PATIENT : IMPATIENT);
        struct hf_record *record;
        struct hf_error err = {0};
        enum hf_status status = hf_get(client, KEY, NULL, &record, &err);
        assert_true(status == HF_OK || round % 3 != 0);
        assert_int_equal(status == HF_OK, record != NULL);
        for (const char *at = err.message; *at != '\0'; at++)
            assert_in_range(*at, ' ', '~');
        hf_record_free(record);
        mock_finish(client, member, NULL);
    }
}

static void a_members_text_cannot_forge_lines(void **state)
{
    (void)state;
    struct mock *member = MOCK(MOCK_STEPS({.code = HF_INVALID, .message = "ERR a\nb\x1b[2J\xff"},
                                          {.answered_by = "a\nb", .primary = "a\nb"}));
    struct hf_client *client = mock_client(member, NULL, PATIENT);
    struct hf_error err;
    assert_int_equal(hf_ping(client, NULL, &err), HF_INVALID);
    assert_string_equal(err.message, "a?b?[2J?");

    struct hf_group_report *report;
    assert_int_equal(hf_group_status(client, NULL, &report, NULL), HF_OK);
    assert_string_equal(report->primary, "a?b");
    assert_string_equal(report->members[0]->id, "a?b");
    assert_int_equal(report->members[0]->role, HF_MEMBER_UNKNOWN);
    hf_group_report_free(report);
    mock_finish(client, member, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_outlives_its_client),
        cmocka_unit_test(options_become_words),
        cmocka_unit_test(a_login_proves_the_secret_without_sending_it),
        cmocka_unit_test(a_member_that_will_never_do_is_reported_at_once),
        cmocka_unit_test(a_newer_member_that_speaks_our_version_is_used),
        cmocka_unit_test(an_answer_of_the_wrong_shape_is_never_believed),
        cmocka_unit_test(an_oversized_frame_is_refused_from_its_header),
        cmocka_unit_test(a_damaged_answer_gives_a_record_or_a_printable_error),
        cmocka_unit_test(a_members_text_cannot_forge_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
