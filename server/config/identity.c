#include "server/config/identity.h"

#include "server/config/seal.h"

#define MAGIC HF_LITERAL("holdfast")

void hf_identity_encode(const struct hf_identity *identity, struct hf_buffer *out)
{
    size_t begun = hf_seal_begin(out, MAGIC, HF_IDENTITY_VERSION);
    hf_put_u64(out, identity->incarnation);
    hf_put_sized(out, hf_slice_of_text(identity->member.text));
    hf_put_sized(out, hf_slice_of_text(identity->group_name.text));
    hf_seal_end(out, begun);
}

enum hf_status hf_identity_decode(struct hf_slice bytes, struct hf_identity *identity)
{
    struct hf_reader reader;
    enum hf_status status = hf_unseal(bytes, MAGIC, HF_IDENTITY_VERSION, &reader);
    if (status != HF_OK)
        return status;
    identity->incarnation = hf_take_u64(&reader);
    bool sound =
        identity->incarnation != 0 && hf_id_parse(hf_take_sized(&reader), &identity->member) &&
        hf_id_parse(hf_take_sized(&reader), &identity->group_name) && reader.rest.size == 0;
    return sound ? HF_OK : HF_CORRUPT;
}
