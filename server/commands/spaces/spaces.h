/* The rules of spaces, and the store's quota, applied to the primary's transactions.
 *
 * Commands know next to nothing of them. A transaction keeps a journal, and when its request has
 * run, hf_spaces_settle() drops its late saves, adds default deadlines, evicts or refuses, and
 * brings the balances up to date, all in the same log entry. Threads: the event loop's. */
#pragma once

#include "server/commands/command.h"

#define HF_USE_MEMORY_LIMIT (64 * HF_MIB)

/* `data_limit` is the quota, or 0. `memory_limit` bounds the tracking of use. `stats` must outlive
 * the result, which the caller owns. */
struct hf_spaces *hf_spaces_create(uint64_t data_limit, size_t memory_limit,
                                   struct hf_stats *stats);
void hf_spaces_free(struct hf_spaces *spaces);

/* Forgets all use. Call when the epoch changes. */
void hf_spaces_reset(struct hf_spaces *spaces);

/* Every transaction that may change keys begins with this, and ends with one of the next three. */
void hf_spaces_begin(struct hf_spaces *spaces, struct hf_txn *txn);

/* After a request's command. It may undo the changes, and replace the reply with an error. Returns
 * false if it has undone them because room is still being made: the caller says "try again". */
bool hf_spaces_settle(struct hf_spaces *spaces, struct hf_call *call);

/* For a transaction that has only removed data. */
void hf_spaces_end(struct hf_spaces *spaces);

/* Spends a new transaction on about a millisecond of measuring and evicting. Returns whether there
 * is more to do. */
bool hf_spaces_tend(struct hf_spaces *spaces);

/* What any other member does now and then, with the same result. It changes no data. */
bool hf_spaces_follow(struct hf_spaces *spaces, struct hf_txn *txn);

/* For a command that has changed the policies. */
void hf_spaces_outdate(struct hf_spaces *spaces);

/* These accept NULL, which has no spaces. Away from the primary they lag a little. */
bool hf_spaces_is_cache(const struct hf_spaces *spaces, struct hf_slice key);
const char *hf_spaces_redis_policy(const struct hf_spaces *spaces); /* For maxmemory-policy. */
uint64_t hf_spaces_slack_ms(const struct hf_spaces *spaces, struct hf_slice key);

/* Counts as a use of the key. */
void hf_spaces_touch(struct hf_spaces *spaces, struct hf_txn *txn, unsigned database,
                     struct hf_slice key);
