/* Who a client is: its password, its dialect and its name. */
#include "base/clock.h"
#include "base/parse.h"
#include "server/commands/audience.h"
#include "server/commands/call.h"
#include "server/commands/handlers.h"
#include "server/commands/transaction.h"
#include "server/commands/users/doorman.h"
#include "server/commands/users/permits.h"

enum {
    NAME_LIMIT = 1024
};

void hf_login_free(struct hf_login *login)
{
    hf_transaction_discard(&login->transaction);
    hf_subscriber_free(&login->subscriber);
    hf_buffer_free(&login->name);
    hf_buffer_free(&login->library_name);
    hf_buffer_free(&login->library_version);
}

static bool has_password(const struct hf_call *call)
{
    return call->host->password->size > 0;
}

void hf_run_login_required(struct hf_call *call)
{
    const char *text = "Authentication required.";
    if (!hf_host_has_logins(call->host) && call->reply->dialect == HF_DIALECT_NATIVE)
        text = "Authentication required: log in with the group's secret.";
    else if (!hf_host_has_logins(call->host))
        text = "Authentication required, but this group has no users yet: run `holdfast user add`, "
               "or start its members with --client-password-file or --no-client-auth.";
    hf_reply_error(call->reply, HF_DENIED, "NOAUTH %s", text);
}

static enum hf_judgement judge(struct hf_call *call, struct hf_slice user, struct hf_slice password,
                               uint64_t *principal)
{
    struct hf_client_facts facts;
    call->host->clients.describe(call->host->clients.context, call->login, &facts);
    const char *address = facts.ends.remote;
    struct hf_login_attempt attempt = {
        .user = user,
        .password = password,
        .host = hf_slice_of(address, strrchr(address, ':') - address),
        .now_us = hf_clock_us(),
    };
    return hf_doorman_judge(call->host->doorman, &attempt, principal);
}

static void refuse_password(struct hf_call *call, bool is_default)
{
    const char *text = "invalid username-password pair or user is disabled.";
    if (is_default && call->reply->dialect == HF_DIALECT_NATIVE)
        text = has_password(call)
                   ? "wrong password: give the one in the members' --client-password-file"
                   : "this member has no client password: log in as a user, or without one";
    hf_reply_error(call->reply, HF_DENIED, "WRONGPASS %s", text);
}

static void admit(struct hf_call *call, uint64_t principal)
{
    call->login->authenticated = true;
    call->login->principal = principal;
}

bool hf_log_in(struct hf_call *call, struct hf_slice user, struct hf_slice password)
{
    if (hf_slice_equal(user, HF_LITERAL("default")))
        user.size = 0;
    uint64_t principal = call->host->default_principal;
    switch (judge(call, user, password, &principal)) {
    case HF_LOGIN_RIGHT: admit(call, principal); return true;
    case HF_LOGIN_WRONG:
        refuse_password(call, user.size == 0);
        call->doubt = user.size == 0 ? HF_DOUBT_NONE : HF_DOUBT_OUTDATED;
        break;
    case HF_LOGIN_THROTTLED:
        hf_reply_error(call->reply, HF_UNAVAILABLE,
                       "TRYAGAIN too many logins have failed from this address: wait a second");
        break;
    case HF_LOGIN_UNTRIED:
        hf_reply_error(call->reply, HF_UNAVAILABLE,
                       "TRYAGAIN the password is still waiting to be checked");
        call->doubt = HF_DOUBT_UNTRIED;
        break;
    }
    return false;
}

static bool log_in(struct hf_call *call, struct hf_slice user, struct hf_slice password)
{
    bool is_default = hf_slice_equal(user, HF_LITERAL("default"));
    if (is_default && call->host->is_open)
        admit(call, call->host->default_principal); /* With any password, as in Redis. */
    else if (is_default && !hf_host_has_logins(call->host))
        hf_run_login_required(call);
    else if (user.size == 0)
        refuse_password(call, false);
    else
        return hf_log_in(call, user, password);
    return !hf_call_failed(call);
}

void hf_run_auth(struct hf_call *call)
{
    size_t count = call->words.count;
    struct hf_slice user = count == 3 ? hf_word(call, 1) : HF_LITERAL("default");
    if (count > 3)
        hf_reply_syntax_error(call->reply);
    else if (count == 2 && !has_password(call))
        hf_reply_error(call->reply, HF_DENIED,
                       "ERR AUTH <password> called without any password configured for the "
                       "default user. Are you sure your configuration is correct?");
    else if (log_in(call, user, hf_word(call, count - 1)))
        hf_reply_simple(call->reply, "OK");
}

/* `what` begins the error. */
static bool check_name(struct hf_call *call, struct hf_slice what, struct hf_slice name)
{
    if (name.size > NAME_LIMIT) {
        hf_reply_error(call->reply, HF_TOO_LARGE, "ERR %.*s cannot be longer than %d bytes.",
                       HF_QUOTE(what), NAME_LIMIT);
        return false;
    }
    for (size_t i = 0; i < name.size; i++) {
        if (name.data[i] < '!' || name.data[i] > '~') {
            hf_reply_error(call->reply, HF_INVALID,
                           "ERR %.*s cannot contain spaces, newlines or special characters.",
                           HF_QUOTE(what));
            return false;
        }
    }
    return true;
}

static bool check_client_name(struct hf_call *call, struct hf_slice name)
{
    return check_name(call, HF_LITERAL("Client names"), name);
}

static void keep(struct hf_buffer *kept, struct hf_slice text)
{
    hf_buffer_clear(kept);
    hf_buffer_append(kept, text);
}

struct hello {
    enum hf_dialect dialect;
    size_t user_at; /* Positions of words, or 0. The password follows the user. */
    size_t name_at;
};

static bool read_dialect(struct hf_call *call, enum hf_dialect *dialect)
{
    int64_t version;
    if (!hf_parse_i64(hf_word(call, 1), &version))
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR Protocol version is not an integer or out of range");
    else if (call->login->dialect == HF_DIALECT_NATIVE)
        hf_reply_error(call->reply, HF_INVALID,
                       "NOPROTO a native connection cannot change its protocol");
    else if (version != 2 && version != 3)
        hf_reply_error(call->reply, HF_INVALID, "NOPROTO unsupported protocol version");
    else
        *dialect = version == 2 ? HF_DIALECT_RESP2 : HF_DIALECT_RESP3;
    return !hf_call_failed(call);
}

static void refuse_hello_option(struct hf_call *call, size_t at)
{
    /* Any other word may be a password, or a piece of one, in the wrong place. */
    bool known = hf_word_is(call, at, "auth") || hf_word_is(call, at, "setname");
    struct hf_slice shown = known ? hf_word(call, at) : HF_LITERAL("(redacted)");
    hf_reply_error(call->reply, HF_INVALID, "ERR Syntax error in HELLO option '%.*s'",
                   HF_QUOTE(shown));
}

static bool read_hello(struct hf_call *call, struct hello *hello)
{
    size_t count = call->words.count;
    if (count > 1 && !read_dialect(call, &hello->dialect))
        return false;
    for (size_t at = 2; at < count;) {
        if (hf_word_is(call, at, "auth") && at + 2 < count) {
            hello->user_at = at + 1;
            at += 3;
        } else if (hf_word_is(call, at, "setname") && at + 1 < count) {
            hello->name_at = at + 1;
            at += 2;
        } else {
            refuse_hello_option(call, at);
            return false;
        }
    }
    return hello->name_at == 0 || check_client_name(call, hf_word(call, hello->name_at));
}

static bool log_in_by_hello(struct hf_call *call, const struct hello *hello)
{
    if (hello->user_at != 0)
        return log_in(call, hf_word(call, hello->user_at), hf_word(call, hello->user_at + 1));
    /* A client that is looking for the primary gives no password. */
    if (call->login->authenticated || (hf_host_has_logins(call->host) && hello->name_at == 0))
        return true;
    if (!hf_host_has_logins(call->host))
        hf_run_login_required(call);
    else
        hf_reply_error(call->reply, HF_DENIED,
                       "NOAUTH HELLO must be called with the client already authenticated, "
                       "otherwise the HELLO <proto> AUTH <user> <pass> option can be used to "
                       "authenticate the client and select the RESP protocol version at the same "
                       "time");
    return false;
}

static void greet(struct hf_call *call)
{
    struct hf_standing standing = {0};
    call->host->describe(call->host->context, &standing);

    struct hf_reply *reply = call->reply;
    hf_reply_map(reply, 7);
    hf_reply_string(reply, "server");
    hf_reply_string(reply, "redis");
    hf_reply_string(reply, "version");
    hf_reply_string(reply, HF_REDIS_VERSION);
    hf_reply_string(reply, "proto");
    hf_reply_integer(reply, call->login->dialect);
    hf_reply_string(reply, "id");
    hf_reply_integer(reply, (int64_t)call->login->id);
    hf_reply_string(reply, "mode");
    hf_reply_string(reply, "standalone");
    hf_reply_string(reply, "role");
    hf_reply_string(reply, standing.is_primary ? "master" : "replica");
    hf_reply_string(reply, "modules");
    hf_reply_array(reply, 0);
}

void hf_run_hello(struct hf_call *call)
{
    struct hello hello = {.dialect = call->login->dialect};
    if (!read_hello(call, &hello) || !log_in_by_hello(call, &hello))
        return;
    if (hello.name_at != 0)
        keep(&call->login->name, hf_word(call, hello.name_at));
    call->login->dialect = call->reply->dialect = hello.dialect;
    greet(call);
}

void hf_run_client_id(struct hf_call *call)
{
    hf_reply_integer(call->reply, (int64_t)call->login->id);
}

void hf_run_client_getname(struct hf_call *call)
{
    if (hf_buffer_size(&call->login->name) == 0)
        hf_reply_null(call->reply);
    else
        hf_reply_bulk(call->reply, hf_buffer_view(&call->login->name));
}

void hf_run_client_setname(struct hf_call *call)
{
    if (!check_client_name(call, hf_word(call, 2)))
        return;
    keep(&call->login->name, hf_word(call, 2));
    hf_reply_simple(call->reply, "OK");
}

void hf_run_client_setinfo(struct hf_call *call)
{
    struct hf_login *login = call->login;
    struct hf_slice attribute = hf_word(call, 2);
    bool is_name = hf_word_is(call, 2, "lib-name");
    if (!is_name && !hf_word_is(call, 2, "lib-ver")) {
        hf_reply_error(call->reply, HF_INVALID, "ERR Unrecognized option '%.*s'",
                       HF_QUOTE(attribute));
    } else if (check_name(call, attribute, hf_word(call, 3))) {
        keep(is_name ? &login->library_name : &login->library_version, hf_word(call, 3));
        hf_reply_simple(call->reply, "OK");
    }
}

void hf_run_acl_whoami(struct hf_call *call)
{
    hf_reply_bulk(call->reply, hf_call_rights(call)->name);
}

void hf_run_acl_users(struct hf_call *call)
{
    const struct hf_accounts *accounts = call->host->accounts;
    hf_reply_array(call->reply, 1 + accounts->count);
    hf_reply_string(call->reply, "default");
    for (size_t i = 0; i < accounts->count; i++)
        hf_reply_bulk(call->reply, accounts->at[i].rights.name);
}
