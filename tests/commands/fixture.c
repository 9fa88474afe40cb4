#include "fixture.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "server/commands/scripts.h"
#include "server/commands/spaces/spaces.h"
#include "server/resp/resp.h"
#include "tests/support/scratch.h"

static void put_brief_value(struct hf_buffer *out, enum hf_dialect dialect,
                            const struct hf_value *value)
{
    (void)dialect;
    if (hf_buffer_size(out) > 0)
        hf_buffer_append(out, HF_LITERAL(" "));
    switch (hf_value_simplify(*value).kind) {
    case HF_VALUE_NULL: hf_buffer_append(out, HF_LITERAL("nil")); break;
    case HF_VALUE_INTEGER: hf_buffer_printf(out, ":%" PRId64, value->number); break;
    case HF_VALUE_BULK: hf_buffer_append(out, HF_LITERAL("'")); break;
    case HF_VALUE_SIMPLE: hf_buffer_printf(out, value->kind == HF_VALUE_ERROR ? "-" : "+"); break;
    case HF_VALUE_ARRAY: hf_buffer_printf(out, "*%" PRId64, value->number); break;
    case HF_VALUE_MAP: hf_buffer_printf(out, "%%%" PRId64, value->number); break;
    default: break;
    }
    hf_buffer_append(out, value->bytes);
    if (hf_value_simplify(*value).kind == HF_VALUE_BULK)
        hf_buffer_append(out, HF_LITERAL("'"));
}

static void put_brief_error(struct hf_buffer *out, enum hf_status status, const char *text)
{
    (void)status;
    hf_buffer_printf(out, "-%s", text);
}

static const struct hf_encoder brief_encoder = {put_brief_value, put_brief_error};

static void describe(void *context, struct hf_standing *standing)
{
    *standing = ((const struct fixture *)context)->standing;
}

static bool has_entry(void *context, struct hf_position position)
{
    return position.index <= ((const struct fixture *)context)->last.index;
}

static struct hf_txn *glance(void *context)
{
    return fixture_begin(context);
}

static struct hf_login *next_client(void *context, size_t *place)
{
    return (*place)++ == 0 ? &((struct fixture *)context)->login : NULL;
}

static void describe_client(void *context, struct hf_login *login, struct hf_client_facts *facts)
{
    (void)context;
    (void)login;
    *facts = (struct hf_client_facts){.ends = {9, "127.0.0.1:7001", "127.0.0.1:40000"}};
}

static void on_change(void *watches, unsigned database, const struct hf_slice *key)
{
    hf_watches_on_change(watches, database, key);
}

static void ignore_wake(void *context)
{
    (void)context;
}

int fixture_setup(void **state)
{
    struct fixture *fixture = *state = hf_alloc(sizeof(*fixture));
    *fixture = (struct fixture){
        .directory = scratch_create(),
        .last = {.epoch = 3},
        .now_ms = 5000,
        .wall_ms = 1800000000000,
        .addresses = {{.host = "127.0.0.1", .port = "7001"}, {.host = "::1", .port = "7002"}},
        .standing = {.is_primary = true,
                     .primary = &fixture->addresses[0],
                     .id = "a",
                     .group = "shop",
                     .address = &fixture->addresses[0]},
        .roll = {.group = "shop", .own_id = "a"},
        .host = {.password = &fixture->password,
                 .accounts = &fixture->accounts,
                 .doorman = hf_doorman_create(&fixture->accounts, &fixture->password),
                 .value_limit = HF_VALUE_LIMIT,
                 .client_limit = 100,
                 .run_limit_ms = 200,
                 .script_memory_limit = 16 * HF_MIB,
                 .scripts = hf_scripts_create(16 * HF_MIB),
                 .cursors = hf_cursors_create(),
                 .watches = &fixture->watches,
                 .spaces = hf_spaces_create(0, HF_USE_MEMORY_LIMIT, &fixture->stats),
                 .stats = &fixture->stats,
                 .clients = {next_client, describe_client, .context = fixture},
                 .audience = &fixture->audience,
                 .discoverers = &fixture->discoverers,
                 .roll = &fixture->roll,
                 .describe = describe,
                 .has_entry = has_entry,
                 .glance = glance,
                 .context = fixture},
        .login = {.id = 7, .dialect = HF_DIALECT_RESP2, .authenticated = true},
    };
    hf_audience_init(&fixture->audience, true);
    hf_audience_init(&fixture->discoverers, false);
    struct hf_store_options options = {
        .path = fixture->directory,
        .checkpoint_size = HF_GIB,
        .key_cache_size = HF_MIB,
        .wake = ignore_wake,
    };
    struct hf_error err;
    if (hf_store_open(&options, &fixture->store, &err) != HF_OK)
        fail_msg("%s", err.message);
    return 0;
}

int fixture_teardown(void **state)
{
    struct fixture *fixture = *state;
    hf_store_close(fixture->store);
    scratch_remove(fixture->directory);
    hf_scripts_free(fixture->host.scripts);
    hf_spaces_free(fixture->host.spaces);
    hf_cursors_free(fixture->host.cursors);
    hf_doorman_free(fixture->host.doorman);
    hf_accounts_free(&fixture->accounts);
    hf_login_free(&fixture->login);
    hf_watches_clear(&fixture->watches);
    hf_arena_free(&fixture->arena);
    hf_audience_free(&fixture->audience);
    hf_audience_free(&fixture->discoverers);
    hf_buffer_free(&fixture->reply);
    free(fixture);
    return 0;
}

void pass_time(struct fixture *fixture, uint64_t ms)
{
    fixture->now_ms += ms;
    fixture->wall_ms += ms;
}

static struct hf_position next_position(const struct fixture *fixture)
{
    return (struct hf_position){fixture->last.epoch, fixture->last.index + 1};
}

struct hf_txn *fixture_begin(struct fixture *fixture)
{
    struct hf_txn *txn = hf_txn_begin(fixture->store, next_position(fixture), fixture->now_ms);
    hf_txn_listen(txn, (struct hf_txn_listener){on_change, .context = &fixture->watches});
    hf_spaces_begin(fixture->host.spaces, txn);
    return txn;
}

void fixture_commit(struct fixture *fixture, struct hf_txn *txn)
{
    assert_int_equal(hf_txn_status(txn, NULL), HF_OK);
    struct hf_change change = {.position = next_position(fixture),
                               .time_ms = fixture->now_ms,
                               .effects = hf_txn_effects(txn)};
    fixture->effects = change.effects;
    if (change.effects.size > 0) {
        assert_int_equal(hf_store_apply(fixture->store, &change, NULL), HF_OK);
        fixture->last = change.position;
    }
}

static void run_on_store(struct fixture *fixture, const struct hf_command *command,
                         struct hf_call *call)
{
    call->txn = fixture_begin(fixture);
    call->database = fixture->login.database;
    call->now_ms = fixture->now_ms;
    call->stop_at_us = fixture->stop_at_us;
    hf_command_run(command, call);
    if (!hf_spaces_settle(fixture->host.spaces, call))
        hf_reply_error(call->reply, HF_REFUSED, "TRYAGAIN");
    fixture_commit(fixture, call->txn);
}

const struct hf_command *fixture_receive(struct fixture *fixture, struct hf_call *call)
{
    hf_arena_reset(&fixture->arena);
    call->login = &fixture->login;
    call->arena = &fixture->arena;
    return hf_command_receive(
        hf_command_admit(call->words, fixture->login.authenticated, call->reply), call);
}

struct hf_reply fixture_reply(struct fixture *fixture)
{
    hf_buffer_clear(&fixture->reply);
    return (struct hf_reply){
        .encoder = &brief_encoder, .dialect = fixture->login.dialect, .out = &fixture->reply};
}

const char *run_words(struct fixture *fixture, const struct hf_slice *words, size_t count)
{
    hf_accounts_refresh(&fixture->accounts,
                        hf_txn_begin(fixture->store, next_position(fixture), fixture->now_ms));
    struct hf_reply reply = fixture_reply(fixture);
    struct hf_call call = {.words = {words, count},
                           .reply = &reply,
                           .host = &fixture->host,
                           .wall_ms = fixture->wall_ms};
    const struct hf_command *command = fixture_receive(fixture, &call);
    if (command != NULL)
        run_on_store(fixture, command, &call);

    assert_int_equal(reply.dialect, fixture->login.dialect);
    fixture->status = reply.status;
    fixture->hope = call.hope;
    *hf_buffer_reserve(&fixture->reply, 1) = '\0';
    return hf_buffer_data(&fixture->reply);
}

const char *run(struct fixture *fixture, const char *format, ...)
{
    struct hf_buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    hf_buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    hf_buffer_append(&line, HF_LITERAL("\n"));

    struct hf_resp_parser parser = {0};
    struct hf_slice input = hf_buffer_view(&line);
    struct hf_arena arena = {0};
    struct hf_words words;
    assert_int_equal(hf_resp_parse(&parser, &input, HF_REQUEST_LIMIT, &arena, &words, NULL), HF_OK);
    const char *reply = run_words(fixture, words.at, words.count);
    hf_arena_free(&arena);
    hf_buffer_free(&line);
    return reply;
}
