#include "recommendations.h"

#include <stdio.h>
#include <stdlib.h>

#include <curl/curl.h>

#include "cart.h"

struct request {
    char url[512];
    struct recommendations answer;
};

static void log_breaker(void *context, const struct hf_policy_event *event)
{
    (void)context;
    if (event->kind == HF_ON_BREAKER_OPENED)
        fprintf(stderr, "the breaker opened: %s\n", event->message);
    else if (event->kind == HF_ON_BREAKER_CLOSED)
        fputs("the breaker closed\n", stderr);
}

enum hf_status recommendations_create_pipeline(struct hf_pipeline **pipeline, struct hf_error *err)
{
    struct hf_breaker_options breaker = {
        .size = sizeof(breaker), .min_calls = 2, .open_ms = 5000, .trials = 1};
    struct hf_policy_options logged = {.size = sizeof(logged), .on_event = log_breaker};
    struct hf_timeout_options timeout = {.size = sizeof(timeout), .timeout_ms = 300};

    /* Outermost first: a timeout counts against the breaker, and the fallback answers for both. */
    struct hf_policy *policies[3] = {NULL};
    enum hf_status status = hf_fallback_create(NULL, NULL, &policies[0], err);
    if (status == HF_OK)
        status = hf_breaker_create(&breaker, &logged, &policies[1], err);
    if (status == HF_OK)
        status = hf_timeout_create(&timeout, NULL, &policies[2], err);
    if (status == HF_OK)
        status = hf_pipeline_create(policies, 3, pipeline, err);
    for (size_t i = 0; i < 3; i++)
        hf_policy_free(policies[i]); /* The pipeline keeps them. */
    return status;
}

/* `body` starts as zeroes. What does not fit before its last byte is dropped. */
static CURLcode fetch(const char *url, long timeout_ms, char *body, size_t size)
{
    FILE *out = fmemopen(body, size - 1, "w");
    CURL *curl = curl_easy_init();
    if (!out || !curl)
        abort(); /* Out of memory. */
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, out);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_cleanup(curl);
    fclose(out);
    return code;
}

static enum hf_status ask_service(void *context, struct hf_attempt *attempt, void **result,
                                  struct hf_error *err)
{
    (void)result;
    struct request *request = context;
    char body[256] = "";
    CURLcode code = fetch(request->url, (long)attempt->left_ms, body, sizeof(body));
    if (code != CURLE_OK) {
        snprintf(err->message, sizeof(err->message), "%s", curl_easy_strerror(code));
        return HF_UNAVAILABLE;
    }

    struct recommendations *answer = &request->answer;
    for (char *rest = body; rest && answer->count < MAX_RECOMMENDATIONS;) {
        const struct product *product = catalog_find(strsep(&rest, ","));
        if (product)
            answer->products[answer->count++] = product;
    }
    return HF_OK;
}

static bool use_fixed_list(void *context, enum hf_status status, void **result)
{
    (void)result;
    struct request *request = context;
    request->answer = (struct recommendations){
        .products = {catalog_find("anchor"), catalog_find("rope"), catalog_find("mug")},
        .count = 3,
        .fallback = status == HF_REFUSED ? "breaker open" : "no answer"};
    return true;
}

struct recommendations recommendations_for(struct hf_pipeline *pipeline, const char *address,
                                           const struct hf_session *session)
{
    struct request request = {.answer.fallback = ""};
    char *url = request.url;
    int size = snprintf(url, sizeof(request.url), "http://%.300s/", address);
    for (size_t i = 0; i < CATALOG_SIZE; i++)
        if (cart_quantity(session, &catalog[i]) > 0)
            size += snprintf(url + size, sizeof(request.url) - size, "%s,", catalog[i].id);

    struct hf_work work = {.size = sizeof(work),
                           .effect = HF_WORK_READS,
                           .context = &request,
                           .run = ask_service,
                           .fallback = use_fixed_list};
    hf_pipeline_run(pipeline, &work, NULL, NULL); /* The fallback covers every failure. */
    return request.answer;
}
