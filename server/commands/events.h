/* The group's setting of which keyspace events are published. Threads: the store's. */
#pragma once

#include "server/storage/notices.h"

#define HF_EVENTS_SETTING "notify-keyspace-events"

enum {
    HF_EVENT_LETTERS_SIZE = 16
};

/* Both take bits of enum hf_notice. Saving also applies them to the rest of the transaction. */
unsigned hf_events_load(struct hf_txn *txn);
void hf_events_save(struct hf_txn *txn, unsigned notices);

/* Returns false at a letter that Redis does not know. */
bool hf_events_parse(struct hf_slice letters, unsigned *notices);

/* As Redis shows them. */
void hf_events_format(unsigned notices, char letters[HF_EVENT_LETTERS_SIZE]);
