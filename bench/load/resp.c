#include "bench/load/resp.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/parse.h"

enum {
    LINE_LIMIT = 4096,
    ELEMENT_LIMIT = 64, /* In a reply, at every depth. */
    CRLF_SIZE = 2,
    HEADER_LIMIT = sizeof("$18446744073709551615\r\n")
};

#define SHED_ERROR HF_LITERAL("TRYAGAIN refused: overloaded")

struct resp {
    struct hf_load_channel channel;
    int fd;
    struct hf_buffer input;
    struct hf_buffer output;
};

static struct hf_load_channel *open_resp(const struct hf_load_plan *plan, int fd)
{
    (void)plan;
    struct resp *resp = hf_alloc(sizeof(*resp));
    resp->channel = (struct hf_load_channel){&resp->input, &resp->output, .is_ready = true};
    resp->fd = fd;
    return &resp->channel;
}

static void close_resp(struct hf_load_channel *channel)
{
    struct resp *resp = (struct resp *)channel;
    close(resp->fd);
    hf_buffer_free(&resp->input);
    hf_buffer_free(&resp->output);
    free(resp);
}

/* ---- Commands ---- */

static char *put_header(char *at, char type, size_t number)
{
    *at++ = type;
    for (size_t rest = number; rest >= 10; rest /= 10)
        at++;
    char *digit = at++;
    do
        *digit-- = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    return mempcpy(at, "\r\n", CRLF_SIZE);
}

static void put_resp(struct hf_load_channel *channel, const struct hf_load_command *command)
{
    size_t room = HEADER_LIMIT;
    for (size_t i = 0; i < command->word_count; i++)
        room += HEADER_LIMIT + command->words[i].size + CRLF_SIZE;
    char *start = hf_buffer_reserve(channel->output, room);
    char *at = put_header(start, '*', command->word_count);
    for (size_t i = 0; i < command->word_count; i++) {
        struct hf_slice word = command->words[i];
        at = mempcpy(put_header(at, '$', word.size), word.data, word.size);
        at = mempcpy(at, "\r\n", CRLF_SIZE);
    }
    hf_buffer_commit(channel->output, (size_t)(at - start));
}

/* ---- Replies ---- */

static enum hf_status take_bulk(struct hf_slice *rest, struct hf_slice line,
                                struct hf_load_reply *element)
{
    uint64_t size;
    if (!hf_parse_u64(line, &size) || size > HF_LOAD_VALUE_LIMIT)
        return HF_INVALID;
    if (rest->size < size + CRLF_SIZE)
        return HF_NOT_FOUND;
    *element = (struct hf_load_reply){HF_LOAD_REPLY_TEXT, .text = hf_slice_of(rest->data, size)};
    *rest = hf_slice_skip(*rest, size + CRLF_SIZE);
    return HF_OK;
}

/* Takes a scalar or an array's header, and adds to *announced the elements that are to follow. */
static enum hf_status take_element(struct hf_slice *rest, struct hf_load_reply *element,
                                   uint64_t *announced)
{
    const char *newline = rest->size == 0 ? NULL : memchr(rest->data, '\n', rest->size);
    if (newline == NULL)
        return rest->size > LINE_LIMIT ? HF_INVALID : HF_NOT_FOUND;
    size_t line_size = newline + 1 - rest->data;
    if (line_size < 1 + CRLF_SIZE)
        return HF_INVALID;

    char type = rest->data[0];
    struct hf_slice line = hf_slice_of(rest->data + 1, line_size - 1 - CRLF_SIZE);
    *rest = hf_slice_skip(*rest, line_size);
    *element = (struct hf_load_reply){.kind = HF_LOAD_REPLY_NULL};
    bool is_null = hf_slice_equal(line, HF_LITERAL("-1"));
    uint64_t count = 0;
    switch (type) {
    case '+': *element = (struct hf_load_reply){HF_LOAD_REPLY_TEXT, .text = line}; return HF_OK;
    case '-':
        *element = (struct hf_load_reply){HF_LOAD_REPLY_ERROR, .text = line,
                                          .is_shed = hf_slice_starts_with(line, SHED_ERROR)};
        return HF_OK;
    case ':':
        element->kind = HF_LOAD_REPLY_INTEGER;
        return hf_parse_i64(line, &element->integer) ? HF_OK : HF_INVALID;
    case '$': return is_null ? HF_OK : take_bulk(rest, line, element);
    case '*':
        if (!is_null && (!hf_parse_u64(line, &count) || count > ELEMENT_LIMIT - *announced))
            return HF_INVALID;
        *announced += count;
        return HF_OK;
    default: return HF_INVALID;
    }
}

/* An array's longest string stands for it or, if it has none, its first integer. */
static enum hf_status take_resp(struct hf_load_channel *channel, struct hf_load_reply *reply,
                                struct hf_error *err)
{
    struct hf_slice rest = hf_buffer_view(channel->input);
    uint64_t announced = 0;
    enum hf_status status = take_element(&rest, reply, &announced);
    for (uint64_t taken = 0; taken < announced && status == HF_OK; taken++) {
        struct hf_load_reply element;
        status = take_element(&rest, &element, &announced);
        if (status == HF_OK &&
            (element.text.size > reply->text.size || reply->kind == HF_LOAD_REPLY_NULL))
            *reply = element;
    }
    if (status == HF_INVALID)
        return hf_fail(err, HF_CORRUPT, "a reply fits no request");
    if (status == HF_OK)
        hf_buffer_consume(channel->input, hf_buffer_size(channel->input) - rest.size);
    return status;
}

const struct hf_load_protocol hf_load_resp = {
    .open = open_resp, .close = close_resp, .put = put_resp, .take = take_resp};
