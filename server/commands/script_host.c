#include "server/commands/script_host.h"

#include "server/commands/call.h"
#include "server/commands/script_shelf.h"
#include "server/commands/steps.h"
#include "server/commands/table.h"
#include "server/commands/users/permits.h"

struct host {
    struct hf_steps steps;
    const struct hf_script *script;
    const struct hf_slice *source;
    bool has_answered; /* In part, at least. */
};

static void write_as(struct hf_buffer *out, enum hf_script_kind kind, const struct hf_value *value)
{
    hf_script_put(out, &(struct hf_script_value){kind, value->number, value->bytes});
}

static void write_text(struct hf_buffer *out, struct hf_slice text)
{
    struct hf_buffer verbatim = {0};
    hf_buffer_append(&verbatim, HF_LITERAL("txt:"));
    hf_buffer_append(&verbatim, text);
    write_as(out, HF_SCRIPT_VERBATIM, &(struct hf_value){.bytes = hf_buffer_view(&verbatim)});
    hf_buffer_free(&verbatim);
}

static void write_value(struct hf_buffer *out, enum hf_dialect dialect,
                        const struct hf_value *value)
{
    (void)dialect;
    switch (value->kind) {
    case HF_VALUE_NULL:
    case HF_VALUE_NULL_ARRAY: write_as(out, HF_SCRIPT_NULL, value); break;
    case HF_VALUE_INTEGER: write_as(out, HF_SCRIPT_INTEGER, value); break;
    case HF_VALUE_BULK: write_as(out, HF_SCRIPT_STRING, value); break;
    case HF_VALUE_SIMPLE: write_as(out, HF_SCRIPT_STATUS, value); break;
    case HF_VALUE_TEXT: write_text(out, value->bytes); break;
    case HF_VALUE_ARRAY:
    case HF_VALUE_PUSH: write_as(out, HF_SCRIPT_ARRAY, value); break;
    case HF_VALUE_MAP: write_as(out, HF_SCRIPT_MAP, value); break;
    case HF_VALUE_SET: write_as(out, HF_SCRIPT_SET, value); break;
    case HF_VALUE_BOOLEAN: write_as(out, HF_SCRIPT_BOOLEAN, value); break;
    case HF_VALUE_DOUBLE: write_as(out, HF_SCRIPT_DOUBLE, value); break;
    case HF_VALUE_BIG_NUMBER: write_as(out, HF_SCRIPT_BIG_NUMBER, value); break;
    case HF_VALUE_VERBATIM: write_as(out, HF_SCRIPT_VERBATIM, value); break;
    case HF_VALUE_ERROR: write_as(out, HF_SCRIPT_ERROR, value); break;
    }
}

static void write_error(struct hf_buffer *out, enum hf_status status, const char *text)
{
    (void)status;
    write_as(out, HF_SCRIPT_ERROR, &(struct hf_value){.bytes = hf_slice_of_text(text)});
}

static const struct hf_encoder script_encoder = {write_value, write_error};

/* A transaction that has failed finds nothing, which must not be cached as the script. */
static bool fetch_source(void *context, struct hf_slice *source)
{
    const struct host *host = context;
    struct hf_call *call = host->steps.call;
    *source =
        host->source != NULL ? *host->source : hf_script_source(call->txn, &host->script->sha);
    return hf_check_txn(call);
}

static bool run_step(void *context, const struct hf_script_request *request, struct hf_buffer *out)
{
    struct host *host = context;
    struct hf_reply reply = {.encoder = &script_encoder,
                             .dialect = request->resp3 ? HF_DIALECT_RESP3 : HF_DIALECT_RESP2,
                             .out = out};
    host->steps.kind = request->read_only ? HF_STEPS_READING_SCRIPT : HF_STEPS_SCRIPT;
    return hf_step_run(&host->steps, (struct hf_words){request->words, request->word_count},
                       &reply);
}

static bool knows_command(void *context, const struct hf_script_request *request)
{
    (void)context;
    return hf_command_of((struct hf_words){request->words, request->word_count}) != NULL;
}

static bool permits_command(void *context, const struct hf_script_request *request)
{
    const struct host *host = context;
    struct hf_buffer refusal = {0};
    struct hf_call call = *host->steps.call;
    call.words = (struct hf_words){request->words, request->word_count};
    call.reply = &(struct hf_reply){&script_encoder, HF_DIALECT_RESP2, .out = &refusal};
    const struct hf_command *command = hf_command_of(call.words);
    bool permits =
        !hf_command_takes(command, call.words.count) || hf_command_permits(command, &call);
    hf_buffer_free(&refusal);
    return permits;
}

static bool answer(void *context, const struct hf_script_value *value)
{
    static const enum hf_value_kind kinds[] = {
        [HF_SCRIPT_NULL] = HF_VALUE_NULL,
        [HF_SCRIPT_BOOLEAN] = HF_VALUE_BOOLEAN,
        [HF_SCRIPT_INTEGER] = HF_VALUE_INTEGER,
        [HF_SCRIPT_ARRAY] = HF_VALUE_ARRAY,
        [HF_SCRIPT_MAP] = HF_VALUE_MAP,
        [HF_SCRIPT_SET] = HF_VALUE_SET,
        [HF_SCRIPT_STRING] = HF_VALUE_BULK,
        [HF_SCRIPT_STATUS] = HF_VALUE_SIMPLE,
        [HF_SCRIPT_ERROR] = HF_VALUE_ERROR,
        [HF_SCRIPT_DOUBLE] = HF_VALUE_DOUBLE,
        [HF_SCRIPT_BIG_NUMBER] = HF_VALUE_BIG_NUMBER,
        [HF_SCRIPT_VERBATIM] = HF_VALUE_VERBATIM,
    };
    struct host *host = context;
    struct hf_reply *reply = host->steps.call->reply;
    if (value->kind == HF_SCRIPT_ERROR && !host->has_answered)
        hf_reply_error_line(reply, HF_INVALID, value->bytes);
    else
        hf_reply_value(reply, (struct hf_value){kinds[value->kind], value->number, value->bytes});
    host->has_answered = true;
    return reply->status != HF_TOO_LARGE;
}

static const struct hf_script_host services = {fetch_source, run_step, knows_command, answer,
                                               permits_command};

enum hf_script_end hf_script_run(struct hf_call *call, struct hf_sandbox *sandbox,
                                 const struct hf_script *script, const struct hf_slice *source)
{
    struct host host = {hf_steps_begin(call, HF_STEPS_SCRIPT), script, source, false};
    struct hf_script hosted = *script;
    hosted.stop_at_us = hf_call_stop_at_us(call);
    hosted.host = &services;
    hosted.context = &host;

    enum hf_script_end end = hf_sandbox_run(sandbox, &hosted);
    switch (end) {
    case HF_SCRIPT_FINISHED: call->keeps_changes = true; break;
    case HF_SCRIPT_REJECTED:
    case HF_SCRIPT_HALTED: break; /* The error is written. */
    case HF_SCRIPT_OUT_OF_TIME:
        hf_reply_out_of_time(call, "the script",
                             "nothing changed, so do less at a time or raise the limit");
        break;
    case HF_SCRIPT_OUT_OF_MEMORY:
        hf_reply_error(call->reply, HF_TOO_LARGE,
                       "ERR the script was stopped at its limit of %zu bytes of memory "
                       "(--max-script-memory): nothing changed, so do less at a time or raise the "
                       "limit",
                       call->host->script_memory_limit);
        break;
    case HF_SCRIPT_TOO_DEEP:
        hf_reply_error(call->reply, HF_TOO_LARGE,
                       "ERR the script was stopped at a stack overflow: its calls, a pattern or "
                       "its reply nest too deeply; nothing changed");
        break;
    }
    return end;
}
