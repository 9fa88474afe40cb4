/* Small commands that concern only the connection. */
#include <inttypes.h>

#include "base/clock.h"
#include "server/commands/call.h"
#include "server/commands/handlers.h"

void hf_run_ping(struct hf_call *call)
{
    if (call->words.count == 1)
        hf_reply_simple(call->reply, "PONG");
    else if (call->words.count == 2)
        hf_reply_bulk(call->reply, hf_word(call, 1));
    else
        hf_reply_arity_error(call->reply, "ping");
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
