/* Queues are tested through their commands, on injected time. */
#pragma once

#include "tests/sessions/support.h"

#define STALE                                                                                      \
    "CONFLICT the receipt is stale: its lease has lapsed or was ended, or it is not of this queue"

/* One message of a take's reply. Bodies in these tests are short, and have no spaces. */
struct taken {
    struct text id;
    struct text body;
    struct text receipt;
    unsigned attempt;
};

/* Reads a reply into `taken`, which has room for all that were asked for. Returns how many. */
size_t read_taken(const char *reply, struct taken *taken);

/* Runs a take, which must give this one message. */
struct taken expect_take(struct fixture *fixture, const char *words, const char *body,
                         unsigned attempt);

/* As "ready delayed leased dead". */
void expect_counts(struct fixture *fixture, const char *name, const char *counts);
