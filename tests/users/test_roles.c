/* Walks the command table. The lists here are a second opinion on its rows. */
#include <stdio.h>
#include <stdlib.h>

#include "server/commands/changes.h"
#include "server/commands/slowlog.h"
#include "server/commands/users/permits.h"
#include "support.h"

static const char without_login[] =
    " auth hello quit reset ping client|setinfo unsubscribe punsubscribe ";
static const char without_role[] =
    " acl|whoami asking client|getname client|id client|info client|no-evict client|no-touch"
    " client|reply client|setname cluster command command|count command|docs command|getkeys"
    " command|info command|list config|get discard echo exec hf.batch hf.now info multi readonly"
    " readwrite role select time unwatch wait waitaof ";

static bool is_in(const char *list, const struct hf_command *command)
{
    char word[HF_COMMAND_NAME_SIZE + 2];
    snprintf(word, sizeof(word), " %s ", command->name);
    return strstr(list, word) != NULL;
}

static bool is_for_strangers(const struct hf_command *command)
{
    return is_in(without_login, command) || command->about.subject == HF_SUBJECT_SENTINEL;
}

static bool is_for_any_login(const struct hf_command *command)
{
    return is_for_strangers(command) || is_in(without_role, command) || command->run == hf_run_help;
}

/* With the fewest words, each "1": a key, a name, or the count of one key. */
static const char *run_row(struct fixture *fixture, const struct hf_command *command)
{
    struct hf_slice words[16];
    size_t count = (size_t)abs(command->arity) + (command->key_count_word != 0);
    for (size_t i = 0; i < count; i++)
        words[i] = HF_LITERAL("1");
    const char *bar = strchr(command->name, '|');
    words[0] = hf_slice_of(command->name, strcspn(command->name, "|"));
    if (bar != NULL)
        words[1] = hf_slice_of_text(bar + 1);
    return run_words(fixture, words, count);
}

static void expect_refusal(struct fixture *fixture, const struct hf_command *command,
                           const char *start)
{
    uint64_t index = fixture->last.index;
    const char *reply = run_row(fixture, command);
    if (!starts_with(reply, start) || fixture->status != HF_DENIED || fixture->last.index != index)
        fail_msg("%s gave %s", command->name, reply);
}

/* The next row that has a handler, or NULL. */
static const struct hf_command *next_row(size_t *number)
{
    const struct hf_command *command;
    do
        command = hf_command_at((*number)++);
    while (command != NULL && command->run == NULL);
    return command;
}

static void become_user_with(struct fixture *fixture, unsigned roles, const char *prefixes)
{
    char rights[80];
    snprintf(rights, sizeof(rights), "ROLES %s %s", hf_roles_format(roles).text, prefixes);
    become_user(fixture, rights);
}

static void every_command_is_refused_without_a_login(void **state)
{
    struct fixture *fixture = *state;
    become_user(fixture, "");
    expect(fixture, "RESET", "+RESET");
    const struct hf_command *command;
    for (size_t number = 0; (command = next_row(&number)) != NULL;) {
        if (!is_for_strangers(command))
            expect_refusal(fixture, command, "-NOAUTH");
    }
}

static void every_command_is_refused_without_its_role(void **state)
{
    struct fixture *fixture = *state;
    struct hf_slowlog slowlog = {0};
    fixture->host.slowlog = &slowlog;
    fixture->host.changes = hf_changes_create();
    const struct hf_command *command;
    for (size_t number = 0; (command = next_row(&number)) != NULL;) {
        if (command->needs == 0)
            fail_msg("%s does not say whom it is for: give it NEEDS() or ANY_LOGIN", command->name);
        if (is_for_any_login(command))
            continue;
        unsigned roles =
            command->needs & HF_MAY_TEND ? HF_MAY_ADMIN : command->needs & HF_ALL_ROLES;
        if (roles == 0 || (command->access == HF_ACCESS_WRITE && roles == HF_MAY_READ) ||
            (command->access == HF_ACCESS_READ && (roles & HF_MAY_WRITE)))
            fail_msg("%s has the wrong roles", command->name);

        for (unsigned role = 1; role <= HF_ALL_ROLES; role *= 2) {
            if ((roles & role) == 0)
                continue;
            become_user_with(fixture, HF_ALL_ROLES & ~role, "");
            expect_refusal(fixture, command, "-NOPERM User u has no permissions to run the");
        }
        become_user_with(fixture, roles, "");
        if (starts_with(run_row(fixture, command), "-NOPERM"))
            fail_msg("%s is refused with its roles", command->name);
    }
    hf_changes_free(fixture->host.changes);
}

static void every_command_on_data_heeds_prefixes(void **state)
{
    struct fixture *fixture = *state;
    become_user(fixture, "ROLES read,write,script PREFIX mine:");
    const struct hf_command *command;
    for (size_t number = 0; (command = next_row(&number)) != NULL;) {
        /* Those that mind them themselves are in test_prefixes.c. */
        if (!is_for_any_login(command) && !command->minds_prefixes &&
            !starts_with(command->name, "script|"))
            expect_refusal(fixture, command, "-NOPERM");
    }
}

static bool permits(struct fixture *fixture, const struct hf_command *command, uint64_t principal)
{
    static const struct hf_slice word = {"new", 3};
    struct hf_reply reply = fixture_reply(fixture);
    struct hf_call call = {
        .words = {&word, 1}, .reply = &reply, .host = &fixture->host, .principal = principal};
    return hf_command_permits(command, &call);
}

static void a_row_that_says_too_little_fails_closed(void **state)
{
    struct fixture *fixture = *state;
    struct hf_command row = {"new", 1, HF_ACCESS_READ, .run = hf_run_ping};
    become_user(fixture, "ROLES read,write,script");
    assert_false(permits(fixture, &row, fixture->login.principal));
    assert_false(permits(fixture, &row, HF_PRINCIPAL_CLIENT));
    assert_true(permits(fixture, &row, HF_PRINCIPAL_SECRET));

    row.needs = HF_MAY_READ;
    assert_true(permits(fixture, &row, fixture->login.principal));
    become_user(fixture, "ROLES read PREFIX mine:");
    assert_false(permits(fixture, &row, fixture->login.principal));
}

static void default_keeps_its_commands_but_has_no_say_in_users(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "FLUSHALL", "+OK");
    expect(fixture, "SPACE.SET cache:", "+OK");
    expect(fixture, "SCRIPT FLUSH", "+OK");
    expect_start(fixture, "USER.LIST", "-NOPERM User default");
    expect_start(fixture, "USER.ADD u " SOME_HASH, "-NOPERM User default");
}

static void a_reader_writes_by_no_other_path(void **state)
{
    struct fixture *fixture = *state;
    expect(fixture, "SPACE.SET sess: SLACK 1m", "+OK");
    expect(fixture, "SET sess:1 old", "+OK");
    become_user(fixture, "ROLES read,script");
    expect_start(fixture, "SET sess:1 new EX 100",
                 "-NOPERM User u has no permissions to run the 'set'");
    expect_start(fixture, "HF.BATCH 2 GET sess:1 2 DEL sess:1", "-NOPERM");
    expect_start(fixture, "EVAL \"return redis.call('del', 'sess:1')\" 0", "-NOPERM");
    expect(fixture,
           "EVAL \"return {redis.acl_check_cmd('get', 'k'), redis.acl_check_cmd('del', 'k')}\" 0",
           "*2 :1 nil");
    expect(fixture, "MULTI", "+OK");
    expect_start(fixture, "DEL sess:1", "-NOPERM");
    expect_start(fixture, "EXEC", "-EXECABORT");
    expect(fixture, "GET sess:1", "'old'");
}

static void a_writer_reads_no_value(void **state)
{
    struct fixture *fixture = *state;
    become_user(fixture, "ROLES write");
    expect(fixture, "SET k 1", "+OK");
    const char *const commands[] = {"SET k 2 get", "GETSET k 2", "GETDEL k",     "GETEX k",
                                    "INCRBY k 0",  "SPOP s",     "QUEUE.TAKE q", "HF.INCR k 0"};
    for (size_t i = 0; i < HF_COUNT_OF(commands); i++)
        assert_non_null(strstr(run(fixture, "%s", commands[i]), "it needs the role read"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_command_is_refused_without_a_login),
        FIXTURE_TEST(every_command_is_refused_without_its_role),
        FIXTURE_TEST(every_command_on_data_heeds_prefixes),
        FIXTURE_TEST(a_row_that_says_too_little_fails_closed),
        FIXTURE_TEST(default_keeps_its_commands_but_has_no_say_in_users),
        FIXTURE_TEST(a_reader_writes_by_no_other_path),
        FIXTURE_TEST(a_writer_reads_no_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
