/* EVAL and its kin, and SCRIPT. */
#include "server/commands/scripts.h"

#include <stdlib.h>

#include "base/memory.h"
#include "server/commands/call.h"
#include "server/commands/handlers.h"
#include "server/commands/script_host.h"
#include "server/commands/script_shelf.h"

enum {
    FIRST_ARGUMENT = 3
};

struct hf_scripts {
    struct hf_sandbox *sandbox;
    struct hf_script_tally tally;
};

struct hf_scripts *hf_scripts_create(size_t memory_limit)
{
    struct hf_scripts *scripts = hf_alloc(sizeof(*scripts));
    scripts->sandbox = hf_sandbox_create(memory_limit);
    return scripts;
}

void hf_scripts_free(struct hf_scripts *scripts)
{
    if (scripts != NULL)
        hf_sandbox_free(scripts->sandbox);
    free(scripts);
}

static bool read_arguments(struct hf_call *call, struct hf_script *script)
{
    int64_t key_count;
    if (!hf_read_integer(call, hf_word(call, 2), &key_count))
        return false;
    script->arguments = call->words.at + FIRST_ARGUMENT;
    script->argument_count = call->words.count - FIRST_ARGUMENT;
    script->key_count = (size_t)key_count;
    if (key_count < 0)
        hf_reply_error(call->reply, HF_INVALID, "ERR Number of keys can't be negative");
    else if (script->key_count > script->argument_count)
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR Number of keys can't be greater than number of args");
    return !hf_call_failed(call);
}

static void eval(struct hf_call *call, bool read_only)
{
    struct hf_scripts *scripts = call->host->scripts;
    struct hf_slice source = hf_word(call, 1);
    struct hf_script script = {.read_only = read_only};
    if (!read_arguments(call, &script))
        return;
    (void)hf_call_stop_at_us(call); /* Hashing a large script counts too. */
    script.sha = hf_sha_of(source);
    enum hf_script_end end = hf_script_run(call, scripts->sandbox, &script, &source);
    if (end != HF_SCRIPT_FINISHED || source.size > HF_KEPT_SCRIPT_LIMIT)
        return;
    hf_script_tally_add(&scripts->tally, &script.sha);
    hf_script_keep(call->txn, &scripts->tally, HF_LINE_EVALUATED, &script.sha, source);
}

static void eval_sha(struct hf_call *call, bool read_only)
{
    struct hf_scripts *scripts = call->host->scripts;
    struct hf_script script = {.read_only = read_only};
    bool is_sha = hf_sha_read(hf_word(call, 1), &script.sha);
    if (is_sha && !read_arguments(call, &script))
        return;
    if (!is_sha || !hf_script_exists(call->txn, &script.sha)) {
        hf_reply_error(call->reply, HF_NOT_FOUND, "NOSCRIPT No matching script. Please use EVAL.");
        return;
    }
    hf_script_tally_add(&scripts->tally, &script.sha);
    (void)hf_script_run(call, scripts->sandbox, &script, NULL);
}

void hf_run_eval(struct hf_call *call)
{
    eval(call, false);
}

void hf_run_eval_ro(struct hf_call *call)
{
    eval(call, true);
}

void hf_run_evalsha(struct hf_call *call)
{
    eval_sha(call, false);
}

void hf_run_evalsha_ro(struct hf_call *call)
{
    eval_sha(call, true);
}

void hf_run_script_load(struct hf_call *call)
{
    struct hf_scripts *scripts = call->host->scripts;
    struct hf_slice source = hf_word(call, 2);
    if (source.size > HF_KEPT_SCRIPT_LIMIT) {
        hf_reply_error(call->reply, HF_TOO_LARGE,
                       "ERR script exceeds maximum allowed size (%zu bytes; the limit is %zu): "
                       "pass its data as arguments, or use EVAL",
                       source.size, HF_KEPT_SCRIPT_LIMIT);
        return;
    }
    struct hf_script script = {.sha = hf_sha_of(source), .compile_only = true};
    if (hf_script_run(call, scripts->sandbox, &script, &source) != HF_SCRIPT_FINISHED)
        return;
    hf_script_keep(call->txn, &scripts->tally, HF_LINE_LOADED, &script.sha, source);
    hf_reply_bulk(call->reply, hf_sha_view(&script.sha));
}

void hf_run_script_exists(struct hf_call *call)
{
    hf_reply_array(call->reply, call->words.count - 2);
    for (size_t at = 2; hf_call_goes_on(call, at); at++) {
        struct hf_sha sha;
        hf_reply_integer(call->reply,
                         hf_sha_read(hf_word(call, at), &sha) && hf_script_exists(call->txn, &sha));
    }
}

/* What has been compiled stays, but nothing runs that the store does not have. */
void hf_run_script_flush(struct hf_call *call)
{
    bool has_mode = hf_word_is(call, 2, "sync") || hf_word_is(call, 2, "async");
    if (call->words.count != 2 + (size_t)has_mode) {
        hf_reply_error(call->reply, HF_INVALID, "ERR SCRIPT FLUSH only support SYNC|ASYNC option");
        return;
    }
    hf_txn_flush(call->txn, HF_SHELF_SCRIPTS);
    hf_reply_simple(call->reply, "OK");
}

/* No command is served while a script runs: its limit ends it instead. */
void hf_run_script_kill(struct hf_call *call)
{
    hf_reply_error(call->reply, HF_INVALID, "NOTBUSY No scripts in execution right now.");
}
