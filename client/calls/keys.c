/* The calls on one key. */
#include <stdlib.h>

#include "base/memory.h"
#include "client/calls/operation.h"
#include "client/op/options.h"

/* Where the parts of a result go. Each may be NULL. */
struct outputs {
    enum hf_operation_kind kind;
    struct hf_record **record;
    struct hf_version *version;
    int64_t *sum;
    int64_t *ttl_ms;
};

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

HF_HOT static enum hf_status decode(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    const struct outputs *outputs = op->state;
    struct hf_result result = hf_operation_result(outputs->kind, &reply->values);
    if (!hf_values_end(&reply->values))
        return HF_CORRUPT;
    if (result.status != HF_OK)
        return hf_fail(err, HF_NOT_FOUND, HF_NO_SUCH_KEY);

    reply->cache_ms = result.ttl_ms == HF_NO_TTL ? UINT64_MAX : (uint64_t)result.ttl_ms;
    if (result.ttl_ms != HF_NO_TTL)
        result.ttl_ms -= (int64_t)hf_min(reply->age_ms, result.ttl_ms);

    if (outputs->record != NULL)
        *outputs->record = copy_record(&result);
    if (outputs->version != NULL)
        *outputs->version = result.version;
    if (outputs->sum != NULL)
        *outputs->sum = result.sum;
    if (outputs->ttl_ms != NULL)
        *outputs->ttl_ms = result.ttl_ms;
    return HF_OK;
}

static struct hf_op *create(struct hf_operation *operation, struct outputs outputs)
{
    static const struct hf_op_type type = {.decode = decode};
    outputs.kind = operation->kind;
    struct hf_op *op = hf_op_create(&type, &outputs, sizeof(outputs));
    op->writes = hf_operation_writes(operation->kind);
    return op;
}

static struct hf_op *with_call_options(struct hf_operation *operation,
                                       const struct hf_call_options *options,
                                       struct outputs outputs)
{
    struct hf_op *op = create(operation, outputs);
    hf_op_take_options(op, options);
    hf_operation_spell(operation, op);
    return op;
}

static void take_write_options(struct hf_op *op, const struct hf_write_options *given,
                               struct hf_write_options *options)
{
    struct hf_error err;
    hf_op_check(op, hf_write_options_read(given, options, &err), &err);
    op->options.timeout_ms = options->timeout_ms;
}

static struct hf_op *with_write_options(struct hf_operation *operation,
                                        const struct hf_write_options *options,
                                        struct outputs outputs)
{
    struct hf_op *op = create(operation, outputs);
    take_write_options(op, options, &operation->options);
    hf_operation_spell(operation, op);
    return op;
}

HF_HOT struct hf_op *hf_get_op(struct hf_slice key, const struct hf_call_options *options,
                               struct hf_record **record)
{
    *record = NULL;
    struct hf_operation get = {.kind = HF_OPERATION_GET, .key = key};
    struct hf_op *op = with_call_options(&get, options, (struct outputs){.record = record});
    if (op->refusal == HF_OK)
        hf_op_cache_under(op, hf_operation_topic(&get));
    return op;
}

struct hf_op *hf_set_op(struct hf_slice key, struct hf_slice value,
                        const struct hf_write_options *options, struct hf_version *version)
{
    struct hf_operation set = {.kind = HF_OPERATION_SET, .key = key, .value = value};
    return with_write_options(&set, options, (struct outputs){.version = version});
}

struct hf_op *hf_compare_and_swap_op(struct hf_slice key, struct hf_version expected,
                                     struct hf_slice value, const struct hf_write_options *options,
                                     struct hf_version *version)
{
    struct hf_operation swap = {.kind = HF_OPERATION_SET, .key = key, .value = value};
    struct hf_op *op = create(&swap, (struct outputs){.version = version});
    take_write_options(op, options, &swap.options);
    if (swap.options.condition != HF_ALWAYS)
        hf_op_refuse(op, HF_INVALID, "a compare-and-swap takes no other condition: leave it 0");
    swap.options.condition = HF_IF_VERSION;
    swap.options.version = expected;
    hf_operation_spell(&swap, op);
    return op;
}

struct hf_op *hf_delete_op(struct hf_slice key, const struct hf_write_options *options)
{
    struct hf_operation removal = {.kind = HF_OPERATION_DELETE, .key = key};
    return with_write_options(&removal, options, (struct outputs){0});
}

struct hf_op *hf_increment_op(struct hf_slice key, int64_t delta,
                              const struct hf_write_options *options, int64_t *sum)
{
    struct hf_operation increment = {.kind = HF_OPERATION_INCREMENT, .key = key, .delta = delta};
    return with_write_options(&increment, options, (struct outputs){.sum = sum});
}

struct hf_op *hf_ttl_op(struct hf_slice key, const struct hf_call_options *options, int64_t *ttl_ms)
{
    struct hf_operation ttl = {.kind = HF_OPERATION_TTL, .key = key};
    return with_call_options(&ttl, options, (struct outputs){.ttl_ms = ttl_ms});
}

struct hf_op *hf_expire_op(struct hf_slice key, uint64_t ttl_ms,
                           const struct hf_call_options *options)
{
    struct hf_operation expire = {
        .kind = HF_OPERATION_EXPIRE, .key = key, .options.ttl_ms = ttl_ms};
    return with_call_options(&expire, options, (struct outputs){0});
}

enum hf_status hf_get(struct hf_client *client, struct hf_slice key,
                      const struct hf_call_options *options, struct hf_record **record,
                      struct hf_error *err)
{
    return hf_op_run(client, hf_get_op(key, options, record), err);
}

enum hf_status hf_set(struct hf_client *client, struct hf_slice key, struct hf_slice value,
                      const struct hf_write_options *options, struct hf_version *version,
                      struct hf_error *err)
{
    return hf_op_run(client, hf_set_op(key, value, options, version), err);
}

enum hf_status hf_compare_and_swap(struct hf_client *client, struct hf_slice key,
                                   struct hf_version expected, struct hf_slice value,
                                   const struct hf_write_options *options,
                                   struct hf_version *version, struct hf_error *err)
{
    return hf_op_run(client, hf_compare_and_swap_op(key, expected, value, options, version), err);
}

enum hf_status hf_delete(struct hf_client *client, struct hf_slice key,
                         const struct hf_write_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_delete_op(key, options), err);
}

enum hf_status hf_increment(struct hf_client *client, struct hf_slice key, int64_t delta,
                            const struct hf_write_options *options, int64_t *sum,
                            struct hf_error *err)
{
    return hf_op_run(client, hf_increment_op(key, delta, options, sum), err);
}

enum hf_status hf_ttl(struct hf_client *client, struct hf_slice key,
                      const struct hf_call_options *options, int64_t *ttl_ms, struct hf_error *err)
{
    return hf_op_run(client, hf_ttl_op(key, options, ttl_ms), err);
}

enum hf_status hf_expire(struct hf_client *client, struct hf_slice key, uint64_t ttl_ms,
                         const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_expire_op(key, ttl_ms, options), err);
}
