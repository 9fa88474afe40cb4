#include "bench/load/reply.h"

#include "base/parse.h"

enum {
    STRING_LIMIT = 4096,
    ELEMENT_LIMIT = 64, /* In a reply, at every depth. */
    CRLF_SIZE = 2
};

/* Replaces the length in element->text with the string that it announces. */
static enum hf_status take_bulk(struct hf_slice *rest, struct hf_load_reply *element)
{
    uint64_t size;
    if (!hf_parse_u64(element->text, &size) || size > STRING_LIMIT)
        return HF_INVALID;
    if (rest->size < size + CRLF_SIZE)
        return HF_NOT_FOUND;
    element->text = hf_slice_of(rest->data, size);
    *rest = hf_slice_skip(*rest, size + CRLF_SIZE);
    return HF_OK;
}

/* Takes a scalar or an array's header, and adds to *announced the elements that are to follow. */
static enum hf_status take_element(struct hf_slice *rest, struct hf_load_reply *element,
                                   uint64_t *announced)
{
    const char *newline = rest->size == 0 ? NULL : memchr(rest->data, '\n', rest->size);
    if (newline == NULL)
        return rest->size > STRING_LIMIT ? HF_INVALID : HF_NOT_FOUND;
    size_t line_size = newline + 1 - rest->data;
    if (line_size < 1 + CRLF_SIZE)
        return HF_INVALID;

    element->type = rest->data[0];
    element->text = hf_slice_of(rest->data + 1, line_size - 1 - CRLF_SIZE);
    *rest = hf_slice_skip(*rest, line_size);
    bool is_null = hf_slice_equal(element->text, HF_LITERAL("-1"));
    uint64_t count = 0;
    switch (element->type) {
    case '+':
    case '-':
    case ':': return HF_OK;
    case '$': return is_null ? HF_OK : take_bulk(rest, element);
    case '*':
        if (!is_null &&
            (!hf_parse_u64(element->text, &count) || count > ELEMENT_LIMIT - *announced))
            return HF_INVALID;
        *announced += count;
        return HF_OK;
    default: return HF_INVALID;
    }
}

enum hf_status hf_load_reply_take(struct hf_slice *input, struct hf_load_reply *reply)
{
    struct hf_slice rest = *input;
    uint64_t announced = 0;
    enum hf_status status = take_element(&rest, reply, &announced);
    for (uint64_t taken = 0; taken < announced && status == HF_OK; taken++) {
        struct hf_load_reply element;
        status = take_element(&rest, &element, &announced);
        if (status == HF_OK && element.text.size > reply->text.size)
            reply->text = element.text;
    }
    if (status == HF_OK)
        *input = rest;
    return status;
}
