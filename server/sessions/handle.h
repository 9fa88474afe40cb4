/* A handle names a session for life, in lists and events, and opens nothing. Threads: any. */
#pragma once

#include "proto/entry.h"
#include "proto/session_id.h"

enum {
    HF_HANDLE_SIZE = 16,
    HF_HANDLE_LENGTH = 2 * HF_HANDLE_SIZE, /* As text, in hexadecimal. */
};

struct hf_handle {
    char bytes[HF_HANDLE_SIZE];
};

/* For the session that the entry at `position` creates. It tells nothing about the digest. */
struct hf_handle hf_handle_derive(const struct hf_digest *digest, struct hf_position position);

struct hf_slice hf_handle_text(const struct hf_handle *handle, char room[HF_HANDLE_LENGTH]);

static inline struct hf_slice hf_handle_view(const struct hf_handle *handle)
{
    return hf_slice_of(handle->bytes, sizeof(handle->bytes));
}

static inline struct hf_slice hf_digest_view(const struct hf_digest *digest)
{
    return hf_slice_of(digest->bytes, sizeof(digest->bytes));
}
