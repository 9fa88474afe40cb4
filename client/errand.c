#include "client/errand.h"

#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "client/op/op.h"
#include "client/op/options.h"
#include "proto/frame.h"

enum {
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 100,
    DOUBLING_LIMIT = 10,
    ANSWER_MARGIN_MS = 100, /* For the member's answer to travel, once it gives up waiting. */
    LAST_WRITE_MS = 250,    /* With less left, one more try would risk an unknown outcome. */
};

#define UNKNOWN_REMEDY "outcome unknown: check whether it took effect before repeating it"

/* What came of asking one member. Among those that lead to another try, later ones tell more. */
enum verdict {
    UNREACHED,  /* No answer, and nothing applied. */
    REJECTED,   /* This member will never do: the login, the version or the protocol is wrong. */
    NOT_SERVED, /* It answered "unavailable". */
    SETTLED,    /* The status is the caller's. */
};

struct attempt {
    enum verdict verdict;
    enum hf_status status;
    struct hf_error error;
};

enum hf_status hf_errand_begin(struct hf_errand *errand, struct hf_client *client,
                               const struct hf_call_options *options, struct hf_error *err)
{
    struct hf_call_options call;
    enum hf_status status = hf_call_options_read(options, &call, err);
    *errand = (struct hf_errand){
        .client = client,
        .request = HF__REQUEST__INIT,
        .timeout_ms = call.timeout_ms != 0 ? call.timeout_ms : client->timeout_ms,
    };
    errand->deadline_us = hf_clock_us() + errand->timeout_ms * HF_US_PER_MS;
    return status;
}

static uint64_t time_left_us(const struct hf_errand *errand)
{
    return hf_patience_left_us((struct hf_patience){errand->deadline_us, UINT64_MAX});
}

/* A silent member may take only its share of the time, however short the deadline. The allowance
 * grows with the rounds, so that a slow network is not mistaken for a silent member for ever. */
static struct hf_patience patience_in_round(const struct hf_errand *errand, unsigned round)
{
    const struct hf_client *client = errand->client;
    uint64_t silence_us = hf_min(client->silence_ms * HF_US_PER_MS,
                                 errand->timeout_ms * HF_US_PER_MS / client->member_count);
    return (struct hf_patience){errand->deadline_us, silence_us << hf_min(round, DOUBLING_LIMIT)};
}

/* The member gives up a little before we do, so that its definite answer arrives. */
static uint32_t member_timeout_ms(struct hf_patience patience)
{
    uint64_t wait_ms = hf_patience_left_us(patience) / HF_US_PER_MS;
    return (uint32_t)hf_max(wait_ms - hf_min(wait_ms / 4, ANSWER_MARGIN_MS), 1);
}

/* Commands begin their errors with a word for Redis clients. Here the status says as much. */
static const char *without_redis_prefix(const char *message)
{
    static const char *const prefixes[] = {"ERR ", "CONFLICT ", "NOAUTH ", "MASTERDOWN ",
                                           "OUTCOMEUNKNOWN "};
    for (size_t i = 0; i < HF_COUNT_OF(prefixes); i++) {
        if (hf_slice_starts_with(hf_text(message), hf_text(prefixes[i])))
            return message + strlen(prefixes[i]);
    }
    return message;
}

static void judge_response(const struct hf_errand *errand, Hf__Response *response,
                           struct attempt *attempt)
{
    unsigned code = (unsigned)response->code;
    attempt->verdict = SETTLED;
    attempt->status = (enum hf_status)code;
    if (code == HF_OK)
        return;

    hf_error_set(&attempt->error, "%s", without_redis_prefix(hf_tame_text(response->message)));
    if (code == HF_UNAVAILABLE || (code == HF_OUTCOME_UNKNOWN && !errand->is_write)) {
        attempt->verdict = NOT_SERVED;
        attempt->status = HF_UNAVAILABLE;
    } else if (code > HF_CORRUPT) {
        attempt->status = errand->is_write ? HF_OUTCOME_UNKNOWN : HF_INCOMPATIBLE;
        hf_error_wrap(&attempt->error, "error %u is newer than this client: upgrade it", code);
    }
}

static void judge_failure(const struct hf_errand *errand, const struct hf_address *address,
                          bool delivered, struct attempt *attempt)
{
    attempt->verdict = attempt->status == HF_UNAVAILABLE ? UNREACHED : REJECTED;
    hf_error_wrap(&attempt->error, "%s", address->text);
    if (delivered && errand->is_write) {
        attempt->verdict = SETTLED;
        attempt->status = HF_OUTCOME_UNKNOWN;
        hf_error_wrap(&attempt->error, UNKNOWN_REMEDY);
    }
}

/* Sets errand->response only if the member answers. */
static void ask(struct hf_errand *errand, struct hf_uplink *uplink,
                const struct hf_address *address, unsigned round, struct attempt *attempt)
{
    struct hf_patience patience = patience_in_round(errand, round);
    /* A write cannot be taken elsewhere once it is sent, so its answer gets all the time left. */
    struct hf_patience answer_patience = patience;
    if (errand->is_write)
        answer_patience.silence_us = UINT64_MAX;

    Hf__Response *response = NULL;
    bool delivered = false;
    attempt->status =
        hf_uplink_prepare(uplink, address, &errand->client->credentials, patience, &attempt->error);
    if (attempt->status == HF_OK) {
        errand->request.timeout_ms = member_timeout_ms(answer_patience);
        attempt->status =
            hf_uplink_exchange(uplink, &errand->request, patience, answer_patience, &errand->arena,
                               &response, &delivered, &attempt->error);
    }
    if (attempt->status != HF_OK) {
        judge_failure(errand, address, delivered, attempt);
        return;
    }
    errand->response = response;
    judge_response(errand, response, attempt);
}

static void ask_aside(struct hf_errand *errand, const struct hf_address *address, unsigned round,
                      struct attempt *attempt)
{
    struct hf_uplink uplink = {0};
    ask(errand, &uplink, address, round, attempt);
    hf_uplink_close(&uplink);
}

void hf_errand_consult(struct hf_errand *errand, const struct hf_address *address)
{
    HF_ASSERT(!errand->is_write);
    Hf__Response *earlier = errand->response;
    struct attempt attempt;
    ask_aside(errand, address, 0, &attempt);
    if (attempt.status != HF_OK)
        errand->response = earlier;
}

bool hf_errand_primary_address(const struct hf_errand *errand, struct hf_address *address)
{
    struct hf_slice text = hf_slice_of_text(errand->response->primary_address);
    return hf_address_parse(text, address, NULL) == HF_OK;
}

static bool has_time_for_another(const struct hf_errand *errand)
{
    uint64_t needed_ms = errand->is_write ? hf_min(errand->timeout_ms / 4, LAST_WRITE_MS) : 0;
    return time_left_us(errand) > needed_ms * HF_US_PER_MS;
}

static void ask_current_member(struct hf_errand *errand, unsigned round, struct attempt *attempt)
{
    struct hf_client *client = errand->client;
    const struct hf_address *member = &client->members[client->current];
    hf_arena_reset(&errand->arena);
    ask(errand, &client->uplink, member, round, attempt);

    struct hf_address primary;
    if (errand->needs_primary && attempt->verdict == NOT_SERVED && has_time_for_another(errand) &&
        hf_errand_primary_address(errand, &primary) && strcmp(primary.text, member->text) != 0)
        ask_aside(errand, &primary, round, attempt);

    /* After an unknown outcome too, the next call is better off with another member. */
    if (attempt->verdict != SETTLED || attempt->status == HF_OUTCOME_UNKNOWN) {
        hf_uplink_close(&client->uplink);
        client->current = (client->current + 1) % client->member_count;
    }
}

/* Asks each member in turn, and leaves in *best the attempt that tells most. */
static void go_round(struct hf_errand *errand, unsigned round, struct attempt *best)
{
    for (size_t asked = 0; asked < errand->client->member_count; asked++) {
        struct attempt attempt = {0};
        ask_current_member(errand, round, &attempt);
        /* Between equals the first stays: a later one may only have run out of time. */
        if (best->status == HF_OK || attempt.verdict > best->verdict)
            *best = attempt;
        if (best->verdict == SETTLED || !has_time_for_another(errand))
            return;
    }
}

/* Jitter keeps clients that failed together from coming back together. */
static void pause_after(struct hf_errand *errand, unsigned round)
{
    uint64_t most_ms = hf_min(FIRST_PAUSE_MS << hf_min(round, DOUBLING_LIMIT), LONGEST_PAUSE_MS);
    uint64_t pause_ms = hf_prng_between(&errand->client->jitter, most_ms / 2, most_ms);
    (void)poll(NULL, 0, (int)hf_min(pause_ms, time_left_us(errand) / HF_US_PER_MS + 1));
}

static enum hf_status conclude(const struct hf_errand *errand, const struct attempt *best,
                               struct hf_error *err)
{
    const char *cause = best->error.message;
    if (best->verdict == UNREACHED)
        return hf_fail(err, HF_UNAVAILABLE,
                       "unavailable: no answer within %u ms (%s): check the addresses, and that "
                       "the members are running",
                       errand->timeout_ms, cause);
    return best->status == HF_OK ? HF_OK : hf_fail(err, best->status, "%s", cause);
}

enum hf_status hf_errand_run(struct hf_errand *errand, struct hf_error *err)
{
    struct attempt best = {0};
    for (unsigned round = 0;; round++) {
        go_round(errand, round, &best);
        if (best.verdict == SETTLED || best.verdict == REJECTED)
            break;
        pause_after(errand, round);
        if (!has_time_for_another(errand))
            break;
    }
    return conclude(errand, &best, err);
}

enum hf_status hf_errand_run_command(struct hf_errand *errand, ProtobufCBinaryData *words,
                                     size_t count, struct hf_error *err)
{
    Hf__Command command = HF__COMMAND__INIT;
    command.words = words;
    command.n_words = count;
    errand->request.body_case = HF__REQUEST__BODY_COMMAND;
    errand->request.command = &command;
    enum hf_status status = hf_errand_run(errand, err);
    errand->request.command = NULL;
    return status;
}

enum hf_status hf_errand_misanswered(const struct hf_errand *errand, struct hf_error *err)
{
    if (errand->is_write)
        return hf_fail(err, HF_OUTCOME_UNKNOWN, UNKNOWN_REMEDY ": the answer was malformed");
    return hf_fail(err, HF_CORRUPT,
                   "the answer was malformed: check that the client and the members are of "
                   "matching releases");
}

enum hf_status hf_op_run(struct hf_client *client, struct hf_op *op, struct hf_error *err)
{
    enum hf_status status = op->refusal;
    if (status != HF_OK && err != NULL)
        *err = *op->error;
    for (bool again = status == HF_OK; again;) {
        struct hf_errand errand;
        struct hf_call_options options = {
            .size = sizeof(options),
            .timeout_ms =
                (op->options.timeout_ms != 0 ? op->options.timeout_ms : client->timeout_ms) +
                (uint32_t)op->wait_ms};
        (void)hf_errand_begin(&errand, client, &options, err);
        errand.is_write = op->writes;
        if (op->wait_ms > 0) {
            hf_op_add_text(op, "WAIT");
            hf_op_add_u64(op, op->wait_ms);
        }
        ProtobufCBinaryData *words = hf_alloc(op->word_count * sizeof(*words));
        for (size_t i = 0; i < op->word_count; i++)
            words[i] = hf_field_of(hf_op_word(op, i));
        status = hf_errand_run_command(&errand, words, op->word_count, err);
        free(words);
        struct hf_reply reply = {.response = errand.response, .arena = &errand.arena};
        if (status == HF_OK) {
            reply.values = hf_values_of(errand.response);
            status = op->type->decode(op, &reply, err);
            if (status == HF_CORRUPT)
                status = hf_errand_misanswered(&errand, err);
        }
        hf_arena_free(&errand.arena);
        again = status == HF_OK && reply.again;
        if (!again && op->type->conclude != NULL)
            op->type->conclude(op, status);
    }
    hf_op_free(op);
    return status;
}
