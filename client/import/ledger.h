/* What the import last knew of each key. That tells a logout from an expiry, a renewal from a
 * change, and which keys have gone while nobody watched. It is an LMDB file, so that memory does
 * not grow with the keys, and it holds hashes of them, never a key or a value.
 *
 * Every function accepts a NULL ledger, which remembers nothing. Failures are latched in the fault
 * that it was opened with. Threads: the one that opened it. */
#pragma once

#include "base/slice.h"
#include "client/import/fault.h"

struct ledger;

struct key_id {
    unsigned char database;
    unsigned char hash[16];
};

/* The numbers are in the file. */
enum standing {
    STANDING_UNKNOWN = 0,
    STANDING_UNSURE = 1, /* Its first copy, or its deletion, was sent and may have applied. */
    STANDING_COPIED = 2,
    STANDING_ENDED = 3, /* It was copied, and then deleted on holdfast. */
    STANDING_SKIPPED = 4,
};

struct ledger_entry {
    enum standing standing;
    bool is_under_way;    /* A write of it was sent in that pass, and is not answered yet. */
    uint64_t pass;        /* The last in which it was read. */
    uint64_t deadline_ms; /* The source's, in group time; or 0. */
    uint64_t digest;      /* Of its type and contents. */
};

/* What is kept of the import as a whole. */
struct ledger_head {
    uint64_t pass;
    uint64_t run_id;
};

/* Creates the file if it is missing. With a NULL path it is a temporary one. `source` is an
 * address: a file that was made for another is refused. Close the result whatever happens. */
struct ledger *ledger_open(const char *path, const char *source, struct fault *fault);
void ledger_close(struct ledger *ledger); /* Commits, and syncs a file that stays. */

/* After this, the changes so far outlive the process. */
void ledger_commit(struct ledger *ledger);

struct key_id ledger_id(const struct ledger *ledger, unsigned database, struct hf_slice key);

/* Both give zeros for what is not there. */
struct ledger_head ledger_head(struct ledger *ledger);
struct ledger_entry ledger_get(struct ledger *ledger, struct key_id id);

void ledger_set_head(struct ledger *ledger, struct ledger_head head);
void ledger_put(struct ledger *ledger, struct key_id id, struct ledger_entry entry);
void ledger_drop(struct ledger *ledger, struct key_id id);

/* Of a database's keys that stand as copied, and have no deadline or one after that time. */
uint64_t ledger_count_copies(struct ledger *ledger, unsigned database, uint64_t after_ms);

/* Both concern the entries of a database that were last read before `pass`. */
bool ledger_has_older(struct ledger *ledger, unsigned database, uint64_t pass);
void ledger_drop_older(struct ledger *ledger, unsigned database, uint64_t pass);
