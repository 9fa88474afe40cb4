/* Recommendations from another service, which the shop can do without: libholdfast's policies
 * around a call that has nothing to do with holdfast. Thread-safe. */
#ifndef SHOP_RECOMMENDATIONS_H
#define SHOP_RECOMMENDATIONS_H

#include <holdfast/holdfast.h>
#include <holdfast/resilience.h>

#include "catalog.h"

#define MAX_RECOMMENDATIONS 3

struct recommendations {
    const struct product *products[MAX_RECOMMENDATIONS];
    size_t count;
    const char *fallback; /* Why this is the fixed list, or "" if it is not. */
};

enum hf_status recommendations_create_pipeline(struct hf_pipeline **pipeline, struct hf_error *err);

/* Asks the service at `address`, HOST:PORT, what goes with the session's cart. It cannot fail. */
struct recommendations recommendations_for(struct hf_pipeline *pipeline, const char *address,
                                           const struct hf_session *session);

#endif
