#include "server/front/request.h"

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

void hf_refusal_init(struct hf_refusal *refusal, uint32_t retry_after_ms, const char *cause)
{
    *refusal = (struct hf_refusal){0};
    struct hf_reply reply = hf_reply_begin(HF_DIALECT_NATIVE, &refusal->native);
    hf_reply_refuse(&reply, retry_after_ms, cause);
    reply = hf_reply_begin(HF_DIALECT_RESP2, &refusal->resp);
    hf_reply_refuse(&reply, retry_after_ms, cause);
}

void hf_refusal_free(struct hf_refusal *refusal)
{
    hf_buffer_free(&refusal->native);
    hf_buffer_free(&refusal->resp);
}
