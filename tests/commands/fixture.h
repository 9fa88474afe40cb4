/* One connection to a member that is no more than the command table and a real store. */
#pragma once

#include "server/commands/audience.h"
#include "server/commands/sentinel.h"
#include "server/commands/users/doorman.h"
#include "server/commands/watches.h"
#include "tests/support/test.h"

#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_setup, fixture_teardown)

/* Tests change any of these between commands. */
struct fixture {
    char *directory;
    struct hf_store *store;
    struct hf_position last; /* Of the last entry. It starts at 3.0. */
    uint64_t now_ms;         /* Group time, which is far from the wall clock on purpose. */
    uint64_t wall_ms;        /* Starts at 1,800,000,000,000. */
    struct hf_secret password;
    struct hf_accounts accounts;
    struct hf_address addresses[2];
    struct hf_standing standing; /* Primary "a" at the first address. */
    struct hf_audience audience;
    struct hf_audience discoverers;
    struct hf_roll roll;
    struct hf_host host;
    struct hf_login login;
    struct hf_watches watches;
    struct hf_stats stats;
    struct hf_arena arena;
    uint64_t stop_at_us; /* 0, or what a batch that has used up its time would pass on. */

    enum hf_status status;   /* Of the last reply. */
    struct hf_hope hope;     /* What came with it. */
    struct hf_slice effects; /* What it changed, until the next transaction. */
    struct hf_buffer reply;  /* Its values as text, parted by spaces; see run(). */
};

int fixture_setup(void **state);
int fixture_teardown(void **state);

void pass_time(struct fixture *fixture, uint64_t ms);

/* For a test that reaches past the commands: the next entry's transaction, and its end. */
struct hf_txn *fixture_begin(struct fixture *fixture);
void fixture_commit(struct fixture *fixture, struct hf_txn *txn);

/* Begins a reply in brief, in place of the last. */
struct hf_reply fixture_reply(struct fixture *fixture);

/* Takes call->words as the client's member would. Returns the row for the primary, if any. */
const struct hf_command *fixture_receive(struct fixture *fixture, struct hf_call *call);

/* Both run a command, apply its effects, and return the reply in brief, until the next command:
 *
 *   nil   :12   'bulk'   +OK   text   *2 (an array)   %2 (a map)   -ERR why
 *
 * run() takes an inline command, with its quoting. */
const char *run(struct fixture *fixture, const char *format, ...) HF_PRINTF(2, 3);
const char *run_words(struct fixture *fixture, const struct hf_slice *words, size_t count);

#define expect(fixture, command, reply) assert_string_equal(run(fixture, "%s", command), reply)

#define expect_start(fixture, command, start)                                                      \
    do {                                                                                           \
        const char *reply_ = run(fixture, "%s", command);                                          \
        if (strncmp(reply_, start, strlen(start)) != 0)                                            \
            fail_msg("%s gave %s", command, reply_);                                               \
    } while (0)

/* Both check too that nothing was logged. */
#define expect_unlogged(fixture, command, reply)                                                   \
    do {                                                                                           \
        uint64_t index_ = (fixture)->last.index;                                                   \
        expect(fixture, command, reply);                                                           \
        assert_int_equal((fixture)->last.index, index_);                                           \
    } while (0)

#define expect_error(fixture, command, expected_status, text)                                      \
    do {                                                                                           \
        expect_unlogged(fixture, command, "-" text);                                               \
        assert_int_equal((fixture)->status, expected_status);                                      \
    } while (0)
