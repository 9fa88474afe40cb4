#include "base/secret.h"

#include <ctype.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/bytes.h"
#include "base/file.h"

#define ALSO "also"

static enum hf_status extract_line(const char *path, struct hf_slice text, struct hf_secret *secret,
                                   struct hf_error *err)
{
    text = hf_slice_trim(text);
    if (text.size == 0)
        return hf_fail(err, HF_INVALID, "%s is empty: put one line of text in it", path);
    if (memchr(text.data, '\0', text.size) != NULL)
        return hf_fail(err, HF_INVALID, "%s is binary or UTF-16: save it as one line of UTF-8",
                       path);
    if (memchr(text.data, '\n', text.size) != NULL || memchr(text.data, '\r', text.size) != NULL)
        return hf_fail(err, HF_INVALID, "%s has several lines of text: keep only one", path);
    if (text.size > sizeof(secret->bytes))
        return hf_fail(err, HF_TOO_LARGE, "the line in %s is longer than %zu bytes: shorten it",
                       path, sizeof(secret->bytes));
    memcpy(secret->bytes, text.data, text.size);
    secret->size = text.size;
    return HF_OK;
}

/* The word keeps a long secret that was wrapped, as base64 is, from passing for two. */
static enum hf_status extract_pair(const char *path, struct hf_slice text, struct hf_secret *own,
                                   struct hf_secret *also, struct hf_error *err)
{
    size_t size = 0;
    while (size < text.size && text.data[size] != '\n' && text.data[size] != '\r')
        size++;
    also->size = 0;
    if (size == text.size || memchr(text.data, '\0', text.size) != NULL)
        return extract_line(path, text, own, err);

    struct hf_slice second = hf_slice_trim(hf_slice_skip(text, size));
    size_t word_size = strlen(ALSO);
    if (second.size <= word_size || !hf_slice_is_word(hf_slice_of(second.data, word_size), ALSO) ||
        !isblank((unsigned char)second.data[word_size]))
        return hf_fail(err, HF_INVALID,
                       "%s has several lines of text: keep only one, or while the secret changes, "
                       "write the second as '" ALSO " SECRET'",
                       path);
    enum hf_status status = extract_line(path, hf_slice_of(text.data, size), own, err);
    return status == HF_OK ? extract_line(path, hf_slice_skip(second, word_size), also, err)
                           : status;
}

/* `also` is NULL if the file may have only one line. */
static enum hf_status load(const char *path, struct hf_secret *own, struct hf_secret *also,
                           struct hf_error *err)
{
    struct hf_buffer contents = {0};
    enum hf_status status = hf_file_load(AT_FDCWD, path, 64 * HF_KIB, &contents, err);
    const struct hf_slice byte_order_mark = HF_LITERAL("\xef\xbb\xbf");
    struct hf_slice text = hf_buffer_view(&contents);
    if (hf_slice_starts_with(text, byte_order_mark))
        text = hf_slice_skip(text, byte_order_mark.size);

    if (status != HF_OK)
        hf_error_advise(err, "name a file that this user can read, with one line of text in it");
    else if (also == NULL)
        status = extract_line(path, text, own, err);
    else
        status = extract_pair(path, hf_slice_trim(text), own, also, err);
    hf_buffer_free(&contents);
    return status;
}

enum hf_status hf_secret_load(const char *path, struct hf_secret *secret, struct hf_error *err)
{
    return load(path, secret, NULL, err);
}

enum hf_status hf_secret_load_pair(const char *path, struct hf_secret *own, struct hf_secret *also,
                                   struct hf_error *err)
{
    return load(path, own, also, err);
}

bool hf_secret_equal(struct hf_slice a, struct hf_slice b)
{
    /* Comparing digests hides the lengths too. */
    unsigned char digests[2][SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)a.data, a.size, digests[0]);
    SHA256((const unsigned char *)b.data, b.size, digests[1]);
    return CRYPTO_memcmp(digests[0], digests[1], SHA256_DIGEST_LENGTH) == 0;
}

struct hf_proof hf_prove(struct hf_slice secret, const char *purpose, struct hf_slice challenge,
                         struct hf_slice claim)
{
    struct hf_buffer text = {0};
    hf_put_sized(&text, hf_slice_of_text(purpose));
    hf_put_sized(&text, challenge);
    hf_put_sized(&text, claim);

    struct hf_proof proof;
    const void *made = HMAC(EVP_sha256(), secret.size == 0 ? "" : secret.data, (int)secret.size,
                            (const unsigned char *)hf_buffer_data(&text), hf_buffer_size(&text),
                            proof.bytes, NULL);
    HF_ASSERT(made != NULL);
    hf_buffer_free(&text);
    return proof;
}

bool hf_secrets_check(struct hf_secrets secrets, struct hf_slice proof, const char *purpose,
                      struct hf_slice challenge, struct hf_slice claim, struct hf_slice *proved)
{
    const struct hf_slice accepted[] = {secrets.own, secrets.also};
    for (size_t i = 0; i < (secrets.also.size > 0 ? 2U : 1U); i++) {
        struct hf_proof expected = hf_prove(accepted[i], purpose, challenge, claim);
        if (hf_secret_equal(hf_proof_view(&expected), proof)) {
            *proved = accepted[i];
            return true;
        }
    }
    return false;
}

uint64_t hf_secret_mark(struct hf_slice secret)
{
    struct hf_proof proof = hf_prove(secret, "holdfast mark", HF_LITERAL(""), HF_LITERAL(""));
    uint64_t mark;
    memcpy(&mark, proof.bytes, sizeof(mark));
    return mark | 1;
}

bool hf_secrets_have_mark(struct hf_secrets secrets, uint64_t mark)
{
    return mark == hf_secret_mark(secrets.own) ||
           (secrets.also.size > 0 && mark == hf_secret_mark(secrets.also));
}
