#include "server/commands/spaces/tombstones.h"

#include <xxhash.h>

#include "server/storage/journal.h"
#include "server/storage/notices.h"

/* The key is often a session's id, which should not outlive the session in our files. */
static struct hf_slice tombstone_key(const struct hf_deed *deed, XXH128_canonical_t *room)
{
    XXH128_canonicalFromHash(room,
                             XXH3_128bits_withSeed(deed->key.data, deed->key.size, deed->database));
    return hf_slice_of(room->digest, sizeof(room->digest));
}

/* The key's space if deletes are final there, or NULL. */
static const struct hf_key_policy *final_space(const struct hf_policies *policies,
                                               const struct hf_deed *deed)
{
    if (deed->database >= HF_DATABASE_COUNT || deed->kind == HF_DEED_FLUSH ||
        deed->kind == HF_DEED_MESSAGE)
        return NULL;
    const struct hf_key_policy *policy = hf_policies_find(policies, deed->key);
    return policy != NULL && policy->final_delete_ms != 0 ? policy : NULL;
}

static bool is_buried(const struct hf_ledger *ledger, const struct hf_deed *deed)
{
    XXH128_canonical_t room;
    struct hf_item item;
    return final_space(ledger->policies, deed) != NULL &&
           hf_txn_peek(ledger->txn, HF_SHELF_TOMBSTONES, tombstone_key(deed, &room), &item);
}

static void honour_claims(const struct hf_ledger *ledger)
{
    struct hf_deed deed;
    XXH128_canonical_t room;
    for (size_t i = 0; hf_txn_deed(ledger->txn, i, &deed); i++) {
        if (deed.kind == HF_DEED_CLAIM && final_space(ledger->policies, &deed) != NULL)
            hf_txn_delete(ledger->txn, HF_SHELF_TOMBSTONES, tombstone_key(&deed, &room));
    }
}

static bool is_all_buried(const struct hf_ledger *ledger)
{
    struct hf_deed deed;
    for (size_t i = 0; hf_txn_deed(ledger->txn, i, &deed); i++) {
        if (!is_buried(ledger, &deed))
            return false;
    }
    return true;
}

uint64_t hf_drop_late_saves(struct hf_ledger *ledger)
{
    struct hf_txn *txn = ledger->txn;
    honour_claims(ledger);
    uint64_t count = 0;
    struct hf_deed deed;
    for (size_t i = 0; hf_txn_deed(txn, i, &deed); i++) {
        if (deed.kind != HF_DEED_PUT || !deed.is_new || !is_buried(ledger, &deed) ||
            !hf_txn_delete(txn, deed.database, deed.key))
            continue;
        hf_txn_notify(txn, HF_NOTIFY_GENERIC, "del", deed.database, deed.key);
        hf_ledger_change(ledger, final_space(ledger->policies, &deed)->slot)->dropped_count++;
        count++;
    }
    /* As a rule the request did nothing else, and then neither the log nor a subscriber need hear
     * of it. The ledger keeps its counts, for it has yet to post a deed. */
    if (count > 0 && is_all_buried(ledger))
        hf_txn_undo(txn);
    return count;
}

void hf_raise_tombstones(struct hf_txn *txn, const struct hf_policies *policies)
{
    static const char format = HF_SPACES_FORMAT;
    struct hf_deed deed;
    for (size_t i = 0; hf_txn_deed(txn, i, &deed); i++) {
        const struct hf_key_policy *policy =
            deed.kind == HF_DEED_DISMISS ? final_space(policies, &deed) : NULL;
        struct hf_item item;
        XXH128_canonical_t room;
        if (policy != NULL && !hf_txn_peek(txn, deed.database, deed.key, &item))
            hf_txn_put(txn, HF_SHELF_TOMBSTONES, tombstone_key(&deed, &room),
                       hf_slice_of(&format, 1), hf_txn_now_ms(txn) + policy->final_delete_ms);
    }
}
