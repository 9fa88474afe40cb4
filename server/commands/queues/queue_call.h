/* What the QUEUE.* handlers share. Private to this folder. A function that returns false has
 * written the reply. */
#pragma once

#include "server/commands/arguments.h"
#include "server/commands/handlers.h"
#include "server/queues/leases.h"

#define HF_QUEUE_LEASE_LIMIT_MS (UINT64_C(24) * 60 * 60 * 1000)
#define HF_QUEUE_DELAY_LIMIT_MS (366 * HF_QUEUE_LEASE_LIMIT_MS)

enum {
    HF_QUEUE_COUNT_LIMIT = 16384,
    HF_QUEUE_BATCH_LIMIT = 1000, /* Messages that one command deals with. */
};

/* What a command means to do, which decides what opening checks and does first. */
enum hf_queue_purpose {
    HF_QUEUE_TO_MAKE,   /* It may make the queue, and takes no dead-letter queue's name. */
    HF_QUEUE_TO_DELETE, /* It takes no such name either. */
    HF_QUEUE_TO_ANSWER, /* It has receipts, or wants only the settings. */
    HF_QUEUE_TO_LOOK,   /* It needs to know what is ready, so lapsed leases are ended. */
};

/* The queue that word 1 names. */
struct hf_named_queue {
    struct hf_backlog backlog;
    enum hf_side side;
};

/* Handlers read their other words first. This returns false too if the call has failed before.
 * Whoever opens a queue closes it, which saves it unless the call has failed. */
bool hf_call_open_queue(struct hf_call *call, enum hf_queue_purpose purpose,
                        struct hf_named_queue *queue);
void hf_call_close_queue(struct hf_call *call, struct hf_named_queue *queue);

/* Closes it unsaved, for a caller that undoes its changes. */
void hf_call_abandon_queue(struct hf_call *call, struct hf_named_queue *queue);

/* These take a word that the caller knows is there. */
bool hf_take_queue_lease(struct hf_arguments *arguments, uint64_t *lease_ms);
bool hf_take_queue_delay(struct hf_arguments *arguments, uint64_t *delay_ms);
bool hf_take_queue_count(struct hf_arguments *arguments, uint64_t *count);

/* Takes the rest, which is "DELAY ms" or nothing. */
bool hf_take_delay_option(struct hf_arguments *arguments, uint64_t *delay_ms);

/* The same for "COUNT count". Without it, *count stays as it is. */
bool hf_take_count_option(struct hf_arguments *arguments, uint64_t *count);

/* Whether no more words are left than one command may have messages. */
bool hf_check_queue_batch(struct hf_arguments *arguments);

void hf_reply_message_id(struct hf_reply *reply, struct hf_message_id id);

/* put.c */
hf_handler hf_run_queue_put;
hf_handler hf_run_queue_putmany;

/* take.c */
hf_handler hf_run_queue_take;
hf_handler hf_run_queue_take_none;
hf_handler hf_run_queue_peek;
hf_handler hf_run_queue_ack;
hf_handler hf_run_queue_ackmany;
hf_handler hf_run_queue_nack;
hf_handler hf_run_queue_extend;

/* manage.c */
hf_handler hf_run_queue_stats;
hf_handler hf_run_queue_config;
hf_handler hf_run_queue_redrive;
hf_handler hf_run_queue_purge;
hf_handler hf_run_queue_delete;
hf_handler hf_run_queue_list;
