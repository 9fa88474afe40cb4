/* WAIT and WAITAOF: on how many disks the connection's last write is. The client's member knows
 * which entry that was, and the primary knows who has synced it. */
#include "base/parse.h"
#include "proto/topic.h"
#include "server/commands/call.h"
#include "server/commands/handlers.h"

/* Nothing wakes a request when a secondary syncs, so it looks again after one of these. */
enum {
    BRIEF_PAUSE_MS = 1,
    LONG_PAUSE_MS = 50, /* While too few secondaries are up. */
};

struct question {
    struct hf_position write;
    bool tells_primary; /* WAITAOF does. */
    bool needs_primary;
    uint64_t secondary_count;
};

static void answer(struct hf_call *call, struct question question)
{
    struct hf_standing standing = {0};
    call->host->describe(call->host->context, &standing);
    /* An async write may have been lost in a failover, and then no wait helps. */
    bool exists = call->host->has_entry(call->host->context, question.write);
    bool on_primary = exists && standing.synced_index >= question.write.index;
    size_t count = 0;
    for (size_t i = 0; exists && i < standing.secondary_count; i++)
        count += standing.secondaries[i].synced_index >= question.write.index;

    if (question.tells_primary) {
        hf_reply_array(call->reply, 2);
        hf_reply_integer(call->reply, on_primary);
    }
    hf_reply_integer(call->reply, (int64_t)count);
    if (!exists || (count >= question.secondary_count && (on_primary || !question.needs_primary)))
        return;
    bool is_near = question.secondary_count <= standing.secondary_count;
    call->hope =
        (struct hf_hope){.topic = hf_topic_of(HF_SHELF_END, HF_LITERAL(HF_INTERNAL_WAIT)),
                         .retry_at_ms = call->now_ms + (is_near ? BRIEF_PAUSE_MS : LONG_PAUSE_MS)};
}

/* hf:wait epoch index tells-primary needs-primary secondaries WAIT ms */
void hf_run_internal_wait(struct hf_call *call)
{
    uint64_t numbers[5];
    if (hf_read_numbers(call, 1, numbers, HF_COUNT_OF(numbers)))
        answer(call, (struct question){
                         {numbers[0], numbers[1]}, numbers[2] != 0, numbers[3] != 0, numbers[4]});
}

static void hand_on(struct hf_call *call, struct question question, uint64_t wait_ms)
{
    const uint64_t numbers[] = {question.write.epoch, question.write.index, question.tells_primary,
                                question.needs_primary, question.secondary_count};
    struct hf_slice *word = hf_call_hand_on(call, HF_INTERNAL_WAIT, HF_COUNT_OF(numbers) + 3) + 1;
    for (size_t i = 0; i < HF_COUNT_OF(numbers); i++)
        *word++ = hf_call_decimal(call, numbers[i]);
    *word++ = HF_LITERAL("WAIT");
    *word = hf_call_decimal(call, wait_ms);
}

static bool read_timeout(struct hf_call *call, uint64_t *wait_ms)
{
    int64_t timeout_ms;
    if (!hf_parse_i64(hf_word(call, call->words.count - 1), &timeout_ms))
        hf_reply_error(call->reply, HF_INVALID, "ERR timeout is not an integer or out of range");
    else if (timeout_ms < 0)
        hf_reply_error(call->reply, HF_INVALID, "ERR timeout is negative");
    else
        *wait_ms = timeout_ms == 0 ? HF_WAIT_LIMIT_MS : hf_min(timeout_ms, HF_WAIT_LIMIT_MS);
    return !hf_call_failed(call);
}

static void ask(struct hf_call *call, struct question question)
{
    uint64_t wait_ms = 0;
    if (!read_timeout(call, &wait_ms))
        return;
    if (call->txn == NULL) {
        question.write = call->login->last_write;
        hand_on(call, question, wait_ms);
        return;
    }
    /* A step cannot wait, and stands for every write before its request. */
    question.write = hf_txn_position(call->txn);
    question.write.index--;
    answer(call, question);
}

/* WAIT secondaries timeout-ms */
void hf_run_wait(struct hf_call *call)
{
    int64_t count;
    if (hf_read_integer(call, hf_word(call, 1), &count))
        ask(call, (struct question){.secondary_count = count < 0 ? 0 : (uint64_t)count});
}

/* WAITAOF 0|1 secondaries timeout-ms */
void hf_run_waitaof(struct hf_call *call)
{
    int64_t local;
    uint64_t count;
    if (!hf_read_integer_between(call, hf_word(call, 1), 0, 1, &local))
        return;
    if (!hf_parse_u64(hf_word(call, 2), &count) || count > INT64_MAX)
        hf_reply_error(call->reply, HF_INVALID, "ERR value is out of range, must be positive");
    else
        ask(call, (struct question){.tells_primary = true,
                                    .needs_primary = local == 1,
                                    .secondary_count = count});
}
