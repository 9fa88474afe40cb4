/* The library's URL, which is the input. Nothing is looked up or dialled. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/settings.h"
#include "tests/fuzz/target.h"

static enum hf_status load(const char *url, struct hf_settings *settings)
{
    struct hf_error err;
    *settings = (struct hf_settings){0};
    enum hf_status status = hf_settings_load(
        url, &(struct hf_client_options){.size = sizeof(struct hf_client_options)}, settings, &err);
    if (status != HF_OK)
        fuzz_check_message(&err);
    return status;
}

static void put_url(struct hf_buffer *out, const struct hf_settings *settings)
{
    const struct hf_secret *password = &settings->credentials.password;
    hf_buffer_printf(out, "holdfast://:");
    for (size_t i = 0; i < password->size; i++)
        hf_buffer_printf(out, "%%%02x", (unsigned char)password->bytes[i]);
    for (size_t i = 0; i < settings->member_count; i++) {
        hf_put_u8(out, i == 0 ? '@' : ',');
        for (const char *at = settings->members[i].text; *at != '\0'; at++)
            hf_buffer_printf(out, *at == '%' ? "%c25" : "%c", *at);
    }
    hf_buffer_printf(out, "?timeout=%" PRIu64 "ms&connections=%" PRIu64 "&cache=%" PRIu64 "%c",
                     settings->timeout_ms, settings->connections, settings->cache_bytes, '\0');
}

/* What it means can be written as a URL that means the same. */
static bool run(void *state, struct hf_slice input)
{
    (void)state;
    char *url = fuzz_copy_as_text(input);
    struct hf_settings settings;
    bool accepted = load(url, &settings) == HF_OK;
    free(url);
    if (!accepted)
        return false;
    HF_ASSERT(settings.member_count > 0 && settings.timeout_ms > 0 && settings.connections > 0);

    struct hf_buffer once = {0};
    struct hf_buffer twice = {0};
    put_url(&once, &settings);
    HF_ASSERT(load(hf_buffer_data(&once), &settings) == HF_OK);
    put_url(&twice, &settings);
    HF_ASSERT(hf_slice_equal(hf_buffer_view(&once), hf_buffer_view(&twice)));
    hf_buffer_free(&once);
    hf_buffer_free(&twice);
    return true;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    static const char *const texts[] = {
        "one.example:1, 127.0.0.1:2",
        "holdfast://:p%40ss@One.example,[::1],[fe80::1%25lo]:2/?timeout=1m30s&silence=250%20ms",
        "holdfast://a:1?connections=8&listed_only=yes&cache=2MiB&cache_lag=100ms&cache_ttl=1h",
    };
    fuzz_sow_texts(seeds, texts, HF_COUNT_OF(texts));
}

const struct fuzz_target fuzz_url = {"url", 20000, .sow = sow, .run = run};
