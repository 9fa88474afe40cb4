/* What the shop sells. */
#ifndef SHOP_CATALOG_H
#define SHOP_CATALOG_H

#define CATALOG_SIZE 8

struct product {
    const char *id; /* Also names its picture in goods.svg, and its field in a session. */
    const char *name;
    const char *blurb;
    int price_usd;
};

extern const struct product catalog[CATALOG_SIZE];

/* NULL if there is no such product. */
const struct product *catalog_find(const char *id);

#endif
