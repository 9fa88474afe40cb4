#include "proto/copy.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hf_copy_checksum(struct hf_slice contents, uint64_t previous)
{
    return XXH3_64bits_withSeed(contents.data, contents.size, previous);
}

bool hf_copy_open_frame(struct hf_slice frame, uint64_t *checksum, struct hf_slice *contents)
{
    struct hf_reader reader = {.rest = frame};
    size_t size = hf_take_u32(&reader);
    uint64_t stated = hf_take_u64(&reader);
    *contents = reader.rest;
    if (reader.overrun || size != contents->size || size > HF_COPY_FRAME_LIMIT)
        return false;
    *checksum = hf_copy_checksum(*contents, *checksum);
    return *checksum == stated;
}

enum hf_status hf_copy_check_format(uint32_t format, struct hf_error *err)
{
    if (format <= HF_COPY_FORMAT)
        return HF_OK;
    return hf_fail(err, HF_INCOMPATIBLE,
                   "the copy has format %u, and this release reads only up to %d: run a newer "
                   "holdfast",
                   format, HF_COPY_FORMAT);
}
