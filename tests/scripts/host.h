/* A sandbox whose host has a few commands with fixed replies, one of each kind. */
#pragma once

#include "server/scripts/sandbox.h"
#include "tests/support/test.h"

#define HOST_TEST(test) cmocka_unit_test_setup_teardown(test, host_setup, host_teardown)
#define MEMORY_LIMIT (8 * HF_MIB)

struct host {
    struct hf_sandbox *sandbox;
    uint64_t limit_ms; /* Starts long enough for a loaded machine. */
    bool read_only;
    bool lacks_source;

    struct hf_slice source;
    size_t compile_count;
    size_t call_count;
    bool asked_read_only; /* By the last call. */
    enum hf_script_end end;
    struct hf_buffer reply;
};

int host_setup(void **state);
int host_teardown(void **state);

/* Runs a script with the key "k" and the argument "a", and returns its reply in brief:
 *
 *   nil  #1  :12  'string'  +OK  -ERR why  ,1.5  (12  =txt:text  *2  %2  ~2 */
const char *run(struct host *host, const char *source);

#define expect(host, source, reply) assert_string_equal(run(host, source), reply)
#define expect_part(host, source, part)                                                            \
    do {                                                                                           \
        const char *reply_ = run(host, source);                                                    \
        assert_contains(reply_, part);                                                             \
    } while (0)
