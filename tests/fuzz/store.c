#include "tests/fuzz/store.h"

#include "server/commands/changes.h"
#include "server/commands/transaction.h"
#include "server/resp/resp.h"
#include "server/sessions/sessions.h"

enum {
    START_MS = 5000,
    MS_FOR_A_BLANK_LINE = 4000
};

void *fuzz_store_open(void)
{
    void *state;
    fixture_setup(&state);
    struct fixture *fixture = state;
    fixture->host.changes = hf_changes_create();
    fixture->host.is_open = true;
    fixture->host.value_limit = 64 * HF_KIB;
    return fixture;
}

void fuzz_store_close(void *fixture)
{
    hf_changes_free(((struct fixture *)fixture)->host.changes);
    fixture_teardown(&fixture);
}

void fuzz_store_reset(struct fixture *fixture)
{
    fixture->last.index = hf_store_roll_back(fixture->store, 0);
    fixture->wall_ms -= fixture->now_ms - START_MS;
    fixture->now_ms = START_MS;
    fixture->login.database = 0;
    fixture->login.dialect = HF_DIALECT_RESP2;
    fixture->login.authenticated = true;
    hf_login_free(&fixture->login);
    hf_watches_release(&fixture->watches, (struct hf_caller){0}, 0);
}

static bool note_key(void *keys, struct hf_slice key)
{
    hf_put_sized(keys, key);
    return true;
}

void fuzz_store_visit(struct fixture *fixture, void (*visit)(void *, const struct fuzz_key *),
                      void *context)
{
    struct hf_txn *txn = fixture_begin(fixture);
    struct hf_buffer keys = {0};
    for (unsigned database = 0; database < HF_SHELF_END; database++) {
        struct hf_scan scan = {database, .budget = 100, .visit = note_key, .context = &keys};
        while (hf_txn_scan(txn, &scan))
            continue;
        for (struct hf_reader reader = {.rest = hf_buffer_view(&keys)}; reader.rest.size > 0;) {
            struct fuzz_key found = {.database = database, .key = hf_take_sized(&reader)};
            bool is_there = hf_txn_get(txn, database, found.key, &found.item);
            HF_ASSERT(is_there);
            visit(context, &found);
        }
        hf_buffer_clear(&keys);
    }
    HF_ASSERT(hf_txn_status(txn, NULL) == HF_OK);
    hf_buffer_free(&keys);
}

static void dump_key(void *out, const struct fuzz_key *found)
{
    hf_put_u32(out, found->database);
    hf_put_sized(out, found->key);
    hf_put_sized(out, found->item.value);
    hf_put_u64(out, found->item.deadline_ms);
}

void fuzz_store_dump(struct fixture *fixture, struct hf_buffer *out)
{
    fuzz_store_visit(fixture, dump_key, out);
}

/* The encoder below writes, as its one u64, how many values the reply still owes. */
static uint64_t values_owed(const struct hf_buffer *out)
{
    struct hf_reader reader = {.rest = hf_buffer_view(out)};
    uint64_t owed = hf_take_u64(&reader);
    return reader.overrun ? 1 : owed;
}

static void count_value(struct hf_buffer *out, enum hf_dialect dialect,
                        const struct hf_value *value)
{
    (void)dialect;
    uint64_t owed = values_owed(out);
    HF_ASSERT(owed > 0);
    if (hf_value_simplify(*value).kind == HF_VALUE_ARRAY || value->kind == HF_VALUE_MAP)
        owed += value->number * (value->kind == HF_VALUE_MAP ? 2 : 1);
    hf_buffer_clear(out);
    hf_put_u64(out, owed - 1);
}

static void count_error(struct hf_buffer *out, enum hf_status status, const char *text)
{
    HF_ASSERT(status != HF_OK && hf_buffer_size(out) == 0 && strpbrk(text, "\r\n") == NULL);
    hf_put_u64(out, 0);
}

static void run_on_store(struct fixture *fixture, const struct hf_command *command,
                         struct hf_call *call)
{
    call->txn = fixture_begin(fixture);
    call->database = fixture->login.database;
    call->now_ms = fixture->now_ms;
    (void)hf_command_wait_ms(command, call->words);
    size_t place = 0;
    for (size_t at; (at = hf_command_next_id(command, call->words, &place)) != 0;)
        HF_ASSERT(at < call->words.count);
    hf_command_run(command, call);
    HF_ASSERT(call->reply->status == HF_OK || call->keeps_changes ||
              !hf_txn_growth(call->txn).has_put ||
              call->reply->status == HF_NOT_FOUND); /* A session's expiry rewrites its user. */
    fixture_commit(fixture, call->txn);
}

/* Its reply is joined from pieces of RESP, which cannot be counted as they are written. */
static void run_exec(struct fixture *fixture, const struct hf_command *command,
                     struct hf_call *call)
{
    call->reply->encoder = &hf_resp_encoder;
    run_on_store(fixture, command, call);
    if (hf_transaction_is_unfinished(&fixture->login.transaction)) {
        struct hf_slice kept = hf_arena_copy(&fixture->arena, hf_buffer_view(call->reply->out));
        hf_buffer_clear(call->reply->out);
        call->reply->status = HF_OK;
        call->handed_on = (struct hf_words){0};
        hf_transaction_finish(call, kept);
    }
    struct hf_slice reply = hf_buffer_view(call->reply->out);
    HF_ASSERT(reply.size > 2 && reply.data[reply.size - 1] == '\n');
}

static void run_command(struct fixture *fixture, struct hf_words words)
{
    static const struct hf_encoder counter = {count_value, count_error};
    hf_buffer_clear(&fixture->reply);
    struct hf_reply reply = {&counter, fixture->login.dialect, .out = &fixture->reply};
    struct hf_call call = {words, &reply, &fixture->host, .wall_ms = fixture->wall_ms};
    const struct hf_command *command = fixture_receive(fixture, &call);
    if (command != NULL && hf_slice_is_word(words.at[0], "exec")) {
        run_exec(fixture, command, &call);
        return;
    }
    if (command != NULL)
        run_on_store(fixture, command, &call);
    HF_ASSERT(values_owed(reply.out) == 0);
}

static void pass_time_and_sweep(struct fixture *fixture)
{
    pass_time(fixture, MS_FOR_A_BLANK_LINE);
    struct hf_txn *txn = fixture_begin(fixture);
    (void)hf_txn_sweep(txn, hf_session_on_due);
    fixture_commit(fixture, txn);
}

bool fuzz_store_run(struct fixture *fixture, struct hf_slice script)
{
    struct hf_resp_parser parser = {0};
    struct hf_arena arena = {0};
    struct hf_words words;
    while (hf_resp_parse(&parser, &script, HF_REQUEST_LIMIT, &arena, &words, NULL) == HF_OK) {
        if (words.count == 0)
            pass_time_and_sweep(fixture);
        else
            run_command(fixture, words);
        pass_time(fixture, 1);
        hf_arena_reset(&arena);
    }
    hf_arena_free(&arena);
    return script.size == 0;
}
