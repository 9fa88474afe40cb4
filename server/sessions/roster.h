/* The list of one user's sessions, in the order in which they signed in. It is one record, so no
 * question about a user needs a scan. Private to this folder. */
#pragma once

#include "proto/session_limits.h"
#include "server/sessions/handle.h"
#include "server/storage/txn.h"

struct hf_roster_entry {
    struct hf_handle handle;
    struct hf_digest digest;
};

/* A copy, which its holder changes and then saves. */
struct hf_roster {
    struct hf_slice user;
    size_t stored_count;
    size_t count;
    struct hf_roster_entry at[HF_USER_SESSION_LIMIT];
};

/* Borrows `user`. One who has no session has an empty roster. */
enum hf_status hf_roster_load(struct hf_txn *txn, struct hf_slice user, struct hf_roster *roster,
                              struct hf_error *err);
void hf_roster_save(struct hf_txn *txn, const struct hf_roster *roster);

/* For a holder who has added and changed no entry: writes nothing unless some were removed. */
void hf_roster_save_removals(struct hf_txn *txn, const struct hf_roster *roster);

/* Both accept a handle that is not there; the first then returns NULL. */
struct hf_roster_entry *hf_roster_find(struct hf_roster *roster, const struct hf_handle *handle);
void hf_roster_remove(struct hf_roster *roster, const struct hf_handle *handle);

void hf_roster_cut(struct hf_roster *roster, size_t first, size_t count);
