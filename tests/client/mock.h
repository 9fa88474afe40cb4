/* A member that follows a script, on a loopback port and threads of its own. It remembers what it
 * was sent. */
#pragma once

#include <holdfast/holdfast.h>

#include "tests/support/test.h"

#define MOCK_CHALLENGE "a challenge"
#define MOCK_SIGN_INTERVAL_MS 20

enum mock_welcome {
    MOCK_GREETS,
    MOCK_REFUSES,      /* Nothing listens on the port. */
    MOCK_NEVER_GREETS, /* As a frozen member: the kernel accepts, and nobody reads. */
    MOCK_NEVER_READS,  /* It greets, and then freezes. */
    MOCK_HANGS_UP,     /* It greets, takes one step without reading, and closes. */
};

enum mock_act {
    MOCK_ANSWER,
    MOCK_ANSWER_THEN_CLOSE,
    MOCK_STAY_SILENT,
    MOCK_CLOSE,
    MOCK_SEND_RAW,
    MOCK_ANSWER_OTHER_ID,
    MOCK_PROTOCOL_ERROR, /* An answer with id 0. */
};

/* What to do with one request. */
struct mock_step {
    enum mock_act act;
    int signs_of_life; /* "Waiting", so many times, comes first. */
    int delay_ms;
    int code;
    const char *message;
    const char *values;      /* Such as "*3 $teal $1.2 :-1 +OK _": RESP's marks, between spaces. */
    const char *answered_by; /* With this, the answer has a status. */
    const char *primary;
    const char *primary_address;
    uint32_t retry_after_ms;
    uint64_t time_ms;
    struct hf_slice raw;
};

struct mock_script {
    enum mock_welcome welcome;
    int greeting_code;
    uint32_t version; /* 0 means ours. */
    struct hf_slice raw_greeting;
    const struct mock_step *steps; /* The last one repeats. */
    size_t step_count;
};

/* For a script's initializer. */
#define MOCK_STEPS(...)                                                                            \
    .steps = (const struct mock_step[]){__VA_ARGS__},                                              \
    .step_count = sizeof((const struct mock_step[]){__VA_ARGS__}) / sizeof(struct mock_step)

#define MOCK(...) mock_start((struct mock_script){__VA_ARGS__})

/* Client options. With the second, a test of silence does not take long. */
#define PATIENT ((struct hf_client_options){.timeout_ms = 30000, .silence_ms = 30000})
#define IMPATIENT ((struct hf_client_options){.timeout_ms = 30000, .silence_ms = 200})

struct mock_tag {
    char lane[16];
    uint64_t sequence;
    uint64_t expires_ms;
};

struct mock_record {
    size_t connections;
    size_t closed; /* Connections that have ended. */
    size_t requests;
    char words[256];   /* Of the last request, between spaces. */
    size_t words_size; /* For words that hold a NUL. */
    uint32_t timeout_ms;
    uint32_t deadline_ms;
    uint32_t max_age_ms;
    struct mock_tag tag;
    struct mock_tag earlier_tag; /* Of the command before. */
    char password[64];
    unsigned char proof[32];
};

struct mock;

/* The script's steps must outlive the mock. */
struct mock *mock_start(struct mock_script script);
void mock_stop(struct mock *mock);

const char *mock_address(const struct mock *mock);
struct mock_record mock_seen(struct mock *mock);
void mock_wait_closed(struct mock *mock, size_t connections);
void mock_wait_requests(struct mock *mock, size_t requests);

/* A client of one mock, or of two. */
struct hf_client *mock_client(const struct mock *first, const struct mock *second,
                              struct hf_client_options options);

/* Closes the client, and stops one mock or two. */
void mock_finish(struct hf_client *client, struct mock *first, struct mock *second);
