/* The commands of workers. A receipt is a message's number, a hyphen, and a token in hex. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parse.h"
#include "server/commands/queues/queue_call.h"

#define ENOUGH_BODIES_SIZE HF_MIB
#define HEX_DIGITS "0123456789abcdefABCDEF"

enum {
    TOKEN_LENGTH = 16
};

static void reply_receipt(struct hf_reply *reply, struct hf_receipt_parts receipt)
{
    char text[sizeof("18446744073709551615-") + TOKEN_LENGTH];
    snprintf(text, sizeof(text), "%" PRIu64 "-%016" PRIx64, receipt.number, receipt.token);
    hf_reply_string(reply, text);
}

static bool parse_receipt(struct hf_slice text, struct hf_receipt_parts *receipt)
{
    if (text.size <= TOKEN_LENGTH)
        return false;
    size_t hyphen = text.size - TOKEN_LENGTH - 1;
    char token[TOKEN_LENGTH + 1] = "";
    memcpy(token, text.data + hyphen + 1, TOKEN_LENGTH);
    receipt->token = strtoull(token, NULL, 16);
    return text.data[hyphen] == '-' && strspn(token, HEX_DIGITS) == TOKEN_LENGTH &&
           hf_parse_u64(hf_slice_of(text.data, hyphen), &receipt->number);
}

static bool take_receipt(struct hf_arguments *arguments, struct hf_receipt_parts *receipt)
{
    if (parse_receipt(hf_slice_trim(hf_take_word(arguments)), receipt))
        return true;
    hf_reply_error(arguments->call->reply, HF_INVALID,
                   "ERR invalid receipt: expected the one that came with the message, such as "
                   "1-7c0e5b1f9a3d2e48, and not its id");
    return false;
}

/* The caller frees `at`. */
struct haul {
    struct hf_ready *at;
    size_t count;
};

static struct haul pop_some(struct hf_named_queue *queue, uint64_t most)
{
    struct haul haul = {.at = hf_resize(NULL, most * sizeof(haul.at[0]))};
    for (size_t size = 0; haul.count < most && size < ENOUGH_BODIES_SIZE &&
                          hf_messages_pop(&queue->backlog, queue->side, &haul.at[haul.count]);)
        size += haul.at[haul.count++].message.body.size;
    return haul;
}

static void reply_message(struct hf_reply *reply, const struct hf_stored_message *message,
                          size_t more_count)
{
    hf_reply_array(reply, 2 + more_count);
    hf_reply_message_id(reply, message->id);
    hf_reply_bulk(reply, message->body);
}

struct take {
    uint64_t count;
    uint64_t lease_ms; /* 0 for the queue's own. */
    uint64_t wait_ms;
};

static bool read_take(struct hf_call *call, struct take *take)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    *take = (struct take){.count = 1};
    while (hf_arguments_go_on(&arguments)) {
        if (hf_take_keyword(&arguments, "count", 1))
            hf_take_queue_count(&arguments, &take->count);
        else if (hf_take_keyword(&arguments, "lease", 1))
            hf_take_queue_lease(&arguments, &take->lease_ms);
        else if (hf_word_is(call, arguments.at, "wait") && arguments.at + 2 < arguments.end)
            hf_reply_error(call->reply, HF_INVALID, "ERR WAIT and its time must come last");
        else
            return hf_read_wait(call, arguments.at, &take->wait_ms);
    }
    return !hf_call_failed(call);
}

/* QUEUE.TAKE name [COUNT count] [LEASE ms] [WAIT ms] */
void hf_run_queue_take(struct hf_call *call)
{
    struct take take;
    struct hf_named_queue queue;
    if (!read_take(call, &take) || !hf_call_open_queue(call, HF_QUEUE_TO_LOOK, &queue))
        return;
    struct hf_backlog *backlog = &queue.backlog;
    uint64_t lease_ms = take.lease_ms != 0 ? take.lease_ms : backlog->header.settings.lease_ms;
    struct haul haul = pop_some(&queue, take.count);
    hf_reply_array(call->reply, haul.count);
    for (size_t i = 0; i < haul.count; i++) {
        struct hf_lease lease = hf_leases_grant(backlog, queue.side, &haul.at[i], lease_ms);
        reply_message(call->reply, &haul.at[i].message, 2);
        reply_receipt(call->reply, lease.receipt);
        hf_reply_integer(call->reply, (int64_t)lease.attempt_count);
    }
    if (haul.count == 0 && take.wait_ms > 0)
        call->hope = (struct hf_hope){.topic = hf_backlog_topic(backlog, queue.side),
                                      .retry_at_ms = hf_backlog_due_ms(backlog, queue.side),
                                      .is_shared = true};
    free(haul.at);
    hf_call_close_queue(call, &queue);
    /* Polling writes nothing. The end of a wait is kept, to end its other copies too. */
    call->has_declined = haul.count == 0 && take.wait_ms == 0 && !hf_call_failed(call);
}

void hf_run_queue_take_none(struct hf_call *call)
{
    hf_reply_array(call->reply, 0);
}

/* Pops the messages as a take would, and undoes that. */
static void show_some(struct hf_call *call, uint64_t count)
{
    struct hf_named_queue queue;
    if (!hf_call_open_queue(call, HF_QUEUE_TO_ANSWER, &queue))
        return;
    struct hf_txn_mark mark;
    hf_txn_mark(call->txn, &mark);
    struct haul haul = pop_some(&queue, count);
    hf_reply_array(call->reply, haul.count);
    for (size_t i = 0; i < haul.count; i++) {
        uint64_t number = haul.at[i].place.number;
        reply_message(call->reply, &haul.at[i].message, 1);
        hf_reply_integer(call->reply, (int64_t)hf_leases_attempt_count(&queue.backlog, number));
    }
    free(haul.at);
    hf_call_abandon_queue(call, &queue);
    if (hf_check_txn(call))
        hf_txn_undo_to(call->txn, &mark);
}

/* QUEUE.PEEK name [COUNT count] */
void hf_run_queue_peek(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    uint64_t count = 1;
    struct hf_named_queue queue;
    if (!hf_take_count_option(&arguments, &count) ||
        !hf_call_open_queue(call, HF_QUEUE_TO_LOOK, &queue))
        return;
    hf_call_close_queue(call, &queue); /* The leases that it ended stay so. */
    show_some(call, count);
}

/* What a command does with a lease, given the duration that came with it. */
typedef void lease_action(struct hf_backlog *backlog, struct hf_lease lease, uint64_t ms);

static void answer(struct hf_call *call, struct hf_receipt_parts receipt, lease_action *act,
                   uint64_t ms)
{
    struct hf_named_queue queue;
    if (!hf_call_open_queue(call, HF_QUEUE_TO_ANSWER, &queue))
        return;
    struct hf_lease lease;
    if (hf_leases_find(&queue.backlog, receipt, &lease))
        act(&queue.backlog, lease, ms);
    else
        hf_reply_error(call->reply, HF_CONFLICT,
                       "CONFLICT the receipt is stale: its lease has lapsed or was ended, or it is "
                       "not of this queue");
    hf_reply_simple(call->reply, "OK");
    hf_call_close_queue(call, &queue);
}

static void ack(struct hf_backlog *backlog, struct hf_lease lease, uint64_t ms)
{
    (void)ms;
    hf_leases_ack(backlog, lease);
}

/* QUEUE.ACK name receipt */
void hf_run_queue_ack(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    struct hf_receipt_parts receipt;
    if (take_receipt(&arguments, &receipt))
        answer(call, receipt, ack, 0);
}

/* QUEUE.NACK name receipt [DELAY ms] */
void hf_run_queue_nack(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    struct hf_receipt_parts receipt;
    uint64_t delay_ms;
    if (take_receipt(&arguments, &receipt) && hf_take_delay_option(&arguments, &delay_ms))
        answer(call, receipt, hf_leases_nack, delay_ms);
}

/* QUEUE.EXTEND name receipt lease-ms */
void hf_run_queue_extend(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    struct hf_receipt_parts receipt;
    uint64_t lease_ms;
    if (take_receipt(&arguments, &receipt) && hf_take_queue_lease(&arguments, &lease_ms))
        answer(call, receipt, hf_leases_extend, lease_ms);
}

/* QUEUE.ACKMANY name receipt... */
void hf_run_queue_ackmany(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    struct hf_named_queue queue;
    if (!hf_check_queue_batch(&arguments) || !hf_call_open_queue(call, HF_QUEUE_TO_ANSWER, &queue))
        return;
    hf_reply_array(call->reply, arguments.end - arguments.at);
    struct hf_receipt_parts receipt;
    while (hf_arguments_go_on(&arguments) && take_receipt(&arguments, &receipt)) {
        struct hf_lease lease;
        bool is_held = hf_leases_find(&queue.backlog, receipt, &lease);
        if (is_held)
            hf_leases_ack(&queue.backlog, lease);
        hf_reply_integer(call->reply, is_held);
    }
    hf_call_close_queue(call, &queue);
}
