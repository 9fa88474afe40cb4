/* A file of JSON Lines, as `holdfast import` reads it. */
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/lines.h"
#include "client/cli/records.h"
#include "tests/fuzz/target.h"

enum {
    VALUE_LIMIT = 100
};

static void check_same(const struct piece *piece, const struct piece *again)
{
    HF_ASSERT(piece->database == again->database && piece->type == again->type &&
              piece->deadline_ms == again->deadline_ms && piece->has_more == again->has_more &&
              hf_slice_equal(piece->key, again->key));
    HF_ASSERT(piece->part_count == again->part_count);
    for (size_t i = 0; i < piece->part_count; i++)
        HF_ASSERT(hf_slice_equal(piece->parts[i], again->parts[i]));
}

/* `second` has read what an export would write for each earlier line. */
static void check_round_trip(const struct piece *piece, struct record_reader *second)
{
    json_t *json = json_of_piece(piece);
    char *line = json_dumps(json, JSON_COMPACT);
    HF_ASSERT(line != NULL && read_record(second, hf_slice_of_text(line), NULL) == HF_OK);
    check_same(piece, &second->piece);
    free(line);
    json_decref(json);
}

static bool check_lines(void *state, struct hf_slice input)
{
    (void)state;
    struct line_reader lines = {.fd = fuzz_file_of(input), .limit = RECORD_LINE_LIMIT};
    struct record_reader first = {.value_limit = VALUE_LIMIT};
    struct record_reader second = {.value_limit = VALUE_LIMIT};
    struct hf_error err;
    struct hf_slice line;
    size_t count;
    enum hf_status status;
    while ((status = read_lines(&lines, &line, 1, &count, &err)) == HF_OK && count > 0 &&
           (status = read_record(&first, line, &err)) == HF_OK)
        check_round_trip(&first.piece, &second);
    if (status != HF_OK)
        fuzz_check_message(&err);
    free_record_reader(&first);
    free_record_reader(&second);
    hf_buffer_free(&lines.pending);
    close(lines.fd);
    return status == HF_OK;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    static const char *const texts[] = {
        "\xef\xbb\xbf{\"key\":\"k\",\"value\":\"v\\u0000\",\"expires_ms\":4102444800000.0}\r\n\n",
        "{\"database\":15,\"key_base64\":\"/w==\",\"type\":\"set\",\"value\":[\"a\",\"\"]}",
        ("{\"key\":\"h\",\"value\":{\"f\":\"v\"},\"more\":true,\"format\":1}\n"
         "{\"key\":\"h\",\"type\":\"hash\",\"value_base64\":{\"AA==\":\"/v8=\"},\"more\":null}\n"),
    };
    fuzz_sow_texts(seeds, texts, HF_COUNT_OF(texts));
}

const struct fuzz_target fuzz_json_lines = {"json-lines", 1000, .sow = sow, .run = check_lines};
