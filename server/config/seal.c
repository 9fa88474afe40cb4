#include "server/config/seal.h"

#include <xxhash.h>

size_t hf_seal_begin(struct hf_buffer *out, struct hf_slice magic, uint32_t version)
{
    size_t begun = hf_buffer_size(out);
    hf_buffer_append(out, magic);
    hf_put_u32(out, version);
    return begun;
}

void hf_seal_end(struct hf_buffer *out, size_t begun)
{
    struct hf_slice sealed = hf_slice_skip(hf_buffer_view(out), begun);
    hf_put_u64(out, XXH3_64bits(sealed.data, sealed.size));
}

enum hf_status hf_unseal(struct hf_slice bytes, struct hf_slice magic, uint32_t version,
                         struct hf_reader *body)
{
    HF_ASSERT(magic.size == sizeof(uint64_t));
    if (!hf_slice_starts_with(bytes, magic))
        return HF_CORRUPT;
    struct hf_slice sealed = hf_slice_of(bytes.data, bytes.size - sizeof(uint64_t));
    if (hf_load_u64(sealed.data + sealed.size) != XXH3_64bits(sealed.data, sealed.size))
        return HF_CORRUPT;

    *body = (struct hf_reader){.rest = sealed};
    hf_take(body, magic.size);
    uint32_t found = hf_take_u32(body);
    if (found > version)
        return HF_INCOMPATIBLE;
    return found == version ? HF_OK : HF_CORRUPT;
}
