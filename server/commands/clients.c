/* CLIENT LIST, INFO and KILL: the connections to this member, native ones too. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/parse.h"
#include "server/commands/audience.h"
#include "server/commands/call.h"
#include "server/commands/table.h"
#include "server/commands/users/accounts.h"

enum kind {
    KIND_ANY,
    KIND_NORMAL,
    KIND_SUBSCRIBER,
    KIND_MEMBER, /* Other members are never among the clients. */
};

/* Zero, or NULL, lets any through. */
struct filter {
    uint64_t id;
    enum kind kind;
    const struct hf_slice *address;
    const struct hf_slice *local_address;
    const struct hf_slice *user;
    bool spares_caller;
};

static enum kind kind_of(const struct hf_login *login)
{
    return login->subscriber != NULL ? KIND_SUBSCRIBER : KIND_NORMAL;
}

static size_t count_subscriptions(const struct hf_login *login, enum hf_interest_kind kind)
{
    return login->subscriber != NULL ? login->subscriber->counts[kind] : 0;
}

static bool is_address(const struct hf_slice *wanted, const char *address)
{
    return wanted == NULL || hf_slice_equal(*wanted, hf_slice_of_text(address));
}

static struct hf_slice user_of(const struct hf_call *call, const struct hf_login *login)
{
    return hf_accounts_rights(call->host->accounts, login->principal)->name;
}

static bool passes(const struct hf_call *call, const struct filter *filter, struct hf_login *login)
{
    if ((filter->id != 0 && filter->id != login->id) ||
        (filter->kind != KIND_ANY && filter->kind != kind_of(login)) ||
        (filter->user != NULL && !hf_slice_equal(*filter->user, user_of(call, login))) ||
        (filter->spares_caller && login == call->login))
        return false;
    if (filter->address == NULL && filter->local_address == NULL)
        return true;
    struct hf_client_facts facts;
    call->host->clients.describe(call->host->clients.context, login, &facts);
    return is_address(filter->address, facts.ends.remote) &&
           is_address(filter->local_address, facts.ends.local);
}

/* NULL after the last. */
static struct hf_login *next_client(const struct hf_call *call, const struct filter *filter,
                                    size_t *place)
{
    const struct hf_clients *clients = &call->host->clients;
    struct hf_login *login;
    do
        login = clients->next(clients->context, place);
    while (login != NULL && !passes(call, filter, login));
    return login;
}

static void put_text(struct hf_buffer *out, const char *name, const struct hf_buffer *text)
{
    hf_buffer_printf(out, " %s=", name);
    hf_buffer_append(out, hf_buffer_view(text));
}

static void put_flags(struct hf_buffer *out, const struct hf_login *login)
{
    hf_buffer_append(out, HF_LITERAL(" flags="));
    size_t size = hf_buffer_size(out);
    hf_buffer_printf(out, "%s%s%s%s", kind_of(login) == KIND_SUBSCRIBER ? "P" : "",
                     login->transaction.is_open ? "x" : "", login->no_evict ? "e" : "",
                     login->no_touch ? "T" : "");
    if (hf_buffer_size(out) == size)
        hf_buffer_append(out, HF_LITERAL("N"));
}

/* Every field of Redis's, in its order, for some clients insist. Those that describe buffers which
 * holdfast lacks are 0. */
static void put_client(struct hf_buffer *out, const struct hf_call *call, struct hf_login *login)
{
    struct hf_client_facts facts;
    call->host->clients.describe(call->host->clients.context, login, &facts);
    const struct hf_transaction *transaction = &login->transaction;
    size_t queued_size = hf_buffer_size(&transaction->steps);
    hf_buffer_printf(out, "id=%" PRIu64 " addr=%s laddr=%s fd=%d", login->id, facts.ends.remote,
                     facts.ends.local, facts.ends.fd);
    put_text(out, "name", &login->name);
    hf_buffer_printf(out, " age=%" PRIu64 " idle=%" PRIu64, facts.age_ms / 1000,
                     facts.idle_ms / 1000);
    put_flags(out, login);
    hf_buffer_printf(out, " db=%u sub=%zu psub=%zu ssub=0 multi=%" PRId64, login->database,
                     count_subscriptions(login, HF_BY_CHANNEL),
                     count_subscriptions(login, HF_BY_PATTERN),
                     transaction->is_open ? (int64_t)transaction->command_count : -1);
    hf_buffer_printf(out,
                     " qbuf=%zu qbuf-free=0 argv-mem=0 multi-mem=%zu rbs=0 rbp=0 obl=0 oll=0"
                     " omem=%zu tot-mem=%zu events=r",
                     facts.input_size, queued_size, facts.output_size,
                     facts.input_size + queued_size + facts.output_size);
    hf_buffer_printf(out, " cmd=%s user=%.*s redir=-1 resp=%d",
                     login->last_command != NULL ? login->last_command->name : "NULL",
                     HF_QUOTE(user_of(call, login)),
                     login->dialect == HF_DIALECT_NATIVE ? 0 : (int)login->dialect);
    put_text(out, "lib-name", &login->library_name);
    put_text(out, "lib-ver", &login->library_version);
    hf_buffer_append(out, HF_LITERAL("\n"));
}

void hf_run_client_info(struct hf_call *call)
{
    struct hf_buffer text = {0};
    put_client(&text, call, call->login);
    hf_reply_text(call->reply, hf_buffer_view(&text));
    hf_buffer_free(&text);
}

static bool read_kind(struct hf_call *call, size_t at, enum kind *kind)
{
    if (hf_word_is(call, at, "normal"))
        *kind = KIND_NORMAL;
    else if (hf_word_is(call, at, "pubsub"))
        *kind = KIND_SUBSCRIBER;
    else if (hf_word_is(call, at, "master") || hf_word_is(call, at, "replica") ||
             hf_word_is(call, at, "slave"))
        *kind = KIND_MEMBER;
    else
        hf_reply_error(call->reply, HF_INVALID, "ERR Unknown client type '%.*s'",
                       HF_QUOTE(hf_word(call, at)));
    return !hf_call_failed(call);
}

static void list(struct hf_buffer *text, struct hf_call *call, struct filter filter)
{
    uint64_t stop_at_us = hf_call_stop_at_us(call);
    size_t place = 0;
    for (struct hf_login *login; (login = next_client(call, &filter, &place)) != NULL;) {
        put_client(text, call, login);
        if (hf_clock_us() >= stop_at_us)
            break;
    }
    if (hf_clock_us() >= stop_at_us)
        hf_reply_out_of_time(call, "CLIENT LIST", "ask for a TYPE, or a few IDs");
}

static void list_ids(struct hf_buffer *text, struct hf_call *call)
{
    for (size_t at = 3; hf_call_goes_on(call, at); at++) {
        int64_t id;
        if (!hf_parse_i64(hf_word(call, at), &id))
            hf_reply_error(call->reply, HF_INVALID, "ERR Invalid client ID");
        else if (id > 0)
            list(text, call, (struct filter){.id = (uint64_t)id});
    }
}

void hf_run_client_list(struct hf_call *call)
{
    size_t count = call->words.count;
    struct hf_buffer text = {0};
    struct filter filter = {0};
    if (count > 3 && hf_word_is(call, 2, "id"))
        list_ids(&text, call);
    else if (count != 2 && (count != 4 || !hf_word_is(call, 2, "type")))
        hf_reply_syntax_error(call->reply);
    else if (count == 2 || read_kind(call, 3, &filter.kind))
        list(&text, call, filter);
    hf_reply_text(call->reply, hf_buffer_view(&text));
    hf_buffer_free(&text);
}

static void read_condition(struct hf_call *call, size_t at, struct filter *filter)
{
    const struct hf_slice *value = &call->words.at[at + 1];
    if (hf_word_is(call, at, "id")) {
        if (!hf_parse_u64(*value, &filter->id) || filter->id == 0 || filter->id > INT64_MAX)
            hf_reply_error(call->reply, HF_INVALID, "ERR client-id should be greater than 0");
    } else if (hf_word_is(call, at, "type")) {
        read_kind(call, at + 1, &filter->kind);
    } else if (hf_word_is(call, at, "addr")) {
        filter->address = value;
    } else if (hf_word_is(call, at, "laddr")) {
        filter->local_address = value;
    } else if (hf_word_is(call, at, "user")) {
        filter->user = value;
        if (!hf_slice_equal(*value, HF_LITERAL("default")) &&
            hf_accounts_find(call->host->accounts, *value) == NULL)
            hf_reply_error(call->reply, HF_INVALID, "ERR No such user '%.*s'", HF_QUOTE(*value));
    } else if (hf_word_is(call, at, "skipme") &&
               (hf_slice_is_word(*value, "yes") || hf_slice_is_word(*value, "no"))) {
        filter->spares_caller = hf_slice_is_word(*value, "yes");
    } else {
        hf_reply_syntax_error(call->reply);
    }
}

static int64_t close_clients(struct hf_call *call, struct filter filter)
{
    int64_t count = 0;
    size_t place = 0;
    for (struct hf_login *login; (login = next_client(call, &filter, &place)) != NULL; count++) {
        if (login == call->login)
            login->quitting = true;
        else
            call->host->clients.close(call->host->clients.context, login);
    }
    return count;
}

void hf_run_client_kill(struct hf_call *call)
{
    size_t count = call->words.count;
    if (count == 3) {
        if (close_clients(call, (struct filter){.address = &call->words.at[2]}) == 0)
            hf_reply_error(call->reply, HF_NOT_FOUND, "ERR No such client");
        hf_reply_simple(call->reply, "OK");
        return;
    }
    struct filter filter = {.spares_caller = true};
    for (size_t at = 2; at < count && !hf_call_failed(call); at += 2) {
        if (at + 1 == count)
            hf_reply_syntax_error(call->reply);
        else
            read_condition(call, at, &filter);
    }
    if (!hf_call_failed(call))
        hf_reply_integer(call->reply, close_clients(call, filter));
}
