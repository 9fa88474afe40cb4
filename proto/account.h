/* What members and clients agree on about users: limits, roles, and the hash that stands for a
 * password. Threads: any. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

enum {
    HF_ACCOUNT_LIMIT = 256,
    HF_ACCOUNT_NAME_LIMIT = 64,
    HF_ACCOUNT_PREFIX_COUNT_LIMIT = 16,
    HF_ACCOUNT_PREFIX_LIMIT = 256,
};

/* The numbers are in files, and in libholdfast's interface. */
enum {
    HF_MAY_READ = 1,
    HF_MAY_WRITE = 2,
    HF_MAY_SCRIPT = 4,
    HF_MAY_ADMIN = 8,
    HF_ALL_ROLES = 15,
};

struct hf_roles_text {
    char text[sizeof("read,write,script,admin")];
};

/* A list such as "read,write", or "none". Other bits are passed over. */
struct hf_roles_text hf_roles_format(unsigned roles);

/* Ignores letter case and spaces. No message quotes the text. */
enum hf_status hf_roles_parse(struct hf_slice text, unsigned *roles, struct hf_error *err);

#define HF_PASSWORD_HASH_SCHEME "scrypt:"

/* scrypt, with r = 8 and p = 1. */
struct hf_password_hash {
    uint8_t cost; /* N is 2 to this power. */
    unsigned char salt[16];
    unsigned char key[32];
};

struct hf_password_hash_text {
    char text[sizeof(HF_PASSWORD_HASH_SCHEME "255::") + 2 * sizeof(struct hf_password_hash)];
};

/* Both are slow on purpose, and take 32 MiB at the usual cost: keep them off an event loop. */
struct hf_password_hash hf_password_hash(struct hf_slice password);
bool hf_password_matches(const struct hf_password_hash *hash, struct hf_slice password);

/* "scrypt:COST:SALT:KEY". Parsing refuses a cost that is too low to protect, or too high to pay. */
struct hf_password_hash_text hf_password_hash_format(const struct hf_password_hash *hash);
bool hf_password_hash_parse(struct hf_slice text, struct hf_password_hash *hash);
