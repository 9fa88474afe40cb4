#include "server/commands/words.h"

#include "proto/limits.h"

enum {
    ADDED_WORD_LIMIT = 2 /* What a member may add to the words that its client sent. */
};

void hf_words_put(struct hf_buffer *out, struct hf_words words)
{
    hf_put_u32(out, (uint32_t)words.count);
    for (size_t i = 0; i < words.count; i++)
        hf_put_sized(out, words.at[i]);
}

bool hf_words_take(struct hf_reader *reader, struct hf_arena *arena, struct hf_words *words)
{
    size_t count = hf_take_u32(reader);
    if (count > HF_WORD_LIMIT + ADDED_WORD_LIMIT || count > reader->rest.size / sizeof(uint32_t))
        return false;
    struct hf_slice *at = hf_arena_alloc(arena, count * sizeof(*at));
    for (size_t i = 0; i < count; i++)
        at[i] = hf_take_sized(reader);
    *words = (struct hf_words){at, count};
    return !reader->overrun;
}

bool hf_words_read(struct hf_slice bytes, struct hf_arena *arena, struct hf_words *words)
{
    struct hf_reader reader = {.rest = bytes};
    return hf_words_take(&reader, arena, words) && words->count > 0 && reader.rest.size == 0;
}
