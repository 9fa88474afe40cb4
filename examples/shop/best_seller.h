/* The product that has sold most. Every page shows it, and it is cached for all app servers. */
#ifndef SHOP_BEST_SELLER_H
#define SHOP_BEST_SELLER_H

#include <holdfast/holdfast.h>

#include "catalog.h"

/* Makes the shop's cache a space, whose keys holdfast may evict to make room for sessions.
 * If it is one already, its policy is the operator's and stays. */
enum hf_status best_seller_set_up(struct hf_client *store, struct hf_error *err);

/* NULL if nothing has been sold, or there is no telling just now. */
const struct product *best_seller(struct hf_client *store);

#endif
