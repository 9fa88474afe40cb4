#include "server/storage/journal.h"

#include "server/storage/internal.h"

void hf_txn_keep_journal(struct hf_txn *txn, struct hf_journal journal)
{
    txn->journal = journal;
}

void hf_txn_mute_reads(struct hf_txn *txn, bool is_muted)
{
    txn->journal.is_muted = is_muted;
}

void hf_txn_add_deed(struct hf_txn *txn, struct hf_deed deed)
{
    deed.key = hf_arena_copy(&txn->places, deed.key);
    hf_buffer_append(&txn->deeds, hf_slice_of(&deed, sizeof(deed)));
}

void hf_txn_note(struct hf_txn *txn, enum hf_deed_kind kind, unsigned database, struct hf_slice key)
{
    if (hf_txn_journals(txn, database))
        hf_txn_add_deed(txn, (struct hf_deed){.kind = kind, .database = database, .key = key});
}

bool hf_txn_deed(const struct hf_txn *txn, size_t number, struct hf_deed *deed)
{
    if (number >= hf_buffer_size(&txn->deeds) / sizeof(*deed))
        return false;
    memcpy(deed, hf_buffer_data(&txn->deeds) + number * sizeof(*deed), sizeof(*deed));
    return true;
}
