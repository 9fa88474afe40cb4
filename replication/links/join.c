#include "replication/links/join.h"

#include "base/clock.h"
#include "base/random.h"
#include "proto/frame.h"
#include "replication/links/state.h"

enum {
    TICK_MS = 20
};

struct join {
    const struct hf_join_request *request;
    struct hf_credentials credentials;
    struct hf_admission *admission;
    Hf__Join wire;
    uv_timer_t timer;

    /* One question. */
    struct hf_address target;
    struct hf_lookup *lookup;
    struct hf_socket *socket;
    struct hf_handshake handshake;
    uint64_t asked_us;
    uint32_t patience_ms;       /* Of the answer; 0 if it is final. */
    struct hf_address referral; /* Whom to ask next. */

    uint64_t random; /* Chooses among the addresses of a name. */
    uint64_t began_us;
    uint64_t answer_since_us; /* When the answer last changed. */
    enum hf_status status;    /* HF_NOT_FOUND until it is over. */
    struct hf_error answer;
};

static void introduce(void *context, Hf__Hello *hello)
{
    struct join *join = context;
    hello->address = (char *)join->request->own_address->text;
    hello->join = &join->wire;
}

bool hf_join_read_welcome(const Hf__Welcome *welcome, struct hf_address *referral,
                          struct hf_admission *admission)
{
    struct hf_address primary;
    if (hf_address_parse(hf_slice_of_text(welcome->primary_address), &primary, NULL) == HF_OK)
        *referral = primary;
    admission->as_of = (struct hf_position){welcome->as_of_epoch, welcome->as_of_index};
    return hf_group_decode(hf_slice_of_field(welcome->group), &admission->group);
}

static void heed(void *context, const Hf__Welcome *welcome)
{
    struct join *join = context;
    join->patience_ms = welcome->patience_ms;
    /* Going back to the seed would make the answers alternate, and none would ever stand. */
    join->referral = join->target;
    if (hf_join_read_welcome(welcome, &join->referral, join->admission))
        join->status = HF_OK;
}

static void hang_up(struct join *join)
{
    hf_socket_close(join->socket);
    hf_lookup_end(join->lookup);
    join->socket = NULL;
    join->lookup = NULL;
}

static void end_question(struct join *join, const char *cause)
{
    hang_up(join);
    struct hf_error answer;
    hf_error_set(&answer, "%s: %s", join->target.text, cause);
    uint64_t now_us = hf_clock_us();
    if (strcmp(answer.message, join->answer.message) != 0)
        join->answer_since_us = now_us;
    join->answer = answer;
    if (join->status == HF_NOT_FOUND &&
        (now_us - join->answer_since_us >= join->patience_ms * HF_US_PER_MS ||
         now_us - join->began_us >= HF_JOIN_PATIENCE_MS * HF_US_PER_MS))
        join->status = HF_DENIED;
    join->target = join->referral;
}

static void on_input(void *owner)
{
    struct join *join = owner;
    struct hf_socket *socket = join->socket;
    struct hf_error err = {.message = "it sent no list of members: upgrade that member"};
    join->patience_ms = 0;
    if (hf_handshake_continue(&join->handshake, &join->credentials, &socket->input, &socket->output,
                              &err) != HF_OK ||
        join->handshake.step == HF_HANDSHAKE_DONE)
        end_question(join, err.message);
    else
        hf_socket_flush(socket);
}

static void on_silence(struct join *join, const char *cause)
{
    struct hf_error err;
    hf_error_set(&err, "%s; check that a member runs there", cause);
    join->patience_ms = HF_JOIN_PATIENCE_MS;
    end_question(join, err.message);
}

static void on_end(void *owner, int cause)
{
    struct join *join = owner;
    const char *failure = hf_socket_tls_failure(join->socket);
    join->patience_ms = 0;
    if (failure != NULL)
        end_question(join, failure);
    else
        on_silence(join, uv_strerror(cause));
}

static const struct hf_socket_events join_events = {.on_input = on_input, .on_end = on_end};

static void dial_when_resolved(struct join *join)
{
    struct sockaddr_storage resolved;
    struct hf_error err = {.message = "it cannot be dialled"};
    enum hf_status status = hf_lookup_poll(join->lookup, &resolved, &err);
    if (status == HF_NOT_FOUND) {
        if (hf_clock_us() - join->began_us >= HF_JOIN_PATIENCE_MS * HF_US_PER_MS)
            on_silence(join, "looking up the name takes too long");
        return;
    }
    if (status == HF_OK)
        join->socket = hf_socket_dial(join->request->loop, &resolved, &join_events, join);
    if (join->socket == NULL) {
        on_silence(join, err.message);
        return;
    }
    join->asked_us = hf_clock_us();
    hf_socket_secure(join->socket, hf_tls_stream_dial(join->credentials.tls, join->target.host));
    hf_handshake_dial(&join->handshake, &(struct hf_id){0}, HF_LANE_CONTROL, &join->socket->output);
}

static void on_tick(uv_timer_t *timer)
{
    struct join *join = HF_CONTAINER_OF(timer, struct join, timer);
    if (join->status != HF_NOT_FOUND) {
        uv_stop(timer->loop);
    } else if (join->socket != NULL) {
        if (hf_clock_us() - join->asked_us >= HF_HANDSHAKE_US)
            on_silence(join, "it does not answer");
    } else if (join->lookup != NULL) {
        dial_when_resolved(join);
    } else {
        join->referral = *join->request->seed;
        join->lookup = hf_lookup_begin(&join->target, hf_prng_next(&join->random));
    }
}

enum hf_status hf_join(const struct hf_join_request *request, struct hf_admission *admission,
                       struct hf_error *err)
{
    struct join join = {
        .request = request,
        .credentials = *request->credentials,
        .admission = admission,
        .wire = HF__JOIN__INIT,
        .target = *request->seed,
        .random = hf_random_id(),
        .began_us = hf_clock_us(),
        .status = HF_NOT_FOUND,
    };
    join.wire.kind = request->kind;
    join.credentials.doorkeeper =
        (struct hf_doorkeeper){.introduce = introduce, .heed = heed, .context = &join};
    (void)uv_timer_init(request->loop, &join.timer);
    (void)uv_timer_start(&join.timer, on_tick, 0, TICK_MS);
    (void)uv_run(request->loop, UV_RUN_DEFAULT);

    hang_up(&join);
    uv_close((uv_handle_t *)&join.timer, NULL);
    (void)uv_run(request->loop, UV_RUN_NOWAIT); /* The timer closes only there. */
    if (join.status == HF_NOT_FOUND)
        return hf_fail(err, HF_CANCELLED, "stopped before it had joined the group");
    if (join.status != HF_OK)
        hf_error_set(err, "cannot join the group: %s", join.answer.message);
    return join.status;
}
