/* What app servers and workers agree on. An order is a message in the queue, such as
 *     {"id": "5f0c…", "user": "ishmael", "items": {"rope": 2}} */
#ifndef SHOP_ORDERS_H
#define SHOP_ORDERS_H

#define ORDER_QUEUE "shop:orders"

/* Workers write these keys. The first is followed by an order's id, and holds the order. The second
 * is followed by a product's, and counts. */
#define SHIPPED_PREFIX "shop:shipped:"
#define SOLD_PREFIX "shop:sold:"

#endif
