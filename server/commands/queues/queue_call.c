#include "server/commands/queues/queue_call.h"
#include "server/commands/users/permits.h"

#define DEAD_SUFFIX ":dead"

static bool cut_dead_suffix(struct hf_slice *name)
{
    struct hf_slice suffix = HF_LITERAL(DEAD_SUFFIX);
    if (name->size < suffix.size ||
        !hf_slice_equal(hf_slice_skip(*name, name->size - suffix.size), suffix))
        return false;
    name->size -= suffix.size;
    return true;
}

static bool has_control_character(struct hf_slice name)
{
    for (size_t i = 0; i < name.size; i++) {
        if ((unsigned char)name.data[i] < ' ' || name.data[i] == '\x7f')
            return true;
    }
    return false;
}

static bool check_name(struct hf_reply *reply, struct hf_slice name)
{
    if (name.size == 0)
        hf_reply_error(reply, HF_INVALID, "ERR a queue's name may not be empty");
    else if (name.size > HF_BACKLOG_NAME_LIMIT)
        hf_reply_error(reply, HF_TOO_LARGE, "ERR a queue's name has %zu bytes; the limit is %d",
                       name.size, HF_BACKLOG_NAME_LIMIT);
    else if (has_control_character(name))
        hf_reply_error(reply, HF_INVALID,
                       "ERR a queue's name may not have a control character, such as a line break");
    else if (cut_dead_suffix(&name))
        hf_reply_error(reply, HF_INVALID,
                       "ERR a name that ends in '" DEAD_SUFFIX "' is that of a dead-letter queue, "
                       "which is filled, configured and deleted only through '%.*s'",
                       (int)name.size, name.data);
    return reply->status == HF_OK;
}

bool hf_call_open_queue(struct hf_call *call, enum hf_queue_purpose purpose,
                        struct hf_named_queue *queue)
{
    struct hf_slice name = hf_word(call, 1);
    bool may_be_dead = purpose == HF_QUEUE_TO_ANSWER || purpose == HF_QUEUE_TO_LOOK;
    queue->side = may_be_dead && cut_dead_suffix(&name) ? HF_SIDE_DEAD : HF_SIDE_LIVE;
    if (hf_call_failed(call) || !check_name(call->reply, name) ||
        !hf_check_name_is_theirs(call, "a queue", name))
        return false;
    hf_backlog_open(&queue->backlog, call->txn, name);
    if (purpose == HF_QUEUE_TO_LOOK)
        hf_leases_settle(&queue->backlog, HF_QUEUE_BATCH_LIMIT);
    if (purpose != HF_QUEUE_TO_MAKE || queue->backlog.exists ||
        hf_backlog_count(call->txn) < HF_QUEUE_COUNT_LIMIT)
        return true;
    hf_reply_error(call->reply, HF_FULL,
                   "OOM there are %d queues, which is the limit; nothing changed, so delete one",
                   HF_QUEUE_COUNT_LIMIT);
    hf_backlog_close(&queue->backlog);
    return false;
}

static void check_sound(struct hf_call *call, const struct hf_named_queue *queue)
{
    if (!hf_backlog_is_sound(&queue->backlog)) {
        call->hope = (struct hf_hope){0};
        hf_reply_error(call->reply, HF_INCOMPATIBLE,
                       "ERR a record of the queue is malformed, or of a format newer than %d",
                       HF_QUEUE_FORMAT);
    }
}

void hf_call_abandon_queue(struct hf_call *call, struct hf_named_queue *queue)
{
    check_sound(call, queue);
    hf_backlog_close(&queue->backlog);
}

void hf_call_close_queue(struct hf_call *call, struct hf_named_queue *queue)
{
    check_sound(call, queue);
    if (!hf_call_failed(call))
        hf_backlog_save(&queue->backlog);
    hf_backlog_close(&queue->backlog);
}

bool hf_take_queue_lease(struct hf_arguments *arguments, uint64_t *lease_ms)
{
    return hf_take_amount(arguments, "the lease, in milliseconds,", 1, HF_QUEUE_LEASE_LIMIT_MS,
                          lease_ms);
}

bool hf_take_queue_delay(struct hf_arguments *arguments, uint64_t *delay_ms)
{
    return hf_take_amount(arguments, "the delay, in milliseconds,", 0, HF_QUEUE_DELAY_LIMIT_MS,
                          delay_ms);
}

bool hf_take_queue_count(struct hf_arguments *arguments, uint64_t *count)
{
    return hf_take_amount(arguments, "the count", 1, HF_QUEUE_BATCH_LIMIT, count);
}

bool hf_take_delay_option(struct hf_arguments *arguments, uint64_t *delay_ms)
{
    *delay_ms = 0;
    if (hf_take_keyword(arguments, "delay", 1))
        hf_take_queue_delay(arguments, delay_ms);
    return hf_arguments_finish(arguments);
}

bool hf_take_count_option(struct hf_arguments *arguments, uint64_t *count)
{
    if (hf_take_keyword(arguments, "count", 1))
        hf_take_queue_count(arguments, count);
    return hf_arguments_finish(arguments);
}

bool hf_check_queue_batch(struct hf_arguments *arguments)
{
    size_t count = arguments->end - arguments->at;
    if (count > HF_QUEUE_BATCH_LIMIT)
        hf_reply_error(arguments->call->reply, HF_TOO_LARGE,
                       "ERR the command has %zu messages; the limit is %d", count,
                       HF_QUEUE_BATCH_LIMIT);
    return count <= HF_QUEUE_BATCH_LIMIT;
}

void hf_reply_message_id(struct hf_reply *reply, struct hf_message_id id)
{
    char text[HF_MESSAGE_ID_SIZE];
    hf_reply_bulk(reply, hf_message_id_text(id, text));
}
