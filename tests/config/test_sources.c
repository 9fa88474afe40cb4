/* Settings from the config file and from variables, and which of the sources holds. */
#include <stdlib.h>
#include <sys/stat.h>

#include "flags.h"
#include "server/config/given.h"

#define FILE_FLAGS FLAGS("--config", "c")

#define assert_file_refused(text, cause, remedy)                                                   \
    do {                                                                                           \
        write_file("c", HF_LITERAL(text));                                                         \
        assert_refused(FILE_FLAGS, (cause), (remedy));                                             \
    } while (0)

static struct hf_config from_file(const char *text)
{
    write_file("c", hf_slice_of_text(text));
    return accepted(FILE_FLAGS);
}

static void set_only(const char *name, const char *value)
{
    clearenv();
    setenv(name, value, true);
}

static int enter_with_no_variables(void **state)
{
    clearenv();
    return enter_scratch(state);
}

static void a_flag_overrules_a_variable_and_that_the_file(void **state)
{
    (void)state;
    write_file("c", HF_LITERAL("max-lag = 11ms\nmax-clients = 11\nshed-target = 11ms\n"));
    setenv("HOLDFAST_CONFIG", "c", true);
    setenv("HOLDFAST_MAX_LAG", "22ms", true);
    setenv("HOLDFAST_MAX_CLIENTS", " 22\n", true);
    setenv("HOLDFAST_SHED_TARGET", "", true);
    struct hf_config config = accepted(FLAGS("--max-lag", "33ms"));
    assert_int_equal(config.max_lag_ms, 33);
    assert_int_equal(config.client_limit, 22);
    assert_int_equal(config.shed_target_ms, 11);
    assert_int_equal(config.request_timeout_ms, 2000);
}

static void variables_that_were_meant_for_the_tool_are_named(void **state)
{
    (void)state;
    write_file("secret", HF_LITERAL(SECRET));
    write_file("other", HF_LITERAL("the secret of another group"));
    setenv("HOLDFAST_SECRET_FILE", "secret", true);
    setenv("HOLDFAST_USERS_ONLY", "on", true);
    struct hf_config config = from_file("secret-file = secret\nusers-only = yes");
    assert_string_equal(config.heeded_variables, "HOLDFAST_SECRET_FILE, HOLDFAST_USERS_ONLY");
    assert_string_equal(config.overruling_variables, "");

    setenv("HOLDFAST_SECRET_FILE", "other", true);
    setenv("HOLDFAST_USERS_ONLY", "off", true);
    assert_string_equal(accepted(FILE_FLAGS).overruling_variables,
                        "HOLDFAST_SECRET_FILE, HOLDFAST_USERS_ONLY");
    assert_string_equal(
        accepted(FLAGS("--config", "c", "--secret-file", "other")).overruling_variables,
        "HOLDFAST_USERS_ONLY");

    set_only("HOLDFAST_TLS_CA_FILE", "ca.crt");
    assert_refused(FILE_FLAGS, "with HOLDFAST_TLS_CA_FILE set: TLS needs", "give all three");
}

static void every_setting_is_a_line_of_the_file_and_a_variable(void **state)
{
    (void)state;
    for (size_t id = 0; id < HF_SETTING_CONFIG; id++) {
        char text[128];
        struct hf_given given = {.text[HF_SETTING_CONFIG] = "c"};
        snprintf(text, sizeof(text), "%s = on", hf_settings[id].name);
        write_file("c", hf_slice_of_text(text));
        assert_int_equal(hf_given_read_file(&given, NULL), HF_OK);
        assert_string_equal(given.text[id], "on");

        snprintf(text, sizeof(text), "%s=1", hf_setting_variable(&hf_settings[id]).text);
        assert_int_equal(hf_given_read_variables(&given, (char *[]){text, NULL}, NULL), HF_OK);
        assert_string_equal(given.text[id], "1");
        hf_given_free(&given);
    }
}

static void a_file_means_the_same_however_it_was_typed_or_saved(void **state)
{
    (void)state;
    static const char *const files[] = {
        "id = b\nmax-lag = 2s\n",
        "id=b\nmax-lag=2s",
        "id\u00a0=\u00a0b\n\u00a0max-lag = 2\u00a0s",
        "\ufeffid = b\r\nmax-lag = 2s\r\n",
        "\xef\xbb\xbf# first\rid = b\rmax-lag = 2s\r",
        "id = b\n    max-lag\t=\t2s  \n\n\n",
        "[server]\n  ID: b\n[more] # why not\n  Max_Lag = 2 S\n",
        "; one\n # two\nid = b # three\nmax-lag = 2s\t; four\n",
        "id = \"b\"\nmax-lag = '2s' # quoted\n",
    };
    for (size_t i = 0; i < HF_COUNT_OF(files); i++) {
        struct hf_config config = from_file(files[i]);
        assert_string_equal(config.id.text, "b");
        assert_int_equal(config.max_lag_ms, 2000);
    }
    assert_string_equal(from_file("").id.text, "a");
    assert_string_equal(from_file("data = /a#b;c d").data_path, "/a#b;c d");
}

static void a_quote_never_becomes_part_of_a_path(void **state)
{
    (void)state;
    assert_string_equal(from_file("data = \u201c/srv/data\u201d").data_path, "/srv/data");
    assert_string_equal(from_file("data = /srv/ada's").data_path, "/srv/ada's");
    assert_file_refused("data = \"/srv/disk #2\"", "c:1: data has a quote that is not", "a flag");
    assert_file_refused("data = '", "c:1: data has a quote that is not", "close it");
    set_only("HOLDFAST_DATA", "\"/srv/disk #2\"");
    setenv("HOLDFAST_MAX_LAG", "''", true);
    assert_string_equal(accepted(FLAGS("--id", "a")).data_path, "/srv/disk #2");
    set_only("HOLDFAST_DATA", "'/srv/data");
    assert_refused(FLAGS("--id", "a"), "HOLDFAST_DATA has a quote that is not", "close it");
}

static void a_switch_is_yes_or_no_and_a_variable_can_turn_it_off(void **state)
{
    (void)state;
    write_file("secret", HF_LITERAL(SECRET));
    assert_true(from_file("secret-file = secret\nno-client-auth").open_to_clients);
    assert_false(from_file("secret-file = secret\nno-client-auth = False").open_to_clients);
    assert_true(from_file("secret-file = secret\nno-client-auth = YES").open_to_clients);
    set_only("HOLDFAST_NO_CLIENT_AUTH", "0");
    assert_false(accepted(FILE_FLAGS).open_to_clients);
    assert_true(accepted(FLAGS("--config", "c", "--no-client-auth")).open_to_clients);
    set_only("HOLDFAST_NO_CLIENT_AUTH", "never");
    assert_refused(FILE_FLAGS, "HOLDFAST_NO_CLIENT_AUTH: 'never'", "yes or no");
}

static void a_relative_path_starts_beside_the_file(void **state)
{
    (void)state;
    assert_int_equal(mkdir("etc", 0700), 0);
    write_file("etc/secret", HF_LITERAL(SECRET));
    write_file("etc/c", HF_LITERAL("secret-file = secret\ndata = d\ngroup = g\n"));
    struct hf_config config = accepted(FLAGS("--config", "etc/c"));
    assert_false(config.open_to_clients);
    assert_string_equal(config.data_path, "etc/d");
    assert_string_equal(config.group_name.text, "g");
    set_only("HOLDFAST_DATA", "d");
    assert_string_equal(accepted(FLAGS("--config", "etc/c")).data_path, "d");
}

static void a_mistake_names_its_file_and_line(void **state)
{
    (void)state;
    assert_file_refused("\r\n#\r\nlsiten = x", "c:3: unknown setting lsiten", "mean listen?");
    assert_file_refused("daemonize = yes", "c:1: unknown setting daemonize", "--help lists");
    assert_file_refused("id = b\n\nID = c", "c:3: id is also given on line 1", "keep one");
    assert_file_refused("\nmax-lag = 5", "c:2: max-lag: '5'", "like 250ms");
    assert_file_refused("\nwitness = 2", "c:2: witness: '2'", "yes or no");
    assert_file_refused("secret-file =", "c:1: secret-file needs a value", "= FILE");
    assert_file_refused("secret-file", "c:1: secret-file needs a value", "= FILE");
    assert_file_refused("listen 127.0.0.1:1", "c:1: this is not NAME", "listen = HOST:PORT");
    assert_file_refused("--id=b", "c:1: this is not NAME", "id = ID");
    assert_file_refused("init = yes", "c:1: init cannot be set in a file", "--init");
    assert_file_refused("config = c", "c:1: config cannot be set in a file", "--config");
    assert_file_refused("\n[server\nid = b", "c:2: this is neither", "[heading]");
    assert_file_refused("\ufeff[server] id = b", "c:1: there is text after", "line of its own");
    assert_file_refused("\xff\xfei\0d\0", "c is binary or UTF-16", "UTF-8");
    assert_refused(FLAGS("--config", "missing"), "missing", "give --config a file");
}

static void no_message_shows_what_may_be_a_secret(void **state)
{
    (void)state;
    static const char *const files[] = {SECRET, SECRET "==", "password = " SECRET,
                                        "requirepass " SECRET ":x"};
    for (size_t i = 0; i < HF_COUNT_OF(files); i++) {
        struct hf_config config;
        struct hf_error err;
        write_file("c", hf_slice_of_text(files[i]));
        assert_int_equal(parse_flags(FILE_FLAGS, &config, &err), HF_INVALID);
        assert_null(strstr(err.message, SECRET));
    }
}

static void a_line_is_read_whole_or_refused(void **state)
{
    (void)state;
    char text[8200];
    snprintf(text, sizeof(text), "max-lag =%8183s", "2s");
    assert_int_equal(from_file(text).max_lag_ms, 2000);
    snprintf(text, sizeof(text), "\n#%8192s", "id = b");
    write_file("c", hf_slice_of_text(text));
    assert_refused(FILE_FLAGS, "c:2: the line is longer than 8192", "shorten");
}

static void a_misspelt_variable_is_refused_and_those_of_others_are_not(void **state)
{
    (void)state;
    set_only("HOLDFAST_LISTN", "x");
    assert_refused(FLAGS("--id", "a"), "unknown variable HOLDFAST_LISTN", "mean HOLDFAST_LISTEN?");
    set_only("HOLDFAST_max_lag", "1s");
    assert_refused(FLAGS("--id", "a"), "unknown variable", "mean HOLDFAST_MAX_LAG?");
    set_only("HOLDFAST_MAX_LAG", "1");
    assert_refused(FLAGS("--id", "a"), "HOLDFAST_MAX_LAG: '1'", "like 250ms");

    set_only("HOLDFAST_PORT", "tcp://10.0.0.1:7379");
    setenv("HOLDFAST_PORT_7379_TCP_ADDR", "10.0.0.1", true);
    setenv("HOLDFAST_SERVICE_PORT_CLIENTS", "7379", true);
    setenv("HOLDFAST_MEMBERS_SERVICE_HOST", "10.0.0.1", true);
    setenv("HOLDFAST_MEMBERS_PORT", "tcp://10.0.0.1:7379", true);
    setenv("HOLDFAST_PASSWORD_FILE", "password", true);
    setenv("HOLDFAST_BUILD", "build", true);
    setenv("HOLDFAST_VERSION", "1", true);
    setenv("HOLDFAST_INIT", "1", true);
    struct hf_config config = accepted(FLAGS("--id", "a"));
    assert_int_equal(config.task, HF_TASK_SERVE);
    assert_string_equal(config.stray_variables, "HOLDFAST_BUILD, HOLDFAST_VERSION, HOLDFAST_INIT");
}

static void join_overrules_the_members_of_a_lower_source(void **state)
{
    (void)state;
    write_file("c", HF_LITERAL("id = a\nlisten = 127.0.0.1:7001\nmembers = " TRIO));
    struct hf_config config = accepted(FLAGS("--config", "c", "--join", "127.0.0.1:7002"));
    assert_true(config.join_given && !config.members_given);
    assert_file_refused("join = 127.0.0.1:7002\nmembers = " TRIO, "--join enters", "keep one");
}

static void users_only_is_a_rule_for_clients_and_needs_a_secret(void **state)
{
    (void)state;
    write_file("secret", HF_LITERAL(SECRET));
    assert_false(from_file("listen = 0.0.0.0:1\nsecret-file = secret\nusers-only").open_to_clients);
    assert_refused(FLAGS("--config", "c", "--no-client-auth"), "--users-only and --no-client-auth",
                   "keep one");
    assert_refused(FLAGS("--config", "c", "--client-password-file", "secret"),
                   "--users-only and --client-password-file", "keep one");
    assert_refused(FLAGS("--users-only"), "needs a secret", "--secret-file");
}

#define test_alone(test)                                                                           \
    cmocka_unit_test_setup_teardown(test, enter_with_no_variables, leave_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_alone(a_flag_overrules_a_variable_and_that_the_file),
        test_alone(variables_that_were_meant_for_the_tool_are_named),
        test_alone(every_setting_is_a_line_of_the_file_and_a_variable),
        test_alone(a_file_means_the_same_however_it_was_typed_or_saved),
        test_alone(a_quote_never_becomes_part_of_a_path),
        test_alone(a_switch_is_yes_or_no_and_a_variable_can_turn_it_off),
        test_alone(a_relative_path_starts_beside_the_file),
        test_alone(a_mistake_names_its_file_and_line),
        test_alone(no_message_shows_what_may_be_a_secret),
        test_alone(a_line_is_read_whole_or_refused),
        test_alone(a_misspelt_variable_is_refused_and_those_of_others_are_not),
        test_alone(join_overrules_the_members_of_a_lower_source),
        test_alone(users_only_is_a_rule_for_clients_and_needs_a_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
