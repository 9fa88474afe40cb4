#include "support.h"

void become_admin(struct fixture *fixture)
{
    expect(fixture, "RESET", "+RESET");
    fixture->login.authenticated = true;
    fixture->login.principal = HF_PRINCIPAL_SECRET;
}

void become_user(struct fixture *fixture, const char *rights)
{
    become_admin(fixture);
    (void)run(fixture, "USER.REMOVE u");
    assert_string_equal(run(fixture, "USER.ADD u " SOME_HASH " %s", rights), "+OK");
    expect(fixture, "PING", "+PONG"); /* The accounts follow. */
    fixture->login.principal =
        hf_accounts_find(&fixture->accounts, HF_LITERAL("u"))->passwords[0].id;
}

bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}
