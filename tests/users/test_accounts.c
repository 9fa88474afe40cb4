#include "support.h"

static void users_are_added_changed_and_listed_in_order(void **state)
{
    struct fixture *fixture = *state;
    become_admin(fixture);
    expect(fixture, "USER.ADD b " SOME_HASH " roles \" Write, READ\" prefix x: prefix y:", "+OK");
    expect(fixture, "USER.ADD a " SOME_HASH, "+OK");
    expect(fixture, "USER.ADD c " SOME_HASH, "+OK");
    expect(fixture, "USER.PASSWD b " SOME_HASH " KEEPOLD", "+OK");
    expect(fixture, "USER.SET b ROLES read", "+OK");
    expect(fixture, "USER.REMOVE c", "+OK");
    expect(fixture, "USER.LIST",
           "*2 %4 'name' 'a' 'roles' 'none' 'prefixes' *0 'passwords' :1 "
           "%4 'name' 'b' 'roles' 'read' 'prefixes' *2 'x:' 'y:' 'passwords' :2");
    expect(fixture, "ACL USERS", "*3 'default' 'a' 'b'");
    expect(fixture, "USER.SET b ROLES admin ALLKEYS", "+OK");
}

static void a_refusal_names_its_cause_and_quotes_no_word(void **state)
{
    struct fixture *fixture = *state;
    become_admin(fixture);
    expect(fixture, "USER.ADD a " SOME_HASH " PREFIX x:", "+OK");
    const char *const cases[][2] = {
        {"USER.ADD a " SOME_HASH, "CONFLICT"},
        {"USER.ADD Default " SOME_HASH, "another name"},
        {"USER.ADD \"sesame b\" " SOME_HASH, "letters, digits"},
        {"USER.ADD b sesame", "hash"},
        {"USER.ADD b " SOME_HASH "0", "hash"},
        {"USER.ADD b " SOME_HASH " sesame", "syntax"},
        {"USER.SET a ROLES read,sesame", "unknown role"},
        {"USER.SET a ROLES read,", "unknown role"},
        {"USER.SET a ROLES admin", "cannot have prefixes"},
        {"USER.SET a PREFIX \"\"", "empty prefix"},
        {"USER.SET a PREFIX", "syntax"},
        {"USER.SET a ALLKEYS PREFIX x:", "syntax"},
        {"USER.PASSWD a DROPOLD", "only one password"},
        {"USER.REMOVE sesame", "NOUSER"},
        {"HF.BATCH 2 USER.REMOVE a", "not allowed"},
    };
    uint64_t index = fixture->last.index;
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++) {
        const char *reply = run(fixture, "%s", cases[i][0]);
        if (strstr(reply, cases[i][1]) == NULL || strstr(reply, "sesame") != NULL)
            fail_msg("%s gave %s", cases[i][0], reply);
    }
    assert_int_equal(fixture->last.index, index);
}

static void there_is_a_limit_on_users(void **state)
{
    struct fixture *fixture = *state;
    become_admin(fixture);
    for (int i = 0; i < HF_ACCOUNT_LIMIT; i++)
        assert_string_equal(run(fixture, "USER.ADD u%d " SOME_HASH, i), "+OK");
    expect_error(fixture, "USER.ADD more " SOME_HASH, HF_TOO_LARGE,
                 "ERR there are 256 users, which is the limit: remove one");
    expect(fixture, "USER.PASSWD u7 " SOME_HASH " KEEPOLD", "+OK");
    expect_start(fixture, "USER.PASSWD u7 " SOME_HASH " KEEPOLD", "-CONFLICT");
}

static void a_new_user_of_the_same_name_is_somebody_else(void **state)
{
    struct fixture *fixture = *state;
    become_user(fixture, "ROLES read");
    uint64_t former = fixture->login.principal;
    become_user(fixture, "ROLES read");
    fixture->login.principal = former;
    expect(fixture, "GET k",
           "-NOPERM the user or the password of this connection has been removed");
}

static void a_newer_record_lets_nobody_in_and_is_not_overwritten(void **state)
{
    struct fixture *fixture = *state;
    become_user(fixture, "ROLES read");
    uint64_t user = fixture->login.principal;
    become_admin(fixture);
    struct hf_txn *txn = fixture_begin(fixture);
    hf_txn_put(txn, HF_SHELF_SETTINGS, HF_ACCOUNTS_KEY, HF_LITERAL("\2"), HF_NO_DEADLINE);
    fixture_commit(fixture, txn);
    expect_error(fixture, "USER.ADD a " SOME_HASH, HF_INCOMPATIBLE,
                 "ERR the record of users is malformed, or from a newer release");
    fixture->login.principal = user;
    expect_start(fixture, "GET k", "-NOPERM");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(users_are_added_changed_and_listed_in_order),
        FIXTURE_TEST(a_refusal_names_its_cause_and_quotes_no_word),
        FIXTURE_TEST(there_is_a_limit_on_users),
        FIXTURE_TEST(a_new_user_of_the_same_name_is_somebody_else),
        FIXTURE_TEST(a_newer_record_lets_nobody_in_and_is_not_overwritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
