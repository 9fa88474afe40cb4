/* Batches, and the one call that is a batch inside. */
#include "client/calls/batch.h"

#include <stdlib.h>

#include <holdfast/session.h>

#include "base/memory.h"
#include "client/calls/operation.h"
#include "client/op/options.h"

/* How to read one operation's reply. */
struct step {
    hf_result_reader *read; /* NULL for an operation on a key, which has a `kind`. */
    enum hf_operation_kind kind;
};

struct hf_batch {
    struct hf_buffer steps;
    /* Each run copies it. The first operation that is refused spoils it: running the rest would
     * not be all or none. */
    struct hf_op *draft;
};

struct run {
    struct hf_batch_results **results; /* May be NULL. */
    size_t count;
    struct step steps[];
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
        const struct step *step = &run->steps[i];
        each[i] = step->read != NULL ? step->read(&reply->values)
                                     : hf_operation_result(step->kind, &reply->values);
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
    hf_buffer_free(&batch->steps);
    hf_op_free(batch->draft);
    free(batch);
}

static struct hf_op *spell(struct hf_operation operation, const struct hf_write_options *options)
{
    struct hf_op *part = hf_op_create(&batch_type, NULL, 0);
    part->writes = hf_operation_writes(operation.kind);
    struct hf_error err;
    hf_op_check(part, hf_write_options_read(options, &operation.options, &err), &err);
    hf_operation_spell(&operation, part);
    return part;
}

/* Takes `part`. In HF.BATCH, each operation's words follow their count. */
static void append(struct hf_op *op, struct hf_op *part)
{
    if (op->word_count == 0)
        hf_op_add_text(op, "HF.BATCH");
    hf_op_add_u64(op, part->word_count);
    hf_op_append(op, part);
    op->writes |= part->writes;
    hf_op_free(part);
}

static size_t count_steps(const struct hf_batch *batch)
{
    return hf_buffer_size(&batch->steps) / sizeof(struct step);
}

static void add_step(struct hf_batch *batch, struct hf_op *part, struct step step)
{
    if (batch->draft->refusal != HF_OK) {
        hf_op_free(part);
        return;
    }
    hf_buffer_append(&batch->steps, hf_slice_of(&step, sizeof(step)));
    append(batch->draft, part);
    if (batch->draft->refusal != HF_OK)
        hf_error_wrap(batch->draft->error, "operation %zu", count_steps(batch));
}

void hf_batch_add(struct hf_batch *batch, struct hf_op *part, hf_result_reader *read)
{
    add_step(batch, part, (struct step){.read = read});
}

struct hf_result hf_read_done(struct hf_values *values)
{
    hf_values_take_word(values, "OK");
    return (struct hf_result){0};
}

static void add(struct hf_batch *batch, struct hf_operation operation,
                const struct hf_write_options *options)
{
    add_step(batch, spell(operation, options), (struct step){.kind = operation.kind});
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
    struct hf_slice steps = hf_buffer_view(&batch->steps);
    struct hf_op *op = hf_op_create(&batch_type, NULL, sizeof(struct run) + steps.size);
    struct run *run = op->state;
    run->results = results;
    run->count = count_steps(batch);
    if (steps.size > 0)
        memcpy(run->steps, steps.data, steps.size);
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
    append(op, spell((struct hf_operation){.kind = HF_OPERATION_TTL, .key = key}, NULL));
    append(op, spell((struct hf_operation){.kind = HF_OPERATION_PERSIST, .key = key}, NULL));
    return op;
}

enum hf_status hf_persist(struct hf_client *client, struct hf_slice key,
                          const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_persist_op(key, options), err);
}
