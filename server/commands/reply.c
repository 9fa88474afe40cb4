#include "server/commands/reply.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/limits.h"

enum {
    ERROR_TEXT_SIZE = 1024
};

struct hf_value hf_value_simplify(struct hf_value value)
{
    switch (value.kind) {
    case HF_VALUE_NULL_ARRAY: value.kind = HF_VALUE_NULL; break;
    case HF_VALUE_SET:
    case HF_VALUE_PUSH: value.kind = HF_VALUE_ARRAY; break;
    case HF_VALUE_BOOLEAN: value.kind = HF_VALUE_INTEGER; break;
    case HF_VALUE_DOUBLE:
    case HF_VALUE_BIG_NUMBER: value.kind = HF_VALUE_BULK; break;
    case HF_VALUE_VERBATIM:
        value.kind = HF_VALUE_BULK;
        value.bytes = hf_slice_skip(value.bytes, strlen("txt:"));
        break;
    case HF_VALUE_ERROR: value.kind = HF_VALUE_SIMPLE; break;
    default: break;
    }
    return value;
}

static void put(struct hf_reply *reply, struct hf_value value)
{
    if (reply->status != HF_OK)
        return;
    reply->encoder->put_value(reply->out, reply->dialect, &value);
    if (hf_buffer_size(reply->out) > HF_REPLY_LIMIT)
        hf_reply_too_large(reply);
}

void hf_reply_value(struct hf_reply *reply, struct hf_value value)
{
    put(reply, value);
}

void hf_reply_null(struct hf_reply *reply)
{
    put(reply, (struct hf_value){.kind = HF_VALUE_NULL});
}

void hf_reply_integer(struct hf_reply *reply, int64_t integer)
{
    put(reply, (struct hf_value){.kind = HF_VALUE_INTEGER, .number = integer});
}

void hf_reply_bulk(struct hf_reply *reply, struct hf_slice bytes)
{
    put(reply, (struct hf_value){.kind = HF_VALUE_BULK, .bytes = bytes});
}

void hf_reply_simple(struct hf_reply *reply, const char *word)
{
    put(reply, (struct hf_value){.kind = HF_VALUE_SIMPLE, .bytes = hf_slice_of_text(word)});
}

void hf_reply_text(struct hf_reply *reply, struct hf_slice text)
{
    put(reply, (struct hf_value){.kind = HF_VALUE_TEXT, .bytes = text});
}

void hf_reply_array(struct hf_reply *reply, size_t count)
{
    put(reply, (struct hf_value){.kind = HF_VALUE_ARRAY, .number = (int64_t)count});
}

void hf_reply_map(struct hf_reply *reply, size_t pair_count)
{
    put(reply, (struct hf_value){.kind = HF_VALUE_MAP, .number = (int64_t)pair_count});
}

void hf_reply_null_array(struct hf_reply *reply)
{
    put(reply, (struct hf_value){.kind = HF_VALUE_NULL_ARRAY});
}

void hf_reply_set(struct hf_reply *reply, size_t count)
{
    put(reply, (struct hf_value){.kind = HF_VALUE_SET, .number = (int64_t)count});
}

void hf_reply_push(struct hf_reply *reply, size_t count)
{
    put(reply, (struct hf_value){.kind = HF_VALUE_PUSH, .number = (int64_t)count});
}

void hf_reply_boolean(struct hf_reply *reply, bool truth)
{
    put(reply, (struct hf_value){.kind = HF_VALUE_BOOLEAN, .number = truth});
}

/* With no more digits than it takes to read the same number back. */
void hf_reply_double(struct hf_reply *reply, double number)
{
    char text[sizeof("-1.7976931348623157e+308")] = "nan";
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG && !isnan(number); digits++) {
        snprintf(text, sizeof(text), "%.*g", digits, number);
        if (strtod(text, NULL) == number)
            break;
    }
    put(reply, (struct hf_value){.kind = HF_VALUE_DOUBLE, .bytes = hf_slice_of_text(text)});
}

void hf_reply_line(struct hf_reply *reply, enum hf_value_kind kind, struct hf_slice text)
{
    struct hf_buffer line = {0};
    char *to = hf_buffer_extend(&line, text.size);
    for (size_t i = 0; i < text.size; i++)
        to[i] = (char)(text.data[i] == '\r' || text.data[i] == '\n' ? ' ' : text.data[i]);
    put(reply, (struct hf_value){.kind = kind, .bytes = hf_buffer_view(&line)});
    hf_buffer_free(&line);
}

void hf_reply_encoded(struct hf_reply *reply, struct hf_slice encoded)
{
    HF_ASSERT(reply->dialect != HF_DIALECT_NATIVE);
    if (reply->status != HF_OK)
        return;
    if (hf_buffer_size(reply->out) + encoded.size > HF_REPLY_LIMIT)
        hf_reply_too_large(reply);
    else
        hf_buffer_append(reply->out, encoded);
}

void hf_reply_error(struct hf_reply *reply, enum hf_status status, const char *format, ...)
{
    HF_ASSERT(status != HF_OK);
    char text[ERROR_TEXT_SIZE + sizeof(" (command 18446744073709551615 of the batch)")];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, ERROR_TEXT_SIZE, format, arguments);
    va_end(arguments);

    size_t size = 0;
    for (; text[size] != '\0'; size++) {
        if ((unsigned char)text[size] < ' ' || text[size] == '\x7f')
            text[size] = ' ';
    }
    if (reply->batch_step != 0)
        snprintf(text + size, sizeof(text) - size, " (command %zu of the batch)",
                 reply->batch_step);

    reply->status = status;
    hf_buffer_clear(reply->out);
    reply->encoder->put_error(reply->out, status, text);
}

void hf_reply_error_line(struct hf_reply *reply, enum hf_status status, struct hf_slice text)
{
    if (reply->batch_step != 0) {
        hf_reply_error(reply, status, "%.*s", (int)hf_min(text.size, ERROR_TEXT_SIZE), text.data);
        return;
    }
    struct hf_buffer line = {0};
    hf_buffer_append(&line, text);
    *hf_buffer_extend(&line, 1) = '\0';
    reply->status = status;
    hf_buffer_clear(reply->out);
    reply->encoder->put_error(reply->out, status, hf_buffer_data(&line));
    hf_buffer_free(&line);
    if (hf_buffer_size(reply->out) > HF_REPLY_LIMIT)
        hf_reply_too_large(reply);
}

void hf_reply_too_large(struct hf_reply *reply)
{
    hf_reply_error(reply, HF_TOO_LARGE,
                   "ERR the reply would be larger than %zu MiB: ask for less at a time",
                   HF_REPLY_LIMIT / HF_MIB);
}
