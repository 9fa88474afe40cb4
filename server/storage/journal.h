/* What a transaction has done so far, key by key, for rules that judge a request once it has run.
 * An undo takes deeds back with their changes. Threads: the store's. */
#pragma once

#include "server/storage/txn.h"

enum hf_deed_kind {
    HF_DEED_PUT,
    HF_DEED_DELETE,
    HF_DEED_DEADLINE,
    HF_DEED_FLUSH,
    /* The transaction cannot tell these, so commands note them. */
    HF_DEED_CLAIM,   /* The key was put on purpose where none was, as with NX. */
    HF_DEED_DISMISS, /* The key was deleted because the client said so. */
    HF_DEED_MESSAGE, /* A client's own, not a keyspace event. */
};

struct hf_deed {
    enum hf_deed_kind kind;
    unsigned database;
    struct hf_slice key; /* Borrowed until the transaction ends. */
    /* What the key took before and takes now, as the quota counts, in a put or a delete. */
    uint64_t old_size;
    uint64_t size;
    bool is_new;       /* A put that replaced nothing. */
    bool has_deadline; /* In a put. */
};

struct hf_journal {
    uint32_t databases; /* A bit for each database or shelf that is of interest. */
    /* Hears at once of each value that hf_txn_get() finds there. It may not use the transaction. */
    void (*on_read)(void *context, unsigned database, struct hf_slice key, struct hf_slice value);
    void *context;
    bool is_muted;
};

/* A transaction begins with no journal. */
void hf_txn_keep_journal(struct hf_txn *txn, struct hf_journal journal);

/* While it is muted, the journal hears of no reads. */
void hf_txn_mute_reads(struct hf_txn *txn, bool is_muted);

/* Copies the key, if its database is of interest. */
void hf_txn_note(struct hf_txn *txn, enum hf_deed_kind kind, unsigned database,
                 struct hf_slice key);

/* Gives the deed with this number, from 0. False past the last. */
bool hf_txn_deed(const struct hf_txn *txn, size_t number, struct hf_deed *deed);
