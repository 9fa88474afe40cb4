/* What became of each order in the queue, judged against docs/queues.md.
 *
 * Ids and receipts are always checked. The rest is promised only while nothing acknowledged can
 * have been lost: until a run's first write in async mode, or its first force. */
#pragma once

#include "connection.h"

enum {
    ORDER_LIMIT = 200,
    DELIVERY_LIMIT = 2000,
    ORDER_TEXT_SIZE = 64
};

/* A time of 0 means that it has not happened. */
struct order {
    char id[ORDER_TEXT_SIZE];
    uint64_t put_began_us;
    uint64_t put_done_us;
    bool was_refused;
    uint64_t first_attempt_us; /* When a worker got that one. */
    uint64_t acked_us;
    bool was_delivered;
};

struct delivery {
    struct order *order;
    char receipt[ORDER_TEXT_SIZE];
    uint64_t attempt;
    uint64_t done_us;
};

/* An order's body is its number here. */
struct orders {
    const struct world *world;
    struct order at[ORDER_LIMIT];
    size_t count;
    struct delivery deliveries[DELIVERY_LIMIT];
    size_t delivery_count;
};

/* Each takes the reply to a request that began at `began_us`. */
void orders_on_put(struct orders *orders, struct order *order, const struct reply *reply);
const struct delivery *orders_on_delivery(struct orders *orders, uint64_t began_us,
                                          const struct reply *reply);
void orders_on_ack(struct orders *orders, uint64_t began_us, const struct delivery *delivery);

/* Whether an order that was acknowledged to its producer, and cannot be lost, awaits delivery. */
bool orders_are_outstanding(const struct orders *orders);
