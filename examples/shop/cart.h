/* The cart: a field of the session for each product, which holds its quantity.
 *
 * libholdfast applies each of its own retries once. But HAProxy or a browser may also post a whole
 * form again, to another app server, so each change leaves a receipt in the session. */
#ifndef SHOP_CART_H
#define SHOP_CART_H

#include "catalog.h"
#include "visit.h"

#define CART_MAX_QUANTITY 99
#define CART_NONCE_SIZE 17

/* What a page puts in its forms, so that a second posting can be told from a second purchase. */
struct cart_stamp {
    long seen; /* How many changes the cart had had. */
    char nonce[CART_NONCE_SIZE];
};

struct cart_stamp cart_new_stamp(const struct hf_session *session);

long cart_quantity(const struct hf_session *session, const struct product *product);

/* Adds `delta`, 1 or -1, unless this very change was made before. HF_CONFLICT if the stamp is too
 * old to tell, and HF_TOO_LARGE past CART_MAX_QUANTITY. */
enum hf_status cart_change(struct visit *visit, const struct product *product, int delta,
                           const struct cart_stamp *stamp);

/* Empties the cart and queues its order, both or neither, unless this very form has done so before.
 * HF_CONFLICT if the cart is empty or not as its page showed it, and HF_FULL if the queue is. */
enum hf_status cart_check_out(struct visit *visit, const struct cart_stamp *stamp);

/* What has become of the session's last order, in a word; "" if there is none, or no telling. */
const char *cart_order_state(struct visit *visit);

#endif
