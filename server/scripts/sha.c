#include "server/scripts/sha.h"

#include <ctype.h>

/* Unlike OpenSSL 3's SHA1(), the older functions take no lock and no memory, so a script may be
 * stopped inside them. */
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

#include "base/hex.h"

struct hf_sha hf_sha_of(struct hf_slice bytes)
{
    unsigned char sum[SHA_DIGEST_LENGTH];
    SHA_CTX context;
    SHA1_Init(&context);
    SHA1_Update(&context, bytes.data, bytes.size);
    SHA1_Final(sum, &context);

    struct hf_sha sha = {0};
    hf_hex_write(sha.text, sum, sizeof(sum));
    return sha;
}

bool hf_sha_read(struct hf_slice word, struct hf_sha *sha)
{
    if (word.size != HF_SHA_LENGTH)
        return false;
    for (size_t i = 0; i < HF_SHA_LENGTH; i++)
        sha->text[i] = (char)tolower((unsigned char)word.data[i]);
    sha->text[HF_SHA_LENGTH] = '\0';
    return true;
}
