/* Reads that tell a value's version, and writes that depend on it. A version is the position of the
 * entry that set the value, written "EPOCH.INDEX". */
#include "server/commands/call.h"
#include "server/commands/deadline.h"
#include "server/commands/handlers.h"
#include "server/commands/version_text.h"

struct condition {
    enum {
        ALWAYS,
        IF_MISSING,
        IF_PRESENT,
        IF_VERSION
    } kind;
    struct hf_position version;
};

/* Reads the request's one condition, and moves *at past it. Otherwise it writes an error. */
static bool take_condition(struct hf_call *call, size_t *at, struct condition *condition)
{
    bool is_first = condition->kind == ALWAYS;
    if (is_first && hf_word_is(call, *at, "nx")) {
        condition->kind = IF_MISSING;
    } else if (is_first && hf_word_is(call, *at, "xx")) {
        condition->kind = IF_PRESENT;
    } else if (is_first && hf_word_is(call, *at, "ifversion") && *at + 1 < call->words.count) {
        condition->kind = IF_VERSION;
        hf_read_version(call, hf_word(call, ++*at), &condition->version);
    } else {
        hf_reply_syntax_error(call->reply);
    }
    ++*at;
    return !hf_call_failed(call);
}

/* For a command in which at most a condition follows the key. */
static bool read_sole_condition(struct hf_call *call, struct condition *condition)
{
    for (size_t at = 2; at < call->words.count;) {
        if (!take_condition(call, &at, condition))
            return false;
    }
    return true;
}

/* Leaves *item zeroed if the key is missing. */
static bool check_condition(struct hf_call *call, struct condition condition, struct hf_item *item)
{
    bool found = hf_call_peek(call, hf_word(call, 1), item);
    if (!found)
        *item = (struct hf_item){0};

    if (found && condition.kind == IF_MISSING)
        hf_reply_error(call->reply, HF_CONFLICT, "CONFLICT the key exists");
    else if (!found && (condition.kind == IF_PRESENT || condition.kind == IF_VERSION))
        hf_reply_error(call->reply, HF_CONFLICT, "CONFLICT the key does not exist");
    else if (condition.kind == IF_VERSION && !hf_position_equal(item->version, condition.version))
        hf_reply_error(call->reply, HF_CONFLICT, "CONFLICT the key has version " HF_VERSION_FORMAT,
                       item->version.epoch, item->version.index);
    return !hf_call_failed(call);
}

/* HF.GET key */
void hf_run_hf_get(struct hf_call *call)
{
    struct hf_item item;
    if (!hf_call_get(call, hf_word(call, 1), &item)) {
        hf_reply_null(call->reply);
        return;
    }
    hf_reply_array(call->reply, 3);
    hf_reply_bulk(call->reply, item.value);
    hf_reply_version(call->reply, item.version);
    hf_reply_integer(call->reply, hf_ttl_of(call, &item));
}

struct set_options {
    struct condition condition;
    bool keep_ttl;
    int64_t ttl_ms; /* 0 if none is given. */
};

static bool read_set_options(struct hf_call *call, struct set_options *options)
{
    for (size_t at = 3; at < call->words.count;) {
        bool ttl_is_open = !options->keep_ttl && options->ttl_ms == 0;
        if (ttl_is_open && hf_word_is(call, at, "keepttl")) {
            options->keep_ttl = true;
            at++;
        } else if (ttl_is_open && hf_word_is(call, at, "px") && at + 1 < call->words.count) {
            if (!hf_read_positive_ttl(call, at + 1, HF_TIME_PX, &options->ttl_ms))
                return false;
            at += 2;
        } else if (!take_condition(call, &at, &options->condition)) {
            return false;
        }
    }
    return true;
}

/* HF.SET key value [NX | XX | IFVERSION version] [PX ms | KEEPTTL] */
void hf_run_hf_set(struct hf_call *call)
{
    struct set_options options = {0};
    struct hf_slice value = hf_word(call, 2);
    if (!read_set_options(call, &options) || !hf_check_value_size(call, value.size))
        return;
    struct hf_item old = {0};
    bool needs_old = options.condition.kind != ALWAYS || options.keep_ttl;
    if (needs_old && !check_condition(call, options.condition, &old))
        return;

    if (options.condition.kind == IF_MISSING)
        hf_claim(call, hf_word(call, 1));
    uint64_t deadline_ms = options.keep_ttl ? old.deadline_ms : HF_NO_DEADLINE;
    if (options.ttl_ms > 0)
        deadline_ms = hf_deadline_after(call, options.ttl_ms);
    hf_reply_version(call->reply,
                     hf_call_set(call, hf_word(call, 1), value, deadline_ms, options.ttl_ms > 0));
}

/* HF.DEL key [IFVERSION version] */
void hf_run_hf_del(struct hf_call *call)
{
    struct condition condition = {0};
    struct hf_item item;
    if (call->words.count > 2 && !hf_word_is(call, 2, "ifversion"))
        hf_reply_syntax_error(call->reply);
    else if (read_sole_condition(call, &condition) && check_condition(call, condition, &item))
        hf_reply_integer(call->reply, hf_call_delete(call, hf_word(call, 1)));
}

/* HF.CHECK key NX | XX | IFVERSION version */
void hf_run_hf_check(struct hf_call *call)
{
    struct condition condition = {0};
    struct hf_item item;
    if (read_sole_condition(call, &condition) && check_condition(call, condition, &item))
        hf_reply_simple(call->reply, "OK");
}
