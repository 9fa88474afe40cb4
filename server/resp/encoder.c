#include "server/resp/resp.h"

enum {
    HEADER_SIZE_LIMIT = sizeof(":-9223372036854775808\r\n") - 1
};

static char *write_bytes(char *to, struct hf_slice bytes)
{
    return bytes.size == 0 ? to : mempcpy(to, bytes.data, bytes.size);
}

static char *write_header(char *to, char type, int64_t number)
{
    char digits[sizeof("9223372036854775808")];
    size_t count = 0;
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        digits[count++] = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude > 0);

    *to++ = type;
    if (number < 0)
        *to++ = '-';
    while (count > 0)
        *to++ = digits[--count];
    return write_bytes(to, HF_LITERAL("\r\n"));
}

static void put_header(struct hf_buffer *out, char type, int64_t number)
{
    char *start = hf_buffer_reserve(out, HEADER_SIZE_LIMIT);
    hf_buffer_commit(out, write_header(start, type, number) - start);
}

/* `format` is what a verbatim string starts with, and empty for a bulk. */
static void put_counted(struct hf_buffer *out, char type, struct hf_slice format,
                        struct hf_slice bytes)
{
    size_t size = format.size + bytes.size;
    char *start = hf_buffer_reserve(out, HEADER_SIZE_LIMIT + size + 2);
    char *to = write_header(start, type, (int64_t)size);
    to = write_bytes(to, format);
    to = write_bytes(to, bytes);
    to = write_bytes(to, HF_LITERAL("\r\n"));
    hf_buffer_commit(out, to - start);
}

static void put_line(struct hf_buffer *out, char type, struct hf_slice text)
{
    char *to = hf_buffer_extend(out, 1 + text.size + 2);
    *to++ = type;
    write_bytes(write_bytes(to, text), HF_LITERAL("\r\n"));
}

static void put_resp3(struct hf_buffer *out, const struct hf_value *value)
{
    switch (value->kind) {
    case HF_VALUE_NULL:
    case HF_VALUE_NULL_ARRAY: hf_buffer_append(out, HF_LITERAL("_\r\n")); break;
    case HF_VALUE_INTEGER: put_header(out, ':', value->number); break;
    case HF_VALUE_BULK: put_counted(out, '$', HF_LITERAL(""), value->bytes); break;
    case HF_VALUE_SIMPLE: put_line(out, '+', value->bytes); break;
    case HF_VALUE_ERROR: put_line(out, '-', value->bytes); break;
    case HF_VALUE_TEXT: put_counted(out, '=', HF_LITERAL("txt:"), value->bytes); break;
    case HF_VALUE_VERBATIM: put_counted(out, '=', HF_LITERAL(""), value->bytes); break;
    case HF_VALUE_ARRAY: put_header(out, '*', value->number); break;
    case HF_VALUE_MAP: put_header(out, '%', value->number); break;
    case HF_VALUE_SET: put_header(out, '~', value->number); break;
    case HF_VALUE_PUSH: put_header(out, '>', value->number); break;
    case HF_VALUE_DOUBLE: put_line(out, ',', value->bytes); break;
    case HF_VALUE_BIG_NUMBER: put_line(out, '(', value->bytes); break;
    case HF_VALUE_BOOLEAN:
        put_line(out, '#', value->number != 0 ? HF_LITERAL("t") : HF_LITERAL("f"));
        break;
    }
}

static void put_resp2(struct hf_buffer *out, const struct hf_value *value)
{
    switch (value->kind) {
    case HF_VALUE_NULL: hf_buffer_append(out, HF_LITERAL("$-1\r\n")); break;
    case HF_VALUE_NULL_ARRAY: hf_buffer_append(out, HF_LITERAL("*-1\r\n")); break;
    case HF_VALUE_INTEGER:
    case HF_VALUE_BOOLEAN: put_header(out, ':', value->number); break;
    case HF_VALUE_BULK:
    case HF_VALUE_TEXT:
    case HF_VALUE_DOUBLE:
    case HF_VALUE_BIG_NUMBER: put_counted(out, '$', HF_LITERAL(""), value->bytes); break;
    case HF_VALUE_SIMPLE: put_line(out, '+', value->bytes); break;
    case HF_VALUE_ERROR: put_line(out, '-', value->bytes); break;
    case HF_VALUE_VERBATIM:
        put_counted(out, '$', HF_LITERAL(""), hf_value_simplify(*value).bytes);
        break;
    case HF_VALUE_ARRAY:
    case HF_VALUE_SET:
    case HF_VALUE_PUSH: put_header(out, '*', value->number); break;
    case HF_VALUE_MAP: put_header(out, '*', 2 * value->number); break;
    }
}

static void put_value(struct hf_buffer *out, enum hf_dialect dialect, const struct hf_value *value)
{
    if (dialect == HF_DIALECT_RESP3)
        put_resp3(out, value);
    else
        put_resp2(out, value);
}

static void put_error(struct hf_buffer *out, enum hf_status status, const char *text)
{
    (void)status; /* Redis clients go by the text's first word. */
    put_line(out, '-', hf_slice_of_text(text));
}

const struct hf_encoder hf_resp_encoder = {.put_value = put_value, .put_error = put_error};
