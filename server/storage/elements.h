/* The records of a spread collection: keys and values under its root's generation, in the order of
 * their keys. Each type chooses its keys, and so the order of its elements.
 *
 * Changes keep *root up to date, and count once hf_txn_put_item() has stored it. What is read is
 * borrowed until the transaction ends. Threads: the store's. */
#pragma once

#include "server/storage/range.h"

struct hf_root hf_elements_create(struct hf_txn *txn);

/* `value` may be NULL, which is cheaper. */
bool hf_elements_get(struct hf_txn *txn, const struct hf_root *root, struct hf_slice key,
                     struct hf_slice *value);

/* Returns whether the key is new. */
bool hf_elements_put(struct hf_txn *txn, struct hf_root *root, struct hf_slice key,
                     struct hf_slice value);

/* Returns whether the key was there. */
bool hf_elements_delete(struct hf_txn *txn, struct hf_root *root, struct hf_slice key);

/* Reads the record that a range has in hand; false if it was deleted. `value` may be NULL. */
bool hf_elements_read(struct hf_range *range, struct hf_slice *key, struct hf_slice *value);
