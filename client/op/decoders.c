#include "client/op/decoders.h"

enum hf_status hf_decode_done(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)op, (void)err;
    hf_values_take_word(&reply->values, "OK");
    return hf_values_end(&reply->values) ? HF_OK : HF_CORRUPT;
}

enum hf_status hf_decode_count(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    uint64_t *result = *(uint64_t **)op->state;
    int64_t count = hf_values_take_integer(&reply->values, 0, INT64_MAX);
    if (!hf_values_end(&reply->values))
        return HF_CORRUPT;
    if (result != NULL)
        *result = (uint64_t)count;
    return HF_OK;
}

enum hf_status hf_decode_whether_found(struct hf_reply *reply, const char *missing,
                                       struct hf_error *err)
{
    bool found = hf_values_take_integer(&reply->values, 0, 1) == 1;
    if (!hf_values_end(&reply->values))
        return HF_CORRUPT;
    return found ? HF_OK : hf_fail(err, HF_NOT_FOUND, "%s", missing);
}
