#include "client/op/op.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "client/op/options.h"
#include "client/resilience/settings.h"
#include "proto/limits.h"

#define NUMBER_TEXT_SIZE sizeof("-9223372036854775808")
#define REQUEST_OVERHEAD 128 /* The request's other fields, and a wait's two words. */
#define WAIT_WORDS 2

struct allocation {
    struct hf_op op;
    size_t state_size;
    max_align_t state[];
};

struct hf_op *hf_op_create(const struct hf_op_type *type, const void *state, size_t state_size)
{
    struct allocation *allocation = hf_resize(NULL, sizeof(*allocation) + state_size);
    allocation->op = (struct hf_op){
        .type = type,
        .state = allocation->state,
        .writes = type->writes,
    };
    allocation->state_size = state_size;
    if (state != NULL)
        memcpy(allocation->state, state, state_size);
    else
        memset(allocation->state, 0, state_size);
    return &allocation->op;
}

void hf_op_free(struct hf_op *op)
{
    if (op == NULL)
        return;
    struct allocation *allocation = HF_CONTAINER_OF(op, struct allocation, op);
    explicit_bzero(allocation->state, allocation->state_size);
    hf_buffer_free(&op->words);
    hf_buffer_free(&op->changed);
    free(op->error);
    free(allocation);
}

bool hf_op_check(struct hf_op *op, enum hf_status status, const struct hf_error *err)
{
    if (op->refusal == HF_OK && status != HF_OK) {
        op->refusal = status;
        op->error = hf_alloc(sizeof(*op->error));
        *op->error = *err;
    }
    return op->refusal == HF_OK;
}

void hf_op_refuse(struct hf_op *op, enum hf_status status, const char *format, ...)
{
    struct hf_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    hf_buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    struct hf_error err;
    hf_error_set(&err, "%.*s", (int)hf_buffer_size(&text), hf_buffer_data(&text));
    hf_op_check(op, status, &err);
    hf_buffer_free(&text);
}

void hf_op_take_options(struct hf_op *op, const struct hf_call_options *given)
{
    struct hf_error err;
    hf_op_check(op, hf_call_options_read(given, &op->options, &err), &err);
    if (op->writes && op->options.max_age_ms != 0)
        hf_op_refuse(op, HF_INVALID, "a write takes no max_age_ms: leave it 0");
}

void hf_op_read_options(struct hf_op *op, const void *given, void *options, size_t size,
                        size_t first_size)
{
    struct hf_error err;
    hf_op_check(op, hf_settings_read(given, options, size, first_size, &err), &err);
    memcpy(&op->options.timeout_ms, (char *)options + offsetof(struct hf_call_options, timeout_ms),
           sizeof(op->options.timeout_ms));
}

void hf_op_add(struct hf_op *op, struct hf_slice word)
{
    if (op->refusal != HF_OK)
        return;
    /* As it is sent, a word has at most one byte more than here. */
    size_t used = REQUEST_OVERHEAD + hf_buffer_size(&op->words) + op->word_count;
    if (word.size > HF_REQUEST_LIMIT || used + word.size > HF_REQUEST_LIMIT ||
        op->word_count + (op->wait_ms > 0 ? WAIT_WORDS : 0) >= HF_WORD_LIMIT) {
        hf_op_refuse(op, HF_TOO_LARGE, "a request holds at most %zu bytes and %zu words: split it",
                     HF_REQUEST_LIMIT, HF_WORD_LIMIT);
        return;
    }
    hf_put_sized(&op->words, word);
    op->word_count++;
}

void hf_op_add_text(struct hf_op *op, const char *word)
{
    hf_op_add(op, hf_text(word));
}

void hf_op_add_u64(struct hf_op *op, uint64_t number)
{
    char text[NUMBER_TEXT_SIZE];
    snprintf(text, sizeof(text), "%" PRIu64, number);
    hf_op_add_text(op, text);
}

void hf_op_add_i64(struct hf_op *op, int64_t number)
{
    char text[NUMBER_TEXT_SIZE];
    snprintf(text, sizeof(text), "%" PRId64, number);
    hf_op_add_text(op, text);
}

void hf_op_add_version(struct hf_op *op, struct hf_version version)
{
    char text[HF_VERSION_TEXT_SIZE];
    hf_version_to_text(version, text);
    hf_op_add_text(op, text);
}

void hf_op_add_option(struct hf_op *op, const char *keyword, uint64_t number)
{
    if (number == 0)
        return;
    hf_op_add_text(op, keyword);
    hf_op_add_u64(op, number);
}

void hf_op_add_setting(struct hf_op *op, const char *keyword, uint64_t number)
{
    if (number == HF_OFF) {
        hf_op_add_text(op, keyword);
        hf_op_add_u64(op, 0);
    } else {
        hf_op_add_option(op, keyword, number);
    }
}

void hf_op_add_name(struct hf_op *op, const char *what, struct hf_slice name, size_t limit)
{
    if (name.size > limit)
        hf_op_refuse(op, HF_TOO_LARGE, "%s has %zu bytes: shorten it to at most %zu", what,
                     name.size, limit);
    hf_op_add(op, name);
}

void hf_op_append(struct hf_op *op, const struct hf_op *other)
{
    if (!hf_op_check(op, other->refusal, other->error))
        return;
    struct hf_reader words = {.rest = hf_buffer_view(&other->words)};
    for (size_t i = 0; i < other->word_count; i++)
        hf_op_add(op, hf_take_sized(&words));
    hf_buffer_append(&op->changed, hf_buffer_view(&other->changed));
    op->changes_are_known |= other->changes_are_known;
}

void hf_op_clear_words(struct hf_op *op)
{
    hf_buffer_clear(&op->words);
    op->word_count = 0;
}

struct hf_slice hf_op_word(const struct hf_op *op, size_t index)
{
    HF_ASSERT(index < op->word_count);
    struct hf_reader words = {.rest = hf_buffer_view(&op->words)};
    for (size_t i = 0; i < index; i++)
        hf_take_sized(&words);
    return hf_take_sized(&words);
}

void hf_op_wait(struct hf_op *op, uint64_t wait_ms)
{
    if (wait_ms > HF_WAIT_LIMIT_MS)
        hf_op_refuse(op, HF_TOO_LARGE, "wait_ms is %" PRIu64 ": wait at most an hour", wait_ms);
    else
        op->wait_ms = wait_ms;
}

void hf_op_cache_under(struct hf_op *op, uint64_t topic)
{
    op->topic = topic;
}

void hf_op_changes(struct hf_op *op, uint64_t topic)
{
    hf_put_u64(&op->changed, topic);
    op->changes_are_known = true;
}

void hf_op_changes_nothing_cached(struct hf_op *op)
{
    op->changes_are_known = true;
}
