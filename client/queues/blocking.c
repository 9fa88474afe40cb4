/* Each blocking call runs its op. */
#include <holdfast/queue.h>

enum hf_status hf_queue_put(struct hf_client *client, struct hf_slice name, struct hf_slice body,
                            const struct hf_put_options *options, struct hf_message_id *id,
                            struct hf_error *err)
{
    return hf_op_run(client, hf_queue_put_op(name, body, options, id), err);
}

enum hf_status hf_queue_put_many(struct hf_client *client, struct hf_slice name,
                                 const struct hf_slice *bodies, size_t count,
                                 const struct hf_put_options *options, struct hf_message_id *ids,
                                 struct hf_error *err)
{
    return hf_op_run(client, hf_queue_put_many_op(name, bodies, count, options, ids), err);
}

enum hf_status hf_queue_take(struct hf_client *client, struct hf_slice name,
                             const struct hf_take_options *options, struct hf_messages **messages,
                             struct hf_error *err)
{
    return hf_op_run(client, hf_queue_take_op(name, options, messages), err);
}

enum hf_status hf_queue_peek(struct hf_client *client, struct hf_slice name, size_t count,
                             const struct hf_call_options *options, struct hf_messages **messages,
                             struct hf_error *err)
{
    return hf_op_run(client, hf_queue_peek_op(name, count, options, messages), err);
}

enum hf_status hf_queue_ack(struct hf_client *client, struct hf_slice name, struct hf_slice receipt,
                            const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_queue_ack_op(name, receipt, options), err);
}

enum hf_status hf_queue_ack_many(struct hf_client *client, struct hf_slice name,
                                 const struct hf_slice *receipts, size_t count,
                                 const struct hf_call_options *options, bool *acked,
                                 struct hf_error *err)
{
    return hf_op_run(client, hf_queue_ack_many_op(name, receipts, count, options, acked), err);
}

enum hf_status hf_queue_nack(struct hf_client *client, struct hf_slice name,
                             struct hf_slice receipt, uint64_t delay_ms,
                             const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_queue_nack_op(name, receipt, delay_ms, options), err);
}

enum hf_status hf_queue_extend(struct hf_client *client, struct hf_slice name,
                               struct hf_slice receipt, uint64_t lease_ms,
                               const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_queue_extend_op(name, receipt, lease_ms, options), err);
}

enum hf_status hf_queue_configure(struct hf_client *client, struct hf_slice name,
                                  const struct hf_queue_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_queue_configure_op(name, options), err);
}

enum hf_status hf_queue_stats(struct hf_client *client, struct hf_slice name,
                              const struct hf_call_options *options, struct hf_queue_stats **stats,
                              struct hf_error *err)
{
    return hf_op_run(client, hf_queue_stats_op(name, options, stats), err);
}

enum hf_status hf_queue_redrive(struct hf_client *client, struct hf_slice name, size_t count,
                                const struct hf_call_options *options, uint64_t *done,
                                struct hf_error *err)
{
    return hf_op_run(client, hf_queue_redrive_op(name, count, options, done), err);
}

enum hf_status hf_queue_purge(struct hf_client *client, struct hf_slice name, size_t count,
                              const struct hf_call_options *options, uint64_t *done,
                              struct hf_error *err)
{
    return hf_op_run(client, hf_queue_purge_op(name, count, options, done), err);
}

enum hf_status hf_queue_delete(struct hf_client *client, struct hf_slice name,
                               const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_queue_delete_op(name, options), err);
}

enum hf_status hf_queue_list(struct hf_client *client, struct hf_slice prefix,
                             const struct hf_call_options *options, struct hf_queue_list **list,
                             struct hf_error *err)
{
    return hf_op_run(client, hf_queue_list_op(prefix, options, list), err);
}
