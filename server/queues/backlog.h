/* One queue, as one command sees and changes it.
 *
 * Each message has a number, and is in one of these:
 *
 *   put ------------> the line --take--> leased --ack--> gone
 *                                         ^  |
 *                                    take |  | lapse, nack
 *                                         |  v
 *   put with a delay ------------------> waiting
 *
 * The line is a range of numbers, so a backlog needs no index. `waiting` and `leased` are
 * timetables, and the dead side has a pair of its own. Bodies are on HF_SHELF_QUEUES, which the
 * quota counts. All else is on HF_SHELF_DELIVERIES, which it does not, so a full store can be
 * worked off.
 *
 * Failures are latched: see hf_backlog_is_sound(). Threads: the store's. */
#pragma once

#include "server/queues/header.h"

enum {
    HF_BACKLOG_NAME_LIMIT = 200,
    HF_MESSAGE_OVERHEAD_LIMIT = 64, /* What a message's record has besides its body. */
};

/* Stays in place from hf_backlog_open() on. */
struct hf_backlog {
    struct hf_txn *txn;
    uint64_t now_ms;
    struct hf_slice name;
    bool exists;
    struct hf_backlog_header header;

    /* Private to this folder. */
    bool is_header_changed; /* It is saved too whenever `deliveries` have changed. */
    struct hf_records messages;
    struct hf_records deliveries;
    char header_key[1 + HF_BACKLOG_NAME_LIMIT];
    char deliveries_key[1 + HF_BACKLOG_NAME_LIMIT];
};

/* A queue that does not exist opens as an empty one. `name` is borrowed until the close. */
void hf_backlog_open(struct hf_backlog *backlog, struct hf_txn *txn, struct hf_slice name);

/* Stores what has changed, which makes the queue if it did not exist. */
void hf_backlog_save(struct hf_backlog *backlog);

/* If anything has changed, and was not saved, the caller must undo the transaction. */
void hf_backlog_close(struct hf_backlog *backlog);

/* False once a record has been missing, malformed or of a newer format, or the transaction has
 * failed a read. What was learnt since is then worthless, and the changes must be undone. */
bool hf_backlog_is_sound(const struct hf_backlog *backlog);

void hf_backlog_configure(struct hf_backlog *backlog, struct hf_backlog_settings settings);

/* In place of a save. */
void hf_backlog_delete(struct hf_backlog *backlog);

/* Messages in any state, on both sides: how many, their bytes, and how many there have been. */
uint64_t hf_backlog_length(struct hf_backlog *backlog);
uint64_t hf_backlog_size(struct hf_backlog *backlog);
uint64_t hf_backlog_put_count(struct hf_backlog *backlog);

struct hf_timetable_ref hf_backlog_waiting(struct hf_backlog *backlog, enum hf_side side);
struct hf_timetable_ref hf_backlog_leased(struct hf_backlog *backlog, enum hf_side side);

/* What may next give this side a ready message: a change to that topic, or that time (0: none). */
uint64_t hf_backlog_topic(const struct hf_backlog *backlog, enum hf_side side);
uint64_t hf_backlog_due_ms(const struct hf_backlog *backlog, enum hf_side side);

/* How many queues exist. */
uint64_t hf_backlog_count(struct hf_txn *txn);

/* The queues whose names start with `prefix`, as hf_txn_scan() walks keys. */
struct hf_scan hf_backlog_scan(struct hf_slice prefix);
