/* What `holdfast import` needs of the primary. While apps move, some write a key here and others at
 * the source, so a copy is merged with what is here, in one step. An app's hand shows in the key's
 * deadline, which is then not the one that the previous copy brought. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/parse.h"
#include "proto/import.h"
#include "server/commands/call.h"
#include "server/commands/handlers.h"
#include "server/commands/table.h"

/* Two imports of one key give it deadlines that are closer than this. */
#define RENEWAL_MS 1000

struct copy {
    uint64_t deadline_ms;
    bool has_previous;
    uint64_t previous_ms; /* The deadline of the copy before. */
    bool is_same;         /* As that copy, but for the deadline. */
};

struct merge {
    enum hf_import_answer answer;
    uint64_t deadline_ms;
};

static bool take_deadline(struct hf_call *call, size_t *at, uint64_t *deadline_ms)
{
    if (*at < call->words.count && hf_parse_u64(hf_word(call, (*at)++), deadline_ms))
        return true;
    hf_reply_error(call->reply, HF_INVALID, "ERR expected a deadline in group time, or 0 for none");
    return false;
}

/* deadline [AFTER previous [SAME]] */
static bool take_copy(struct hf_call *call, size_t *at, struct copy *copy)
{
    *copy = (struct copy){0};
    if (!take_deadline(call, at, &copy->deadline_ms))
        return false;
    copy->has_previous = hf_word_is(call, *at, "after");
    if (!copy->has_previous)
        return true;
    ++*at;
    if (!take_deadline(call, at, &copy->previous_ms))
        return false;
    copy->is_same = hf_word_is(call, *at, "same");
    *at += copy->is_same;
    return true;
}

static bool has_passed(const struct hf_call *call, uint64_t deadline_ms)
{
    return deadline_ms != HF_NO_DEADLINE && deadline_ms < call->now_ms;
}

static uint64_t later_of(uint64_t a_ms, uint64_t b_ms)
{
    return a_ms == HF_NO_DEADLINE || b_ms == HF_NO_DEADLINE ? HF_NO_DEADLINE : hf_max(a_ms, b_ms);
}

static bool was_renewed_since(uint64_t found_ms, uint64_t copy_ms)
{
    return copy_ms != HF_NO_DEADLINE && found_ms > copy_ms && found_ms - copy_ms > RENEWAL_MS;
}

static struct merge decide(struct hf_call *call, struct copy copy)
{
    struct hf_item item;
    struct merge merge = {HF_IMPORT_COPIED, copy.deadline_ms};
    if (!hf_call_peek(call, hf_word(call, 1), &item)) {
        if (copy.has_previous && !has_passed(call, copy.previous_ms))
            return (struct merge){.answer = HF_IMPORT_DELETED_HERE};
    } else if (!copy.has_previous) {
        if (was_renewed_since(item.deadline_ms, copy.deadline_ms))
            return (struct merge){.answer = HF_IMPORT_NEWER_HERE};
    } else {
        if (item.deadline_ms != copy.previous_ms)
            merge.deadline_ms = later_of(item.deadline_ms, copy.deadline_ms);
        if (copy.is_same)
            merge.answer = HF_IMPORT_RENEWED;
    }
    if (has_passed(call, merge.deadline_ms))
        merge.answer = HF_IMPORT_EXPIRED;
    return merge;
}

static void drop_value(struct hf_buffer *out, enum hf_dialect dialect, const struct hf_value *value)
{
    (void)out, (void)dialect, (void)value;
}

static void keep_error(struct hf_buffer *out, enum hf_status status, const char *text)
{
    (void)status;
    hf_buffer_append(out, hf_slice_of_text(text));
}

/* Runs an ordinary command, for its checks, changes and events. Only an error is passed on. */
static void delegate(struct hf_call *call, const char *name, struct hf_slice key,
                     struct hf_words rest)
{
    static const struct hf_encoder errors_only = {drop_value, keep_error};
    if (hf_call_failed(call))
        return;
    struct hf_slice *words = hf_resize(NULL, (2 + rest.count) * sizeof(*words));
    words[0] = hf_slice_of_text(name);
    words[1] = key;
    for (size_t i = 0; i < rest.count; i++)
        words[2 + i] = rest.at[i];

    struct hf_buffer error = {0};
    struct hf_reply reply = {&errors_only, call->reply->dialect, .out = &error};
    struct hf_call step = *call;
    step.words = (struct hf_words){words, 2 + rest.count};
    step.reply = &reply;
    const struct hf_command *command = hf_command_admit(step.words, true, &reply);
    if (command != NULL)
        command->run(&step);
    if (reply.status != HF_OK)
        hf_reply_error(call->reply, reply.status, "%.*s", (int)hf_buffer_size(&error),
                       hf_buffer_data(&error));
    hf_buffer_free(&error);
    free(words);
}

static void conclude(struct hf_call *call, struct merge merge)
{
    struct hf_slice key = hf_word(call, 1);
    if (merge.answer == HF_IMPORT_EXPIRED) {
        hf_call_delete(call, key);
    } else if (merge.answer == HF_IMPORT_COPIED || merge.answer == HF_IMPORT_RENEWED) {
        hf_txn_set_deadline(call->txn, call->database, key, merge.deadline_ms);
        if (merge.deadline_ms != HF_NO_DEADLINE)
            hf_notify(call, HF_NOTIFY_GENERIC, "expire", key);
    }
    hf_reply_integer(call->reply, merge.answer);
}

/* Whether word `at` names a type, and the words after it suit that. */
static bool has_value(const struct hf_call *call, size_t at)
{
    size_t count = call->words.count - hf_min(at + 1, call->words.count);
    if (hf_word_is(call, at, "string"))
        return count == 1;
    return count > 0 &&
           (hf_word_is(call, at, "set") || (hf_word_is(call, at, "hash") && count % 2 == 0));
}

/* HF.IMPORT key deadline [AFTER previous [SAME]] STRING value | HASH field value... | SET member...
 */
void hf_run_hf_import(struct hf_call *call)
{
    size_t at = 2;
    struct copy copy;
    if (!take_copy(call, &at, &copy))
        return;
    if (!has_value(call, at)) {
        hf_reply_syntax_error(call->reply);
        return;
    }
    struct merge merge = decide(call, copy);
    struct hf_slice key = hf_word(call, 1);
    if (merge.answer == HF_IMPORT_COPIED && hf_word_is(call, at, "string")) {
        /* With its deadline, or the log would hold the key twice. */
        if (hf_check_value_size(call, hf_word(call, at + 1).size))
            hf_call_set(call, key, hf_word(call, at + 1), merge.deadline_ms,
                        merge.deadline_ms != HF_NO_DEADLINE);
        hf_reply_integer(call->reply, merge.answer);
        return;
    }
    if (merge.answer == HF_IMPORT_COPIED) {
        hf_txn_delete(call->txn, call->database, key);
        delegate(call, hf_word_is(call, at, "hash") ? "hset" : "sadd", key,
                 (struct hf_words){call->words.at + at + 1, call->words.count - at - 1});
    }
    conclude(call, merge);
}

/* HF.IMPORTFROM key staged deadline [AFTER previous [SAME]] */
void hf_run_hf_importfrom(struct hf_call *call)
{
    size_t at = 3;
    struct copy copy;
    if (!take_copy(call, &at, &copy))
        return;
    if (at != call->words.count) {
        hf_reply_syntax_error(call->reply);
        return;
    }
    struct merge merge = decide(call, copy);
    if (merge.answer == HF_IMPORT_COPIED)
        delegate(call, "rename", hf_word(call, 2), (struct hf_words){call->words.at + 1, 1});
    else
        hf_call_delete(call, hf_word(call, 2));
    conclude(call, merge);
}

/* HF.NOW */
void hf_run_hf_now(struct hf_call *call)
{
    struct hf_standing standing = {0};
    call->host->describe(call->host->context, &standing);
    hf_reply_array(call->reply, 4);
    hf_reply_integer(call->reply, (int64_t)call->now_ms);
    hf_reply_integer(call->reply, (int64_t)hf_txn_position(call->txn).epoch);
    hf_reply_integer(call->reply, standing.async);
    hf_reply_integer(call->reply, (int64_t)call->host->value_limit);
}
