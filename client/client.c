#include "client/client.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "client/feed.h"
#include "client/op/options.h"
#include "client/resilience/cache.h"

enum {
    POLICY_LIMIT = 15
};

_Static_assert(sizeof((struct hf_address){0}.text) <= HF_ADDRESS_TEXT_SIZE, "an address fits");

const char *hf_release(void)
{
    return HF_RELEASE;
}

/* This tells a child from its parent with neither a system call nor a global handler. */
static enum hf_status mark_process(struct hf_client *client, struct hf_error *err)
{
    bool *mark =
        mmap(NULL, sizeof(*mark), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mark == MAP_FAILED)
        return hf_fail_errno(err, HF_IO, "map a page");
    *mark = true;
    client->is_own_process = mark;
    if (madvise(mark, sizeof(*mark), MADV_WIPEONFORK) != 0)
        return hf_fail_errno(err, HF_IO, "keep a page from forked children");
    return HF_OK;
}

enum hf_status hf_client_check_process(const struct hf_client *client, struct hf_error *err)
{
    if (*client->is_own_process)
        return HF_OK;
    return hf_fail(err, HF_INVALID,
                   "the client was opened before fork(): open another in this process");
}

/* Retries alone. A breaker would count a failover's second of failures, and then refuse calls after
 * the group is back. The budget lets a full hf_async ride one out. */
static enum hf_status create_retry(const struct hf_policy_options *common, struct hf_policy **retry,
                                   struct hf_error *err)
{
    const struct hf_retry_options options = {
        .size = sizeof(options),
        .max_attempts = HF_UNLIMITED,
        .delay_ms = 10,
        .max_delay_ms = 200,
        .budget = 20000,
        .budget_percent = 20,
        .budget_per_second = 1000,
    };
    return hf_retry_create(&options, common, retry, err);
}

static enum hf_status create_cache(struct hf_client *client, const struct hf_policy_options *common,
                                   struct hf_error *err)
{
    const struct hf_cache_options options = {
        .size = sizeof(options),
        .max_entries = UINT32_MAX - 1, /* The bytes bound it. */
        .max_bytes = client->settings.cache_bytes,
        .ttl_ms = client->settings.cache_ttl_ms,
    };
    enum hf_status status = hf_cache_create(&options, common, &client->cache, err);
    if (status == HF_OK)
        hf_cache_serve_until(client->cache, 0);
    return status;
}

static enum hf_status check_policies(const struct hf_client_options *options, struct hf_error *err)
{
    if (options->policy_count > (options->policies == NULL ? 0 : POLICY_LIMIT))
        return hf_fail(err, HF_INVALID, "policy_count is %zu: give an array of up to %d policies",
                       options->policy_count, POLICY_LIMIT);
    for (size_t i = 0; i < options->policy_count; i++) {
        if (options->policies[i] == NULL)
            return hf_fail(err, HF_INVALID, "policies[%zu] is NULL", i);
        if (hf_policy_is_cache(options->policies[i]))
            return hf_fail(err, HF_INVALID,
                           "policies[%zu] is a cache, which no member would invalidate: set "
                           "cache_bytes instead",
                           i);
    }
    return HF_OK;
}

static enum hf_status create_pipeline(struct hf_client *client,
                                      const struct hf_client_options *options, struct hf_error *err)
{
    const struct hf_policy_options common = {
        .size = sizeof(common), .context = options->event_context, .on_event = options->on_event};
    struct hf_policy *retry = NULL;
    enum hf_status status = check_policies(options, err);
    if (status == HF_OK && client->settings.cache_bytes != 0)
        status = create_cache(client, &common, err);
    if (status == HF_OK && options->policies == NULL)
        status = create_retry(&common, &retry, err);
    if (status != HF_OK)
        return status;

    struct hf_policy *policies[POLICY_LIMIT + 1];
    size_t count = 0;
    if (client->cache != NULL)
        policies[count++] = client->cache;
    if (retry != NULL)
        policies[count++] = retry;
    for (size_t i = 0; options->policies != NULL && i < options->policy_count; i++)
        policies[count++] = options->policies[i];
    status = hf_pipeline_create(policies, count, &client->pipeline, err);
    hf_policy_free(retry);
    return status;
}

static void forget(struct hf_client *client)
{
    explicit_bzero(client, sizeof(*client)); /* It holds the password and the secret. */
    free(client);
}

static enum hf_status start(struct hf_client *client, const struct hf_client_options *options,
                            struct hf_error *err)
{
    hf_roster_init(&client->roster, &client->settings);
    hf_tags_init(&client->tags);
    for (size_t i = 0; i < HF_POOL_KIND_COUNT; i++)
        hf_pool_init(&client->pools[i], client->settings.connections);

    enum hf_status status = mark_process(client, err);
    if (status == HF_OK && client->settings.tls.is_on)
        status = hf_tls_settings_load(&client->settings.tls, &client->tls, err);
    if (status == HF_OK)
        status = create_pipeline(client, options, err);
    if (status == HF_OK && client->cache != NULL)
        status = hf_feed_start(client, &client->feed, err);
    return status;
}

enum hf_status hf_client_open(const char *url, const struct hf_client_options *options,
                              struct hf_client **client, struct hf_error *err)
{
    *client = NULL;
    struct hf_client *made = hf_alloc(sizeof(*made));
    struct hf_client_options known;
    enum hf_status status = hf_client_options_read(options, &known, err);
    if (status == HF_OK)
        status = hf_settings_load(url, &known, &made->settings, err);
    if (status != HF_OK) {
        forget(made);
        return status;
    }
    status = start(made, &known, err);
    if (status == HF_OK)
        *client = made;
    else
        hf_client_close(made);
    return status;
}

static void stop(struct hf_client *client)
{
    hf_feed_stop(client->feed);
    hf_pipeline_free(client->pipeline);
    hf_policy_free(client->cache);
    for (size_t i = 0; i < HF_POOL_KIND_COUNT; i++)
        hf_pool_destroy(&client->pools[i]);
    hf_tags_destroy(&client->tags);
    hf_roster_destroy(&client->roster);
    hf_tls_free(client->tls);
}

void hf_client_close(struct hf_client *client)
{
    if (client == NULL)
        return;
    if (client->is_own_process == NULL || *client->is_own_process) {
        stop(client);
    } else {
        for (size_t i = 0; i < HF_POOL_KIND_COUNT; i++)
            hf_pool_abandon(&client->pools[i]);
    }
    if (client->is_own_process != NULL)
        munmap((void *)client->is_own_process, sizeof(bool));
    forget(client);
}

bool hf_client_primary(struct hf_client *client, char address[HF_ADDRESS_TEXT_SIZE])
{
    struct hf_address primary = {0};
    bool known = *client->is_own_process && hf_roster_primary(&client->roster, &primary);
    memcpy(address, primary.text, strlen(primary.text) + 1);
    return known;
}
