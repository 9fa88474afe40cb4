#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "client/errand.h"
#include "client/operation.h"
#include "client/op/options.h"
#include "proto/frame.h"

#define WORD_OVERHEAD 5     /* A word's tag and length, as it is sent. */
#define REQUEST_OVERHEAD 64 /* The request's other fields. */

struct hf_batch {
    struct hf_buffer kinds; /* A byte for each operation. */
    struct hf_buffer words; /* An array of ProtobufCBinaryData: the whole HF.BATCH command. */
    struct hf_arena bytes;  /* What the words point to. */
    size_t request_size;
    bool writes;

    /* The first operation that was refused. It spoils the batch: running the rest would not be
     * all or none. */
    enum hf_status refusal;
    struct hf_error error;
};

struct owned_results {
    struct hf_batch_results results;
    struct hf_arena arena;
};

static size_t word_count(const struct hf_batch *batch)
{
    return hf_buffer_size(&batch->words) / sizeof(ProtobufCBinaryData);
}

static enum hf_status add_word(struct hf_batch *batch, struct hf_slice text, struct hf_error *err)
{
    batch->request_size += text.size + WORD_OVERHEAD;
    if (batch->request_size > HF_REQUEST_LIMIT || word_count(batch) == HF_WORD_LIMIT)
        return hf_fail(err, HF_TOO_LARGE, "a batch holds at most %zu bytes and %zu words: split it",
                       HF_REQUEST_LIMIT, HF_WORD_LIMIT);
    ProtobufCBinaryData word = hf_field_of(hf_arena_copy(&batch->bytes, text));
    hf_buffer_append(&batch->words, hf_slice_of(&word, sizeof(word)));
    return HF_OK;
}

struct hf_batch *hf_batch_create(void)
{
    struct hf_batch *batch = hf_alloc(sizeof(*batch));
    batch->request_size = REQUEST_OVERHEAD;
    batch->refusal = add_word(batch, HF_LITERAL("HF.BATCH"), &batch->error);
    return batch;
}

void hf_batch_free(struct hf_batch *batch)
{
    if (batch == NULL)
        return;
    hf_buffer_free(&batch->kinds);
    hf_buffer_free(&batch->words);
    hf_arena_free(&batch->bytes);
    free(batch);
}

static enum hf_status append(struct hf_batch *batch, const struct hf_operation *operation,
                             struct hf_error *err)
{
    struct hf_operation_words words;
    enum hf_status status = hf_operation_spell(operation, &words, err);
    if (status != HF_OK)
        return status;

    char count[sizeof("18446744073709551615")];
    snprintf(count, sizeof(count), "%zu", words.count);
    status = add_word(batch, hf_text(count), err);
    for (size_t i = 0; i < words.count && status == HF_OK; i++)
        status = add_word(batch, hf_slice_of_field(words.at[i]), err);
    return status;
}

static void add(struct hf_batch *batch, struct hf_operation operation,
                const struct hf_write_options *options)
{
    if (batch->refusal != HF_OK)
        return;
    hf_put_u8(&batch->kinds, (uint8_t)operation.kind);
    batch->writes |= hf_operation_writes(operation.kind);

    batch->refusal = hf_write_options_read(options, &operation.options, &batch->error);
    if (batch->refusal == HF_OK)
        batch->refusal = append(batch, &operation, &batch->error);
    if (batch->refusal != HF_OK)
        hf_error_wrap(&batch->error, "operation %zu", hf_buffer_size(&batch->kinds));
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

/* PERSIST alone does not tell a missing key from one without a deadline, so this is a batch. */
enum hf_status hf_persist(struct hf_client *client, struct hf_slice key,
                          const struct hf_call_options *options, struct hf_error *err)
{
    struct hf_batch *batch = hf_batch_create();
    add(batch, (struct hf_operation){.kind = HF_OPERATION_TTL, .key = key}, NULL);
    add(batch, (struct hf_operation){.kind = HF_OPERATION_PERSIST, .key = key}, NULL);
    struct hf_batch_results *results;
    enum hf_status status = hf_batch_run(client, batch, options, &results, err);
    if (results != NULL && results->count > 0 && results->at[0]->status == HF_NOT_FOUND)
        status = hf_fail(err, HF_NOT_FOUND, HF_NO_SUCH_KEY);
    hf_batch_results_free(results);
    hf_batch_free(batch);
    return status;
}

static enum hf_status send_batch(struct hf_errand *errand, const struct hf_batch *batch,
                                 struct hf_batch_results *results, struct hf_error *err)
{
    struct hf_slice kinds = hf_buffer_view(&batch->kinds);
    if (kinds.data == NULL) /* Nothing was ever added. */
        return HF_OK;
    errand->is_write = batch->writes;
    enum hf_status status = hf_errand_run_command(errand, (void *)hf_buffer_data(&batch->words),
                                                  word_count(batch), err);
    if (status != HF_OK)
        return status;

    struct hf_result *each = hf_arena_alloc(&errand->arena, kinds.size * sizeof(*each));
    const struct hf_result **at = hf_arena_alloc(&errand->arena, kinds.size * sizeof(void *));
    struct hf_values values = hf_values_of(errand->response);
    hf_values_take_array_of(&values, kinds.size);
    for (size_t i = 0; i < kinds.size; i++) {
        each[i] = hf_operation_result((enum hf_operation_kind)kinds.data[i], &values);
        at[i] = &each[i];
    }
    *results = (struct hf_batch_results){.at = at, .count = kinds.size};
    return hf_values_end(&values) ? HF_OK : hf_errand_misanswered(errand, err);
}

enum hf_status hf_batch_run(struct hf_client *client, const struct hf_batch *batch,
                            const struct hf_call_options *options,
                            struct hf_batch_results **results, struct hf_error *err)
{
    if (results != NULL)
        *results = NULL;
    if (batch->refusal != HF_OK)
        return hf_fail(err, batch->refusal, "%s", batch->error.message);

    struct hf_errand errand;
    struct owned_results *owned = hf_alloc(sizeof(*owned));
    enum hf_status status = hf_errand_begin(&errand, client, options, err);
    if (status == HF_OK)
        status = send_batch(&errand, batch, &owned->results, err);
    owned->arena = errand.arena;
    if (status == HF_OK && results != NULL)
        *results = &owned->results;
    else
        hf_batch_results_free(&owned->results);
    return status;
}

void hf_batch_results_free(struct hf_batch_results *results)
{
    if (results == NULL)
        return;
    struct owned_results *owned = HF_CONTAINER_OF(results, struct owned_results, results);
    hf_arena_free(&owned->arena);
    free(owned);
}
