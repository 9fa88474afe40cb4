#include "client/import/target.h"

#include <stdlib.h>
#include <uv.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/memory.h"
#include "client/op/op.h"
#include "proto/limits.h"

#define BATCH_BYTES (512 * HF_KIB)

enum {
    BATCH_WRITES = 1000, /* So that the answer is one that the group keeps for a retry. */
    BATCH_WORDS = 16384,
    BATCHES_AT_ONCE = 4,
    SLOW_TRIES = 16,
    DRIFT_ONE_IN = 2000, /* By which two clocks' rates may differ. */
};

struct target {
    struct hf_client *client;
    uint32_t timeout_ms;
    struct target_events events;
    struct fault *fault;
    uv_loop_t loop;
    struct batch *filling;
    size_t running_count;

    uint64_t checked_us;
    uint64_t checked_time_us; /* Group time then, at least. */
    uint64_t epoch;
    bool is_async;
    size_t value_limit;
};

struct write {
    struct ticket ticket;
    size_t start; /* Of its step, among the batch's bytes. */
    int64_t answer;
};

struct batch {
    uv_work_t work;
    struct target *target;
    unsigned database;
    struct words steps;
    struct write writes[BATCH_WRITES + 1]; /* The one after the last has only a start. */
    size_t count;
    size_t answered_count;
    struct fault fault;
};

/* ---- One request, on any thread ---- */

struct request {
    unsigned database;
    struct hf_slice steps;
    bool writes;
    /* Takes the steps' replies. May be NULL. */
    void (*read)(void *context, struct hf_values *values);
    void *context;
};

static enum hf_status decode(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    const struct request *request = op->state;
    hf_values_take_array(&reply->values);
    hf_values_take_word(&reply->values, "OK");
    if (request->read == NULL)
        return HF_OK;
    request->read(request->context, &reply->values);
    return hf_values_end(&reply->values) ? HF_OK : HF_CORRUPT;
}

static enum hf_status send_request(const struct target *target, struct request request,
                                   struct hf_error *err)
{
    static const struct hf_op_type type = {.decode = decode};
    struct hf_op *op = hf_op_create(&type, &request, sizeof(request));
    op->writes = request.writes;
    hf_op_take_options(op, &(struct hf_call_options){.size = sizeof(struct hf_call_options),
                                                     .timeout_ms = target->timeout_ms});
    hf_op_add_text(op, "HF.BATCH");
    hf_op_add_text(op, "2");
    hf_op_add_text(op, "SELECT");
    hf_op_add_u64(op, request.database);
    for (struct hf_reader words = {.rest = request.steps}; words.rest.size > 0;)
        hf_op_add(op, hf_take_sized(&words));
    return hf_op_run(target->client, op, err);
}

/* The statuses that the tool explains by itself would say that nothing has changed. */
static void note_failure(struct fault *fault, enum hf_status status, const struct hf_error *err)
{
    if (status != HF_OK)
        set_fault(fault, status == HF_DENIED ? HF_DENIED : HF_IO, "holdfast %s: %s",
                  status == HF_FULL ? "is full" : "did not take the import", err->message);
}

/* A busy primary may stop even a small request at its time limit, which undoes it. */
static void run_request(struct target *target, struct request request)
{
    struct hf_error err;
    enum hf_status status = is_faulty(target->fault) ? HF_OK : HF_TOO_LARGE;
    for (int tries = 0; status == HF_TOO_LARGE && tries < SLOW_TRIES; tries++)
        status = send_request(target, request, &err);
    note_failure(target->fault, status, &err);
}

static void run_command(struct target *target, struct request request, struct words *command)
{
    struct words steps = {0};
    words_add_step(&steps, command);
    request.steps = hf_buffer_view(&steps.bytes);
    run_request(target, request);
    hf_buffer_free(&steps.bytes);
    hf_buffer_free(&command->bytes);
}

/* ---- Batches ---- */

struct span {
    struct write *first;
    size_t count;
};

static void read_answers(void *context, struct hf_values *values)
{
    const struct span *span = context;
    for (size_t i = 0; i < span->count; i++)
        span->first[i].answer = hf_values_take_integer(values, 0, INT64_MAX);
}

/* On a thread of the pool. What the primary stops at its time limit goes again in halves. */
static void run_batch(uv_work_t *work)
{
    struct batch *batch = HF_CONTAINER_OF(work, struct batch, work);
    size_t most = batch->count;
    for (int stops = 0; batch->answered_count < batch->count && !is_faulty(&batch->fault);) {
        struct span span = {&batch->writes[batch->answered_count],
                            hf_min(most, batch->count - batch->answered_count)};
        struct hf_slice steps = hf_slice_of(hf_buffer_data(&batch->steps.bytes) + span.first->start,
                                            span.first[span.count].start - span.first->start);
        struct hf_error err;
        enum hf_status status =
            send_request(batch->target,
                         (struct request){batch->database, steps, true, read_answers, &span}, &err);
        if (status == HF_OK)
            batch->answered_count += span.count;
        else if (status == HF_TOO_LARGE && ++stops < SLOW_TRIES)
            most = hf_max(most / 2, 1);
        else
            note_failure(&batch->fault, status, &err);
    }
}

static void free_batch(struct batch *batch)
{
    hf_buffer_free(&batch->steps.bytes);
    free(batch);
}

static struct hf_slice key_of(const struct batch *batch, const struct write *write)
{
    struct hf_reader step = {.rest =
                                 hf_slice_skip(hf_buffer_view(&batch->steps.bytes), write->start)};
    hf_take_sized(&step); /* The count, */
    hf_take_sized(&step); /* and the command's name. */
    return hf_take_sized(&step);
}

static void end_batch(uv_work_t *work, int status)
{
    (void)status;
    struct batch *batch = HF_CONTAINER_OF(work, struct batch, work);
    struct target *target = batch->target;
    for (size_t i = 0; i < batch->answered_count; i++) {
        const struct write *write = &batch->writes[i];
        target->events.on_answer(target->events.context, &write->ticket, key_of(batch, write),
                                 write->answer);
    }
    if (!is_faulty(target->fault))
        *target->fault = batch->fault;
    target->running_count--;
    free_batch(batch);
}

static void wait_for_batches(struct target *target, size_t most_left)
{
    uv_run(&target->loop, UV_RUN_NOWAIT);
    while (target->running_count > most_left)
        uv_run(&target->loop, UV_RUN_ONCE);
}

static void send_batch(struct target *target)
{
    struct batch *batch = target->filling;
    if (batch == NULL)
        return;
    target->filling = NULL;
    wait_for_batches(target, BATCHES_AT_ONCE - 1);
    target->events.on_sending(target->events.context);
    if (is_faulty(target->fault)) {
        free_batch(batch);
        return;
    }
    target->running_count++;
    int failure = uv_queue_work(&target->loop, &batch->work, run_batch, end_batch);
    HF_ASSERT(failure == 0);
}

void target_write(struct target *target, const struct words *command, struct ticket ticket)
{
    if (target->filling != NULL && target->filling->database != ticket.id.database)
        send_batch(target);
    if (target->filling == NULL) {
        target->filling = hf_alloc(sizeof(struct batch));
        target->filling->target = target;
        target->filling->database = ticket.id.database;
    }
    struct batch *batch = target->filling;
    words_add_step(&batch->steps, command);
    size_t size = hf_buffer_size(&batch->steps.bytes);
    batch->writes[batch->count++].ticket = ticket;
    batch->writes[batch->count].start = size;
    if (batch->count == BATCH_WRITES || size >= BATCH_BYTES || batch->steps.count >= BATCH_WORDS)
        send_batch(target);
}

void target_settle(struct target *target)
{
    send_batch(target);
    wait_for_batches(target, 0);
}

/* ---- The clock ---- */

struct now {
    uint64_t time_ms;
    uint64_t epoch;
    bool is_async;
    size_t value_limit;
};

static void read_now(void *context, struct hf_values *values)
{
    struct now *now = context;
    hf_values_take_array_of(values, 4);
    now->time_ms = (uint64_t)hf_values_take_integer(values, 0, INT64_MAX / 1000);
    now->epoch = (uint64_t)hf_values_take_integer(values, 0, INT64_MAX);
    now->is_async = hf_values_take_integer(values, 0, 1) == 1;
    now->value_limit = (size_t)hf_values_take_integer(values, 0, HF_VALUE_LIMIT);
}

static uint64_t time_us_at(const struct target *target, uint64_t at_us)
{
    int64_t since_us = (int64_t)(at_us - target->checked_us);
    return target->checked_time_us + (uint64_t)(since_us - llabs(since_us) / DRIFT_ONE_IN);
}

uint64_t target_time_ms(const struct target *target, uint64_t at_us)
{
    return time_us_at(target, at_us) / HF_US_PER_MS;
}

void target_check(struct target *target, uint64_t age_ms)
{
    uint64_t asked_us = hf_clock_us();
    if (asked_us - target->checked_us < age_ms * HF_US_PER_MS)
        return;
    struct now now = {0};
    struct words command = {0};
    words_add(&command, HF_LITERAL("HF.NOW"));
    run_command(target, (struct request){.read = read_now, .context = &now}, &command);
    if (target->is_async && now.epoch != target->epoch)
        set_fault(target->fault, HF_IO,
                  "holdfast failed over in async mode, which may have lost keys: run `holdfast "
                  "replication sync`, and import again with no state or a new one");
    if (is_faulty(target->fault))
        return;

    /* A slow answer tells little, so what was known before stands if it still can be true. */
    uint64_t answered_us = hf_clock_us();
    uint64_t least_us = now.time_ms * HF_US_PER_MS;
    uint64_t most_us = least_us + HF_US_PER_MS + (answered_us - asked_us);
    uint64_t known_us = now.epoch == target->epoch ? time_us_at(target, answered_us) : 0;
    target->checked_time_us = known_us > least_us && known_us <= most_us ? known_us : least_us;
    target->checked_us = answered_us;
    target->epoch = now.epoch;
    target->is_async = now.is_async;
    target->value_limit = now.value_limit;
}

/* ---- The rest ---- */

struct target *target_open(struct hf_client *client, uint64_t patience_ms,
                           struct target_events events, struct fault *fault)
{
    struct target *target = hf_alloc(sizeof(*target));
    *target = (struct target){.client = client, .events = events, .fault = fault};
    int failure = uv_loop_init(&target->loop);
    HF_ASSERT(failure == 0);
    target_check(target, 0);
    target->timeout_ms = (uint32_t)patience_ms;
    return target;
}

void target_close(struct target *target)
{
    target_settle(target);
    uv_loop_close(&target->loop);
    free(target);
}

size_t target_value_limit(const struct target *target)
{
    return target->value_limit;
}

void target_run(struct target *target, unsigned database, const struct words *steps)
{
    run_request(target, (struct request){database, hf_buffer_view(&steps->bytes), .writes = true});
}

static void read_count(void *context, struct hf_values *values)
{
    *(uint64_t *)context = (uint64_t)hf_values_take_integer(values, 0, INT64_MAX);
}

uint64_t target_key_count(struct target *target, unsigned database)
{
    uint64_t count = 0;
    struct words command = {0};
    words_add(&command, HF_LITERAL("DBSIZE"));
    run_command(target, (struct request){database, .read = read_count, .context = &count},
                &command);
    return count;
}

struct page {
    struct hf_buffer *place;
    struct key_list *keys;
};

static void read_page(void *context, struct hf_values *values)
{
    const struct page *page = context;
    hf_values_take_array_of(values, 2);
    if (!hf_values_take_null(values))
        hf_buffer_append(page->place, hf_values_take_bulk(values));
    for (size_t left = hf_values_take_array(values); left > 0; left--)
        keys_add(page->keys, hf_values_take_bulk(values));
}

void target_scan(struct target *target, unsigned database, struct hf_buffer *place,
                 struct key_list *keys)
{
    struct words command = {0};
    words_add(&command, HF_LITERAL("HF.SCAN"));
    words_add(&command, HF_LITERAL(""));
    words_add(&command, hf_buffer_view(place));
    words_add_number(&command, BATCH_WRITES);
    hf_buffer_clear(place);
    struct page page = {place, keys};
    run_command(target, (struct request){database, .read = read_page, .context = &page}, &command);
}
