#include "tests/client/driver.h"

#include <stdlib.h>

#include "base/memory.h"

struct outcome {
    unsigned callbacks;
    enum hf_status status;
    struct hf_error *err;
};

void driver_open(struct driver *driver, struct hf_client *client)
{
    driver->client = client;
    if (!driver->is_async)
        return;
    assert_int_equal(uv_loop_init(&driver->loop), 0);
    assert_int_equal(hf_async_open(client, &driver->loop, NULL, &driver->async, NULL), HF_OK);
}

static void note(void *context, enum hf_status status, const struct hf_error *err)
{
    struct outcome *outcome = context;
    outcome->callbacks++;
    outcome->status = status;
    if (outcome->err != NULL)
        *outcome->err = *err;
}

enum hf_status driver_run(struct driver *driver, struct hf_op *op, struct hf_error *err)
{
    if (!driver->is_async)
        return hf_op_run(driver->client, op, err);
    struct outcome outcome = {.err = err};
    enum hf_status status = hf_op_start(driver->async, op, note, &outcome, err);
    assert_int_equal(outcome.callbacks, 0);
    uv_run(&driver->loop, UV_RUN_DEFAULT);
    assert_int_equal(outcome.callbacks, status == HF_OK);
    return status == HF_OK ? outcome.status : status;
}

void driver_close(struct driver *driver)
{
    if (driver->is_async) {
        hf_async_close(driver->async);
        uv_run(&driver->loop, UV_RUN_DEFAULT);
        assert_int_equal(uv_loop_close(&driver->loop), 0);
    }
    hf_client_close(driver->client);
}

void driver_finish(struct driver *driver, struct mock *first, struct mock *second)
{
    driver_close(driver);
    mock_finish(NULL, first, second);
}

int driver_set_up_blocking(void **state)
{
    *state = hf_alloc(sizeof(struct driver));
    return 0;
}

int driver_set_up_async(void **state)
{
    struct driver *driver = *state = hf_alloc(sizeof(*driver));
    driver->is_async = true;
    return 0;
}

int driver_tear_down(void **state)
{
    free(*state);
    return 0;
}
