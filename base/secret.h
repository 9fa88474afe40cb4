/* Secrets and passwords: reading them from files, comparing them, and proving that one is known
 * without showing it. Threads: any. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

enum {
    HF_SECRET_LIMIT = 1024,
    HF_NONCE_SIZE = 32,
    HF_PROOF_SIZE = 32
};

struct hf_secret {
    size_t size; /* 0 when there is none. */
    char bytes[HF_SECRET_LIMIT];
};

struct hf_proof {
    unsigned char bytes[HF_PROOF_SIZE];
};

/* Reads the one line of a file, without a byte-order mark or the white space around it. */
enum hf_status hf_secret_load(const char *path, struct hf_secret *secret, struct hf_error *err);

/* The same for the group's secret, whose file may have a second line, "also SECRET". */
enum hf_status hf_secret_load_pair(const char *path, struct hf_secret *own, struct hf_secret *also,
                                   struct hf_error *err);

static inline struct hf_slice hf_secret_view(const struct hf_secret *secret)
{
    return hf_slice_of(secret->bytes, secret->size);
}

/* Takes a time that tells nothing of where the two differ. */
bool hf_secret_equal(struct hf_slice a, struct hf_slice b);

/* HMAC-SHA256 under `secret` of the three arguments, each after its u32 length. `purpose` keeps a
 * proof that was made for one exchange from passing in another. */
struct hf_proof hf_prove(struct hf_slice secret, const char *purpose, struct hf_slice challenge,
                         struct hf_slice claim);

static inline struct hf_slice hf_proof_view(const struct hf_proof *proof)
{
    return hf_slice_of(proof->bytes, sizeof(proof->bytes));
}

/* A member proves its own secret. While one replaces another, it also accepts a second. */
struct hf_secrets {
    struct hf_slice own;
    struct hf_slice also; /* Of size 0 if there is none. */
};

/* Whether `proof` is hf_prove() of the rest under one of them, which is then *proved. */
bool hf_secrets_check(struct hf_secrets secrets, struct hf_slice proof, const char *purpose,
                      struct hf_slice challenge, struct hf_slice claim, struct hf_slice *proved);

/* What a connection keeps of the secret that it proved, to tell later whether that still counts.
 * Never 0. */
uint64_t hf_secret_mark(struct hf_slice secret);
bool hf_secrets_have_mark(struct hf_secrets secrets, uint64_t mark);
