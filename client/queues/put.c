/* Putting messages. Each call is one QUEUE.PUTMANY. */
#include "client/calls/batch.h"
#include "client/queues/request.h"

_Static_assert(sizeof(struct hf_put_options) == 16, "no padding");

struct put {
    struct hf_message_id *ids; /* May be NULL. */
    size_t count;
};

static struct hf_slice take_id(struct hf_values *values)
{
    struct hf_slice id = hf_values_take_token(values);
    values->malformed |= id.size == 0 || id.size >= sizeof(struct hf_message_id);
    return id;
}

static enum hf_status decode_ids(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    const struct put *put = op->state;
    hf_values_take_array_of(&reply->values, put->count);
    struct hf_values ids = reply->values;
    for (size_t i = 0; i < put->count; i++)
        take_id(&reply->values);
    if (!hf_values_end(&reply->values))
        return HF_CORRUPT;

    for (size_t i = 0; put->ids != NULL && i < put->count; i++) {
        struct hf_slice id = take_id(&ids);
        memcpy(put->ids[i].text, id.data, id.size);
        put->ids[i].text[id.size] = '\0';
    }
    return HF_OK;
}

struct hf_op *hf_queue_put_many_op(struct hf_slice name, const struct hf_slice *bodies,
                                   size_t count, const struct hf_put_options *options,
                                   struct hf_message_id *ids)
{
    static const struct hf_op_type type = {.writes = true, .decode = decode_ids};
    struct hf_op *op = hf_op_create(&type, &(struct put){ids, count}, sizeof(struct put));
    struct hf_put_options known;
    hf_op_read_options(op, options, &known, sizeof(known),
                       HF_SIZE_THROUGH(struct hf_put_options, delay_ms));
    hf_op_add_queue_command(op, "QUEUE.PUTMANY", name);
    hf_op_add_u64(op, known.delay_ms);
    hf_op_add_each(op, bodies, count);
    return op;
}

struct hf_op *hf_queue_put_op(struct hf_slice name, struct hf_slice body,
                              const struct hf_put_options *options, struct hf_message_id *id)
{
    return hf_queue_put_many_op(name, &body, 1, options, id);
}

static struct hf_result read_id(struct hf_values *values)
{
    hf_values_take_array_of(values, 1);
    return (struct hf_result){.value = take_id(values)};
}

void hf_batch_queue_put(struct hf_batch *batch, struct hf_slice name, struct hf_slice body,
                        const struct hf_put_options *options)
{
    hf_batch_add(batch, hf_queue_put_op(name, body, options, NULL), read_id);
}
