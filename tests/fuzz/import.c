/* What `holdfast import` reads: the input is its URL, the source's INFO, and a skipped key. */
#include "client/import/survey.h"
#include "client/import/tally.h"
#include "client/import/url.h"
#include "tests/fuzz/target.h"

static void put_encoded(struct hf_buffer *out, const struct hf_secret *secret, char end)
{
    for (size_t i = 0; i < secret->size; i++)
        hf_buffer_printf(out, "%%%02x", (unsigned char)secret->bytes[i]);
    hf_put_u8(out, (uint8_t)end);
}

/* What it means can be written as a URL that means the same. */
static bool run_url(struct hf_slice input)
{
    struct source_url url;
    struct source_url again;
    struct hf_error err;
    if (source_url_parse(input, &url, &err) != HF_OK) {
        fuzz_check_message(&err);
        return false;
    }
    HF_ASSERT(url.database >= ALL_DATABASES && url.database < HF_DATABASE_COUNT);
    struct hf_buffer text = {0};
    hf_buffer_printf(&text, "redis://");
    put_encoded(&text, &url.user, ':');
    put_encoded(&text, &url.password, '@');
    hf_buffer_printf(&text, "%s", url.address.text);
    HF_ASSERT(source_url_parse(hf_buffer_view(&text), &again, &err) == HF_OK);
    HF_ASSERT(hf_address_equal(&url.address, &again.address) &&
              hf_slice_equal(hf_secret_view(&url.user), hf_secret_view(&again.user)) &&
              hf_slice_equal(hf_secret_view(&url.password), hf_secret_view(&again.password)));
    hf_buffer_free(&text);
    return true;
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    struct tally tally = {0};
    tally_skip(&tally, SKIP_LIST, 0, input);
    const struct example *example = &tally.skipped[SKIP_LIST].examples[0];
    HF_ASSERT((example->size == 0) == (input.size == 0) && example->size < sizeof(example->bytes));

    struct survey survey = {0};
    survey_read(&survey, input);
    return run_url(input) || survey.kind != SOURCE_UNKNOWN;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    static const char *const texts[] = {
        "redis://one.example",
        "valkey://reader:p%40ss@[::1]:6380/15",
        "# Server\r\nredis_mode:standalone\r\nrun_id:5d1c\r\nloading:0\r\n",
        "server_mode:cluster\ncmdstat_swapdb:calls=2\ndb0:keys=3,subexpiry=1\ndb20:keys=1",
    };
    fuzz_sow_texts(seeds, texts, HF_COUNT_OF(texts));
}

const struct fuzz_target fuzz_import = {"import", 20000, .sow = sow, .run = run};
