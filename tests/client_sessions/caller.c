#include "tests/client_sessions/caller.h"

#include <stdio.h>
#include <stdlib.h>

struct awaited {
    int callbacks;
    enum hf_status status;
    struct hf_error *err;
};

void caller_open(struct caller *caller, const struct group *group, struct hf_client *client)
{
    *caller = (struct caller){.group = group, .client = client};
    HF_ASSERT(uv_loop_init(&caller->loop) == 0);
    if (group->asynchronous)
        HF_ASSERT(hf_async_open(client, &caller->loop, NULL, &caller->async, NULL) == HF_OK);
}

void caller_close(struct caller *caller)
{
    hf_async_close(caller->async);
    uv_run(&caller->loop, UV_RUN_DEFAULT);
    HF_ASSERT(uv_loop_close(&caller->loop) == 0);
}

static void on_done(void *context, enum hf_status status, const struct hf_error *err)
{
    struct awaited *awaited = context;
    awaited->callbacks++;
    awaited->status = status;
    if (status != HF_OK)
        *awaited->err = *err;
}

enum hf_status await_op(struct caller *caller, struct hf_op *op, struct hf_error *err)
{
    struct awaited awaited = {.err = err};
    enum hf_status status = hf_op_start(caller->async, op, on_done, &awaited, err);
    if (status != HF_OK)
        return status;
    uv_run(&caller->loop, UV_RUN_DEFAULT);
    HF_ASSERT(awaited.callbacks == 1);
    return awaited.status;
}

int run_live_test(int argc, char **argv, const struct CMUnitTest *tests, size_t count)
{
    size_t at = 0;
    while (argc == 5 && at < count && strcmp(tests[at].name, argv[1]) != 0)
        at++;
    if (argc != 5 || at == count) {
        fprintf(stderr, "usage: %s TEST blocking|async MEMBERS PID\n", argv[0]);
        return 2;
    }
    struct group group = {
        .asynchronous = strcmp(argv[2], "async") == 0,
        .members = argv[3],
        .primary_pid = (pid_t)strtol(argv[4], NULL, 10),
    };
    struct hf_client *client;
    HF_ASSERT(hf_client_open(group.members, OPTIONS(hf_client_options, .timeout_ms = PATIENCE_MS),
                             &client, NULL) == HF_OK);
    struct caller caller;
    caller_open(&caller, &group, client);
    struct CMUnitTest chosen[] = {tests[at]};
    chosen[0].initial_state = &caller;
    int failures = cmocka_run_group_tests(chosen, NULL, NULL);
    caller_close(&caller);
    hf_client_close(client);
    return failures;
}
