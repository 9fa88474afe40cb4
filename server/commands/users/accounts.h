/* The group's users, as of some transaction. They are one record on HF_SHELF_SETTINGS, whose bytes
 * docs/records.md has. Threads: the event loop's. */
#pragma once

#include "server/commands/users/rights.h"
#include "server/storage/txn.h"

#define HF_ACCOUNTS_KEY HF_LITERAL("users")

enum {
    HF_PASSWORDS_AT_ONCE = 2
};

struct hf_password {
    uint64_t id; /* Random, so that no later password or user is taken for this one. */
    struct hf_password_hash hash;
};

struct hf_account {
    struct hf_rights rights;
    size_t password_count;
    struct hf_password passwords[HF_PASSWORDS_AT_ONCE]; /* The older first. */
};

/* Zero it. What it lends lasts until it is next refreshed. */
struct hf_accounts {
    struct hf_account *at; /* In order of name. */
    size_t count;
    uint64_t revision;  /* Counts the changes that it has seen. */
    bool is_unreadable; /* The record is malformed or too new, so nobody is a user. */

    /* Private. */
    struct hf_position version;
    struct hf_buffer record;
    struct hf_holder *holders; /* In order of password id. */
    size_t holder_count;
};

void hf_accounts_free(struct hf_accounts *accounts);

/* Costs one lookup, unless the record has changed. `txn` has not changed it. */
void hf_accounts_refresh(struct hf_accounts *accounts, struct hf_txn *txn);

/* NULL if there is none. */
const struct hf_account *hf_accounts_find(const struct hf_accounts *accounts, struct hf_slice name);

/* A principal that is unknown may do nothing. */
const struct hf_rights *hf_accounts_rights(const struct hf_accounts *accounts, uint64_t principal);

/* Writes the record as it would be with `account` in place of any that has its name. One with no
 * password is left out. */
void hf_accounts_save(const struct hf_accounts *accounts, const struct hf_account *account,
                      struct hf_txn *txn);
