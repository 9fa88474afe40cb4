/* The group's scripts, by SHA. Each stands in a line, which is bounded by dropping its oldest. So
 * an application that makes up a script for every call is never refused, and one that does so with
 * EVAL pushes out none that was loaded. Private to this folder. Threads: the transaction's. */
#pragma once

#include "server/scripts/sha.h"
#include "server/storage/txn.h"

#define HF_KEPT_SCRIPT_LIMIT HF_MIB
#define HF_SCRIPT_LINE_SIZE_LIMIT (16 * HF_MIB)

enum {
    HF_SCRIPT_LINE_LIMIT = 10000
};

/* The numbers are in the store. */
enum hf_script_line {
    HF_LINE_EVALUATED = 1,
    HF_LINE_LOADED = 2
};

/* How often this member has lately run the scripts whose SHAs fall on each counter. One that is in
 * use goes to the back of its line instead of being dropped. Starts zeroed. */
struct hf_script_tally {
    uint8_t runs[1 << 16];
};

void hf_script_tally_add(struct hf_script_tally *tally, const struct hf_sha *sha);

bool hf_script_exists(struct hf_txn *txn, const struct hf_sha *sha);

/* Borrowed until the transaction ends; empty if there is no such script. */
struct hf_slice hf_script_source(struct hf_txn *txn, const struct hf_sha *sha);

/* `source` has at most HF_KEPT_SCRIPT_LIMIT bytes. Changes nothing if it is kept as well already.
 */
void hf_script_keep(struct hf_txn *txn, struct hf_script_tally *tally, enum hf_script_line name,
                    const struct hf_sha *sha, struct hf_slice source);
