#include "client/uplink.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "client/op/values.h"
#include "proto/frame.h"

#define GREETING_LIMIT (16 * HF_KIB)
#define RESPONSE_LIMIT (HF_REPLY_LIMIT + HF_KIB)
#define KEPT_CAPACITY (256 * HF_KIB)
#define TRUSTED_IDLE_US HF_US_PER_MS
#define SUSPECT_IDLE_US (1000 * HF_US_PER_MS)

void hf_uplink_open(struct hf_uplink *uplink, struct hf_tcp tcp, struct hf_member member,
                    const struct hf_login_secrets *credentials)
{
    HF_ASSERT(uplink->stage == HF_UPLINK_CLOSED);
    *uplink = (struct hf_uplink){.stage = HF_UPLINK_GREETING,
                                 .tcp = tcp,
                                 .member_id = member.id,
                                 .credentials = credentials};
    hf_preamble_put(&uplink->output, HF_PROTOCOL_CLIENT, HF_CLIENT_PROTOCOL_VERSION);
}

void hf_uplink_close(struct hf_uplink *uplink)
{
    /* In this order, a child that is forked meanwhile never closes a number that was reused. */
    struct hf_uplink old = *uplink;
    *uplink = (struct hf_uplink){0};
    if (old.stage != HF_UPLINK_CLOSED)
        close(old.tcp.fd);
    hf_tls_stream_free(old.tcp.tls);
    hf_buffer_free(&old.input);
    hf_buffer_free(&old.output);
}

/* A write that is sent down a dead connection has an unknown outcome until some member answers, so
 * it pays to look first: but not between calls that come back to back. */
bool hf_uplink_is_fit(const struct hf_uplink *uplink, struct hf_member member, uint64_t now_us)
{
    if (uplink->stage != HF_UPLINK_READY || uplink->member_id != member.id ||
        hf_buffer_size(&uplink->input) > 0)
        return false;
    if (now_us < uplink->heard_us + TRUSTED_IDLE_US)
        return true;
    if (uplink->heard_us + SUSPECT_IDLE_US < member.failed_us)
        return false;
    return !hf_tcp_await(uplink->tcp.fd, POLLIN, 0);
}

void hf_uplink_put(struct hf_uplink *uplink, Hf__Request *request)
{
    request->id = ++uplink->last_id;
    hf_frame_put(&uplink->output, &request->base);
}

void hf_uplink_put_command(struct hf_uplink *uplink, struct hf_wire_command *command)
{
    command->id = ++uplink->last_id;
    hf_wire_put_command(&uplink->output, command);
}

void hf_uplink_trim(struct hf_uplink *uplink)
{
    hf_buffer_shrink(&uplink->input, KEPT_CAPACITY);
    hf_buffer_shrink(&uplink->output, KEPT_CAPACITY);
}

static enum hf_status malformed(struct hf_error *err)
{
    return hf_fail(
        err, HF_CORRUPT,
        "the answer is not in holdfast's protocol: check that the address is a member's");
}

/* For an error that is about the connection, and so can be none of the answers about a key. */
static enum hf_status refusal(Hf__Code code, char *message, struct hf_error *err)
{
    switch (code) {
    case HF__CODE__CODE_INVALID:
    case HF__CODE__CODE_TOO_LARGE:
    case HF__CODE__CODE_DENIED:
    case HF__CODE__CODE_UNAVAILABLE:
    case HF__CODE__CODE_INCOMPATIBLE:
        return hf_fail(err, (enum hf_status)code, "%s", hf_tame_text(message));
    case HF__CODE__CODE_REFUSED: return hf_fail(err, HF_UNAVAILABLE, "%s", hf_tame_text(message));
    default: return malformed(err);
    }
}

static void log_in(struct hf_uplink *uplink, struct hf_slice challenge)
{
    const struct hf_login_secrets *credentials = uplink->credentials;
    Hf__Login login = HF__LOGIN__INIT;
    struct hf_proof proof;
    if (credentials->user.size > 0)
        login.user = hf_field_of(hf_secret_view(&credentials->user));
    if (credentials->password.size > 0)
        login.password = hf_field_of(hf_secret_view(&credentials->password));
    if (credentials->secret.size > 0) {
        proof = hf_prove(hf_secret_view(&credentials->secret), HF_ADMIN_PROOF_PURPOSE, challenge,
                         HF_LITERAL(""));
        login.secret_proof = hf_field_of(hf_proof_view(&proof));
    }
    Hf__Request request = HF__REQUEST__INIT;
    request.body_case = HF__REQUEST__BODY_LOGIN;
    request.login = &login;
    hf_uplink_put(uplink, &request);
    uplink->stage = HF_UPLINK_LOGGING_IN;
}

static enum hf_status take_greeting(struct hf_uplink *uplink, struct hf_slice frame,
                                    struct hf_arena *arena, struct hf_error *err)
{
    Hf__Greeting *greeting = hf_message_unpack(&hf__greeting__descriptor, frame, arena);
    if (greeting == NULL)
        return malformed(err);
    if (greeting->code == HF__CODE__CODE_INCOMPATIBLE)
        return hf_fail(err, HF_INCOMPATIBLE,
                       "the member speaks protocol version %u and this client version %d: "
                       "upgrade the older one (%s)",
                       greeting->version, HF_CLIENT_PROTOCOL_VERSION,
                       hf_tame_text(greeting->message));
    if (greeting->code != HF__CODE__CODE_OK)
        return refusal(greeting->code, greeting->message, err);
    if (greeting->version < HF_CLIENT_PROTOCOL_VERSION)
        return malformed(err);

    uplink->stage = HF_UPLINK_READY;
    if (uplink->credentials->password.size > 0 || uplink->credentials->secret.size > 0)
        log_in(uplink, hf_slice_of_field(greeting->challenge));
    return HF_OK;
}

static enum hf_status take_response(struct hf_uplink *uplink, struct hf_arena *arena,
                                    struct hf_answer *answer, struct hf_error *err)
{
    Hf__Response *response = hf_wire_unpack_response(answer->frame, arena);
    if (response == NULL)
        return malformed(err);
    if (response->id == 0) {
        enum hf_status status = refusal(response->code, response->message, err);
        uplink->has_refused_rest = status != HF_CORRUPT;
        return status;
    }
    if (response->id != uplink->answered_id + 1 || response->id > uplink->last_id)
        return malformed(err);
    if (!response->waiting)
        uplink->answered_id++;
    answer->response = response;

    if (uplink->stage == HF_UPLINK_LOGGING_IN && !response->waiting) {
        if (response->code != HF__CODE__CODE_OK)
            return refusal(response->code, response->message, err);
        uplink->stage = HF_UPLINK_READY;
    }
    return HF_OK;
}

enum hf_status hf_uplink_take(struct hf_uplink *uplink, struct hf_arena *arena,
                              struct hf_answer *answer, struct hf_error *err)
{
    for (;;) {
        enum hf_uplink_stage stage = uplink->stage;
        struct hf_slice input = hf_buffer_view(&uplink->input);
        size_t limit = stage == HF_UPLINK_READY ? RESPONSE_LIMIT : GREETING_LIMIT;
        enum hf_status status = hf_frame_take(&input, limit, &answer->frame);
        if (status != HF_OK)
            return status == HF_NOT_FOUND ? HF_NOT_FOUND : malformed(err);
        hf_buffer_consume(&uplink->input, HF_FRAME_HEADER_SIZE + answer->frame.size);

        status = stage == HF_UPLINK_GREETING ? take_greeting(uplink, answer->frame, arena, err)
                                             : take_response(uplink, arena, answer, err);
        if (status != HF_OK || stage == HF_UPLINK_READY)
            return status;
    }
}
