/* Shorthand for the tests of session.h. Each has a `struct hf_error err` in scope. */
#pragma once

#include <holdfast/holdfast.h>

#include "tests/support/test.h"

#define OPTIONS(type, ...) (&(struct type){.size = sizeof(struct type), __VA_ARGS__})
#define SESSION(...) OPTIONS(hf_session_options, __VA_ARGS__)
#define UPDATE(...) OPTIONS(hf_update_options, __VA_ARGS__)
#define WAIT(ms) OPTIONS(hf_wait_options, .wait_ms = (ms))
#define FIELD(name, value) ((struct hf_field){hf_text(name), hf_text(value)})

#define assert_status(call, expected)                                                              \
    do {                                                                                           \
        enum hf_status status_ = (call);                                                           \
        if (status_ != (expected))                                                                 \
            fail_msg("status %d: %s", status_, status_ == HF_OK ? "" : err.message);               \
    } while (0)
#define assert_ok(call) assert_status(call, HF_OK)

/* Also that a NUL follows it. */
#define assert_text(slice, text)                                                                   \
    do {                                                                                           \
        assert_int_equal((slice).size, strlen(text));                                              \
        assert_string_equal((slice).data, text);                                                   \
    } while (0)
