#include "server/sessions/handle.h"

#define OPENSSL_API_COMPAT 10101 /* For speed, as in proto/session_id.c. */
#include <openssl/sha.h>

#include "base/bytes.h"
#include "base/hex.h"

struct hf_handle hf_handle_derive(const struct hf_digest *digest, struct hf_position position)
{
    /* The position keeps handles apart even if a client offers a digest that was used before. */
    unsigned char input[HF_DIGEST_SIZE + 2 * sizeof(uint64_t)];
    memcpy(input, digest->bytes, HF_DIGEST_SIZE);
    hf_store_u64(input + HF_DIGEST_SIZE, position.epoch);
    hf_store_u64(input + HF_DIGEST_SIZE + sizeof(uint64_t), position.index);

    unsigned char sum[SHA256_DIGEST_LENGTH];
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, input, sizeof(input));
    SHA256_Final(sum, &context);
    struct hf_handle handle;
    memcpy(handle.bytes, sum, sizeof(handle.bytes));
    return handle;
}

struct hf_slice hf_handle_text(const struct hf_handle *handle, char room[HF_HANDLE_LENGTH])
{
    hf_hex_write(room, handle->bytes, HF_HANDLE_SIZE);
    return hf_slice_of(room, HF_HANDLE_LENGTH);
}
