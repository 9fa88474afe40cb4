/* Locks with a lease and a fencing token. Every grant's token, whatever the lock, is higher than
 * any before it, even one that an async failover lost. sessions.h has the rules for this layer. */
#pragma once

#include "proto/session_limits.h"
#include "server/sessions/handle.h"
#include "server/storage/txn.h"

struct hf_lock_key {
    char bytes[1 + HF_LOCK_NAME_LIMIT];
};

/* A lock's key on HF_SHELF_LOCKS, kept in `room`. No name has a session's key. The caller checks
 * the name's size. */
struct hf_slice hf_lock_key_of_name(struct hf_slice name, struct hf_lock_key *room);
struct hf_slice hf_lock_key_of_session(const struct hf_handle *handle, struct hf_lock_key *room);

/* HF_CONFLICT while it is held; *free_at_ms is then the first time at which the lease is over. */
enum hf_status hf_locks_acquire(struct hf_txn *txn, struct hf_slice key, uint64_t lease_ms,
                                uint64_t *token, uint64_t *free_at_ms, struct hf_error *err);

/* HF_CONFLICT unless the token holds the lock. */
enum hf_status hf_locks_check(struct hf_txn *txn, struct hf_slice key, uint64_t token,
                              struct hf_error *err);

/* Both act whoever holds it, if anybody does. The new lease runs from now. */
void hf_locks_extend(struct hf_txn *txn, struct hf_slice key, uint64_t lease_ms);
void hf_locks_drop(struct hf_txn *txn, struct hf_slice key);
