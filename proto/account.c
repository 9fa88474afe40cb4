#include "proto/account.h"

#include <stdio.h>

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "base/hex.h"
#include "base/random.h"

enum {
    LEAST_COST = 14,
    USUAL_COST = 15,
    MOST_COST = 17,
    BLOCK_SIZE = 8,
    MEMORY_LIMIT = 2 * 128 * BLOCK_SIZE << MOST_COST, /* Twice what the highest cost takes. */
};

static const char *const role_names[] = {"read", "write", "script", "admin"}; /* By bit. */

struct hf_roles_text hf_roles_format(unsigned roles)
{
    struct hf_roles_text list = {"none"};
    size_t size = 0;
    for (size_t bit = 0; bit < HF_COUNT_OF(role_names); bit++) {
        if (roles >> bit & 1)
            size += snprintf(list.text + size, sizeof(list.text) - size, "%s%s",
                             size > 0 ? "," : "", role_names[bit]);
    }
    return list;
}

static unsigned role_named(struct hf_slice name)
{
    for (size_t bit = 0; bit < HF_COUNT_OF(role_names); bit++) {
        if (hf_slice_is_word(name, role_names[bit]))
            return 1U << bit;
    }
    return 0;
}

enum hf_status hf_roles_parse(struct hf_slice text, unsigned *roles, struct hf_error *err)
{
    *roles = 0;
    if (hf_slice_is_word(hf_slice_trim(text), "none"))
        return HF_OK;
    for (;;) {
        size_t size = 0;
        while (size < text.size && text.data[size] != ',')
            size++;
        unsigned role = role_named(hf_slice_trim(hf_slice_of(text.data, size)));
        if (role == 0)
            return hf_fail(err, HF_INVALID,
                           "unknown role: list some of read, write, script and admin, with commas "
                           "between them, or say none");
        *roles |= role;
        if (size == text.size)
            return HF_OK;
        text = hf_slice_skip(text, size + 1);
    }
}

static void derive_key(struct hf_password_hash *hash, struct hf_slice password)
{
    int derived = EVP_PBE_scrypt(password.data, password.size, hash->salt, sizeof(hash->salt),
                                 UINT64_C(1) << hash->cost, BLOCK_SIZE, 1, MEMORY_LIMIT, hash->key,
                                 sizeof(hash->key));
    HF_ASSERT(derived == 1); /* Only memory can fail, which ends the process anywhere. */
}

struct hf_password_hash hf_password_hash(struct hf_slice password)
{
    struct hf_password_hash hash = {.cost = USUAL_COST};
    hf_random_bytes(hash.salt, sizeof(hash.salt));
    derive_key(&hash, password);
    return hash;
}

bool hf_password_matches(const struct hf_password_hash *hash, struct hf_slice password)
{
    struct hf_password_hash again = *hash;
    derive_key(&again, password);
    return CRYPTO_memcmp(again.key, hash->key, sizeof(again.key)) == 0;
}

static char *put_field(char *end, const unsigned char *bytes, size_t size)
{
    *end = ':';
    return hf_hex_write(end + 1, bytes, size);
}

struct hf_password_hash_text hf_password_hash_format(const struct hf_password_hash *hash)
{
    struct hf_password_hash_text out;
    char *end =
        out.text + snprintf(out.text, sizeof(out.text), HF_PASSWORD_HASH_SCHEME "%u", hash->cost);
    end = put_field(end, hash->salt, sizeof(hash->salt));
    *put_field(end, hash->key, sizeof(hash->key)) = '\0';
    return out;
}

static bool take_field(struct hf_slice *text, unsigned char *bytes, size_t size)
{
    if (text->size < 1 + 2 * size || text->data[0] != ':')
        return false;
    for (size_t i = 0; i < size; i++) {
        int high = hf_hex_value(text->data[1 + 2 * i]);
        int low = hf_hex_value(text->data[2 + 2 * i]);
        if (high < 0 || low < 0)
            return false;
        bytes[i] = (unsigned char)(high << 4 | low);
    }
    *text = hf_slice_skip(*text, 1 + 2 * size);
    return true;
}

bool hf_password_hash_parse(struct hf_slice text, struct hf_password_hash *hash)
{
    for (hash->cost = LEAST_COST; hash->cost <= MOST_COST; hash->cost++) {
        char start[sizeof(HF_PASSWORD_HASH_SCHEME "255")];
        snprintf(start, sizeof(start), HF_PASSWORD_HASH_SCHEME "%u", hash->cost);
        if (!hf_slice_starts_with(text, hf_slice_of_text(start)))
            continue;
        text = hf_slice_skip(text, strlen(start));
        return take_field(&text, hash->salt, sizeof(hash->salt)) &&
               take_field(&text, hash->key, sizeof(hash->key)) && text.size == 0;
    }
    return false;
}
