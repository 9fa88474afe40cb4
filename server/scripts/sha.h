/* A script's name: the SHA-1 of its text. Threads: any. */
#pragma once

#include "base/slice.h"

enum {
    HF_SHA_LENGTH = 40
};

struct hf_sha {
    char text[HF_SHA_LENGTH + 1]; /* In lower-case hexadecimal. */
};

struct hf_sha hf_sha_of(struct hf_slice bytes);

/* Takes any HF_SHA_LENGTH bytes, in either letter case. */
bool hf_sha_read(struct hf_slice word, struct hf_sha *sha);

static inline struct hf_slice hf_sha_view(const struct hf_sha *sha)
{
    return hf_slice_of(sha->text, HF_SHA_LENGTH);
}
