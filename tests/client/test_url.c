/* URLs, and the options that go with them. */
#include "client/op/options.h"
#include "client/settings.h"
#include "tests/client/mock.h"

#define OPTIONS(...)                                                                               \
    ((struct hf_client_options){.size = sizeof(struct hf_client_options), __VA_ARGS__})

static struct hf_settings load(const char *url, struct hf_client_options options)
{
    struct hf_settings settings = {0};
    struct hf_error err;
    if (hf_settings_load(url, &options, &settings, &err) != HF_OK)
        fail_msg("%s: %s", url, err.message);
    return settings;
}

static void a_url_gives_members_a_password_and_settings(void **state)
{
    (void)state;
    struct hf_settings settings =
        load(" HoldFast://:p%40ss%2f%2F@w/rd?@One.example, [::1],[fe80::1%25lo]:2,10.0.0.1:3/"
             "?timeout=1m30s&Silence=250%20ms&connections=8&listed_only=yes&cache=2MiB&"
             "cache_lag=100ms&cache_ttl=1h&\r\n",
             OPTIONS());
    assert_slice_equal(hf_secret_view(&settings.credentials.password), hf_text("p@ss//@w/rd?"));
    const char *const members[] = {"one.example:7379", "[::1]:7379", "[fe80::1%lo]:2",
                                   "10.0.0.1:3"};
    assert_int_equal(settings.member_count, HF_COUNT_OF(members));
    for (size_t i = 0; i < HF_COUNT_OF(members); i++)
        assert_string_equal(settings.members[i].text, members[i]);
    assert_int_equal(settings.timeout_ms, 90000);
    assert_int_equal(settings.silence_ms, 250);
    assert_int_equal(settings.connections, 8);
    assert_true(settings.listed_only);
    assert_int_equal(settings.cache_bytes, 2 * HF_MIB);
    assert_int_equal(settings.cache_lag_ms, 100);
    assert_int_equal(settings.cache_ttl_ms, 3600000);
}

static void any_word_of_tls_turns_it_on(void **state)
{
    (void)state;
    assert_false(load("holdfast://host", OPTIONS()).tls.is_on);
    assert_true(load(" HOLDFASTS://host", OPTIONS()).tls.is_on);
    assert_true(load("host:1", OPTIONS(.tls = 1)).tls.is_on);
    assert_true(load("host:1", OPTIONS(.tls_name = "db")).tls.is_on);
    struct hf_settings settings =
        load("holdfast://host?TLS_CA_FILE=/my%20ca.crt&tls_name=one", OPTIONS(.tls_name = "2"));
    assert_true(settings.tls.is_on);
    assert_string_equal(settings.tls.texts[HF_TLS_CA_FILE], "/my ca.crt");
    assert_string_equal(settings.tls.texts[HF_TLS_NAME], "2");
}

static void a_user_comes_from_the_url_or_the_options(void **state)
{
    (void)state;
    struct hf_settings settings = load("holdfast://ann%40shop:a:b@host", OPTIONS());
    assert_slice_equal(hf_secret_view(&settings.credentials.user), hf_text("ann@shop"));
    assert_slice_equal(hf_secret_view(&settings.credentials.password), hf_text("a:b"));
    settings = load("holdfast://ann:one@host", OPTIONS(.user = hf_text("bob")));
    assert_slice_equal(hf_secret_view(&settings.credentials.user), hf_text("bob"));
}

static void an_option_overrides_the_url(void **state)
{
    (void)state;
    struct hf_settings settings = load("holdfast://:one@host?timeout=1s&connections=2&cache=0",
                                       OPTIONS(.timeout_ms = 7, .password = hf_text("2")));
    assert_slice_equal(hf_secret_view(&settings.credentials.password), hf_text("2"));
    assert_int_equal(settings.timeout_ms, 7);
    assert_int_equal(settings.connections, 2);
    assert_int_equal(settings.silence_ms, 500);
    assert_int_equal(settings.cache_bytes, 0);
}

static void assert_refused(const char *url, struct hf_client_options options, const char *field)
{
    struct hf_client *client;
    struct hf_error err;
    assert_int_equal(hf_client_open(url, &options, &client, &err), HF_INVALID);
    assert_null(client);
    assert_contains(err.message, field);
    assert_null(strstr(err.message, "sesame"));
}

static void a_bad_url_names_its_field_and_never_the_password(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"redis://:sesame@host", "scheme"},
        {"holdfast:/:sesame@host", "scheme"},
        {":sesame@host:1", "scheme"},
        {"host:1?password=sesame", "scheme"},
        {"holdfast://", "no member"},
        {"holdfast://:sesame@", "no member"},
        {"holdfast://:sesame", "member 1"},
        {"holdfast://sesame@host", "user name"},
        {"holdfast://sesame:@host", "no password"},
        {"holdfast://:sesame%@host", "password"},
        {"holdfast://:sesame%4g@host", "password"},
        {"holdfast://:sesame@a,b:0", "member 2"},
        {"holdfast://:sesame@::1", "member 1"},
        {"holdfast://[::1", "member 1"},
        {"holdfast://a%00b", "member 1"},
        {"holdfast://host:", "member 1"},
        {"holdfast://host/0", "path"},
        {"holdfast://host?password=sesame", "'password'"},
        {"holdfast://:sesame@host?timeout", "'timeout'"},
        {"holdfast://host?timeout=5", "'timeout'"},
        {"holdfast://host?timeout=0", "'timeout'"},
        {"holdfast://host?timeout=1s%00", "'timeout'"},
        {"holdfast://host?timeout=60d", "'timeout'"},
        {"holdfast://host?timeout=1s&timeout=2s", "twice"},
        {"holdfast://host?connections=4097", "'connections'"},
        {"holdfast://host?connections=-1", "'connections'"},
        {"holdfast://host?listed_only=perhaps", "'listed_only'"},
        {"holdfast://host?cache=1", "'cache'"},
        {"holdfast://host?cache_lag=1ms", "'cache_lag'"},
        {"holdfasts://host?tls_ca_file=", "it is empty"},
        {"holdfasts://host?tls_name=a%00b", "NUL"},
        {"holdfasts://host?tls_name=a&tls_name=b", "twice"},
        {"holdfast://host?=1", "no such parameter"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++)
        assert_refused(cases[i][0], OPTIONS(), cases[i][1]);
}

static void a_bad_option_names_its_field(void **state)
{
    (void)state;
    assert_refused("host:1", OPTIONS(.connections = 5000), "connections");
    assert_refused("host:1", OPTIONS(.cache_lag_ms = 1), "cache_lag_ms");
    assert_refused("host:1", OPTIONS(.policy_count = 1), "policy_count");

    struct hf_policy *policy = NULL;
    assert_refused("host:1", OPTIONS(.policies = &policy, .policy_count = 1), "policies[0]");
    assert_int_equal(hf_cache_create(NULL, NULL, &policy, NULL), HF_OK);
    assert_refused("host:1", OPTIONS(.policies = &policy, .policy_count = 1), "cache_bytes");
    hf_policy_free(policy);
}

static void options_of_the_first_release_are_read_no_further_than_they_reach(void **state)
{
    (void)state;
    struct mock *member = MOCK(MOCK_STEPS({.values = "+PONG"}));
    struct hf_client_options options = {.size = HF_SIZE_THROUGH(struct hf_client_options, secret),
                                        .connections = UINT32_MAX};
    struct hf_client *client;
    assert_int_equal(hf_client_open(mock_address(member), &options, &client, NULL), HF_OK);
    struct hf_call_options call = {.size = 8, .max_age_ms = 5};
    assert_int_equal(hf_ping(client, &call, NULL), HF_OK);
    assert_int_equal(mock_seen(member).max_age_ms, 0);
    mock_finish(client, member, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_gives_members_a_password_and_settings),
        cmocka_unit_test(any_word_of_tls_turns_it_on),
        cmocka_unit_test(a_user_comes_from_the_url_or_the_options),
        cmocka_unit_test(an_option_overrides_the_url),
        cmocka_unit_test(a_bad_url_names_its_field_and_never_the_password),
        cmocka_unit_test(a_bad_option_names_its_field),
        cmocka_unit_test(options_of_the_first_release_are_read_no_further_than_they_reach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
