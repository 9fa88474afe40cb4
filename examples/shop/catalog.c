#include "catalog.h"

#include <string.h>

const struct product catalog[CATALOG_SIZE] = {
    {"anchor", "Anchor", "Holds in any failover", 120},
    {"ring", "Life ring", "For when things go down", 45},
    {"compass", "Compass", "Always finds the primary", 64},
    {"lantern", "Storm lantern", "Stays lit in a partition", 38},
    {"rope", "Coil of rope", "Three strands, in sync", 22},
    {"bell", "Ship's bell", "Rings exactly once", 86},
    {"wheel", "Oak wheel", "One helmsman at a time", 210},
    {"mug", "Enamel mug", "For the night watch", 14},
};

const struct product *catalog_find(const char *id)
{
    for (size_t i = 0; i < CATALOG_SIZE; i++)
        if (strcmp(catalog[i].id, id) == 0)
            return &catalog[i];
    return NULL;
}
