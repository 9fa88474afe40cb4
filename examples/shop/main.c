/* shop: one stateless app server. See README.md. */
#include <getopt.h>
#include <stdio.h>

#include <curl/curl.h>
#include <sodium.h>

#include "accounts.h"
#include "best_seller.h"
#include "pages.h"
#include "recommendations.h"

static int usage(FILE *out, int status)
{
    fputs("usage: shop --name NAME --listen IPV4:PORT --store URL --recommender HOST:PORT\n"
          "URL lists holdfast's members, as in holdfast://127.0.0.1:7379,127.0.0.1:7380\n",
          out);
    return status;
}

static bool run(struct shop *shop, const char *address, const char *store_url)
{
    /* One handle serves every thread. */
    struct hf_error err;
    enum hf_status status = hf_client_open(store_url, NULL, &shop->store, &err);
    if (status == HF_OK)
        status = recommendations_create_pipeline(&shop->recommending, &err);
    if (status == HF_OK)
        status = accounts_create_limit(&shop->hashing, &err);
    if (status != HF_OK)
        fprintf(stderr, "%s\n", err.message);
    else if (best_seller_set_up(shop->store, &err) != HF_OK) /* The shop can serve without. */
        fprintf(stderr, "cannot make the cache a space: %s\n", err.message);

    bool served = status == HF_OK && web_serve(address, pages_serve, shop);
    hf_pipeline_free(shop->hashing);
    hf_pipeline_free(shop->recommending);
    hf_client_close(shop->store);
    return served;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"name", required_argument, NULL, 'n'},  {"listen", required_argument, NULL, 'l'},
        {"store", required_argument, NULL, 's'}, {"recommender", required_argument, NULL, 'r'},
        {"help", no_argument, NULL, 'h'},        {0},
    };
    struct shop shop = {0};
    const char *address = NULL, *store_url = NULL;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'n': shop.name = optarg; break;
        case 'l': address = optarg; break;
        case 's': store_url = optarg; break;
        case 'r': shop.recommender = optarg; break;
        case 'h': return usage(stdout, 0);
        default: return usage(stderr, 2);
        }
    }
    if (optind < argc || !shop.name || !address || !store_url || !shop.recommender)
        return usage(stderr, 2);

    if (sodium_init() < 0 || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        fputs("cannot set up libsodium and libcurl\n", stderr);
        return 1;
    }
    bool served = run(&shop, address, store_url);
    curl_global_cleanup();
    return served ? 0 : 1;
}
