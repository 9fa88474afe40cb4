/* shop-recommender: a separate service, there to be stopped or killed. GET /ID,ID,... names what
 * is in a cart, and the answer names three other products in the same way. */
#include <stdio.h>
#include <string.h>

#include "catalog.h"
#include "web.h"

/* Suggests the neighbours on the shelf of the last product that is in the cart. */
static void recommend(void *context, struct web_exchange *exchange)
{
    (void)context;
    const char *cart = web_path(exchange);
    size_t last = 0;
    for (size_t i = 0; i < CATALOG_SIZE; i++)
        if (strstr(cart, catalog[i].id))
            last = i;

    char answer[128] = "";
    int size = 0, count = 0;
    for (size_t step = 1; step <= CATALOG_SIZE && count < 3; step++) {
        const char *id = catalog[(last + step) % CATALOG_SIZE].id;
        if (!strstr(cart, id))
            size += snprintf(answer + size, sizeof(answer) - size, "%s%s", count++ ? "," : "", id);
    }
    web_reply(exchange, MHD_HTTP_OK, "text/plain", answer);
}

int main(int argc, char **argv)
{
    if (argc != 3 || strcmp(argv[1], "--listen") != 0) {
        fputs("usage: shop-recommender --listen IPV4:PORT\n", stderr);
        return 2;
    }
    return web_serve(argv[2], recommend, NULL) ? 0 : 1;
}
