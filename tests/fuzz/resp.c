/* Redis requests, arrays and inline. The input is a byte that picks the limit, a byte that picks
 * where the stream is split, and the stream. */
#include <stdlib.h>

#include "server/resp/resp.h"
#include "tests/fuzz/target.h"

struct connection {
    size_t limit;
    struct hf_resp_parser parser;
    struct hf_buffer input;
    struct hf_buffer requests; /* Every request so far, as an array. */
    enum hf_status status;
};

static void put_array(struct hf_buffer *out, struct hf_words words)
{
    hf_buffer_printf(out, "*%zu\r\n", words.count);
    for (size_t i = 0; i < words.count; i++) {
        hf_buffer_printf(out, "$%zu\r\n", words.at[i].size);
        hf_buffer_append(out, words.at[i]);
        hf_buffer_append(out, HF_LITERAL("\r\n"));
    }
}

/* A glimpse may give up, but never sees anything other than what the parser does. */
static void check_glimpse(struct hf_slice input)
{
    struct hf_slice room[HF_GLIMPSE_WORD_LIMIT];
    struct hf_slice rest = input;
    struct hf_words seen;
    if (!hf_resp_glimpse(&rest, room, &seen))
        return;
    struct hf_arena arena = {0};
    struct hf_words words;
    struct hf_error err;
    if (hf_resp_parse(&(struct hf_resp_parser){0}, &input, HF_REQUEST_LIMIT, &arena, &words,
                      &err) == HF_OK)
        HF_ASSERT(input.size == rest.size && words.count == seen.count &&
                  memcmp(words.at, seen.at, seen.count * sizeof(*seen.at)) == 0);
    else
        HF_ASSERT(strstr(err.message, "HTTP") != NULL);
    hf_arena_free(&arena);
}

static void parse_one(struct connection *connection)
{
    size_t size = hf_buffer_size(&connection->input);
    char *copy = fuzz_copy(hf_buffer_view(&connection->input));
    struct hf_slice rest = hf_slice_of(copy, size);
    check_glimpse(rest);
    struct hf_arena arena = {0};
    struct hf_words words;
    struct hf_error err;
    connection->status =
        hf_resp_parse(&connection->parser, &rest, connection->limit, &arena, &words, &err);

    size_t taken = size - rest.size;
    if (connection->status == HF_OK) {
        HF_ASSERT(taken > 0 && taken <= connection->limit && arena.used <= 9 * taken + 32);
        put_array(&connection->requests, words);
        hf_buffer_consume(&connection->input, taken);
    } else if (connection->status == HF_NOT_FOUND) {
        HF_ASSERT(taken == 0 && arena.used == 0 && size < connection->limit);
    } else {
        fuzz_check_message(&err);
        HF_ASSERT(strncmp(err.message, "ERR ", 4) == 0);
    }
    hf_arena_free(&arena);
    free(copy);
}

static void receive(struct connection *connection, struct hf_slice bytes)
{
    hf_buffer_append(&connection->input, bytes);
    do
        parse_one(connection);
    while (connection->status == HF_OK);
}

static bool is_open(const struct connection *connection)
{
    return connection->status == HF_OK || connection->status == HF_NOT_FOUND;
}

static void check_same_and_free(const struct connection *expected, struct connection *actual)
{
    HF_ASSERT(
        hf_slice_equal(hf_buffer_view(&actual->requests), hf_buffer_view(&expected->requests)));
    hf_buffer_free(&actual->input);
    hf_buffer_free(&actual->requests);
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    struct hf_reader reader = {.rest = input};
    uint8_t small_limit = hf_take_u8(&reader);
    uint64_t random = hf_take_u8(&reader);
    size_t limit = small_limit >= 32 ? small_limit : HF_REQUEST_LIMIT; /* A header must fit. */

    struct connection whole = {.limit = limit};
    receive(&whole, reader.rest);

    struct connection split = {.limit = limit};
    while (reader.rest.size > 0 && is_open(&split))
        receive(&split, fuzz_take_piece(&reader.rest, &random));
    HF_ASSERT(is_open(&split) == is_open(&whole));
    check_same_and_free(&whole, &split);

    struct connection again = {.limit = HF_REQUEST_LIMIT};
    receive(&again, hf_buffer_view(&whole.requests));
    check_same_and_free(&whole, &again);

    bool accepted = hf_buffer_size(&whole.input) == 0;
    hf_buffer_free(&whole.input);
    hf_buffer_free(&whole.requests);
    return accepted;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    static const char *const texts[] = {
        "\1\1*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$12\r\na\r\nb c d e f\r\n*0\r\n*-1\r\n*1\r\n$0\r\n\r\n",
        "@\2set \"a \\x41\\n\\\"\" 'it\\'s' plain\r\n\r\n  ping\n*1\r\n$4\r\nPING\r\n",
    };
    fuzz_sow_texts(seeds, texts, HF_COUNT_OF(texts));
}

const struct fuzz_target fuzz_resp = {"resp", 10000, .sow = sow, .run = run};
