/* Putting messages in a queue, and finding the next that is ready. Threads: the store's. */
#pragma once

#include "server/queues/backlog.h"

/* The entry makes it unique, though a failover or a deletion has the number used again. */
struct hf_message_id {
    struct hf_position position; /* Of the put. */
    uint64_t number;
};

struct hf_stored_message {
    struct hf_message_id id;
    uint64_t put_ms;
    struct hf_slice body; /* Borrowed until the transaction ends. */
};

enum {
    HF_MESSAGE_ID_SIZE = 3 * sizeof("18446744073709551615")
};

/* Returns a view of `room`. */
struct hf_slice hf_message_id_text(struct hf_message_id id, char room[HF_MESSAGE_ID_SIZE]);

/* Checks no limit. */
struct hf_message_id hf_messages_put(struct hf_backlog *backlog, struct hf_slice body,
                                     uint64_t delay_ms);

/* Reads a message's record, from after its format. */
struct hf_stored_message hf_stored_message_take(struct hf_reader *record, uint64_t number);

/* A message that is ready. */
struct hf_ready {
    struct hf_queue_place place; /* Since when. */
    struct hf_stored_message message;
    bool is_in_line;
};

/* Finds the one that has been ready for longest, if there is any. */
bool hf_messages_next(struct hf_backlog *backlog, enum hf_side side, struct hf_ready *next);

/* The same, and takes it out. The caller must then put it somewhere, or remove it. */
bool hf_messages_pop(struct hf_backlog *backlog, enum hf_side side, struct hf_ready *next);

/* Deletes the records of a message that is in no timetable, nor in the line. */
void hf_messages_remove(struct hf_backlog *backlog, uint64_t number, bool is_acked);

/* A lease that has lapsed counts as ready. */
struct hf_side_counts {
    uint64_t ready;
    uint64_t delayed;
    uint64_t leased;
};
struct hf_side_counts hf_messages_count(struct hf_backlog *backlog, enum hf_side side);
