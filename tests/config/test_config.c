#include <stdlib.h>

#include "base/random.h"
#include "flags.h"
#include "server/config/settings.h"

static void write_credentials(void)
{
    write_file("secret", HF_LITERAL(SECRET "\n"));
    write_file("password", HF_LITERAL("hunter2\r\n"));
}

static void no_flags_give_an_open_group_of_one_on_loopback(void **state)
{
    (void)state;
    struct hf_config config = accepted((char *[]){"holdfast-server", NULL});
    assert_int_equal(config.task, HF_TASK_SERVE);
    assert_string_equal(config.id.text, "a");
    assert_string_equal(config.group_name.text, "holdfast");
    assert_string_equal(config.data_path, "./holdfast-data");
    assert_string_equal(config.listen.text, "127.0.0.1:7379");
    assert_true(hf_is_loopback(&config.listen_resolved));
    assert_int_equal(config.founding.mode, HF_MODE_SYNC);
    assert_int_equal(config.founding.seat_count, 1);
    assert_true(hf_id_equal(&config.founding.seats[0].member, &config.id));
    assert_string_equal(config.founding.seats[0].address.text, config.listen.text);
    assert_false(config.members_given || config.mode_given);
    assert_true(config.open_to_clients);
    assert_int_equal(config.max_lag_ms, 1000);
    assert_int_equal(config.request_timeout_ms, 2000);
    assert_int_equal(config.value_limit, HF_VALUE_LIMIT);
    assert_int_equal(config.client_limit, 10000);
    assert_int_equal(config.checkpoint_size, 160 * HF_MIB);
    assert_int_equal(config.log_retention, HF_GIB);
}

static void each_flag_sets_its_field_in_either_form_and_any_case(void **state)
{
    (void)state;
    struct hf_config config = accepted(FLAGS(
        "--id=Node-1", "--group", " shop ", "--data=--my dir=1", "--listen", "[::1]:9",
        "--replication", "ASync", "--max-lag=1.5S", "--request-timeout", "1 minute", "--max-value",
        "1mib", "--max-clients= 5", "--checkpoint-size", "64 KIB", "--log-retention=0", "--init"));
    assert_int_equal(config.task, HF_TASK_INIT);
    assert_string_equal(config.id.text, "Node-1");
    assert_string_equal(config.group_name.text, "shop");
    assert_string_equal(config.data_path, "--my dir=1");
    assert_int_equal(config.listen_resolved.ss_family, AF_INET6);
    assert_int_equal(config.founding.mode, HF_MODE_ASYNC);
    assert_true(config.mode_given);
    assert_int_equal(config.max_lag_ms, 1500);
    assert_int_equal(config.request_timeout_ms, 60000);
    assert_int_equal(config.value_limit, HF_MIB);
    assert_int_equal(config.client_limit, 5);
    assert_int_equal(config.checkpoint_size, 64 * HF_KIB);
    assert_int_equal(config.log_retention, 0);
}

static void help_and_version_need_nothing_else_to_be_right(void **state)
{
    (void)state;
    assert_int_equal(accepted(FLAGS("--secret-file", "none", "--help", "x")).task, HF_TASK_HELP);
    assert_int_equal(accepted(FLAGS("--init", "--version", "--x")).task, HF_TASK_VERSION);
}

static void help_shows_every_setting_within_80_columns(void **state)
{
    (void)state;
    char *help;
    size_t size;
    FILE *out = open_memstream(&help, &size);
    hf_config_print_help(out);
    fclose(out);
    for (size_t i = 0; i < HF_SETTING_COUNT; i++) {
        assert_contains(help, hf_settings[i].name);
        assert_contains(help, hf_settings[i].help);
    }
    assert_contains(help, "--max-value SIZE  (default 16MiB; from 1KiB to 16MiB)\n");
    for (const char *line = help; *line != '\0'; line = strchr(line, '\n') + 1)
        assert_in_range(strcspn(line, "\n"), 0, 80);
    free(help);
}

static void an_unknown_flag_suggests_the_nearest(void **state)
{
    (void)state;
    assert_refused(FLAGS("--lsiten", "x"), "unknown flag --lsiten", "mean --listen?");
    assert_refused(FLAGS("--mem", TRIO), "unknown flag --mem", "mean --members?");
    assert_refused(FLAGS("--max_lag=1s"), "unknown flag --max_lag:", "mean --max-lag?");
    assert_refused(FLAGS("--DATA", "x"), "unknown flag --DATA", "mean --data?");
    assert_refused(FLAGS("--data-dir", "x"), "unknown flag --data-dir", "mean --data?");
    assert_refused(FLAGS("-id", "x"), "unknown flag -id", "mean --id?");
    assert_refused(FLAGS("-h"), "unknown flag -h", "mean --help?");
    assert_refused(FLAGS("-c", "a.conf"), "unknown flag -c", "mean --config?");
    assert_refused(FLAGS("a.conf"), "unexpected argument 'a.conf'", "--config before a file");
    assert_refused(FLAGS("--password=x"), "flag --password:", "mean --client-password-file?");
    assert_refused(FLAGS("--daemonize"), "unknown flag --daemonize", "--help lists");
    assert_refused(FLAGS("--"), "unknown flag --:", "--help lists");
}

static void a_malformed_command_line_is_refused(void **state)
{
    (void)state;
    assert_refused(FLAGS("--data"), "--data needs a value", "--data DIR");
    assert_refused(FLAGS("--data", "--init"), "--data needs a value", "--data DIR");
    assert_refused(FLAGS("--secret-file="), "needs a value", "--secret-file FILE");
    assert_refused(FLAGS("--no-client-auth=false"), "takes no value", "leave it out");
    assert_refused(FLAGS("--no-client-auth", "false"), "unexpected argument 'false'", "flag");
    assert_refused(FLAGS("--id", "a", "--id=b"), "--id is given twice", "keep one");
    assert_refused(FLAGS("--members", "a=x:1,", "b=x:2"), "argument 'b=x:2'", "quotes around");
    assert_refused(FLAGS("--id a"), "--id and what follows", "two arguments");
}

static void a_wrong_value_names_its_flag_and_a_right_one(void **state)
{
    (void)state;
    assert_refused(FLAGS("--id", "a b"), "--id: 'a b'", "letters, digits");
    assert_refused(FLAGS("--listen", "7379"), "--listen: '7379'", "HOST:PORT");
    assert_refused(FLAGS("--replication", "semi"), "--replication: 'semi'", "sync or async");
    assert_refused(FLAGS("--max-lag", "5"), "--max-lag: '5'", "like 250ms");
    assert_refused(FLAGS("--max-clients", "10,000"), "--max-clients: '10,000'", "like 500");
    assert_refused(FLAGS("--data=~/data"), "--data: the ~", "in full");
}

static void ranges_include_both_ends(void **state)
{
    (void)state;
    char *ranges[][5] = {
        /* Flag, too low, least, most, too high. */
        {"--max-lag", "9ms", "10ms", "1h", "1h1ms"},
        {"--request-timeout", "9ms", "10ms", "1h", "1h1ms"},
        {"--max-value", "1023", "1KiB", "16MiB", "16777217"},
        {"--max-clients", "0", "1", "1000000", "1000001"},
        {"--checkpoint-size", "65535", "64KiB", "1GiB", "1073741825"},
        {"--key-cache-size", "65535", "64KiB", "16GiB", "17179869185"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(ranges); i++) {
        char **range = ranges[i];
        assert_refused(FLAGS(range[0], range[1]), "out of range", range[2]);
        accepted(FLAGS(range[0], range[2]));
        accepted(FLAGS(range[0], range[3]));
        assert_refused(FLAGS(range[0], range[4]), "out of range", range[3]);
    }
    assert_refused(FLAGS("--log-retention", "2TB"), "out of range", "from 0 to 1TiB");
}

static void a_long_value_does_not_crowd_out_the_remedy(void **state)
{
    (void)state;
    char value[5000];
    snprintf(value, sizeof(value), "x\n%04900d", 0);
    assert_refused(FLAGS("--group", value), "--group: 'x?0", "letters, digits");
    assert_refused(FLAGS("--max-value", value), "--max-value: 'x?0", "like 64MiB");
    assert_refused(FLAGS("--data", value), "longer than", "shorter");
    value[0] = value[1] = '-';
    assert_refused(FLAGS(value), "unknown flag", "--help lists");
}

static void members_are_sorted_and_may_be_typed_loosely(void **state)
{
    (void)state;
    struct hf_config config = accepted(
        FLAGS("--replication=async", "--members", " c = DB3:3 ,\n a=127.0.0.1:1,,b=[::1]:2, "));
    const char *expected[][2] = {{"a", "127.0.0.1:1"}, {"b", "[::1]:2"}, {"c", "db3:3"}};
    assert_true(config.members_given);
    assert_int_equal(config.founding.mode, HF_MODE_ASYNC);
    assert_int_equal(config.founding.seat_count, HF_COUNT_OF(expected));
    for (size_t i = 0; i < HF_COUNT_OF(expected); i++) {
        assert_string_equal(config.founding.seats[i].member.text, expected[i][0]);
        assert_string_equal(config.founding.seats[i].address.text, expected[i][1]);
    }
}

static void a_wrong_list_of_members_is_refused(void **state)
{
    (void)state;
    assert_refused(FLAGS("--members", " , "), "empty", "ID=HOST:PORT");
    assert_refused(FLAGS("--members", "x:1,y:2"), "'x:1' is not a member", "ID=HOST:PORT");
    assert_refused(FLAGS("--members", "a=x:1 b=y:2"), "is not a member", "commas between");
    assert_refused(FLAGS("--members", "=x:1"), "not a name", "letters");
    assert_refused(FLAGS("--members", "a=x"), "'x' is not an address", "HOST:PORT");
    assert_refused(FLAGS("--members", "a=x:1,a=y:1"), "a is listed twice", "its own id");
    assert_refused(FLAGS("--members", "a=x:1,b=X:1"), "a and b are both at x:1", "own address");
    assert_refused(FLAGS("--members", "a=0.0.0.0:1"), "only good for --listen", "others reach a");
    assert_refused(FLAGS("--members", "a=[::0]:1"), "only good for --listen", "others reach a");
}

static void a_group_has_at_most_15_members(void **state)
{
    (void)state;
    struct hf_buffer list = {0};
    for (int i = 0; i <= HF_MEMBER_LIMIT; i++)
        hf_buffer_printf(&list, "%c=127.0.0.1:%d,", 'p' - i, 7000 + i);
    *hf_buffer_extend(&list, 1) = '\0';
    char *all = hf_buffer_data(&list);
    assert_refused(FLAGS("--members", all), "too many members", "at most 15");
    assert_int_equal(accepted(FLAGS("--members", strchr(all, ','))).founding.seat_count, 15);
    hf_buffer_free(&list);
}

static void id_and_listen_each_follow_from_the_other(void **state)
{
    (void)state;
    struct hf_config config = accepted(FLAGS("--members", TRIO, "--listen", "127.0.0.1:7002"));
    assert_string_equal(config.id.text, "b");
    config = accepted(FLAGS("--members", TRIO, "--id", "c"));
    assert_string_equal(config.listen.text, "127.0.0.1:7003");
    config = accepted(FLAGS("--members", TRIO));
    assert_string_equal(config.id.text, "a");
    assert_string_equal(config.listen.text, "127.0.0.1:7001");

    /* As behind a proxy. */
    config = accepted(FLAGS("--members", TRIO, "--id", "b", "--listen", "127.0.0.1:9"));
    assert_string_equal(config.listen.text, "127.0.0.1:9");
    assert_string_equal(config.founding.seats[1].address.text, "127.0.0.1:7002");
}

static void a_member_must_be_able_to_tell_which_it_is(void **state)
{
    (void)state;
    assert_refused(FLAGS("--members", TRIO, "--id", "d"), "d is not among", "one of the ids");
    assert_refused(FLAGS("--members", TRIO, "--listen", "127.0.0.1:9"), "unclear", "add --id");
    assert_refused(FLAGS("--members", "x=127.0.0.1:1"), "unclear", "add --id");
    assert_refused(FLAGS("--members", TRIO, "--id", "a", "--listen", "127.0.0.1:7002"),
                   "the address of b", "correct one");
}

static void a_secret_or_a_password_closes_the_member_to_strangers(void **state)
{
    (void)state;
    write_credentials();
    struct hf_config config = accepted(FLAGS("--secret-file", "secret"));
    assert_slice_equal(hf_secret_view(&config.secret), HF_LITERAL(SECRET));
    assert_false(config.open_to_clients);
    config = accepted(FLAGS("--client-password-file", "password"));
    assert_slice_equal(hf_secret_view(&config.password), HF_LITERAL("hunter2"));
    assert_int_equal(config.secret.size, 0);
    assert_false(config.open_to_clients);
    assert_true(accepted(FLAGS("--secret-file", "secret", "--no-client-auth")).open_to_clients);
}

static void beyond_loopback_needs_a_secret_and_a_rule_for_clients(void **state)
{
    (void)state;
    write_credentials();
    char *exposed[] = {"--listen=0.0.0.0:1", "--listen=[::]:1", "--members=a=192.0.2.1:1"};
    for (size_t i = 0; i < HF_COUNT_OF(exposed); i++) {
        char *at = exposed[i];
        char *secret = "--secret-file=secret";
        char *password = "--client-password-file=password";
        assert_refused(FLAGS(at), "needs a secret", "--secret-file");
        assert_refused(FLAGS(at, "--no-client-auth"), "needs a secret", "--secret-file");
        assert_refused(FLAGS(at, password), "needs a secret", "--secret-file");
        assert_refused(FLAGS(at, secret), "--client-password-file", "--no-client-auth");
        assert_false(accepted(FLAGS(at, secret, password)).open_to_clients);
        assert_true(accepted(FLAGS(at, secret, "--no-client-auth")).open_to_clients);
    }
}

static void weak_or_contradictory_credentials_are_refused(void **state)
{
    (void)state;
    write_credentials();
    write_file("short", HF_LITERAL("0123456789abcde\r\n"));
    write_file("twin", HF_LITERAL(" " SECRET "\r\n"));
    assert_refused(FLAGS("--secret-file", "short"), "than 16 bytes", "openssl rand -hex 32");
    assert_refused(FLAGS("--secret-file", "secret", "--client-password-file", "twin"),
                   "same as the secret", "make another");
    assert_refused(FLAGS("--client-password-file", "password", "--no-client-auth"),
                   "exclude each other", "keep one");

    struct hf_config config;
    struct hf_error err;
    assert_int_equal(parse_flags(FLAGS("--secret-file", "none"), &config, &err), HF_NOT_FOUND);
    assert_contains(err.message, "--secret-file: open none: No such file");
}

static void no_mixture_of_flags_exposes_a_member_by_accident(void **state)
{
    (void)state;
    write_credentials();
    char *words[] = {"--listen=0.0.0.0:1",
                     "--listen=127.0.0.1:7002",
                     "--members=a=192.0.2.1:1",
                     "--members",
                     TRIO,
                     "--id=b",
                     "--secret-file=secret",
                     "--no-client-auth",
                     "--client-password-file=password",
                     "--init",
                     ""};
    uint64_t seed = 1;
    int exposed_count = 0;
    for (int round = 0; round < 5000; round++) {
        char *flags[6] = {"holdfast-server"};
        bool opted_out = false;
        for (size_t i = hf_prng_between(&seed, 1, 4); i > 0; i--) {
            flags[i] = words[hf_prng_between(&seed, 0, HF_COUNT_OF(words) - 1)];
            opted_out = opted_out || strcmp(flags[i], "--no-client-auth") == 0;
        }
        struct hf_config config;
        if (parse_flags(flags, &config, NULL) != HF_OK || hf_is_loopback(&config.listen_resolved))
            continue;
        exposed_count++;
        assert_int_not_equal(config.secret.size, 0);
        assert_int_equal(config.open_to_clients, opted_out);
    }
    assert_true(exposed_count > 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_scratch(no_flags_give_an_open_group_of_one_on_loopback),
        test_in_scratch(each_flag_sets_its_field_in_either_form_and_any_case),
        test_in_scratch(help_and_version_need_nothing_else_to_be_right),
        test_in_scratch(help_shows_every_setting_within_80_columns),
        test_in_scratch(an_unknown_flag_suggests_the_nearest),
        test_in_scratch(a_malformed_command_line_is_refused),
        test_in_scratch(a_wrong_value_names_its_flag_and_a_right_one),
        test_in_scratch(ranges_include_both_ends),
        test_in_scratch(a_long_value_does_not_crowd_out_the_remedy),
        test_in_scratch(members_are_sorted_and_may_be_typed_loosely),
        test_in_scratch(a_wrong_list_of_members_is_refused),
        test_in_scratch(a_group_has_at_most_15_members),
        test_in_scratch(id_and_listen_each_follow_from_the_other),
        test_in_scratch(a_member_must_be_able_to_tell_which_it_is),
        test_in_scratch(a_secret_or_a_password_closes_the_member_to_strangers),
        test_in_scratch(beyond_loopback_needs_a_secret_and_a_rule_for_clients),
        test_in_scratch(weak_or_contradictory_credentials_are_refused),
        test_in_scratch(no_mixture_of_flags_exposes_a_member_by_accident),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
