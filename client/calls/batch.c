/* Batches, and the one call that is a batch inside. */
#include <stdlib.h>

#include <holdfast/session.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "client/calls/operation.h"
#include "client/op/options.h"

struct hf_batch {
    struct hf_buffer kinds; /* A byte for each operation. */
    /* Each run copies it. The first operation that is refused spoils it: running the rest would
     * not be all or none. */
    struct hf_op *draft;
};

struct run {
    struct hf_batch_results **results; /* May be NULL. */
    size_t count;
    uint8_t kinds[];
};

struct owned_results {
    struct hf_batch_results results;
    struct hf_arena arena;
};

static enum hf_status decode_results(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    const struct run *run = op->state;
    struct hf_result *each = hf_arena_alloc(reply->arena, run->count * sizeof(*each));
    const struct hf_result **at = hf_arena_alloc(reply->arena, run->count * sizeof(void *));
    if (run->count > 0)
        hf_values_take_array_of(&reply->values, run->count);
    for (size_t i = 0; i < run->count; i++) {
        each[i] = hf_operation_result((enum hf_operation_kind)run->kinds[i], &reply->values);
        at[i] = &each[i];
    }
    if (!hf_values_end(&reply->values))
        return HF_CORRUPT;
    if (run->results != NULL) {
        struct owned_results *owned = hf_alloc(sizeof(*owned));
        *owned = (struct owned_results){{at, run->count}, hf_reply_take_arena(reply)};
        *run->results = &owned->results;
    }
    return HF_OK;
}

static const struct hf_op_type batch_type = {.decode = decode_results};

struct hf_batch *hf_batch_create(void)
{
    struct hf_batch *batch = hf_alloc(sizeof(*batch));
    batch->draft = hf_op_create(&batch_type, NULL, 0);
    return batch;
}

void hf_batch_free(struct hf_batch *batch)
{
    if (batch == NULL)
        return;
    hf_buffer_free(&batch->kinds);
    hf_op_free(batch->draft);
    free(batch);
}

/* In HF.BATCH, each operation's words follow their count. */
static void append(struct hf_op *op, struct hf_operation operation,
                   const struct hf_write_options *options)
{
    struct hf_op *part = hf_op_create(&batch_type, NULL, 0);
    struct hf_error err;
    hf_op_check(part, hf_write_options_read(options, &operation.options, &err), &err);
    hf_operation_spell(&operation, part);

    if (op->word_count == 0)
        hf_op_add_text(op, "HF.BATCH");
    hf_op_add_u64(op, part->word_count);
    hf_op_append(op, part);
    op->writes |= hf_operation_writes(operation.kind);
    hf_op_free(part);
}

static void add(struct hf_batch *batch, struct hf_operation operation,
                const struct hf_write_options *options)
{
    if (batch->draft->refusal != HF_OK)
        return;
    hf_put_u8(&batch->kinds, (uint8_t)operation.kind);
    append(batch->draft, operation, options);
    if (batch->draft->refusal != HF_OK)
        hf_error_wrap(batch->draft->error, "operation %zu", hf_buffer_size(&batch->kinds));
}

void hf_batch_get(struct hf_batch *batch, struct hf_slice key)
{
    add(batch, (struct hf_operation){.kind = HF_OPERATION_GET, .key = key}, NULL);
}

void hf_batch_set(struct hf_batch *batch, struct hf_slice key, struct hf_slice value,
                  const struct hf_write_options *options)
{
    add(batch, (struct hf_operation){.kind = HF_OPERATION_SET, .key = key, .value = value},
        options);
}

void hf_batch_delete(struct hf_batch *batch, struct hf_slice key,
                     const struct hf_write_options *options)
{
    add(batch, (struct hf_operation){.kind = HF_OPERATION_DELETE, .key = key}, options);
}

void hf_batch_increment(struct hf_batch *batch, struct hf_slice key, int64_t delta,
                        const struct hf_write_options *options)
{
    add(batch, (struct hf_operation){.kind = HF_OPERATION_INCREMENT, .key = key, .delta = delta},
        options);
}

void hf_batch_expire(struct hf_batch *batch, struct hf_slice key, uint64_t ttl_ms)
{
    struct hf_write_options options = {.size = sizeof(options), .ttl_ms = ttl_ms};
    add(batch, (struct hf_operation){.kind = HF_OPERATION_EXPIRE, .key = key}, &options);
}

void hf_batch_check(struct hf_batch *batch, struct hf_slice key,
                    const struct hf_write_options *options)
{
    add(batch, (struct hf_operation){.kind = HF_OPERATION_CHECK, .key = key}, options);
}

void hf_batch_check_lock(struct hf_batch *batch, struct hf_slice name, uint64_t token)
{
    add(batch, (struct hf_operation){.kind = HF_OPERATION_CHECK_LOCK, .key = name, .token = token},
        NULL);
}

struct hf_op *hf_batch_run_op(const struct hf_batch *batch, const struct hf_call_options *options,
                              struct hf_batch_results **results)
{
    if (results != NULL)
        *results = NULL;
    struct hf_slice kinds = hf_buffer_view(&batch->kinds);
    struct hf_op *op = hf_op_create(&batch_type, NULL, sizeof(struct run) + kinds.size);
    struct run *run = op->state;
    run->results = results;
    run->count = kinds.size;
    if (kinds.size > 0)
        memcpy(run->kinds, kinds.data, kinds.size);
    op->writes = batch->draft->writes;
    hf_op_append(op, batch->draft);
    hf_op_take_options(op, options);
    return op;
}

enum hf_status hf_batch_run(struct hf_client *client, const struct hf_batch *batch,
                            const struct hf_call_options *options,
                            struct hf_batch_results **results, struct hf_error *err)
{
    return hf_op_run(client, hf_batch_run_op(batch, options, results), err);
}

void hf_batch_results_free(struct hf_batch_results *results)
{
    if (results == NULL)
        return;
    struct owned_results *owned = HF_CONTAINER_OF(results, struct owned_results, results);
    hf_arena_free(&owned->arena);
    free(owned);
}

static enum hf_status decode_persist(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)op;
    hf_values_take_array_of(&reply->values, 2);
    struct hf_result before = hf_operation_result(HF_OPERATION_TTL, &reply->values);
    hf_operation_result(HF_OPERATION_PERSIST, &reply->values);
    if (!hf_values_end(&reply->values))
        return HF_CORRUPT;
    return before.status == HF_OK ? HF_OK : hf_fail(err, HF_NOT_FOUND, HF_NO_SUCH_KEY);
}

/* PERSIST alone does not tell a missing key from one without a deadline. */
struct hf_op *hf_persist_op(struct hf_slice key, const struct hf_call_options *options)
{
    static const struct hf_op_type type = {.writes = true, .decode = decode_persist};
    struct hf_op *op = hf_op_create(&type, NULL, 0);
    hf_op_take_options(op, options);
    append(op, (struct hf_operation){.kind = HF_OPERATION_TTL, .key = key}, NULL);
    append(op, (struct hf_operation){.kind = HF_OPERATION_PERSIST, .key = key}, NULL);
    return op;
}

enum hf_status hf_persist(struct hf_client *client, struct hf_slice key,
                          const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_persist_op(key, options), err);
}
