#include "server/queues/leases.h"

#include <xxhash.h>

/* A message that has never been taken has no record, which reads as no attempts. */
static struct hf_lease load(struct hf_backlog *backlog, uint64_t number)
{
    struct hf_lease lease = {.receipt.number = number};
    struct hf_reader record;
    if (!hf_records_find(&backlog->deliveries, HF_RECORD_DELIVERY, number, &record))
        return lease;
    lease.side = hf_take_u8(&record) != 0 ? HF_SIDE_DEAD : HF_SIDE_LIVE;
    lease.attempt_count = hf_take_number(&record);
    lease.ready_ms = hf_take_number(&record);
    lease.end_ms = hf_take_number(&record);
    lease.receipt.token = hf_take_u64(&record);
    hf_records_expect(&backlog->deliveries, !record.overrun && record.rest.size == 0);
    return lease;
}

static void save(struct hf_backlog *backlog, const struct hf_lease *lease)
{
    struct hf_buffer *record = hf_records_draft(&backlog->deliveries);
    hf_put_u8(record, lease->side == HF_SIDE_DEAD);
    hf_put_number(record, lease->attempt_count);
    hf_put_number(record, lease->ready_ms);
    hf_put_number(record, lease->end_ms);
    hf_put_u64(record, lease->receipt.token);
    hf_records_put(&backlog->deliveries, HF_RECORD_DELIVERY, lease->receipt.number);
}

static void start(struct hf_backlog *backlog, struct hf_lease *lease, uint64_t lease_ms)
{
    lease->end_ms = backlog->now_ms + lease_ms;
    save(backlog, lease);
    hf_timetable_add(hf_backlog_leased(backlog, lease->side),
                     (struct hf_queue_place){lease->end_ms, lease->receipt.number});
}

static void stop(struct hf_backlog *backlog, const struct hf_lease *lease)
{
    hf_timetable_remove(hf_backlog_leased(backlog, lease->side),
                        (struct hf_queue_place){lease->end_ms, lease->receipt.number});
}

/* The entry tells it from a delivery that a failover lost, or one of a deleted queue. The name
 * tells it from another queue's in the same entry. */
static uint64_t draw_token(struct hf_backlog *backlog)
{
    struct hf_position position = hf_txn_position(backlog->txn);
    const uint64_t numbers[] = {position.epoch, position.index, ++backlog->header.delivery_count};
    return XXH3_64bits_withSeed(numbers, sizeof(numbers),
                                XXH3_64bits(backlog->name.data, backlog->name.size));
}

struct hf_lease hf_leases_grant(struct hf_backlog *backlog, enum hf_side side,
                                const struct hf_ready *ready, uint64_t lease_ms)
{
    uint64_t number = ready->place.number;
    struct hf_lease lease = {
        .receipt = {number, draw_token(backlog)},
        .attempt_count = 1 + (ready->is_in_line ? 0 : hf_leases_attempt_count(backlog, number)),
        .side = side,
        .ready_ms = ready->place.time_ms,
    };
    backlog->header.redelivery_count += side == HF_SIDE_LIVE && lease.attempt_count > 1;
    start(backlog, &lease, lease_ms);
    return lease;
}

bool hf_leases_find(struct hf_backlog *backlog, struct hf_receipt_parts receipt,
                    struct hf_lease *lease)
{
    *lease = load(backlog, receipt.number);
    return lease->end_ms > backlog->now_ms && lease->receipt.token == receipt.token;
}

void hf_leases_ack(struct hf_backlog *backlog, struct hf_lease lease)
{
    stop(backlog, &lease);
    hf_messages_remove(backlog, lease.receipt.number, true);
}

void hf_leases_nack(struct hf_backlog *backlog, struct hf_lease lease, uint64_t delay_ms)
{
    stop(backlog, &lease);
    uint64_t max_attempts = backlog->header.settings.max_attempts;
    if (lease.side == HF_SIDE_LIVE && max_attempts != 0 && lease.attempt_count >= max_attempts) {
        lease.side = HF_SIDE_DEAD;
        lease.ready_ms = hf_min(lease.end_ms, backlog->now_ms);
        backlog->header.dead_letter_count++;
    } else if (delay_ms > 0) {
        lease.ready_ms = backlog->now_ms + delay_ms;
    }
    lease.end_ms = 0;
    save(backlog, &lease);
    hf_timetable_add(hf_backlog_waiting(backlog, lease.side),
                     (struct hf_queue_place){lease.ready_ms, lease.receipt.number});
}

void hf_leases_extend(struct hf_backlog *backlog, struct hf_lease lease, uint64_t lease_ms)
{
    stop(backlog, &lease);
    start(backlog, &lease, lease_ms);
}

void hf_leases_settle(struct hf_backlog *backlog, size_t budget)
{
    for (size_t side = 0; side < HF_SIDE_COUNT; side++) {
        const struct hf_timetable *leased = &backlog->header.leased[side];
        for (size_t i = 0; i < budget && hf_timetable_is_due(leased, backlog->now_ms) &&
                           hf_backlog_is_sound(backlog);
             i++)
            hf_leases_nack(backlog, load(backlog, leased->first.number), 0);
    }
}

uint64_t hf_leases_attempt_count(struct hf_backlog *backlog, uint64_t number)
{
    return load(backlog, number).attempt_count;
}

void hf_leases_redrive(struct hf_backlog *backlog, uint64_t number)
{
    hf_records_delete(&backlog->deliveries, HF_RECORD_DELIVERY, number);
    hf_timetable_add(hf_backlog_waiting(backlog, HF_SIDE_LIVE),
                     (struct hf_queue_place){backlog->now_ms, number});
}
