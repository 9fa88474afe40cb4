/* Runs ops one at a time through either API, so that one test covers both. */
#pragma once

#include <uv.h>

#include "tests/client/mock.h"

struct driver {
    bool is_async;
    struct hf_client *client;
    uv_loop_t loop;
    struct hf_async *async;
};

/* Takes the client. */
void driver_open(struct driver *driver, struct hf_client *client);
enum hf_status driver_run(struct driver *driver, struct hf_op *op, struct hf_error *err);

/* Checks that nothing is left on the loop. */
void driver_close(struct driver *driver);
/* Also stops one mock or two. */
void driver_finish(struct driver *driver, struct mock *first, struct mock *second);

/* Each test's state is a driver that is not open. */
int driver_set_up_blocking(void **state);
int driver_set_up_async(void **state);
int driver_tear_down(void **state);
#define DRIVER_RUN_BOTH_WAYS(tests)                                                                \
    (cmocka_run_group_tests_name("blocking", tests, driver_set_up_blocking, driver_tear_down) +    \
     cmocka_run_group_tests_name("async", tests, driver_set_up_async, driver_tear_down))
