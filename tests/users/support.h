#pragma once

#include "tests/commands/fixture.h"

/* Well formed, though no password is known to have it. */
#define SOME_HASH                                                                                  \
    "scrypt:14:000102030405060708090a0b0c0d0e0f:"                                                  \
    "000102030405060708090a0b0c0d0e0f000102030405060708090a0b0c0d0e0f"

void become_admin(struct fixture *fixture);

/* Makes the user "u" afresh, with rights as USER.ADD takes them, and the connection theirs. */
void become_user(struct fixture *fixture, const char *rights);

bool starts_with(const char *text, const char *start);
