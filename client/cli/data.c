#include "client/cli/data.h"

#include <inttypes.h>

#include "base/parse.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "proto/limits.h"

#define KEYS_PER_PAGE 1000

static enum hf_status read_ttl(struct job *job, struct hf_error *err)
{
    job->write.keep_ttl = has(job, OPTION_KEEP_TTL);
    if (!has(job, OPTION_TTL))
        return HF_OK;
    if (job->write.keep_ttl)
        return hf_fail(err, HF_INVALID, "--ttl and --keep-ttl exclude each other: give only one");
    if (hf_parse_duration(job->invocation->options[OPTION_TTL], &job->write.ttl_ms, err) != HF_OK) {
        hf_error_wrap(err, "--ttl");
        return HF_INVALID;
    }
    if (job->write.ttl_ms == 0)
        return hf_fail(err, HF_INVALID, "--ttl is 0: give at least 1ms, or leave it out");
    return HF_OK;
}

static enum hf_status read_condition(struct job *job, struct hf_error *err)
{
    if (has(job, OPTION_IF_ABSENT) + has(job, OPTION_IF_PRESENT) + has(job, OPTION_IF_VERSION) > 1)
        return hf_fail(err, HF_INVALID,
                       "--if-absent, --if-present and --if-version exclude each other: give one");
    if (has(job, OPTION_IF_ABSENT))
        job->write.condition = HF_IF_ABSENT;
    if (has(job, OPTION_IF_PRESENT))
        job->write.condition = HF_IF_PRESENT;
    if (!has(job, OPTION_IF_VERSION))
        return HF_OK;

    job->write.condition = HF_IF_VERSION;
    return read_version(job->invocation->options[OPTION_IF_VERSION], &job->write.version, err);
}

enum hf_status prepare_key(struct job *job, struct hf_error *err)
{
    const struct invocation *invocation = job->invocation;
    struct hf_slice key = hf_text(invocation->operand_count > 0 ? invocation->operands[0] : "");
    if (!has(job, OPTION_KEY_BASE64))
        hf_buffer_append(&job->key, key);
    else if (!decode_base64(key, &job->key))
        return hf_fail(err, HF_INVALID, "the key is not base64: give it as --json prints it");

    job->write.size = sizeof(job->write);
    enum hf_status status = read_ttl(job, err);
    return status == HF_OK ? read_condition(job, err) : status;
}

enum hf_status prepare_get(struct job *job, struct hf_error *err)
{
    enum hf_status status = check_raw(job, err);
    return status == HF_OK ? prepare_key(job, err) : status;
}

static enum hf_status read_standard_input(struct hf_buffer *value, struct hf_error *err)
{
    const size_t step = 64 * HF_KIB;
    while (!feof(stdin)) {
        hf_buffer_commit(value, fread(hf_buffer_reserve(value, step), 1, step, stdin));
        if (ferror(stdin))
            return hf_fail_errno(err, HF_IO, "read standard input");
        if (hf_buffer_size(value) > HF_VALUE_LIMIT)
            return hf_fail(err, HF_TOO_LARGE, "the value is too large: keep it to %zu bytes",
                           HF_VALUE_LIMIT);
    }
    return HF_OK;
}

enum hf_status prepare_set(struct job *job, struct hf_error *err)
{
    bool has_value = job->invocation->operand_count == 2;
    if (has_value == has(job, OPTION_STDIN))
        return hf_fail(err, HF_INVALID,
                       "set needs one value: write `holdfast set KEY VALUE` or "
                       "`holdfast set KEY --stdin`");
    enum hf_status status = prepare_key(job, err);
    if (status != HF_OK)
        return status;
    if (!has_value)
        return read_standard_input(&job->value, err);
    hf_buffer_append(&job->value, hf_text(job->invocation->operands[1]));
    return HF_OK;
}

enum hf_status prepare_incr(struct job *job, struct hf_error *err)
{
    const char *delta = job->invocation->operand_count == 2 ? job->invocation->operands[1] : "1";
    enum hf_status status = read_delta(delta, &job->delta, err);
    return status == HF_OK ? prepare_key(job, err) : status;
}

static json_t *object_for_key(struct hf_slice key)
{
    json_t *object = json_object();
    set_bytes(object, "key", key);
    return object;
}

static void print_key_with(const struct job *job, const char *name, json_t *value)
{
    json_t *object = object_for_key(hf_buffer_view(&job->key));
    json_object_set_new(object, name, value);
    print_json(object, "\n");
}

static json_t *json_of_ttl(int64_t ttl_ms)
{
    return ttl_ms == HF_NO_TTL ? json_null() : json_integer(ttl_ms);
}

enum hf_status run_get(struct hf_client *client, const struct job *job, struct hf_error *err)
{
    struct hf_record *record;
    enum hf_status status = hf_get(client, hf_buffer_view(&job->key), NULL, &record, err);
    if (status != HF_OK)
        return status;
    if (job->json) {
        json_t *object = object_for_key(hf_buffer_view(&job->key));
        set_bytes(object, "value", record->value);
        json_object_set_new(object, "version", json_of_version(record->version));
        json_object_set_new(object, "ttl_ms", json_of_ttl(record->ttl_ms));
        print_json(object, "\n");
    } else {
        print_value(record->value, has(job, OPTION_RAW));
    }
    hf_record_free(record);
    return HF_OK;
}

enum hf_status run_set(struct hf_client *client, const struct job *job, struct hf_error *err)
{
    struct hf_version version;
    enum hf_status status = hf_set(client, hf_buffer_view(&job->key), hf_buffer_view(&job->value),
                                   &job->write, &version, err);
    if (status == HF_OK && job->json)
        print_key_with(job, "version", json_of_version(version));
    return status;
}

enum hf_status run_del(struct hf_client *client, const struct job *job, struct hf_error *err)
{
    enum hf_status status = hf_delete(client, hf_buffer_view(&job->key), &job->write, err);
    if (status == HF_OK && job->json)
        print_key_with(job, "deleted", json_true());
    return status;
}

enum hf_status run_incr(struct hf_client *client, const struct job *job, struct hf_error *err)
{
    int64_t sum;
    enum hf_status status =
        hf_increment(client, hf_buffer_view(&job->key), job->delta, &job->write, &sum, err);
    if (status != HF_OK)
        return status;
    if (job->json)
        print_key_with(job, "value", json_integer(sum));
    else
        printf("%" PRId64 "\n", sum);
    return HF_OK;
}

enum hf_status run_ttl(struct hf_client *client, const struct job *job, struct hf_error *err)
{
    int64_t ttl_ms;
    enum hf_status status = hf_ttl(client, hf_buffer_view(&job->key), NULL, &ttl_ms, err);
    if (status != HF_OK)
        return status;
    if (job->json)
        print_key_with(job, "ttl_ms", json_of_ttl(ttl_ms));
    else if (ttl_ms == HF_NO_TTL)
        puts("none");
    else
        printf("%" PRId64 "\n", ttl_ms / 1000 + (ttl_ms % 1000 != 0));
    return HF_OK;
}

static void print_page(const struct hf_key_page *page, bool json, uint64_t *printed)
{
    for (size_t i = 0; i < page->key_count; i++, ++*printed) {
        if (json) {
            fputs(*printed == 0 ? "" : ",", stdout);
            print_json(object_for_key(page->keys[i]), "");
        } else {
            print_key_line(page->keys[i]);
        }
    }
}

/* Holds one page at a time. A scan that fails leaves its JSON open, so it cannot pass for whole. */
enum hf_status run_scan(struct hf_client *client, const struct job *job, struct hf_error *err)
{
    struct hf_key_page *page = NULL;
    uint64_t printed = 0;
    do {
        struct hf_key_page *previous = page;
        enum hf_status status = hf_scan(client, hf_buffer_view(&job->key),
                                        previous == NULL ? hf_text("") : previous->next,
                                        KEYS_PER_PAGE, NULL, &page, err);
        if (status == HF_OK && job->json && previous == NULL)
            fputs("{\"keys\":[", stdout);
        hf_key_page_free(previous);
        if (status != HF_OK)
            return status;
        print_page(page, job->json, &printed);
    } while (!page->done && !ferror(stdout));
    if (job->json && page->done)
        puts("]}");
    hf_key_page_free(page);
    return HF_OK;
}
