#include "tests/client_sessions/caller.h"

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
