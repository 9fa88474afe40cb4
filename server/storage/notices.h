/* Messages, and the keyspace events that are sent as messages. Each is an effect of a transaction:
 * it is logged with the changes, or undone with them. The store itself ignores it.
 * Threads: the store's. */
#pragma once

#include "server/storage/txn.h"

/* The bits of Redis's notify-keyspace-events, each beside its letter. */
enum hf_notice {
    HF_NOTIFY_GENERIC = 1 << 0,    /* g */
    HF_NOTIFY_STRING = 1 << 1,     /* $ */
    HF_NOTIFY_LIST = 1 << 2,       /* l */
    HF_NOTIFY_SET = 1 << 3,        /* s */
    HF_NOTIFY_HASH = 1 << 4,       /* h */
    HF_NOTIFY_SORTED_SET = 1 << 5, /* z */
    HF_NOTIFY_EXPIRED = 1 << 6,    /* x */
    HF_NOTIFY_EVICTED = 1 << 7,    /* e */
    HF_NOTIFY_STREAM = 1 << 8,     /* t */
    HF_NOTIFY_MODULE = 1 << 9,     /* d */
    HF_NOTIFY_NEW = 1 << 10,       /* n */
    HF_NOTIFY_BY_KEY = 1 << 11,    /* K */
    HF_NOTIFY_BY_EVENT = 1 << 12,  /* E */
    HF_NOTIFY_MISS = 1 << 13,      /* m */
};

/* `channel` has at most HF_CHANNEL_LIMIT bytes, and `message` at most HF_VALUE_LIMIT. */
void hf_txn_publish(struct hf_txn *txn, struct hf_slice channel, struct hf_slice message);

/* Which events the transaction publishes from now on. It begins with none. */
void hf_txn_set_notices(struct hf_txn *txn, unsigned notices);

/* Publishes an event if its class is wanted, and never for a shelf. "new" and "expired" need no
 * call: the transaction sees them itself. */
void hf_txn_notify(struct hf_txn *txn, enum hf_notice class, const char *event, unsigned database,
                   struct hf_slice key);
