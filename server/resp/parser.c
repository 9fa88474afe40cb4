/* An array is read twice. The first pass checks it as it arrives, hopping from header to header,
 * and remembers how far it got. Only when all of it is there does the second make the words. */
#include "server/resp/inline.h"
#include "server/resp/resp.h"

#define INLINE_LIMIT (64 * HF_KIB)
#define PROTOCOL_ERROR "ERR Protocol error: "

enum {
    DIGIT_LIMIT = 18 /* Far past every limit, and short of an overflow. */
};

/* Reads the number of the header at *at, whose type has been checked, and moves *at past the line.
 * As in Redis, the number is a canonical decimal. */
static inline enum hf_status take_header(struct hf_slice input, size_t *at, int64_t *number)
{
    size_t first = *at + 1;
    bool negative = first < input.size && input.data[first] == '-';
    first += negative;

    size_t end = first;
    int64_t magnitude = 0;
    for (; end < input.size && input.data[end] >= '0' && input.data[end] <= '9'; end++) {
        if (end - first == DIGIT_LIMIT)
            return HF_INVALID;
        magnitude = 10 * magnitude + (input.data[end] - '0');
    }
    if (end == input.size)
        return HF_NOT_FOUND;
    if (input.data[end] != '\r' || end == first ||
        (input.data[first] == '0' && (negative || end > first + 1)))
        return HF_INVALID;
    if (end + 1 == input.size)
        return HF_NOT_FOUND;
    if (input.data[end + 1] != '\n')
        return HF_INVALID;

    *number = negative ? -magnitude : magnitude;
    *at = end + 2;
    return HF_OK;
}

static enum hf_status refuse_size(size_t limit, struct hf_error *err)
{
    return hf_fail(err, HF_TOO_LARGE, PROTOCOL_ERROR "a request may have at most %zu bytes%s",
                   limit, limit == HF_STRANGER_LIMIT ? " before authentication" : "");
}

static enum hf_status check_array_header(struct hf_resp_parser *parser, struct hf_slice input,
                                         struct hf_error *err)
{
    int64_t count = 0;
    enum hf_status status = take_header(input, &parser->checked, &count);
    if (status == HF_INVALID)
        return hf_fail(err, HF_INVALID, PROTOCOL_ERROR "invalid multibulk length");
    if (count > (int64_t)HF_WORD_LIMIT)
        return hf_fail(err, HF_TOO_LARGE,
                       PROTOCOL_ERROR "invalid multibulk length: a request may have at most %zu "
                                      "words",
                       HF_WORD_LIMIT);
    parser->words_left = count < 0 ? 0 : (size_t)count;
    return status;
}

/* Moves *checked past the bulk string that starts there, once all of that has arrived. */
static enum hf_status check_bulk(struct hf_slice input, size_t *checked, size_t limit,
                                 struct hf_error *err)
{
    size_t at = *checked;
    if (at == input.size)
        return HF_NOT_FOUND;
    char type = input.data[at];
    if (type != '$')
        return hf_fail(err, HF_INVALID, PROTOCOL_ERROR "expected '$', got '%c'",
                       type >= ' ' && type <= '~' ? type : ' ');

    int64_t size = 0;
    enum hf_status status = take_header(input, &at, &size);
    if (status == HF_NOT_FOUND)
        return status;
    if (status != HF_OK || size < 0)
        return hf_fail(err, HF_INVALID, PROTOCOL_ERROR "invalid bulk length");

    size_t end = at + (size_t)size + 2;
    if (end > limit)
        return refuse_size(limit, err);
    if (end > input.size)
        return HF_NOT_FOUND;
    if (memcmp(input.data + end - 2, "\r\n", 2) != 0)
        return hf_fail(err, HF_INVALID, PROTOCOL_ERROR "expected CRLF after a bulk string");
    *checked = end;
    return HF_OK;
}

/* `request` has been checked. */
static struct hf_words make_words(struct hf_slice request, struct hf_arena *arena)
{
    size_t at = 0;
    int64_t count = 0;
    take_header(request, &at, &count);
    if (count <= 0)
        return (struct hf_words){0};

    struct hf_slice *words = hf_arena_alloc(arena, count * sizeof(*words));
    for (int64_t i = 0; i < count; i++) {
        int64_t size = 0;
        take_header(request, &at, &size);
        words[i] = hf_slice_of(request.data + at, size);
        at += size + 2;
    }
    return (struct hf_words){words, count};
}

static enum hf_status parse_array(struct hf_resp_parser *parser, struct hf_slice input,
                                  size_t limit, struct hf_arena *arena, struct hf_words *words,
                                  struct hf_error *err)
{
    enum hf_status status = parser->checked == 0 ? check_array_header(parser, input, err) : HF_OK;
    while (status == HF_OK && parser->words_left > 0) {
        status = check_bulk(input, &parser->checked, limit, err);
        parser->words_left -= status == HF_OK;
    }
    if (status == HF_OK)
        *words = make_words(input, arena);
    return status;
}

static enum hf_status parse_inline(struct hf_resp_parser *parser, struct hf_slice input,
                                   size_t limit, struct hf_arena *arena, struct hf_words *words,
                                   struct hf_error *err)
{
    size_t line_limit = hf_min(limit, INLINE_LIMIT);
    size_t end = hf_min(input.size, line_limit);
    const char *newline = memchr(input.data + parser->checked, '\n', end - parser->checked);
    if (newline == NULL && end == line_limit)
        return hf_fail(err, HF_TOO_LARGE, PROTOCOL_ERROR "too big inline request");
    if (newline == NULL) {
        parser->checked = end;
        return HF_NOT_FOUND;
    }
    parser->checked = newline + 1 - input.data;
    if (!hf_resp_split_line(hf_slice_of(input.data, parser->checked), arena, words))
        return hf_fail(err, HF_INVALID, PROTOCOL_ERROR "unbalanced quotes in request");
    return HF_OK;
}

/* A web page can make a browser post to this port, and the lines of the body would run as commands.
 * One of these words comes before any body. */
static bool is_http(struct hf_words words)
{
    return words.count > 0 &&
           (hf_slice_is_word(words.at[0], "post") || hf_slice_is_word(words.at[0], "host:"));
}

enum hf_status hf_resp_parse(struct hf_resp_parser *parser, struct hf_slice *input, size_t limit,
                             struct hf_arena *arena, struct hf_words *words, struct hf_error *err)
{
    HF_ASSERT(parser->checked <= hf_min(input->size, limit));
    if (input->size == 0)
        return HF_NOT_FOUND;

    enum hf_status status = input->data[0] == '*'
                                ? parse_array(parser, *input, limit, arena, words, err)
                                : parse_inline(parser, *input, limit, arena, words, err);
    if (status == HF_NOT_FOUND && input->size >= limit)
        return refuse_size(limit, err);
    if (status != HF_OK)
        return status;
    if (is_http(*words))
        return hf_fail(err, HF_INVALID, PROTOCOL_ERROR "this port does not speak HTTP");

    *input = hf_slice_skip(*input, parser->checked);
    *parser = (struct hf_resp_parser){0};
    return HF_OK;
}

bool hf_resp_glimpse(struct hf_slice *input, struct hf_slice room[HF_GLIMPSE_WORD_LIMIT],
                     struct hf_words *words)
{
    size_t at = 0;
    int64_t count = 0;
    if (input->size == 0 || input->data[0] != '*' || take_header(*input, &at, &count) != HF_OK ||
        count < 1 || count > HF_GLIMPSE_WORD_LIMIT)
        return false;
    for (int64_t i = 0; i < count; i++) {
        int64_t size = 0;
        if (at == input->size || input->data[at] != '$' ||
            take_header(*input, &at, &size) != HF_OK || size < 0 || at + size + 2 > input->size ||
            memcmp(input->data + at + size, "\r\n", 2) != 0)
            return false;
        room[i] = hf_slice_of(input->data + at, size);
        at += size + 2;
    }
    *words = (struct hf_words){room, count};
    *input = hf_slice_skip(*input, at);
    return true;
}
