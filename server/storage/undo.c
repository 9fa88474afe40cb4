/* Taking back a transaction's changes: all of them, or those since a mark. */
#include "base/bytes.h"
#include "server/storage/internal.h"

struct old_row {
    struct hf_row *row;
    struct hf_row content;
};

void hf_txn_forget_changes(struct hf_txn *txn)
{
    hf_buffer_clear(&txn->effects);
    hf_buffer_clear(&txn->deeds);
    hf_buffer_clear(&txn->remarks);
    hf_table_forget(&txn->changes);
    hf_buffer_clear(&txn->old_rows);
    txn->is_marked = false;
    txn->changed_databases = 0;
    txn->new_generation_count = 0;
    txn->has_put = false;
    txn->refusal.status = HF_OK;
}

/* Deletes again the expired keys that were noted after the first `kept_size` bytes. */
static void repeat_expiries(struct hf_txn *txn, size_t kept_size)
{
    struct hf_buffer expired = {0};
    hf_buffer_append(&expired, hf_slice_skip(hf_buffer_view(&txn->expired), kept_size));
    hf_buffer_truncate(&txn->expired, kept_size);
    struct hf_item item;
    for (struct hf_reader reader = {.rest = hf_buffer_view(&expired)}; reader.rest.size > 0;) {
        unsigned database = hf_take_u8(&reader);
        (void)hf_txn_peek(txn, database, hf_take_sized(&reader), &item);
    }
    hf_buffer_free(&expired);
}

void hf_txn_undo(struct hf_txn *txn)
{
    hf_txn_forget_changes(txn);
    repeat_expiries(txn, 0);
}

void hf_txn_mark(struct hf_txn *txn, struct hf_txn_mark *mark)
{
    txn->is_marked = true;
    mark->effects_size = hf_buffer_size(&txn->effects);
    mark->deeds_size = hf_buffer_size(&txn->deeds);
    mark->remarks_size = hf_buffer_size(&txn->remarks);
    mark->expired_size = hf_buffer_size(&txn->expired);
    mark->old_rows_size = hf_buffer_size(&txn->old_rows);
    mark->changed_databases = txn->changed_databases;
    mark->new_generation_count = txn->new_generation_count;
    mark->has_put = txn->has_put;
    memcpy(mark->databases, txn->databases, sizeof(mark->databases));
}

void hf_txn_keep_row(struct hf_txn *txn, struct hf_row *row)
{
    struct old_row old = {row, *row};
    hf_buffer_append(&txn->old_rows, hf_slice_of(&old, sizeof(old)));
}

/* Rows cannot leave a table, so those that came later turn blank. */
static void restore_rows(struct hf_txn *txn, size_t kept_size)
{
    struct hf_slice rows = hf_buffer_view(&txn->old_rows);
    for (size_t end = rows.size; end > kept_size; end -= sizeof(struct old_row)) {
        struct old_row old;
        memcpy(&old, rows.data + end - sizeof(old), sizeof(old));
        *old.row = old.content;
    }
    hf_buffer_truncate(&txn->old_rows, kept_size);
}

void hf_txn_undo_to(struct hf_txn *txn, const struct hf_txn_mark *mark)
{
    HF_ASSERT(txn->is_marked);
    restore_rows(txn, mark->old_rows_size);
    hf_buffer_truncate(&txn->effects, mark->effects_size);
    hf_buffer_truncate(&txn->deeds, mark->deeds_size);
    hf_buffer_truncate(&txn->remarks, mark->remarks_size);
    txn->changed_databases = mark->changed_databases;
    txn->new_generation_count = mark->new_generation_count;
    txn->has_put = mark->has_put;
    memcpy(txn->databases, mark->databases, sizeof(txn->databases));
    txn->refusal.status = HF_OK;
    repeat_expiries(txn, mark->expired_size);
}
