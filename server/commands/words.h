/* A command's words, and how they are kept and forwarded. Threads: any. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"

/* A command's name, then its arguments. */
struct hf_words {
    const struct hf_slice *at;
    size_t count;
};

/* A u32 count, then each word after its u32 length. */
void hf_words_put(struct hf_buffer *out, struct hf_words words);

/* *words borrows from the bytes and `arena`. Both return false if the words are malformed. The
 * first takes them from the front, and there may be none; the second wants some, and no more. */
bool hf_words_take(struct hf_reader *reader, struct hf_arena *arena, struct hf_words *words);
bool hf_words_read(struct hf_slice bytes, struct hf_arena *arena, struct hf_words *words);
