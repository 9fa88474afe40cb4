#include "support.h"

#define SHOP "ROLES read,write,script PREFIX shop:"
#define DIGEST(c) c c c c c c c c c c c c

static void expect_refusals(struct fixture *fixture, const char *const *commands)
{
    for (; *commands != NULL; commands++) {
        uint64_t index = fixture->last.index;
        expect_start(fixture, *commands, "-NOPERM");
        assert_int_equal(fixture->last.index, index);
    }
}

#define REFUSED(fixture, ...) expect_refusals(fixture, (const char *const[]){__VA_ARGS__, NULL})

static void every_key_of_a_command_must_be_theirs(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SET blog:a theirs", "+OK");
    become_user(fixture, SHOP " PREFIX cart:");
    expect(fixture, "MSET shop:a 1 cart:a blog:a", "+OK");
    REFUSED(fixture, "GET shop", "GET SHOP:a", "GET \"\"", "MGET shop:a blog:a",
            "MSET shop:a 2 blog:a 2", "RENAME shop:a blog:b", "COPY blog:a shop:b",
            "SUNIONSTORE shop:s shop:t blog:t", "HF.BATCH 3 SET shop:a 2 2 GET blog:a",
            "EVAL \"return 1\" 1 blog:a", "HF.CLAIM shop:a 0 blog:lock 1000", "WATCH blog:a");
    expect_start(fixture, "EVAL \"return redis.call('get', 'blog:a')\" 0", "-NOPERM");
    expect(fixture, "EVAL \"return redis.call('get', 'shop:a')\" 0", "'1'");
}

static void listings_show_only_their_own(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "MSET blog:a 1 cart:a 1 shop:a 1 shot 1", "+OK");
    expect_start(fixture, "QUEUE.PUT blog:jobs x", "");
    expect_start(fixture, "QUEUE.PUT shop:jobs x", "");
    become_user(fixture, SHOP);
    expect(fixture, "KEYS *", "*1 'shop:a'");
    expect(fixture, "KEYS blog*", "*0");
    expect(fixture, "SCAN 0 MATCH sho*", "*2 '0' *1 'shop:a'");
    expect(fixture, "HF.SCAN shop: \"\" 10", "*2 nil *1 'shop:a'");
    expect(fixture, "QUEUE.LIST", "*1 'shop:jobs'");
    REFUSED(fixture, "HF.SCAN sho \"\" 1", "RANDOMKEY", "DBSIZE", "FLUSHDB", "FLUSHALL");
    become_user(fixture, SHOP " PREFIX cart:");
    expect(fixture, "SCAN 0", "*2 '0' *2 'cart:a' 'shop:a'");
}

static void limits_and_queues_are_named_like_keys(void **state)
{
    struct fixture *fixture = *state;
    become_user(fixture, SHOP);
    expect_start(fixture, "LIMIT.TAKE shop:ip 5/1s AND shop:all 9/1s", "*6 :1");
    REFUSED(fixture, "LIMIT.TAKE shop:ip 5/1s AND blog:all 9/1s", "LIMIT.PEEK blog:ip 5/1s",
            "LIMIT.RESET blog:ip 5/1s", "CL.THROTTLE blog:ip 1 1 1",
            "QUEUE.PEEK shop:dead" /* Of the queue "shop". */);
    expect(fixture, "QUEUE.PEEK shop:jobs:dead", "*0");
}

static void a_session_goes_by_its_user(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SESSION.CREATE USER blog:bob " DIGEST("bb"), "+OK");
    expect(fixture, "SESSION.CREATE " DIGEST("gg"), "+OK");
    become_user(fixture, SHOP);
    expect(fixture, "SESSION.CREATE USER shop:ann " DIGEST("aa"), "+OK");
    expect(fixture, "SESSION.TOUCH " DIGEST("aa"), ":1");
    expect(fixture, "SESSION.TOUCH " DIGEST("gg"), ":1");
    REFUSED(fixture, "SESSION.CREATE USER blog:bob " DIGEST("cc"),
            "SESSION.ROTATE " DIGEST("gg") " USER blog:bob " DIGEST("cc"),
            "SESSION.ROTATE " DIGEST("bb") " " DIGEST("cc"), "SESSION.LIST blog:bob",
            "SESSION.ENDALL blog:bob", "SESSION.REVOKE blog:bob handle");
    const char *const by_id[][2] = {
        {"GET", ""},
        {"TOUCH", ""},
        {"END", ""},
        {"SET", "f v"},
        {"DEL", "f"},
        {"INCR", "f 1"},
        {"SAVE", "1.1"},
        {"UPDATE", "CLEAR"},
        {"LOCK", "1000"},
        {"UNLOCK", "1"},
        {"EXTENDLOCK", "1 1000"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(by_id); i++) {
        const char *reply =
            run(fixture, "SESSION.%s " DIGEST("bb") " %s", by_id[i][0], by_id[i][1]);
        if (!starts_with(reply, "-NOPERM"))
            fail_msg("%s gave %s", by_id[i][0], reply);
    }
}

static void the_feed_passes_over_other_sessions(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SESSION.CREATE USER blog:bob " DIGEST("bb"), "+OK");
    expect(fixture, "SESSION.CREATE " DIGEST("gg"), "+OK");
    become_user(fixture, SHOP);
    assert_non_null(strstr(run(fixture, "SESSION.EVENTS WAIT 100"), "'events' *0"));
    assert_int_not_equal(fixture->hope.topic, 0);

    expect(fixture, "SESSION.CREATE USER shop:ann " DIGEST("aa"), "+OK");
    const char *page = run(fixture, "SESSION.EVENTS COUNT 1 WAIT 100");
    assert_non_null(strstr(page, "'events' *1"));
    assert_non_null(strstr(page, "'shop:ann'"));
    assert_int_equal(fixture->hope.topic, 0);
}

static void channels_and_keyspace_events_go_by_their_names(void **state)
{
    struct fixture *fixture = *state;
    become_user(fixture, SHOP " PREFIX __key");
    REFUSED(fixture, "SUBSCRIBE shop:a blog:a", "SUBSCRIBE __keyspace@0__:blog:a",
            "PUBLISH blog:a x", "PUBSUB NUMSUB shop:a blog:a", "PUBSUB CHANNELS");
    expect_start(fixture, "SUBSCRIBE __keyspace@0__:shop:a __keyevent@0__:del +switch-master",
                 "*3 'subscribe'");

    const struct {
        const char *channel;
        const char *message;
        bool is_heard;
    } cases[] = {
        {"shop:a", "blog:a", true},
        {"blog:a", "shop:a", false},
        {"__keyspace@15__:shop:a", "del", true},
        {"__keyspace@0__:blog:shop:a", "del", false},
        {"__keyevent@0__:del", "shop:a", true},
        {"__keyevent@0__:del", "blog:a", false},
    };
    const struct hf_rights *rights =
        hf_accounts_rights(&fixture->accounts, fixture->login.principal);
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++)
        assert_int_equal(hf_rights_may_hear(rights, hf_slice_of_text(cases[i].channel),
                                            hf_slice_of_text(cases[i].message)),
                         cases[i].is_heard);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_key_of_a_command_must_be_theirs),
        FIXTURE_TEST(listings_show_only_their_own),
        FIXTURE_TEST(limits_and_queues_are_named_like_keys),
        FIXTURE_TEST(a_session_goes_by_its_user),
        FIXTURE_TEST(the_feed_passes_over_other_sessions),
        FIXTURE_TEST(channels_and_keyspace_events_go_by_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
