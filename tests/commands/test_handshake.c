/* Dispatch, logins, and what a member says about itself. */
#include "fixture.h"

#define GREETING(proto, role)                                                                      \
    "%7 'server' 'redis' 'version' '7.2.4' 'proto' :" proto " 'id' :7 'mode' 'standalone' "        \
    "'role' '" role "' 'modules' *0"
#define WRONGPASS "WRONGPASS invalid username-password pair or user is disabled."
#define NO_PASSWORD                                                                                \
    "ERR AUTH <password> called without any password configured for the default user. Are you "    \
    "sure your configuration is correct?"

static void require_password(struct fixture *f)
{
    f->password = (struct hf_secret){.size = 6, .bytes = "sesame"};
    f->login.authenticated = false;
}

static void unknown_names_and_wrong_arity_get_the_errors_of_redis(void **state)
{
    struct fixture *f = *state;
    expect(f, "pInG", "+PONG");
    expect_error(f, "LPUSH list", HF_INVALID,
                 "ERR unknown command 'LPUSH', with args beginning with: 'list' ");
    expect_error(f, "CLUSTER NODES", HF_INVALID, "ERR This instance has cluster support disabled");
    expect_error(f, "client MAINT_NOTIFICATIONS on", HF_INVALID,
                 "ERR unknown subcommand 'MAINT_NOTIFICATIONS'. Try CLIENT HELP.");
    expect_error(f, "GET", HF_INVALID, "ERR wrong number of arguments for 'get' command");
    expect_error(f, "CLIENT", HF_INVALID, "ERR wrong number of arguments for 'client' command");
    expect_error(f, "CLIENT ID 1", HF_INVALID,
                 "ERR wrong number of arguments for 'client|id' command");

    assert_contains(run(f, "client|id x"), "-ERR unknown command");
    assert_contains(run(f, "\"ping\\x00\""), "-ERR unknown command");
    assert_contains(run(f, "''"), "-ERR unknown command");
    assert_in_range(strlen(run(f, "%0999d %0999d %0999d", 1, 2, 3)), 2 * 128, 2 * 128 + 64);
}

static void a_password_guards_everything_but_the_login(void **state)
{
    struct fixture *f = *state;
    require_password(f);
    expect_error(f, "SET k v", HF_DENIED, "NOAUTH Authentication required.");
    expect_error(f, "INFO", HF_DENIED, "NOAUTH Authentication required.");
    assert_contains(run(f, "HELLO 3 SETNAME web"),
                    "-NOAUTH HELLO must be called with the client already");
    expect_error(f, "AUTH sesam", HF_DENIED, WRONGPASS);
    expect_error(f, "AUTH admin sesame", HF_DENIED, WRONGPASS);
    expect_error(f, "HELLO 3 AUTH default '' SETNAME web", HF_DENIED, WRONGPASS);
    assert_false(f->login.authenticated);
    assert_int_equal(f->login.dialect, HF_DIALECT_RESP2);

    expect(f, "AUTH sesame", "+OK");
    expect_error(f, "AUTH wrong", HF_DENIED, WRONGPASS);
    expect(f, "CLIENT GETNAME", "nil");
    expect(f, "GET k", "nil");
}

static void errors_do_not_repeat_a_misplaced_password(void **state)
{
    struct fixture *f = *state;
    require_password(f);
    static const char *const mistakes[] = {
        "AUHT sesame",    "AUTH a b sesame",     "HELLO sesame",
        "HELLO 3 sesame", "HELLO 3 AUTH sesame", "HELLO 3 AUTH default open sesame",
    };
    for (size_t i = 0; i < HF_COUNT_OF(mistakes); i++) {
        assert_null(strstr(run(f, "%s", mistakes[i]), "sesame"));
        assert_int_equal(f->status, HF_INVALID);
    }
}

static void without_a_password_auth_opens_nothing(void **state)
{
    struct fixture *f = *state;
    f->host.is_open = true;
    expect_error(f, "AUTH x", HF_DENIED, NO_PASSWORD);
    expect(f, "AUTH default x", "+OK");

    /* The group has a secret, and nothing for Redis clients. */
    f->host.is_open = f->login.authenticated = false;
    expect_error(f, "AUTH ''", HF_DENIED, NO_PASSWORD);
    static const char *const attempts[] = {"AUTH default ''", "HELLO 3 AUTH default x", "HELLO 3",
                                           "GET k"};
    for (size_t i = 0; i < HF_COUNT_OF(attempts); i++) {
        assert_contains(run(f, "%s", attempts[i]), "--client-password-file or --no-client-auth");
        assert_int_equal(f->status, HF_DENIED);
        assert_false(f->login.authenticated);
    }
}

static void hello_logs_in_names_the_client_and_changes_the_dialect(void **state)
{
    struct fixture *f = *state;
    require_password(f);
    expect(f, "HELLO 3 SETNAME web AUTH default sesame", GREETING("3", "master"));
    expect(f, "CLIENT GETNAME", "'web'");
    expect_error(f, "HELLO 4", HF_INVALID, "NOPROTO unsupported protocol version");
    expect(f, "HELLO", GREETING("3", "master"));
    expect(f, "HELLO 2", GREETING("2", "master"));

    f->login.dialect = HF_DIALECT_NATIVE;
    assert_contains(run(f, "HELLO 3"), "-NOPROTO");
    assert_int_equal(f->login.dialect, HF_DIALECT_NATIVE);
}

static void client_names_are_short_and_printable(void **state)
{
    struct fixture *f = *state;
    expect(f, "CLIENT SETINFO LIB-NAME node-redis(connect)", "+OK");
    expect_error(f, "CLIENT SETINFO lib-ver '1 2'", HF_INVALID,
                 "ERR lib-ver cannot contain spaces, newlines or special characters.");
    expect_error(f, "CLIENT SETINFO colour teal", HF_INVALID, "ERR Unrecognized option 'colour'");
    assert_string_equal(run(f, "CLIENT SETNAME %01024d", 0), "+OK");
    assert_contains(run(f, "CLIENT SETNAME %01025d", 0), "longer than 1024 bytes");
    expect(f, "CLIENT SETNAME ''", "+OK");
    expect(f, "CLIENT GETNAME", "nil");
    assert_contains(run(f, "CLIENT HELP"), "+CLIENT SETNAME");
}

static void time_is_the_wall_clock_and_quit_ends_the_connection(void **state)
{
    struct fixture *f = *state;
    pass_time(f, 1250);
    expect(f, "TIME", "*2 '1800000001' '250000'");
    expect(f, "QUIT", "+OK");
    assert_true(f->login.quitting);
}

static void the_primary_lists_its_secondaries(void **state)
{
    struct fixture *f = *state;
    f->standing.last_index = 90;
    f->standing.secondary_count = 1;
    f->standing.secondaries[0].address = &f->addresses[1];
    f->standing.secondaries[0].synced_index = 88;
    expect(f, "ROLE", "*3 'master' :90 *1 *3 '::1' '7002' '88'");
    assert_contains(run(f, "INFO replication"),
                    "# Replication\r\nrole:master\r\nconnected_slaves:1\r\n"
                    "slave0:ip=::1,port=7002,state=online,offset=88,lag=0\r\n");
}

static void a_secondary_says_that_it_is_one(void **state)
{
    struct fixture *f = *state;
    f->standing.is_primary = false;
    f->standing.primary = &f->addresses[1];
    expect(f, "HELLO", GREETING("2", "replica"));
    expect(f, "ROLE", "*5 'slave' '::1' :7002 'connected' :0");
    assert_contains(run(f, "INFO"), "role:slave\r\nmaster_host:::1\r\nmaster_port:7002\r\n"
                                    "master_link_status:up\r\n");

    f->standing.primary = NULL;
    expect(f, "ROLE", "*5 'slave' '?' :0 'connect' :0");
    assert_contains(run(f, "INFO"), "master_link_status:down\r\n");
}

static void info_gives_the_sections_asked_for(void **state)
{
    struct fixture *f = *state;
    expect(f, "INFO CLUSTER persistence nonsense",
           "# Persistence\r\nloading:0\r\nrdb_bgsave_in_progress:0\r\n"
           "aof_rewrite_in_progress:0\r\n\r\n# Cluster\r\ncluster_enabled:0\r\n");
    expect(f, "INFO nonsense", "");
    const char *everything = run(f, "INFO all");
    assert_contains(everything, "# Server\r\nredis_version:7.2.4\r\nredis_mode:standalone\r\n");
    assert_contains(everything, "holdfast_version:" HF_RELEASE "\r\n");
    assert_contains(everything, "maxmemory_policy:noeviction\r\n");
}

static void config_describes_the_member_and_changes_nothing(void **state)
{
    struct fixture *f = *state;
    expect(f, "CONFIG GET databases", "%1 'databases' '16'");
    expect(f, "CONFIG GET MAX* maxclients",
           "%3 'maxclients' '100' 'maxmemory' '0' 'maxmemory-policy' 'noeviction'");
    expect(f, "CONFIG GET requirepass", "%0");
    expect(f, "CONFIG SET maxmemory-policy noeviction timeout 0", "+OK");
    expect_error(f, "CONFIG SET notify-keyspace-events Egx timeout 1", HF_INVALID,
                 "ERR CONFIG SET failed (possibly related to argument 'timeout') - "
                 "can't set immutable config");
    expect_error(f, "CONFIG SET requirepass sesame", HF_INVALID,
                 "ERR Unknown option or number of arguments for CONFIG SET - 'requirepass'");
    assert_contains(run(f, "CONFIG GET %01025d", 0), "-ERR pattern exceeds");
    assert_contains(run(f, "CONFIG HELP"), "+CONFIG GET");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(unknown_names_and_wrong_arity_get_the_errors_of_redis),
        FIXTURE_TEST(a_password_guards_everything_but_the_login),
        FIXTURE_TEST(errors_do_not_repeat_a_misplaced_password),
        FIXTURE_TEST(without_a_password_auth_opens_nothing),
        FIXTURE_TEST(hello_logs_in_names_the_client_and_changes_the_dialect),
        FIXTURE_TEST(client_names_are_short_and_printable),
        FIXTURE_TEST(time_is_the_wall_clock_and_quit_ends_the_connection),
        FIXTURE_TEST(the_primary_lists_its_secondaries),
        FIXTURE_TEST(a_secondary_says_that_it_is_one),
        FIXTURE_TEST(info_gives_the_sections_asked_for),
        FIXTURE_TEST(config_describes_the_member_and_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
