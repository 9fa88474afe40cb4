/* The commands of producers. */
#include <inttypes.h>

#include "server/commands/queues/queue_call.h"

#define BODY_LIMIT (HF_VALUE_LIMIT - HF_MESSAGE_OVERHEAD_LIMIT)

static bool check_body(struct hf_call *call, struct hf_slice body)
{
    size_t limit = hf_min(call->host->value_limit, BODY_LIMIT);
    if (body.size > limit)
        hf_reply_error(call->reply, HF_TOO_LARGE, "ERR a message has %zu bytes; the limit is %zu",
                       body.size, limit);
    return body.size <= limit;
}

static void check_limit(struct hf_call *call, const struct hf_backlog *backlog, uint64_t amount,
                        const char *unit, uint64_t limit, const char *setting)
{
    if (limit != 0 && amount > limit)
        hf_reply_error(call->reply, HF_FULL,
                       "OOM the queue is full: '%.*s' would hold %" PRIu64 " %s, dead letters "
                       "included, and its %s is %" PRIu64
                       "; nothing changed, so work it off or raise the limit",
                       (int)backlog->name.size, backlog->name.data, amount, unit, setting, limit);
}

/* Answers with an id for each. */
static void put(struct hf_call *call, struct hf_arguments bodies, uint64_t delay_ms)
{
    struct hf_named_queue queue;
    if (!hf_call_open_queue(call, HF_QUEUE_TO_MAKE, &queue))
        return;
    struct hf_backlog *backlog = &queue.backlog;
    while (hf_arguments_go_on(&bodies)) {
        struct hf_slice body = hf_take_word(&bodies);
        if (check_body(call, body))
            hf_reply_message_id(call->reply, hf_messages_put(backlog, body, delay_ms));
    }
    const struct hf_backlog_settings *settings = &backlog->header.settings;
    if (!hf_call_failed(call)) {
        check_limit(call, backlog, hf_backlog_size(backlog), "bytes", settings->max_size,
                    "MAXSIZE");
        check_limit(call, backlog, hf_backlog_length(backlog), "messages", settings->max_length,
                    "MAXLENGTH");
    }
    hf_call_close_queue(call, &queue);
}

/* QUEUE.PUT name body [DELAY ms] */
void hf_run_queue_put(struct hf_call *call)
{
    struct hf_arguments options = hf_arguments_from(call, 3);
    uint64_t delay_ms;
    if (hf_take_delay_option(&options, &delay_ms))
        put(call, (struct hf_arguments){call, 2, 3}, delay_ms);
}

/* QUEUE.PUTMANY name delay-ms body... */
void hf_run_queue_putmany(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    uint64_t delay_ms;
    if (!hf_take_queue_delay(&arguments, &delay_ms) || !hf_check_queue_batch(&arguments))
        return;
    hf_reply_array(call->reply, arguments.end - arguments.at);
    put(call, arguments, delay_ms);
}
