#include "server/front/request.h"

#include "base/bytes.h"
#include "server/front/native.h"
#include "server/resp/resp.h"

bool hf_client_tag_read(struct hf_slice lane, uint64_t sequence, uint64_t expires_ms,
                        struct hf_client_tag *tag)
{
    if (lane.size != sizeof(tag->lane) || sequence == 0)
        return false;
    *tag = (struct hf_client_tag){.sequence = sequence, .expires_ms = expires_ms};
    memcpy(tag->lane, lane.data, lane.size);
    return true;
}

void hf_words_put(struct hf_buffer *out, struct hf_words words)
{
    hf_put_u32(out, (uint32_t)words.count);
    for (size_t i = 0; i < words.count; i++)
        hf_put_sized(out, words.at[i]);
}

bool hf_words_read(struct hf_slice bytes, struct hf_arena *arena, struct hf_words *words)
{
    struct hf_reader reader = {.rest = bytes};
    size_t count = hf_take_u32(&reader);
    /* A member may add one word to what its client sent. */
    if (count == 0 || count > HF_WORD_LIMIT + 1 || count > bytes.size / sizeof(uint32_t))
        return false;
    struct hf_slice *at = hf_arena_alloc(arena, count * sizeof(*at));
    for (size_t i = 0; i < count; i++)
        at[i] = hf_take_sized(&reader);
    *words = (struct hf_words){at, count};
    return !reader.overrun && reader.rest.size == 0;
}

struct hf_reply hf_reply_begin(enum hf_dialect dialect, struct hf_buffer *out)
{
    hf_buffer_clear(out);
    hf_buffer_shrink(out, HF_MIB);
    return (struct hf_reply){
        .encoder = dialect == HF_DIALECT_NATIVE ? &hf_native_encoder : &hf_resp_encoder,
        .dialect = dialect,
        .out = out,
    };
}

void hf_reply_refuse(struct hf_reply *reply, uint32_t retry_after_ms, const char *cause)
{
    hf_reply_error(reply, HF_REFUSED, "TRYAGAIN refused: %s; try again in %u ms", cause,
                   retry_after_ms);
    if (reply->dialect == HF_DIALECT_NATIVE)
        hf_native_add_retry_after(reply->out, retry_after_ms);
}
