/* Small commands that concern only the connection. */
#include <inttypes.h>

#include "base/clock.h"
#include "server/commands/audience.h"
#include "server/commands/call.h"
#include "server/commands/handlers.h"
#include "server/commands/transaction.h"

void hf_run_ping(struct hf_call *call)
{
    bool has_message = call->words.count == 2;
    if (call->words.count > 2) {
        hf_reply_arity_error(call->reply, "ping");
    } else if (hf_login_only_listens(call->login)) {
        hf_reply_array(call->reply, 2);
        hf_reply_string(call->reply, "pong");
        hf_reply_bulk(call->reply, has_message ? hf_word(call, 1) : HF_LITERAL(""));
    } else if (has_message) {
        hf_reply_bulk(call->reply, hf_word(call, 1));
    } else {
        hf_reply_simple(call->reply, "PONG");
    }
}

void hf_run_echo(struct hf_call *call)
{
    hf_reply_bulk(call->reply, hf_word(call, 1));
}

void hf_run_quit(struct hf_call *call)
{
    call->login->quitting = true;
    hf_reply_simple(call->reply, "OK");
}

void hf_run_select(struct hf_call *call)
{
    if (hf_read_database(call, hf_word(call, 1), &call->login->database))
        hf_reply_simple(call->reply, "OK");
}

void hf_run_time(struct hf_call *call)
{
    hf_reply_array(call->reply, 2);
    hf_reply_decimal(call->reply, call->wall_ms / 1000);
    hf_reply_decimal(call->reply, call->wall_ms % 1000 * HF_US_PER_MS);
}

/* The library is still the same, so what it said of itself stays. */
void hf_run_reset(struct hf_call *call)
{
    if (!hf_check_resp(call, "open a new connection"))
        return;
    struct hf_login *login = call->login;
    hf_transaction_discard(&login->transaction);
    hf_subscriber_free(&login->subscriber);
    hf_buffer_free(&login->name);
    login->dialect = call->reply->dialect = HF_DIALECT_RESP2;
    login->authenticated = call->host->is_open;
    login->principal = call->host->default_principal;
    login->database = 0;
    login->opening = HF_OPENING_NONE;
    login->reply_mode = HF_REPLIES_ON;
    login->no_evict = login->no_touch = false;
    hf_reply_simple(call->reply, "RESET");
}

void hf_run_client_reply(struct hf_call *call)
{
    if (!hf_check_resp(call, "every native request is answered"))
        return;
    enum hf_reply_mode *mode = &call->login->reply_mode;
    if (hf_word_is(call, 2, "on"))
        *mode = HF_REPLIES_ON;
    else if (hf_word_is(call, 2, "off"))
        *mode = HF_REPLIES_OFF;
    else if (!hf_word_is(call, 2, "skip"))
        hf_reply_syntax_error(call->reply);
    else if (*mode != HF_REPLIES_OFF)
        *mode = HF_REPLIES_SKIP_NEXT;
    hf_reply_simple(call->reply, "OK");
}

static void turn(struct hf_call *call, bool *is_on)
{
    if (hf_word_is(call, 2, "on") || hf_word_is(call, 2, "off"))
        *is_on = hf_word_is(call, 2, "on");
    else
        hf_reply_syntax_error(call->reply);
    hf_reply_simple(call->reply, "OK");
}

void hf_run_client_no_evict(struct hf_call *call)
{
    turn(call, &call->login->no_evict);
}

void hf_run_client_no_touch(struct hf_call *call)
{
    turn(call, &call->login->no_touch);
}

/* Clients that could be talking to a cluster tell by this text that they are not. */
void hf_run_cluster(struct hf_call *call)
{
    hf_reply_error(call->reply, HF_INVALID, "ERR This instance has cluster support disabled");
}
