#include "client/errand.h"

#include <inttypes.h>

#include "base/clock.h"

enum {
    DOUBLING_LIMIT = 10,
    SMALLEST_SHARE_MS = 100,
    BYTES_PER_US = 32,      /* A large write takes a member longer. */
    ANSWER_MARGIN_MS = 100, /* For the member's answer to travel, once it gives up waiting. */
    LAST_WRITE_MS = 250,    /* With less left, one more try would risk an unknown outcome. */
};

static const struct hf_op *op_of(const struct hf_errand *errand)
{
    return errand->call->op;
}

static bool is_command(const struct hf_op *op)
{
    return op->type->set_body == NULL;
}

static uint64_t ms_until(uint64_t at_us, uint64_t now_us)
{
    return (hf_max(at_us, now_us) - now_us) / HF_US_PER_MS;
}

/* A silent member may take only its share of a short timeout. The allowance grows with the rounds,
 * so that a slow network is not mistaken for a silent member for ever. */
static uint64_t allowed_silence_us(const struct hf_client_call *call)
{
    const struct hf_settings *settings = &call->client->settings;
    uint64_t share_ms = hf_max(call->timeout_ms / settings->member_count, SMALLEST_SHARE_MS);
    uint64_t silence_us = hf_min(settings->silence_ms, share_ms) * HF_US_PER_MS +
                          hf_buffer_size(&call->op->words) / BYTES_PER_US;
    return silence_us << hf_min(call->slow_rounds, DOUBLING_LIMIT);
}

void hf_errand_begin(struct hf_errand *errand, struct hf_client_call *call,
                     struct hf_attempt *attempt)
{
    /* The attempt's own deadline may be on an injected clock. */
    uint64_t now_us = hf_clock_us();
    *errand = (struct hf_errand){
        .call = call,
        .deadline_us = hf_min(call->deadline_us, now_us + attempt->left_ms * HF_US_PER_MS),
        .silence_us = allowed_silence_us(call),
        .attempt = attempt,
        .began_us = now_us,
    };
}

static bool is_too_late(const struct hf_client_call *call, uint64_t now_us)
{
    bool is_risk = call->op->writes && call->was_retried && !call->in_doubt;
    uint64_t needed_ms = is_risk ? hf_min(call->timeout_ms / 4, LAST_WRITE_MS) : 0;
    return now_us + needed_ms * HF_US_PER_MS >= call->deadline_us;
}

static enum hf_aim aim_of(const struct hf_op *op)
{
    if (op->type->asks_everyone)
        return HF_AIM_EVERYONE;
    if (!is_command(op))
        return HF_AIM_PRIMARY;
    return op->options.max_age_ms != 0 ? HF_AIM_SECONDARY : HF_AIM_SERVICE;
}

static void drop_claim(struct hf_errand *errand)
{
    errand->call->claimed &= ~errand->claim;
    errand->claim = 0;
}

/* A hedge would only queue behind the copy that it is to beat, so it prefers another member. */
static bool choose_member(struct hf_errand *errand, uint64_t now_us)
{
    struct hf_client_call *call = errand->call;
    struct hf_roster *roster = &call->client->roster;
    enum hf_aim aim = aim_of(call->op);
    return (call->claimed != 0 && hf_roster_choose(roster, aim, errand->tried | call->claimed,
                                                   now_us, &errand->member)) ||
           hf_roster_choose(roster, aim, errand->tried, now_us, &errand->member);
}

bool hf_errand_next(struct hf_errand *errand, uint64_t now_us)
{
    struct hf_client_call *call = errand->call;
    drop_claim(errand);
    errand->asked_us = now_us;
    if (hf_errand_is_over(errand) || now_us >= errand->deadline_us || is_too_late(call, now_us) ||
        (!errand->asks_again && !choose_member(errand, now_us)))
        return false;
    errand->asks_again = false;
    errand->tried |= hf_member_bit(errand->member);
    errand->claim = hf_member_bit(errand->member) & ~call->claimed;
    call->claimed |= errand->claim;
    return true;
}

bool hf_errand_needs_own_connection(const struct hf_errand *errand)
{
    return op_of(errand)->wait_ms > 0 || hf_errand_needs_new_connection(errand);
}

bool hf_errand_needs_new_connection(const struct hf_errand *errand)
{
    return op_of(errand)->writes && !is_command(op_of(errand));
}

/* A write without a tag cannot be taken elsewhere, so its answer gets all the time left. */
uint64_t hf_errand_answer_silence_us(const struct hf_errand *errand)
{
    return hf_errand_needs_new_connection(errand) ? errand->deadline_us - errand->asked_us
                                                  : errand->silence_us;
}

/* ---- The request ---- */

/* The member gives up a little before we do, so that its definite answer arrives. */
static uint32_t member_timeout_ms(const struct hf_errand *errand, uint64_t now_us)
{
    uint64_t wait_ms = hf_min(ms_until(errand->deadline_us, now_us),
                              hf_errand_answer_silence_us(errand) / HF_US_PER_MS);
    wait_ms -= hf_min(wait_ms / 4, ANSWER_MARGIN_MS);
    return (uint32_t)hf_min(hf_max(wait_ms, 1), UINT32_MAX);
}

HF_COLD static void put_admin_request(struct hf_errand *errand, struct hf_uplink *uplink,
                                      uint64_t now_us)
{
    Hf__Request request = HF__REQUEST__INIT;
    request.timeout_ms = member_timeout_ms(errand, now_us);
    errand->call->op->type->set_body(errand->call->op, &request);
    hf_uplink_put(uplink, &request);
}

void hf_errand_put(struct hf_errand *errand, struct hf_uplink *uplink, uint64_t now_us)
{
    struct hf_client_call *call = errand->call;
    const struct hf_op *op = call->op;
    if (!is_command(op)) {
        put_admin_request(errand, uplink, now_us);
        return;
    }
    if (op->writes && call->tag.sequence == 0)
        call->tag = hf_tags_take(&call->client->tags, ms_until(call->deadline_us, now_us));
    struct hf_wire_command command = {
        .timeout_ms = member_timeout_ms(errand, now_us),
        .deadline_ms = (uint32_t)hf_min(ms_until(errand->deadline_us, now_us) + 1, UINT32_MAX),
        .words = hf_buffer_view(&op->words),
        .wait_ms = op->wait_ms > 0 ? ms_until(call->wait_ends_us + HF_US_PER_MS - 1, now_us) : 0,
        .max_age_ms = op->options.max_age_ms,
        .tag = op->writes ? &call->tag : NULL,
    };
    hf_uplink_put_command(uplink, &command);
}

/* ---- What came of it ---- */

/* Commands begin their errors with a word for Redis clients. Here the status says as much. */
static const char *without_redis_prefix(const char *message)
{
    static const char *const prefixes[] = {"ERR ",       "CONFLICT ",   "NOAUTH ",
                                           "NOSESSION ", "MASTERDOWN ", "OUTCOMEUNKNOWN ",
                                           "TRYAGAIN "};
    for (size_t i = 0; i < HF_COUNT_OF(prefixes); i++) {
        if (hf_slice_starts_with(hf_text(message), hf_text(prefixes[i])))
            return message + strlen(prefixes[i]);
    }
    return message;
}

/* Returns whether that is news. */
static bool doubt(struct hf_client_call *call)
{
    if (!call->op->writes || call->in_doubt)
        return false;
    call->in_doubt = true;
    call->verdict = HF_VERDICT_NONE; /* What said "not applied" no longer holds. */
    return true;
}

static void note_outage(struct hf_errand *errand, enum hf_verdict verdict, enum hf_status status,
                        const struct hf_error *err)
{
    struct hf_client_call *call = errand->call;
    call->was_retried = true;
    bool is_last = call->in_doubt && !is_command(call->op);
    hf_client_call_note(call, is_last ? HF_VERDICT_SETTLED : verdict, status, err);
}

/* This copy did not run, and no later one would: our idea of group time was wrong. */
static void renew_tag(struct hf_errand *errand, uint64_t time_ms, const struct hf_error *err)
{
    struct hf_client_call *call = errand->call;
    hf_tags_correct(&call->client->tags, time_ms);
    call->tag.sequence = 0;
    if (call->in_doubt) {
        hf_client_call_note(call, HF_VERDICT_SETTLED, HF_OUTCOME_UNKNOWN, err);
        return;
    }
    struct hf_error cause;
    hf_error_set(&cause, "unavailable: the group's time is far from this machine's");
    hf_client_call_note(call, HF_VERDICT_REDIRECTED, HF_UNAVAILABLE, &cause);
    errand->asks_again = !errand->has_new_tag;
    errand->has_new_tag = true;
}

/* A refusal stands, with its retry-after, until there is later news. */
static void forget_refusal(struct hf_client_call *call)
{
    if (call->verdict == HF_VERDICT_REFUSED)
        call->verdict = HF_VERDICT_NONE;
}

HF_COLD static void judge_failure(struct hf_errand *errand, Hf__Response *response)
{
    struct hf_client_call *call = errand->call;
    forget_refusal(call);
    unsigned code = (unsigned)response->code;
    struct hf_error err;
    hf_error_set(&err, "%s", without_redis_prefix(hf_tame_text(response->message)));

    if (code == HF_OUTCOME_UNKNOWN && response->time_ms != 0 && call->tag.sequence != 0) {
        renew_tag(errand, response->time_ms, &err);
    } else if (code == HF_UNAVAILABLE || code == HF_OUTCOME_UNKNOWN) {
        if (code == HF_OUTCOME_UNKNOWN)
            doubt(call);
        bool names_primary = response->primary_address[0] != '\0';
        if (code == HF_OUTCOME_UNKNOWN || !call->in_doubt)
            note_outage(errand, names_primary ? HF_VERDICT_REDIRECTED : HF_VERDICT_NOT_SERVED,
                        HF_UNAVAILABLE, &err);
    } else if (code == HF_REFUSED) {
        errand->is_refused = true;
        err.retry_after_ms = response->retry_after_ms;
        note_outage(errand, HF_VERDICT_REFUSED, HF_REFUSED, &err);
    } else if (code > HF_REFUSED && code != HF_FULL) {
        call->in_doubt |= call->op->writes;
        hf_error_wrap(&err, "error %u is newer than this client: upgrade it", code);
        hf_client_call_note(call, HF_VERDICT_SETTLED, HF_INCOMPATIBLE, &err);
    } else {
        hf_client_call_note(call, HF_VERDICT_SETTLED, (enum hf_status)code, &err);
    }
}

static enum hf_showing showing_of(const struct hf_op *op, const Hf__Response *response)
{
    switch (response->code) {
    case HF__CODE__CODE_UNAVAILABLE: return HF_SHOWED_OUTAGE;
    case HF__CODE__CODE_OUTCOME_UNKNOWN:
        return response->time_ms != 0 ? HF_SHOWED_LIFE : HF_SHOWED_OUTAGE;
    case HF__CODE__CODE_OK:
    case HF__CODE__CODE_NOT_FOUND:
    case HF__CODE__CODE_CONFLICT:
        if (op->type->is_about_member || !is_command(op))
            return HF_SHOWED_LIFE;
        return op->options.max_age_ms != 0 ? HF_SHOWED_STALE : HF_SHOWED_SERVICE;
    default: return HF_SHOWED_LIFE;
    }
}

/* A long wait may see several failovers, and starts afresh after each. */
HF_COLD static void keep_waiting(struct hf_errand *errand)
{
    errand->call->slow_rounds = 0;
    errand->silence_us = allowed_silence_us(errand->call);
    errand->asked_us = errand->began_us = hf_clock_us();
    errand->tried = hf_member_bit(errand->member);
    errand->has_redialled = false;
    if (errand->call->verdict != HF_VERDICT_SETTLED)
        errand->call->verdict = HF_VERDICT_NONE;
}

bool hf_errand_answered(struct hf_errand *errand, const struct hf_answer *answer,
                        struct hf_arena *arena)
{
    struct hf_client_call *call = errand->call;
    Hf__Response *response = answer->response;
    if (response->waiting) {
        keep_waiting(errand);
        return false;
    }
    if (response->n_member_addresses > 0)
        hf_roster_learn(&call->client->roster, errand->member, response->member_addresses,
                        response->n_member_addresses);
    hf_roster_heard(&call->client->roster, errand->member, showing_of(call->op, response),
                    response->primary_address);
    if (call->verdict == HF_VERDICT_SETTLED) /* A hedge was quicker. */
        return true;
    if (response->code != HF__CODE__CODE_OK) {
        judge_failure(errand, response);
        return true;
    }
    struct hf_reply reply = {.response = response, .arena = arena};
    hf_client_call_decode(call, &reply);
    errand->asks_again = reply.again;
    if (call->verdict == HF_VERDICT_SETTLED && call->status == HF_OK)
        errand->keepsake = hf_client_call_keepsake(call, answer->frame, reply.cache_ms);
    return true;
}

HF_COLD void hf_errand_failed(struct hf_errand *errand, struct hf_mishap mishap)
{
    struct hf_client_call *call = errand->call;
    struct hf_roster *roster = &call->client->roster;
    struct hf_error err = *mishap.err;
    hf_error_wrap(&err, "%s", hf_roster_address(roster, errand->member).text);
    uint64_t now_us = hf_clock_us();
    if (now_us < call->deadline_us)
        forget_refusal(call);
    bool brings_doubt = mishap.delivered && doubt(call);
    /* With a write in doubt, only an answer is worth stopping for. */
    bool may_pass = mishap.status == HF_UNAVAILABLE || brings_doubt;
    note_outage(errand, may_pass ? HF_VERDICT_UNREACHED : HF_VERDICT_REJECTED,
                may_pass ? HF_UNAVAILABLE : mishap.status, &err);

    errand->asks_again =
        mishap.was_stale && mishap.status == HF_UNAVAILABLE && !errand->has_redialled;
    errand->has_redialled |= errand->asks_again;
    if (!errand->asks_again)
        hf_roster_failed(roster, errand->member, errand->asked_us, now_us);
}

void hf_errand_withdrawn(struct hf_errand *errand, bool delivered)
{
    struct hf_client_call *call = errand->call;
    if (delivered)
        doubt(call);
    struct hf_error err;
    hf_error_set(&err, "%s: silent for %" PRIu64 " ms",
                 hf_roster_address(&call->client->roster, errand->member).text,
                 ms_until(hf_clock_us(), errand->asked_us));
    note_outage(errand, HF_VERDICT_UNREACHED, HF_UNAVAILABLE, &err);
}

enum hf_status hf_errand_end(struct hf_errand *errand, void **result, struct hf_error *err)
{
    struct hf_client_call *call = errand->call;
    drop_claim(errand);
    *result = errand->keepsake;
    bool is_settled = call->verdict == HF_VERDICT_SETTLED;
    errand->attempt->last = is_settled || call->verdict == HF_VERDICT_REJECTED;
    errand->attempt->shed = errand->is_refused;
    if ((is_settled && call->status == HF_OK) || call->has_second_best)
        return HF_OK;

    uint64_t now_us = hf_clock_us();
    errand->attempt->last |= is_too_late(call, now_us);
    if (now_us - errand->began_us >= errand->silence_us / 2)
        call->slow_rounds++;
    if (call->verdict == HF_VERDICT_NONE)
        return hf_fail(err, call->in_doubt ? HF_OUTCOME_UNKNOWN : HF_UNAVAILABLE,
                       "no member answered in time");
    *err = call->error;
    return call->in_doubt && !is_settled ? HF_OUTCOME_UNKNOWN : call->status;
}
