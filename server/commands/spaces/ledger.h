/* The balances as one transaction changes them. It follows the transaction's journal, reads a
 * balance when that is first needed, and writes those that have changed once, at the end. Private
 * to this folder. */
#pragma once

#include "server/commands/spaces/balance.h"

struct hf_space_account {
    struct hf_balance balance;
    uint64_t opening_size;
    int64_t growth;   /* In this transaction, whether or not the balance covers those keys. */
    uint64_t largest; /* Of the keys that it has put. */
};

/* Zero it first. */
struct hf_ledger {
    struct hf_txn *txn;
    const struct hf_policies *policies;
    uint64_t opened;  /* A bit for each account that is in use. */
    uint64_t changed; /* For each whose balance must be saved. */
    uint64_t flushed; /* For each that may have lost keys to a flush. */
    size_t posted_count;
    struct hf_buffer scratch;
    struct hf_space_account accounts[HF_SPACE_LIMIT];
};

/* Also after an undo. */
void hf_ledger_begin(struct hf_ledger *ledger, struct hf_txn *txn,
                     const struct hf_policies *policies);
void hf_ledger_free(struct hf_ledger *ledger);

/* Takes in the deeds that are new. */
void hf_ledger_post(struct hf_ledger *ledger);

/* Both are as of the last post. The second is for a caller that changes the balance. */
const struct hf_space_account *hf_ledger_account(struct hf_ledger *ledger, unsigned slot);
struct hf_balance *hf_ledger_change(struct hf_ledger *ledger, unsigned slot);

void hf_ledger_save(struct hf_ledger *ledger); /* Posts first. */
