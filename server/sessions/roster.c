#include "server/sessions/roster.h"

#include "server/sessions/format.h"

_Static_assert(sizeof(struct hf_roster_entry) == HF_HANDLE_SIZE + HF_DIGEST_SIZE,
               "entries are stored as they lie in memory");

enum hf_status hf_roster_load(struct hf_txn *txn, struct hf_slice user, struct hf_roster *roster,
                              struct hf_error *err)
{
    roster->user = user;
    roster->count = roster->stored_count = 0;
    struct hf_opened opened;
    enum hf_status status = hf_format_open(txn, HF_SHELF_USERS, user, "a user", &opened, err);
    if (status != HF_OK)
        return status == HF_NOT_FOUND ? HF_OK : status;

    size_t count = hf_min(opened.reader.rest.size / sizeof(roster->at[0]), HF_USER_SESSION_LIMIT);
    hf_take_into(&opened.reader, roster->at, count * sizeof(roster->at[0]));
    roster->count = roster->stored_count = count;
    return hf_format_close(&opened, count > 0, err);
}

void hf_roster_save(struct hf_txn *txn, const struct hf_roster *roster)
{
    if (roster->count == 0) {
        hf_txn_delete(txn, HF_SHELF_USERS, roster->user);
        return;
    }
    struct hf_buffer record = hf_format_begin();
    hf_buffer_append(&record, hf_slice_of(roster->at, roster->count * sizeof(roster->at[0])));
    hf_format_put(txn, HF_SHELF_USERS, roster->user, &record, HF_NO_DEADLINE);
}

void hf_roster_save_removals(struct hf_txn *txn, const struct hf_roster *roster)
{
    if (roster->count < roster->stored_count)
        hf_roster_save(txn, roster);
}

struct hf_roster_entry *hf_roster_find(struct hf_roster *roster, const struct hf_handle *handle)
{
    for (size_t i = 0; i < roster->count; i++) {
        if (memcmp(&roster->at[i].handle, handle, sizeof(*handle)) == 0)
            return &roster->at[i];
    }
    return NULL;
}

void hf_roster_remove(struct hf_roster *roster, const struct hf_handle *handle)
{
    const struct hf_roster_entry *entry = hf_roster_find(roster, handle);
    if (entry != NULL)
        hf_roster_cut(roster, entry - roster->at, 1);
}

void hf_roster_cut(struct hf_roster *roster, size_t first, size_t count)
{
    HF_ASSERT(first + count <= roster->count);
    roster->count -= count;
    memmove(roster->at + first, roster->at + first + count,
            (roster->count - first) * sizeof(roster->at[0]));
}
