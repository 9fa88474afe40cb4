#include "proto/session_id.h"

/* OpenSSL 3's SHA256() looks its algorithm up, under a lock, at every call; the older functions do
 * the same sum in a fraction of the time. */
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

#include "base/hex.h"
#include "base/random.h"

void hf_session_id_draw(char id[HF_SESSION_ID_LENGTH + 1])
{
    unsigned char random[HF_SESSION_ID_LENGTH / 2];
    hf_random_bytes(random, sizeof(random));
    *hf_hex_write(id, random, sizeof(random)) = '\0';
}

struct hf_slice hf_session_id_digest(struct hf_slice id, struct hf_digest *room)
{
    if (id.size != HF_SESSION_ID_LENGTH)
        return hf_slice_of(room->bytes, 0);
    unsigned char sum[SHA256_DIGEST_LENGTH];
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, id.data, id.size);
    SHA256_Final(sum, &context);
    memcpy(room->bytes, sum, sizeof(room->bytes));
    return hf_slice_of(room->bytes, sizeof(room->bytes));
}
