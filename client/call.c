#include "client/call.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/memory.h"

#define UNKNOWN_REMEDY "outcome unknown: check whether it took effect before repeating it"

/* The cache holds responses as they came, so it needs to know no op's result. */
struct keepsake {
    uint64_t age_ms;
    uint64_t cache_ms;
    size_t size;
    char frame[];
};

static bool is_cached(const struct hf_client_call *call)
{
    const struct hf_op *op = call->op;
    return call->client->cache != NULL && op->topic != 0 && op->options.max_age_ms == 0 &&
           op->options.skip_cache == 0;
}

void *hf_client_call_keepsake(const struct hf_client_call *call, struct hf_slice frame,
                              uint64_t cache_ms)
{
    if (!is_cached(call) || cache_ms == 0 || frame.size > call->client->settings.cache_bytes)
        return NULL;
    struct keepsake *keepsake = hf_resize(NULL, sizeof(*keepsake) + frame.size);
    *keepsake = (struct keepsake){.cache_ms = cache_ms, .size = frame.size};
    memcpy(keepsake->frame, frame.data, frame.size);
    return keepsake;
}

static void *copy_keepsake(const void *result, uint64_t age_ms)
{
    const struct keepsake *original = result;
    size_t size = sizeof(*original) + original->size;
    struct keepsake *copy = memcpy(hf_resize(NULL, size), original, size);
    copy->age_ms = age_ms;
    return copy;
}

static void state_terms(void *context, const void *result, struct hf_cache_terms *terms)
{
    (void)context;
    const struct keepsake *keepsake = result;
    terms->lifetime_ms = keepsake->cache_ms;
    terms->bytes = sizeof(*keepsake) + keepsake->size;
}

static void decode_keepsake(struct hf_client_call *call, const struct keepsake *keepsake)
{
    struct hf_arena arena = {0};
    struct hf_reply reply = {
        .response = hf_wire_unpack_response(hf_slice_of(keepsake->frame, keepsake->size), &arena),
        .age_ms = keepsake->age_ms,
        .arena = &arena,
    };
    HF_ASSERT(reply.response != NULL);
    hf_client_call_decode(call, &reply);
    hf_arena_free(&arena);
}

enum hf_status hf_client_accept(struct hf_client *client, struct hf_op *op, struct hf_error *err)
{
    if (op->refusal != HF_OK && err != NULL)
        *err = *op->error;
    enum hf_status status =
        op->refusal != HF_OK ? op->refusal : hf_client_check_process(client, err);
    if (status != HF_OK)
        hf_op_free(op);
    return status;
}

enum hf_status hf_client_call_begin(struct hf_client_call *call, struct hf_client *client,
                                    struct hf_op *op, struct hf_error *err)
{
    enum hf_status status = hf_client_accept(client, op, err);
    if (status != HF_OK)
        return status;
    uint32_t timeout_ms = op->options.timeout_ms;
    *call = (struct hf_client_call){
        .client = client,
        .op = op,
        .timeout_ms = timeout_ms != 0 ? timeout_ms : client->settings.timeout_ms,
        .wait_ends_us = hf_clock_us() + op->wait_ms * HF_US_PER_MS,
    };
    call->deadline_us = call->wait_ends_us + call->timeout_ms * HF_US_PER_MS;

    if (op->word_count == 0 && op->type->set_body == NULL) {
        const Hf__Response nothing = HF__RESPONSE__INIT;
        struct hf_arena arena = {0};
        hf_client_call_decode(call, &(struct hf_reply){.response = &nothing, .arena = &arena});
        hf_arena_free(&arena);
    }
    return HF_OK;
}

struct hf_work hf_client_call_work(const struct hf_client_call *call)
{
    const struct hf_op *op = call->op;
    struct hf_work work = {
        .size = sizeof(work),
        .effect = HF_WORK_READS,
        .timeout_ms = call->timeout_ms,
        .wait_ms = op->wait_ms,
        .free_result = free,
    };
    if (op->writes)
        work.effect = op->type->set_body == NULL ? HF_WORK_RESUMABLE : HF_WORK_WRITES;
    if (is_cached(call)) {
        work.cache_key = hf_buffer_view(&op->words);
        work.cache_tag = op->topic;
        work.copy_result = copy_keepsake;
        work.cache_terms = state_terms;
    }
    return work;
}

void hf_client_call_note(struct hf_client_call *call, enum hf_verdict verdict,
                         enum hf_status status, const struct hf_error *err)
{
    /* Between equals the first stays: a later one may only have run out of time. */
    if (verdict <= call->verdict)
        return;
    call->verdict = verdict;
    call->status = status;
    if (status != HF_OK)
        call->error = *err;
}

void hf_client_call_decode(struct hf_client_call *call, struct hf_reply *reply)
{
    struct hf_error err;
    reply->values = hf_values_of(reply->response);
    reply->was_retried = call->was_retried;
    enum hf_status status = call->op->type->decode(call->op, reply, &err);
    if (status == HF_CORRUPT) {
        call->in_doubt |= call->op->writes;
        hf_error_set(&err, "the answer was malformed: check that the client and the members are of "
                           "matching releases");
    }
    if (status == HF_OK && (reply->again || reply->is_second_best))
        call->has_second_best |= reply->is_second_best;
    else
        hf_client_call_note(call, HF_VERDICT_SETTLED, status, &err);
}

/* Whether the group judged the request, which a tag makes true of every copy. */
static bool is_answer(enum hf_status status)
{
    return status == HF_OK || status == HF_NOT_FOUND || status == HF_CONFLICT ||
           status == HF_INVALID || status == HF_TOO_LARGE || status == HF_FULL;
}

static enum hf_status judge(struct hf_client_call *call, enum hf_status status,
                            const struct hf_error *cause, struct hf_error *err)
{
    bool is_settled = call->verdict == HF_VERDICT_SETTLED;
    if (is_settled)
        status = call->status;
    if (status == HF_OK || (call->has_second_best && status != HF_CANCELLED))
        return HF_OK;

    /* A policy that ran out of time knows less of the cause than the attempts did. */
    bool is_outage = status == HF_UNAVAILABLE || status == HF_OUTCOME_UNKNOWN;
    bool is_ours = is_settled || (is_outage && call->verdict != HF_VERDICT_NONE);
    if (err != NULL)
        *err = is_ours ? call->error : *cause;

    if (call->in_doubt && !(is_settled && is_answer(status))) {
        if (err != NULL && !hf_slice_starts_with(hf_text(err->message), hf_text("outcome unknown")))
            hf_error_wrap(err, UNKNOWN_REMEDY);
        return HF_OUTCOME_UNKNOWN;
    }
    if (is_ours && call->verdict == HF_VERDICT_REFUSED)
        return HF_REFUSED;
    if (is_ours && call->verdict == HF_VERDICT_UNREACHED)
        return hf_fail(err, HF_UNAVAILABLE,
                       "unavailable: no answer within %" PRIu64 " ms (%s): check the addresses, "
                       "and that the members are running",
                       call->timeout_ms, call->error.message);
    return status;
}

/* The feed will say the same, but perhaps not before this client's next read. */
static void drop_what_changed(struct hf_policy *cache, const struct hf_op *op)
{
    if (!op->changes_are_known)
        hf_cache_clear(cache);
    for (struct hf_reader topics = {.rest = hf_buffer_view(&op->changed)}; topics.rest.size > 0;)
        hf_cache_invalidate(cache, hf_take_u64(&topics));
}

enum hf_status hf_client_call_end(struct hf_client_call *call, enum hf_status status, void *result,
                                  const struct hf_error *cause, struct hf_error *err)
{
    struct hf_op *op = call->op;
    if (result != NULL && call->verdict != HF_VERDICT_SETTLED)
        decode_keepsake(call, result);
    free(result);
    status = judge(call, status, cause, err);

    if (call->tag.sequence != 0)
        hf_tags_give_back(&call->client->tags, &call->tag);
    /* After a conflict too, which shows that what the caller read is out of date. */
    if (op->writes && call->client->cache != NULL)
        drop_what_changed(call->client->cache, op);
    if (op->type->conclude != NULL)
        op->type->conclude(op, status);
    hf_op_free(op);
    return status;
}
