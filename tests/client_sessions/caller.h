/* Makes calls to a real group in either way, so that one test covers both APIs.
 * Threads: a caller belongs to one; several may share a client. */
#pragma once

#include <uv.h>

#include "tests/client_sessions/calls.h"

#define PATIENCE_MS 20000

/* What the program was given. */
struct group {
    const char *members;
    bool asynchronous;
    pid_t primary_pid;
};

struct caller {
    const struct group *group;
    struct hf_client *client;
    uv_loop_t loop;
    struct hf_async *async; /* NULL for blocking calls. */
};

/* Calls hf_NAME(), or runs hf_NAME_op() on the loop. `caller` and `err` are in scope. */
#define CALL(name, ...)                                                                            \
    (caller->async == NULL ? hf_##name(caller->client, __VA_ARGS__, &err)                          \
                           : await_op(caller, hf_##name##_op(__VA_ARGS__), &err))

/* Borrows the client. */
void caller_open(struct caller *caller, const struct group *group, struct hf_client *client);
void caller_close(struct caller *caller);

enum hf_status await_op(struct caller *caller, struct hf_op *op, struct hf_error *err);

/* The whole of a main() whose arguments are TEST blocking|async MEMBERS PID-OF-THE-PRIMARY. It runs
 * that one of the tests, with a caller as its state. */
int run_live_test(int argc, char **argv, const struct CMUnitTest *tests, size_t count);

/* Tests, whose state is a caller. */
void a_cached_session_does_not_outlive_its_end(void **state);
void cached_page_views_still_renew_a_session(void **state);
void a_killed_primary_changes_no_result(void **state);
