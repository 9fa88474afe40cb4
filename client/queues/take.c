/* Taking messages, and what a worker does with a receipt. */
#include <stdlib.h>

#include "client/calls/batch.h"
#include "client/op/result.h"
#include "client/queues/request.h"

_Static_assert(sizeof(struct hf_take_options) == 32, "no padding");

struct fetch {
    struct hf_messages **result;
    bool leases;
};

static void take_message(struct hf_result_builder *builder, void *record, const void *context)
{
    const struct fetch *fetch = context;
    struct hf_message *message = record;
    hf_values_take_array_of(builder->values, fetch->leases ? 4 : 3);
    hf_result_take_name(builder, &message->id);
    hf_result_take_bytes(builder, &message->body);
    message->receipt = "";
    if (fetch->leases)
        hf_result_take_name(builder, &message->receipt);
    hf_result_take_number(builder, &message->attempt);
}

static enum hf_status decode_messages(struct hf_op *op, struct hf_reply *reply,
                                      struct hf_error *err)
{
    (void)err;
    const struct fetch *fetch = op->state;
    struct hf_result_builder builder;
    struct hf_messages *messages = hf_result_begin(&builder, &reply->values, sizeof(*messages));
    messages->at = hf_result_take_records(&builder, take_message, fetch, sizeof(struct hf_message),
                                          &messages->count);
    if (!hf_result_end(&builder))
        return HF_CORRUPT;
    *fetch->result = messages;
    return HF_OK;
}

static struct hf_op *begin_fetch(struct fetch fetch)
{
    static const struct hf_op_type type = {.decode = decode_messages};
    *fetch.result = NULL;
    struct hf_op *op = hf_op_create(&type, &fetch, sizeof(fetch));
    op->writes = fetch.leases;
    return op;
}

struct hf_op *hf_queue_take_op(struct hf_slice name, const struct hf_take_options *options,
                               struct hf_messages **messages)
{
    struct hf_op *op = begin_fetch((struct fetch){.result = messages, .leases = true});
    struct hf_take_options known;
    hf_op_read_options(op, options, &known, sizeof(known),
                       HF_SIZE_THROUGH(struct hf_take_options, wait_ms));
    hf_op_wait(op, known.wait_ms);
    hf_op_add_queue_command(op, "QUEUE.TAKE", name);
    hf_op_add_option(op, "COUNT", known.count);
    hf_op_add_option(op, "LEASE", known.lease_ms);
    return op;
}

struct hf_op *hf_queue_peek_op(struct hf_slice name, size_t count,
                               const struct hf_call_options *options, struct hf_messages **messages)
{
    struct hf_op *op = begin_fetch((struct fetch){.result = messages});
    hf_op_take_options(op, options);
    hf_op_add_queue_command(op, "QUEUE.PEEK", name);
    hf_op_add_count(op, count);
    return op;
}

void hf_messages_free(struct hf_messages *messages)
{
    free(messages);
}

/* ---- Receipts ---- */

static struct hf_op *begin_as_holder(const char *command, struct hf_slice name,
                                     struct hf_slice receipt, const struct hf_call_options *options)
{
    static const struct hf_op_type type = {.writes = true, .decode = hf_decode_done};
    struct hf_op *op = hf_op_create(&type, NULL, 0);
    hf_op_take_options(op, options);
    hf_op_add_queue_command(op, command, name);
    hf_op_add(op, receipt);
    return op;
}

struct hf_op *hf_queue_ack_op(struct hf_slice name, struct hf_slice receipt,
                              const struct hf_call_options *options)
{
    return begin_as_holder("QUEUE.ACK", name, receipt, options);
}

void hf_batch_queue_ack(struct hf_batch *batch, struct hf_slice name, struct hf_slice receipt)
{
    hf_batch_add(batch, hf_queue_ack_op(name, receipt, NULL), hf_read_done);
}

struct hf_op *hf_queue_nack_op(struct hf_slice name, struct hf_slice receipt, uint64_t delay_ms,
                               const struct hf_call_options *options)
{
    struct hf_op *op = begin_as_holder("QUEUE.NACK", name, receipt, options);
    hf_op_add_option(op, "DELAY", delay_ms);
    return op;
}

struct hf_op *hf_queue_extend_op(struct hf_slice name, struct hf_slice receipt, uint64_t lease_ms,
                                 const struct hf_call_options *options)
{
    struct hf_op *op = begin_as_holder("QUEUE.EXTEND", name, receipt, options);
    hf_op_add_u64(op, lease_ms);
    return op;
}

struct acks {
    bool *acked; /* May be NULL. */
    size_t count;
};

static enum hf_status decode_acks(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    const struct acks *acks = op->state;
    hf_values_take_array_of(&reply->values, acks->count);
    struct hf_values flags = reply->values;
    for (size_t i = 0; i < acks->count; i++)
        hf_values_take_integer(&reply->values, 0, 1);
    if (!hf_values_end(&reply->values))
        return HF_CORRUPT;
    for (size_t i = 0; acks->acked != NULL && i < acks->count; i++)
        acks->acked[i] = hf_values_take_integer(&flags, 0, 1) == 1;
    return HF_OK;
}

struct hf_op *hf_queue_ack_many_op(struct hf_slice name, const struct hf_slice *receipts,
                                   size_t count, const struct hf_call_options *options, bool *acked)
{
    static const struct hf_op_type type = {.writes = true, .decode = decode_acks};
    struct hf_op *op = hf_op_create(&type, &(struct acks){acked, count}, sizeof(struct acks));
    hf_op_take_options(op, options);
    hf_op_add_queue_command(op, "QUEUE.ACKMANY", name);
    hf_op_add_each(op, receipts, count);
    return op;
}
