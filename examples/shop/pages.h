/* The shop's pages and forms. */
#ifndef SHOP_PAGES_H
#define SHOP_PAGES_H

#include <holdfast/holdfast.h>
#include <holdfast/resilience.h>

#include "web.h"

/* All that an app server has, shared by its threads. None of it belongs to any shopper. */
struct shop {
    const char *name;
    const char *recommender; /* HOST:PORT */
    struct hf_client *store;
    struct hf_pipeline *recommending;
    struct hf_pipeline *hashing;
};

/* A web_handler, whose context is the shop. */
void pages_serve(void *context, struct web_exchange *exchange);

#endif
