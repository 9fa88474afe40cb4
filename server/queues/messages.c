/* Messages in the line have the odd numbers and delayed ones the even, so the line has no gaps. */
#include "server/queues/messages.h"

static char *put_decimal_before(char *end, uint64_t number)
{
    do {
        *--end = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    return end;
}

/* Every put answers with one, and snprintf() is slow. */
struct hf_slice hf_message_id_text(struct hf_message_id id, char room[HF_MESSAGE_ID_SIZE])
{
    char *end = room + HF_MESSAGE_ID_SIZE;
    char *start = put_decimal_before(end, id.number);
    *--start = '-';
    start = put_decimal_before(start, id.position.index);
    *--start = '-';
    start = put_decimal_before(start, id.position.epoch);
    return hf_slice_of(start, (size_t)(end - start));
}

static uint64_t line_number(uint64_t rank)
{
    return 2 * rank + 1;
}

static uint64_t line_end(struct hf_backlog *backlog)
{
    return hf_backlog_put_count(backlog) - backlog->header.delayed_count;
}

struct hf_message_id hf_messages_put(struct hf_backlog *backlog, struct hf_slice body,
                                     uint64_t delay_ms)
{
    struct hf_message_id id = {
        .position = hf_txn_position(backlog->txn),
        .number =
            delay_ms == 0 ? line_number(line_end(backlog)) : 2 * ++backlog->header.delayed_count,
    };
    struct hf_buffer *record = hf_records_draft(&backlog->messages);
    hf_put_number(record, id.position.epoch);
    hf_put_number(record, id.position.index);
    hf_put_number(record, backlog->now_ms);
    hf_buffer_append(record, body);
    hf_records_put(&backlog->messages, HF_RECORD_MESSAGE, id.number);
    if (delay_ms > 0)
        hf_timetable_add(hf_backlog_waiting(backlog, HF_SIDE_LIVE),
                         (struct hf_queue_place){backlog->now_ms + delay_ms, id.number});
    return id;
}

struct hf_stored_message hf_stored_message_take(struct hf_reader *record, uint64_t number)
{
    struct hf_stored_message message = {.id.number = number};
    message.id.position.epoch = hf_take_number(record);
    message.id.position.index = hf_take_number(record);
    message.put_ms = hf_take_number(record);
    message.body = hf_take(record, record->rest.size);
    return message;
}

static struct hf_stored_message load(struct hf_backlog *backlog, uint64_t number)
{
    struct hf_reader record = hf_records_get(&backlog->messages, HF_RECORD_MESSAGE, number);
    struct hf_stored_message message = hf_stored_message_take(&record, number);
    hf_records_expect(&backlog->messages, !record.overrun);
    return message;
}

static uint64_t line_length(struct hf_backlog *backlog, enum hf_side side)
{
    return side == HF_SIDE_LIVE ? line_end(backlog) - backlog->header.passed_count : 0;
}

bool hf_messages_next(struct hf_backlog *backlog, enum hf_side side, struct hf_ready *next)
{
    next->is_in_line = line_length(backlog, side) > 0;
    if (next->is_in_line) {
        next->message = load(backlog, line_number(backlog->header.passed_count));
        next->place = (struct hf_queue_place){next->message.put_ms, next->message.id.number};
    }
    const struct hf_timetable *waiting = &backlog->header.waiting[side];
    bool is_due = hf_timetable_is_due(waiting, backlog->now_ms);
    if (is_due && (!next->is_in_line || hf_queue_place_is_before(waiting->first, next->place)))
        *next = (struct hf_ready){.place = waiting->first,
                                  .message = load(backlog, waiting->first.number)};
    return (is_due || next->is_in_line) && hf_backlog_is_sound(backlog);
}

bool hf_messages_pop(struct hf_backlog *backlog, enum hf_side side, struct hf_ready *next)
{
    if (!hf_messages_next(backlog, side, next))
        return false;
    if (next->is_in_line)
        backlog->header.passed_count++;
    else
        hf_timetable_remove(hf_backlog_waiting(backlog, side), next->place);
    backlog->is_header_changed = true;
    return true;
}

void hf_messages_remove(struct hf_backlog *backlog, uint64_t number, bool is_acked)
{
    hf_records_delete(&backlog->messages, HF_RECORD_MESSAGE, number);
    hf_records_delete(&backlog->deliveries, HF_RECORD_DELIVERY, number);
    ++*(is_acked ? &backlog->header.acked_count : &backlog->header.purged_count);
}

struct hf_side_counts hf_messages_count(struct hf_backlog *backlog, enum hf_side side)
{
    uint64_t due = hf_timetable_count_due(hf_backlog_waiting(backlog, side), backlog->now_ms);
    uint64_t lapsed = hf_timetable_count_due(hf_backlog_leased(backlog, side), backlog->now_ms);
    return (struct hf_side_counts){
        .ready = line_length(backlog, side) + due + lapsed,
        .delayed = backlog->header.waiting[side].count - due,
        .leased = backlog->header.leased[side].count - lapsed,
    };
}
