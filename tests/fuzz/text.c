/* The small parsers of text. Each of them gets the whole input. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parse.h"
#include "replication/core/group.h"
#include "server/commands/glob.h"
#include "server/config/values.h"
#include "server/scripts/shebang.h"
#include "tests/fuzz/target.h"

/* Just the texts that printf writes are numbers. */
static bool check_numbers(struct hf_slice bytes, const char *text)
{
    char spelt[32];
    uint64_t natural = 0;
    snprintf(spelt, sizeof(spelt), "%llu", strtoull(text, NULL, 10));
    bool is_natural = hf_parse_u64(bytes, &natural);
    HF_ASSERT(is_natural == hf_slice_equal(bytes, hf_slice_of_text(spelt)));
    HF_ASSERT(!is_natural || natural == strtoull(text, NULL, 10));

    int64_t integer = 0;
    snprintf(spelt, sizeof(spelt), "%lld", strtoll(text, NULL, 10));
    bool is_integer = hf_parse_i64(bytes, &integer);
    HF_ASSERT(is_integer == hf_slice_equal(bytes, hf_slice_of_text(spelt)));
    HF_ASSERT(!is_integer || integer == strtoll(text, NULL, 10));
    return is_natural || is_integer;
}

/* Neither letter case nor the space around it changes a quantity. */
static bool check_quantity(enum hf_status (*parse)(const char *, uint64_t *, struct hf_error *),
                           const char *text)
{
    struct hf_buffer shouted = {0};
    hf_put_u8(&shouted, ' ');
    for (const char *at = text; *at != '\0'; at++)
        hf_put_u8(&shouted, (uint8_t)toupper((unsigned char)*at));
    hf_buffer_printf(&shouted, "\r\n%c", '\0');

    uint64_t quantities[2] = {0};
    struct hf_error err;
    enum hf_status status = parse(text, &quantities[0], &err);
    HF_ASSERT(parse(hf_buffer_data(&shouted), &quantities[1], NULL) == status);
    HF_ASSERT(quantities[0] == quantities[1] && quantities[0] <= INT64_MAX);
    if (status != HF_OK)
        fuzz_check_message(&err);
    hf_buffer_free(&shouted);
    return status == HF_OK;
}

static enum hf_status parse_amount(const char *text, uint64_t *amount, struct hf_error *err)
{
    return hf_parse_amount(hf_slice_of_text(text), amount, err);
}

/* Gives a mix of both parts, for check_quantity() to compare. */
static enum hf_status parse_rate(const char *text, uint64_t *mix, struct hf_error *err)
{
    uint64_t amount;
    uint64_t window_ms;
    enum hf_status status = hf_parse_rate(hf_slice_of_text(text), &amount, &window_ms, err);
    if (status == HF_OK)
        *mix = amount ^ window_ms;
    return status;
}

/* A rate is within its bounds, and survives the spelling in which libholdfast sends it. */
static bool check_rate(struct hf_slice bytes)
{
    uint64_t amounts[2];
    uint64_t windows_ms[2];
    if (hf_parse_rate(bytes, &amounts[0], &windows_ms[0], NULL) != HF_OK)
        return false;
    HF_ASSERT(amounts[0] >= 1 && amounts[0] <= INT64_MAX);
    HF_ASSERT(windows_ms[0] >= 1 && windows_ms[0] <= HF_WINDOW_LIMIT_MS);
    char spelt[64];
    snprintf(spelt, sizeof(spelt), "%" PRIu64 "/%" PRIu64 "ms", amounts[0], windows_ms[0]);
    HF_ASSERT(hf_parse_rate(hf_slice_of_text(spelt), &amounts[1], &windows_ms[1], NULL) == HF_OK);
    HF_ASSERT(amounts[0] == amounts[1] && windows_ms[0] == windows_ms[1]);
    return true;
}

static bool check_address(struct hf_slice bytes)
{
    struct hf_address addresses[2];
    if (hf_address_parse(bytes, &addresses[0], NULL) != HF_OK)
        return false;
    HF_ASSERT(hf_address_parse(hf_slice_of_text(addresses[0].text), &addresses[1], NULL) == HF_OK);
    HF_ASSERT(strcmp(addresses[0].text, addresses[1].text) == 0);
    HF_ASSERT(strcmp(addresses[0].host, addresses[1].host) == 0);
    return true;
}

/* A list that --members accepts makes a group that the other members accept. */
static bool check_members(const char *text)
{
    struct hf_group group = {.id = 1};
    struct hf_error err;
    if (hf_value_members(text, &group, &err) != HF_OK) {
        fuzz_check_message(&err);
        return false;
    }
    for (size_t i = 0; i < group.seat_count; i++)
        group.seats[i].incarnation = 1 + i;
    struct hf_buffer payload = {0};
    hf_group_encode(&group, &payload);
    HF_ASSERT(hf_group_decode(hf_buffer_view(&payload), &group));
    hf_buffer_free(&payload);
    return true;
}

/* The pattern is the first line. A scan that keeps to its prefix must miss no match. */
static bool check_glob(struct hf_slice bytes, const char *text)
{
    struct hf_slice pattern = fuzz_take_up_to(&bytes, strcspn(text, "\n"));
    (void)fuzz_take_up_to(&bytes, 1);
    char *copy = fuzz_copy(pattern);
    char *room = hf_alloc(pattern.size);
    pattern.data = copy;
    bool matches = hf_glob_matches(pattern, bytes);
    HF_ASSERT(hf_slice_starts_with(bytes, hf_glob_prefix(pattern, room)) || !matches);
    free(room);
    free(copy);
    return matches;
}

/* It takes the first line or nothing, and leaves the line break. */
static bool check_shebang(struct hf_slice bytes)
{
    struct hf_slice code = bytes;
    enum hf_script_intent intent;
    struct hf_error err;
    if (hf_shebang_take(&code, &intent, &err) != HF_OK) {
        fuzz_check_message(&err);
        return false;
    }
    bool is_stated = intent != HF_INTENT_UNSTATED;
    HF_ASSERT(code.data == (is_stated ? memchr(bytes.data, '\n', bytes.size) : bytes.data));
    return is_stated;
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    char *text = fuzz_copy_as_text(input);
    bool accepted = check_numbers(input, text);
    accepted |= check_quantity(hf_parse_size, text);
    accepted |= check_quantity(hf_parse_duration, text);
    accepted |= check_quantity(parse_amount, text);
    accepted |= check_quantity(parse_rate, text);
    accepted |= check_rate(input);
    accepted |= check_address(input);
    accepted |= check_members(text);
    accepted |= check_glob(input, text);
    accepted |= check_shebang(input);
    free(text);
    return accepted;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    static const char *const texts[] = {
        "18446744073709551615",
        "-9223372036854775808",
        "1.5 GiB",
        "8388607.9t",
        "1h30.5m 2ms",
        "1.5GB/36499d 23h",
        "20 per hour",
        "[FE80:0::1%lo]:65535",
        "b=[::1]:2, a = One.example:1,",
        "a\\*[^x-z]?*c\na*bbbc",
        "#!lua flags=no-writes,allow-oom flags=\r\nreturn 1",
    };
    fuzz_sow_texts(seeds, texts, HF_COUNT_OF(texts));
}

const struct fuzz_target fuzz_text = {"text", 20000, .sow = sow, .run = run};
