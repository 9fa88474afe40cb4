/* Sessions are tested through their commands, with digests as words and on injected time. */
#pragma once

#include "tests/commands/fixture.h"

/* Digests, to splice into commands. */
#define A " AAAAAAAAAAAAAAAAAAAAAAAA "
#define B " BBBBBBBBBBBBBBBBBBBBBBBB "
#define C " CCCCCCCCCCCCCCCCCCCCCCCC "
#define D " DDDDDDDDDDDDDDDDDDDDDDDD "
#define NUMBERED " %024d " /* In run()'s format. */

#define NO_SESSION "NOSESSION there is no such session"

/* A short value, copied out of a reply. */
struct text {
    char chars[64];
};

/* In a reply, the value that follows the first map key `key`, without its quotes or colon. */
struct text value_of(const char *reply, const char *key);
uint64_t number_of(const char *reply, const char *key);
size_t count_of(const char *reply, const char *part);

struct text handle_of(struct fixture *fixture, const char *digest);

/* The events of the last reply, in brief: "created ann, ended logout ann, expired idle". */
const char *events_in_brief(struct fixture *fixture);

#define expect_events(fixture, brief)                                                              \
    do {                                                                                           \
        run(fixture, "SESSION.EVENTS");                                                            \
        assert_string_equal(events_in_brief(fixture), brief);                                      \
    } while (0)

/* One whole round, as the primary makes them. */
void sweep(struct fixture *fixture);

/* Moves all the data from the overlay into LMDB. */
void checkpoint(struct fixture *fixture);

uint64_t shelf_count(struct fixture *fixture, enum hf_shelf shelf);

/* No record is left of any session, user, former id or lock. */
void assert_nothing_is_left(struct fixture *fixture);

/* Runs the words of `command` and then one of `size` bytes, with `rest`, which may be NULL. */
const char *run_with_filler(struct fixture *fixture, const char *command, size_t size,
                            const char *rest);
