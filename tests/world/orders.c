#include "orders.h"

#include <inttypes.h>

#include "base/parse.h"

static bool nothing_is_lost(const struct orders *orders)
{
    return orders->world->terms.async_turn == 0 && orders->world->terms.fork_turn == 0;
}

static bool precedes(uint64_t happened_us, uint64_t began_us)
{
    return happened_us != 0 && happened_us < began_us;
}

static void copy_text(char to[ORDER_TEXT_SIZE], struct hf_slice text)
{
    snprintf(to, ORDER_TEXT_SIZE, "%.*s", (int)text.size, text.data);
}

static void learn_id(struct orders *orders, struct order *order, struct hf_slice id)
{
    for (const struct order *each = orders->at; each < orders->at + orders->count; each++) {
        bool has_it = hf_slice_equal(hf_slice_of_text(each->id), id);
        if (each != order && has_it)
            os_fail("orders %td and %td have the same id", each - orders->at, order - orders->at);
        if (each == order && !has_it && each->id[0] != '\0')
            os_fail("order %td was put twice", order - orders->at);
    }
    copy_text(order->id, id);
}

static void check_refusal(const struct orders *orders, const struct order *order)
{
    if (order->was_refused && order->was_delivered)
        os_fail("order %td was delivered, though its put was refused", order - orders->at);
}

void orders_on_put(struct orders *orders, struct order *order, const struct reply *reply)
{
    order->was_refused = reply->status != HF_OK && reply->status != HF_OUTCOME_UNKNOWN;
    check_refusal(orders, order);
    if (reply->status != HF_OK)
        return;
    order->put_done_us = os.now_us;
    learn_id(orders, order, reply->strings[0]);
}

static void check_against_deliveries(const struct orders *orders, const struct delivery *delivery,
                                     uint64_t began_us)
{
    for (const struct delivery *each = orders->deliveries; each < delivery; each++) {
        if (strcmp(each->receipt, delivery->receipt) == 0)
            os_fail("receipt %s was issued twice", each->receipt);
        if (each->order == delivery->order && nothing_is_lost(orders) &&
            (each->attempt == delivery->attempt ||
             (each->attempt > delivery->attempt && precedes(each->done_us, began_us))))
            os_fail("order %td had attempt %" PRIu64 " after attempt %" PRIu64,
                    each->order - orders->at, delivery->attempt, each->attempt);
    }
}

static void check_turn(const struct orders *orders, const struct order *order, uint64_t began_us)
{
    for (const struct order *each = orders->at; each < orders->at + orders->count; each++) {
        if (precedes(order->put_done_us, each->put_began_us) &&
            precedes(each->first_attempt_us, began_us))
            os_fail("order %td overtook order %td", each - orders->at, order - orders->at);
    }
}

const struct delivery *orders_on_delivery(struct orders *orders, uint64_t began_us,
                                          const struct reply *reply)
{
    uint64_t number;
    if (!hf_parse_u64(reply->strings[1], &number) || number >= orders->count)
        os_fail("a take gave an order that nobody put");
    HF_ASSERT(orders->delivery_count < DELIVERY_LIMIT);
    struct order *order = &orders->at[number];
    struct delivery *delivery = &orders->deliveries[orders->delivery_count++];
    *delivery = (struct delivery){.order = order, .attempt = reply->integer, .done_us = os.now_us};
    copy_text(delivery->receipt, reply->strings[2]);
    order->was_delivered = true;
    count(delivery->attempt == 1 ? TALLY_DELIVERIES : TALLY_REDELIVERIES);

    learn_id(orders, order, reply->strings[0]);
    check_refusal(orders, order);
    check_against_deliveries(orders, delivery, began_us);
    if (!nothing_is_lost(orders))
        return delivery;
    if (precedes(order->acked_us, began_us))
        os_fail("order %" PRIu64 " was delivered after it was acknowledged", number);
    if (delivery->attempt == 1) {
        order->first_attempt_us = os.now_us;
        check_turn(orders, order, began_us);
    }
    return delivery;
}

void orders_on_ack(struct orders *orders, uint64_t began_us, const struct delivery *delivery)
{
    delivery->order->acked_us = os.now_us;
    for (size_t i = 0; i < orders->delivery_count && nothing_is_lost(orders); i++) {
        const struct delivery *each = &orders->deliveries[i];
        if (each->order == delivery->order && each->attempt > delivery->attempt &&
            precedes(each->done_us, began_us))
            os_fail("the stale receipt %s was accepted", delivery->receipt);
    }
}

bool orders_are_outstanding(const struct orders *orders)
{
    for (size_t i = 0; i < orders->count && nothing_is_lost(orders); i++) {
        if (orders->at[i].put_done_us != 0 && !orders->at[i].was_delivered)
            return true;
    }
    return false;
}
