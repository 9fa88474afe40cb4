/* Final deletes, judged from the journal of a request that has run. So a request that deletes a key
 * and writes it again replaces it, and every command answers as it would in any other space.
 * Private to this folder. */
#pragma once

#include "server/commands/spaces/ledger.h"

/* Takes back the puts that would revive a key, and returns how many keys that is. It comes before
 * the ledger is first used. */
uint64_t hf_drop_late_saves(struct hf_ledger *ledger);

/* For the keys that a client deleted, and that are still gone. */
void hf_raise_tombstones(struct hf_txn *txn, const struct hf_policies *policies);
