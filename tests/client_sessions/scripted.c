#include "tests/client_sessions/scripted.h"

#include <openssl/sha.h>

#include "base/buffer.h"

enum {
    DIGEST_SIZE = 24
};

struct outcome run_scripted(struct hf_op *op, struct mock_script script)
{
    struct mock *mock = mock_start(script);
    struct hf_client *client = mock_client(mock, NULL, PATIENT);
    struct outcome outcome = {0};
    outcome.status = hf_op_run(client, op, &outcome.err);
    outcome.seen = mock_seen(mock);
    mock_finish(client, mock, NULL);
    assert_null(strstr(outcome.err.message, AN_ID));
    return outcome;
}

struct outcome run_answered(struct hf_op *op, const char *values)
{
    return run_scripted(op, (struct mock_script){MOCK_STEPS({.values = values})});
}

static void append_digest(struct hf_buffer *words, const char *id)
{
    unsigned char sum[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)id, strlen(id), sum);
    hf_buffer_append(words, hf_slice_of(sum, DIGEST_SIZE));
}

void assert_sent(const struct mock_record *seen, const char *words, const char *id,
                 const char *new_id)
{
    struct hf_buffer expected = {0};
    for (const char *at = words; *at != '\0'; at++) {
        if (*at == '#' || *at == '@')
            append_digest(&expected, *at == '#' ? id : new_id);
        else
            hf_buffer_append(&expected, hf_slice_of(at, 1));
    }
    if (!hf_slice_equal(hf_slice_of(seen->words, seen->words_size), hf_buffer_view(&expected)))
        fail_msg("sent \"%s\", not \"%s\"", seen->words, words);
    hf_buffer_free(&expected);
}
