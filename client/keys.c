/* The calls on one key. */
#include <stdlib.h>

#include "base/memory.h"
#include "client/errand.h"
#include "client/op/options.h"
#include "client/operation.h"

static struct hf_record *copy_record(const struct hf_result *result)
{
    struct hf_record *record = hf_resize(NULL, sizeof(*record) + result->value.size + 1);
    char *value = memcpy(record + 1, result->value.data, result->value.size);
    value[result->value.size] = '\0';
    *record = (struct hf_record){
        .value = hf_slice_of(value, result->value.size),
        .version = result->version,
        .ttl_ms = result->ttl_ms,
    };
    return record;
}

void hf_record_free(struct hf_record *record)
{
    free(record);
}

/* The result's value lives in the errand's arena. */
static enum hf_status perform(struct hf_errand *errand, const struct hf_operation *operation,
                              struct hf_result *result, struct hf_error *err)
{
    struct hf_operation_words words;
    enum hf_status status = hf_operation_spell(operation, &words, err);
    if (status != HF_OK)
        return status;
    errand->is_write = hf_operation_writes(operation->kind);
    status = hf_errand_run_command(errand, words.at, words.count, err);
    if (status != HF_OK)
        return status;

    struct hf_values values = hf_values_of(errand->response);
    *result = hf_operation_result(operation->kind, &values);
    if (!hf_values_end(&values))
        return hf_errand_misanswered(errand, err);
    return result->status == HF_OK ? HF_OK : hf_fail(err, HF_NOT_FOUND, HF_NO_SUCH_KEY);
}

/* For an operation whose result has no value. */
static enum hf_status perform_call(struct hf_client *client, const struct hf_operation *operation,
                                   const struct hf_call_options *options, struct hf_result *result,
                                   struct hf_error *err)
{
    struct hf_errand errand;
    enum hf_status status = hf_errand_begin(&errand, client, options, err);
    if (status == HF_OK)
        status = perform(&errand, operation, result, err);
    hf_arena_free(&errand.arena);
    return status;
}

static enum hf_status perform_write(struct hf_client *client, struct hf_operation *operation,
                                    const struct hf_write_options *options,
                                    struct hf_result *result, struct hf_error *err)
{
    enum hf_status status = hf_write_options_read(options, &operation->options, err);
    if (status != HF_OK)
        return status;
    struct hf_call_options call = {.size = sizeof(call),
                                   .timeout_ms = operation->options.timeout_ms};
    return perform_call(client, operation, &call, result, err);
}

enum hf_status hf_get(struct hf_client *client, struct hf_slice key,
                      const struct hf_call_options *options, struct hf_record **record,
                      struct hf_error *err)
{
    struct hf_operation operation = {.kind = HF_OPERATION_GET, .key = key};
    struct hf_result result = {.value = HF_LITERAL("")};
    struct hf_errand errand;
    enum hf_status status = hf_errand_begin(&errand, client, options, err);
    if (status == HF_OK)
        status = perform(&errand, &operation, &result, err);
    *record = status == HF_OK ? copy_record(&result) : NULL;
    hf_arena_free(&errand.arena);
    return status;
}

enum hf_status hf_set(struct hf_client *client, struct hf_slice key, struct hf_slice value,
                      const struct hf_write_options *options, struct hf_version *version,
                      struct hf_error *err)
{
    struct hf_operation operation = {.kind = HF_OPERATION_SET, .key = key, .value = value};
    struct hf_result result = {0};
    enum hf_status status = perform_write(client, &operation, options, &result, err);
    if (status == HF_OK && version != NULL)
        *version = result.version;
    return status;
}

enum hf_status hf_compare_and_swap(struct hf_client *client, struct hf_slice key,
                                   struct hf_version expected, struct hf_slice value,
                                   const struct hf_write_options *options,
                                   struct hf_version *version, struct hf_error *err)
{
    struct hf_write_options swap;
    enum hf_status status = hf_write_options_read(options, &swap, err);
    if (status != HF_OK)
        return status;
    if (swap.condition != HF_ALWAYS)
        return hf_fail(err, HF_INVALID, "a compare-and-swap takes no other condition: leave it 0");
    swap.size = sizeof(swap);
    swap.condition = HF_IF_VERSION;
    swap.version = expected;
    return hf_set(client, key, value, &swap, version, err);
}

enum hf_status hf_delete(struct hf_client *client, struct hf_slice key,
                         const struct hf_write_options *options, struct hf_error *err)
{
    struct hf_operation operation = {.kind = HF_OPERATION_DELETE, .key = key};
    struct hf_result result;
    return perform_write(client, &operation, options, &result, err);
}

enum hf_status hf_increment(struct hf_client *client, struct hf_slice key, int64_t delta,
                            const struct hf_write_options *options, int64_t *sum,
                            struct hf_error *err)
{
    struct hf_operation operation = {.kind = HF_OPERATION_INCREMENT, .key = key, .delta = delta};
    struct hf_result result = {0};
    enum hf_status status = perform_write(client, &operation, options, &result, err);
    if (status == HF_OK && sum != NULL)
        *sum = result.sum;
    return status;
}

enum hf_status hf_ttl(struct hf_client *client, struct hf_slice key,
                      const struct hf_call_options *options, int64_t *ttl_ms, struct hf_error *err)
{
    struct hf_operation operation = {.kind = HF_OPERATION_TTL, .key = key};
    struct hf_result result = {0};
    enum hf_status status = perform_call(client, &operation, options, &result, err);
    if (status == HF_OK)
        *ttl_ms = result.ttl_ms;
    return status;
}

enum hf_status hf_expire(struct hf_client *client, struct hf_slice key, uint64_t ttl_ms,
                         const struct hf_call_options *options, struct hf_error *err)
{
    struct hf_operation operation = {
        .kind = HF_OPERATION_EXPIRE, .key = key, .options.ttl_ms = ttl_ms};
    struct hf_result result;
    return perform_call(client, &operation, options, &result, err);
}
