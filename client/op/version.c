#include <inttypes.h>
#include <stdio.h>

#include <holdfast/client.h>

#include "base/parse.h"

void hf_version_to_text(struct hf_version version, char text[HF_VERSION_TEXT_SIZE])
{
    snprintf(text, HF_VERSION_TEXT_SIZE, "%" PRIu64 ".%" PRIu64, version.epoch, version.index);
}

bool hf_version_from_text(struct hf_slice text, struct hf_version *version)
{
    const char *dot = text.size == 0 ? NULL : memchr(text.data, '.', text.size);
    if (dot == NULL)
        return false;
    struct hf_slice epoch = hf_slice_of(text.data, (size_t)(dot - text.data));
    struct hf_version parsed;
    if (!hf_parse_u64(epoch, &parsed.epoch) ||
        !hf_parse_u64(hf_slice_skip(text, epoch.size + 1), &parsed.index))
        return false;
    *version = parsed;
    return true;
}
