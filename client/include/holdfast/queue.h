/* Queues: first in, first out, at least once. Include <holdfast/holdfast.h>, whose rules for
 * deadlines, failures, options, ownership and threads hold here too.
 *
 * A queue that does not exist is like an empty one. Its dead letters are the queue "NAME:dead".
 * A receipt is stale, and HF_CONFLICT, once its lease has lapsed or ended.
 *
 * Limits, past which a call is HF_TOO_LARGE: 200 bytes in a name, 1,000 messages or receipts in a
 * call, a lease of a day, a delay of 366 days and a wait of an hour. */
#ifndef HOLDFAST_QUEUE_H
#define HOLDFAST_QUEUE_H

#include <holdfast/async.h>
#include <holdfast/client.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Putting, which is HF_FULL if the queue or the store is ---- */

/* Printable ASCII without a space, and then a NUL. No other message ever gets the same one. */
struct hf_message_id {
    char text[72];
};

struct hf_put_options {
    uint32_t size;
    uint32_t timeout_ms;
    uint64_t delay_ms; /* Until it can be taken. */
};

/* `id` may be NULL. */
enum hf_status hf_queue_put(struct hf_client *client, struct hf_slice name, struct hf_slice body,
                            const struct hf_put_options *options, struct hf_message_id *id,
                            struct hf_error *err);
/* Puts all or none. `ids` may be NULL; otherwise it has room for `count`. */
enum hf_status hf_queue_put_many(struct hf_client *client, struct hf_slice name,
                                 const struct hf_slice *bodies, size_t count,
                                 const struct hf_put_options *options, struct hf_message_id *ids,
                                 struct hf_error *err);

/* ---- Taking ---- */

struct hf_message {
    const char *id;
    struct hf_slice body; /* Followed by a NUL, which `size` does not count. */
    const char *receipt;  /* Names this delivery. Empty in a peek. */
    uint64_t attempt;     /* Deliveries so far: 1 in the first. */
};

struct hf_messages {
    const struct hf_message *const *at;
    size_t count;
};

struct hf_take_options {
    uint32_t size;
    uint32_t timeout_ms;
    uint64_t count;    /* The most to take. The default is 1. */
    uint64_t lease_ms; /* Until they are delivered again. The default is the queue's. */
    uint64_t wait_ms;  /* For the first message, on top of the timeout. */
};

/* With none to take it gives HF_OK, and no messages. It stops early at 1 MiB of bodies. After
 * HF_OUTCOME_UNKNOWN just take again: whatever was leased comes back when its lease lapses. */
enum hf_status hf_queue_take(struct hf_client *client, struct hf_slice name,
                             const struct hf_take_options *options, struct hf_messages **messages,
                             struct hf_error *err);
/* Reads up to `count` messages that are ready, the next first, and leases none. */
enum hf_status hf_queue_peek(struct hf_client *client, struct hf_slice name, size_t count,
                             const struct hf_call_options *options, struct hf_messages **messages,
                             struct hf_error *err);
void hf_messages_free(struct hf_messages *messages);

/* The work is done, and the message goes. */
enum hf_status hf_queue_ack(struct hf_client *client, struct hf_slice name, struct hf_slice receipt,
                            const struct hf_call_options *options, struct hf_error *err);
/* A stale receipt is no failure here. `acked` may be NULL; otherwise it has room for `count`, and
 * receives false for each such receipt. */
enum hf_status hf_queue_ack_many(struct hf_client *client, struct hf_slice name,
                                 const struct hf_slice *receipts, size_t count,
                                 const struct hf_call_options *options, bool *acked,
                                 struct hf_error *err);
/* Gives the message back: to its old place or, after `delay_ms` unless that is 0, to the back. */
enum hf_status hf_queue_nack(struct hf_client *client, struct hf_slice name,
                             struct hf_slice receipt, uint64_t delay_ms,
                             const struct hf_call_options *options, struct hf_error *err);
/* The new lease runs from now, and the receipt stays the same. */
enum hf_status hf_queue_extend(struct hf_client *client, struct hf_slice name,
                               struct hf_slice receipt, uint64_t lease_ms,
                               const struct hf_call_options *options, struct hf_error *err);

/* ---- In a batch, which a full queue or a stale receipt fails ---- */

/* Its result's `value` is the message's id. */
void hf_batch_queue_put(struct hf_batch *batch, struct hf_slice name, struct hf_slice body,
                        const struct hf_put_options *options);
/* What a worker writes in the same batch is thus written once for each message. */
void hf_batch_queue_ack(struct hf_batch *batch, struct hf_slice name, struct hf_slice receipt);

/* ---- Looking after a queue ---- */

/* 0 leaves a setting as it is, and HF_OFF lifts a limit. */
struct hf_queue_options {
    uint32_t size;
    uint32_t timeout_ms;
    uint64_t max_length;   /* Messages in any state. A new queue has 10,000,000. */
    uint64_t max_size;     /* Their bytes. It has no such limit. */
    uint64_t max_attempts; /* Deliveries before a message is a dead letter. It has 5. */
    uint64_t lease_ms;     /* For a take that names none. It has 30,000. */
};

struct hf_queue_stats {
    uint64_t ready; /* Messages in each state now. */
    uint64_t delayed;
    uint64_t leased;
    uint64_t dead;
    uint64_t size;      /* The bytes of all of those. */
    uint64_t oldest_ms; /* How long the next message has been ready. */
    uint64_t put;       /* Totals since the queue was made. */
    uint64_t acked;
    uint64_t redelivered;
    uint64_t dead_lettered;
    uint64_t max_length; /* Its settings, with 0 for no limit. */
    uint64_t max_size;
    uint64_t max_attempts;
    uint64_t lease_ms;
};

struct hf_queue_list {
    const struct hf_slice *names; /* In order. Each is followed by a NUL. */
    size_t count;
};

enum hf_status hf_queue_configure(struct hf_client *client, struct hf_slice name,
                                  const struct hf_queue_options *options, struct hf_error *err);

enum hf_status hf_queue_stats(struct hf_client *client, struct hf_slice name,
                              const struct hf_call_options *options, struct hf_queue_stats **stats,
                              struct hf_error *err);
void hf_queue_stats_free(struct hf_queue_stats *stats);

/* Move up to `count` dead letters to the back of the queue, and discard up to `count` messages that
 * are ready. `done`, which may be NULL, receives how many: if that is `count`, there may be more.
 */
enum hf_status hf_queue_redrive(struct hf_client *client, struct hf_slice name, size_t count,
                                const struct hf_call_options *options, uint64_t *done,
                                struct hf_error *err);
enum hf_status hf_queue_purge(struct hf_client *client, struct hf_slice name, size_t count,
                              const struct hf_call_options *options, uint64_t *done,
                              struct hf_error *err);

/* Its messages, dead letters and settings go. HF_NOT_FOUND if there is no such queue. */
enum hf_status hf_queue_delete(struct hf_client *client, struct hf_slice name,
                               const struct hf_call_options *options, struct hf_error *err);

enum hf_status hf_queue_list(struct hf_client *client, struct hf_slice prefix,
                             const struct hf_call_options *options, struct hf_queue_list **list,
                             struct hf_error *err);
void hf_queue_list_free(struct hf_queue_list *list);

/* ---- The same calls as ops, for a libuv loop: see async.h ---- */

struct hf_op *hf_queue_put_op(struct hf_slice name, struct hf_slice body,
                              const struct hf_put_options *options, struct hf_message_id *id);
struct hf_op *hf_queue_put_many_op(struct hf_slice name, const struct hf_slice *bodies,
                                   size_t count, const struct hf_put_options *options,
                                   struct hf_message_id *ids);
struct hf_op *hf_queue_take_op(struct hf_slice name, const struct hf_take_options *options,
                               struct hf_messages **messages);
struct hf_op *hf_queue_peek_op(struct hf_slice name, size_t count,
                               const struct hf_call_options *options,
                               struct hf_messages **messages);
struct hf_op *hf_queue_ack_op(struct hf_slice name, struct hf_slice receipt,
                              const struct hf_call_options *options);
struct hf_op *hf_queue_ack_many_op(struct hf_slice name, const struct hf_slice *receipts,
                                   size_t count, const struct hf_call_options *options,
                                   bool *acked);
struct hf_op *hf_queue_nack_op(struct hf_slice name, struct hf_slice receipt, uint64_t delay_ms,
                               const struct hf_call_options *options);
struct hf_op *hf_queue_extend_op(struct hf_slice name, struct hf_slice receipt, uint64_t lease_ms,
                                 const struct hf_call_options *options);
struct hf_op *hf_queue_configure_op(struct hf_slice name, const struct hf_queue_options *options);
struct hf_op *hf_queue_stats_op(struct hf_slice name, const struct hf_call_options *options,
                                struct hf_queue_stats **stats);
struct hf_op *hf_queue_redrive_op(struct hf_slice name, size_t count,
                                  const struct hf_call_options *options, uint64_t *done);
struct hf_op *hf_queue_purge_op(struct hf_slice name, size_t count,
                                const struct hf_call_options *options, uint64_t *done);
struct hf_op *hf_queue_delete_op(struct hf_slice name, const struct hf_call_options *options);
struct hf_op *hf_queue_list_op(struct hf_slice prefix, const struct hf_call_options *options,
                               struct hf_queue_list **list);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
