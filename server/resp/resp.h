/* The Redis protocol, RESP2 and RESP3: requests in, replies out. Threads: one for each parser. */
#pragma once

#include "base/arena.h"
#include "server/commands/command.h"

extern const struct hf_encoder hf_resp_encoder;

/* One connection's progress through a request that has not all arrived, so that no byte is examined
 * twice however the request is split. A zeroed parser is ready, and it owns nothing. */
struct hf_resp_parser {
    size_t checked;
    size_t words_left;
};

/* Parses the request, an array of bulk strings or an inline command, at the front of *input.
 *
 * HF_OK: *input has moved past it. *words, which an empty request leaves empty, borrows from the
 * input and from `arena`.
 * HF_NOT_FOUND: it is incomplete, and nothing was allocated. Call again with more of the same
 * input. HF_INVALID, or HF_TOO_LARGE as soon as it is known to pass `limit` bytes or HF_WORD_LIMIT
 * words: send *err, which starts with "ERR ", and close the connection. */
enum hf_status hf_resp_parse(struct hf_resp_parser *parser, struct hf_slice *input, size_t limit,
                             struct hf_arena *arena, struct hf_words *words, struct hf_error *err);

enum {
    HF_GLIMPSE_WORD_LIMIT = 64
};

/* A quick look at the request at the front of *input, which it moves past. Returns false, for
 * hf_resp_parse() to deal with, unless that is a whole and sound array of 1 to
 * HF_GLIMPSE_WORD_LIMIT words. *words borrows from the input and from `room`. */
bool hf_resp_glimpse(struct hf_slice *input, struct hf_slice room[HF_GLIMPSE_WORD_LIMIT],
                     struct hf_words *words);
