/* A bounded table of failed logins. A *source* is one address trying one user, and a *guess* is a
 * password that it has tried; both are keyed hashes. Private to this folder. Threads: one at a
 * time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HF_GUESS_INTERVAL_US UINT64_C(1000000)

enum {
    HF_GUESS_BURST = 20
};

struct hf_guess {
    uint64_t digest;
    uint64_t refuted_revision; /* Of the accounts whose hashes it did not match, or 0. */
};

struct hf_throttle;

struct hf_throttle *hf_throttle_create(void);
void hf_throttle_free(struct hf_throttle *throttle);

/* One of the source's last few, or NULL. It is borrowed until the next charge. */
struct hf_guess *hf_throttle_recall(struct hf_throttle *throttle, uint64_t source, uint64_t digest);

/* Whether the source may try a password that is not among those. */
bool hf_throttle_allows(struct hf_throttle *throttle, uint64_t source, uint64_t now_us);

struct hf_guess *hf_throttle_charge(struct hf_throttle *throttle, uint64_t source, uint64_t digest,
                                    uint64_t now_us);
