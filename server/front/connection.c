#include "server/front/connection.h"

#include "base/clock.h"
#include "base/random.h"
#include "proto/frame.h"
#include "server/commands/transaction.h"
#include "server/front/admission.h"
#include "server/front/intake.h"
#include "server/front/native_request.h"

#define KEPT_CAPACITY (512 * HF_KIB)
#define READ_AHEAD_LIMIT (64 * HF_MIB)
#define DEADLOCK_US UINT64_C(10000000)
#define TOO_MANY_CLIENTS "max number of clients reached"

void hf_connection_init(struct hf_connection *connection, const struct hf_config *config,
                        struct hf_dispatch *dispatch, struct hf_socket *socket, uint64_t id)
{
    *connection = (struct hf_connection){
        .config = config,
        .socket = socket,
        .conveyor = {.dispatch = dispatch, .socket = socket, .connection = id},
        .login = {.dialect = HF_DIALECT_RESP2,
                  .authenticated = config->open_to_clients,
                  .principal = hf_default_principal(config)},
        .starved = true,
    };
}

void hf_connection_free(struct hf_connection *connection)
{
    if (connection->login.transaction.watch_round != 0)
        hf_conveyor_unwatch(&connection->conveyor, 0);
    hf_admin_end(&connection->task);
    hf_conveyor_free(&connection->conveyor);
    hf_login_free(&connection->login);
    hf_arrivals_free(&connection->arrivals);
}

static struct hf_member *member_of(const struct hf_connection *connection)
{
    return connection->conveyor.dispatch->executor.member;
}

void hf_connection_on_input(struct hf_connection *connection)
{
    const struct hf_dispatch *dispatch = connection->conveyor.dispatch;
    enum hf_occasion occasion = HF_OCCASION_BUSY;
    if (connection->starved && hf_conveyor_is_empty(&connection->conveyor)) {
        /* Refusals leave a stream with nothing unanswered, though it has not waited. */
        occasion = dispatch->shedder.is_shedding ? HF_OCCASION_OTHER : HF_OCCASION_IDLE;
        if (connection->arrivals.backed_up_us == 0)
            connection->batch = (struct hf_batch_so_far){0};
    }
    uint64_t now_us = hf_clock_us();
    uint64_t unheard_us = now_us - hf_min(dispatch->unheard_us, now_us);
    hf_arrivals_add(&connection->arrivals, hf_buffer_size(&connection->socket->input),
                    (struct hf_arrival){now_us - unheard_us / 2, now_us}, occasion);
}

/* Of the request that `rest` is the input after. */
static struct hf_arrival arrival_before(struct hf_connection *connection, struct hf_slice rest)
{
    return hf_arrivals_find(&connection->arrivals,
                            hf_buffer_size(&connection->socket->input) - rest.size);
}

static struct hf_ticket ticket_for(const struct hf_connection *connection, uint64_t id,
                                   uint32_t timeout_ms)
{
    uint64_t limit_ms = connection->config->request_timeout_ms;
    return (struct hf_ticket){
        .native = connection->speech == HF_SPEECH_NATIVE,
        .id = id,
        .timeout_us = (timeout_ms != 0 ? hf_min(timeout_ms, limit_ms) : limit_ms) * HF_US_PER_MS,
    };
}

/* What came before is still answered. */
static bool refuse_and_quit(struct hf_connection *connection, enum hf_status status,
                            const char *text)
{
    hf_intake_refuse(connection, ticket_for(connection, 0, 0), status, text);
    connection->login.quitting = true;
    return true;
}

static size_t request_limit(const struct hf_connection *connection)
{
    return connection->login.authenticated ? HF_REQUEST_LIMIT : HF_STRANGER_LIMIT;
}

static bool take_resp(struct hf_connection *connection, struct hf_slice *input,
                      struct hf_arena *arena)
{
    if (connection->is_guest) {
        connection->conveyor.dispatch->stats.rejected_count++;
        return refuse_and_quit(connection, HF_UNAVAILABLE, "ERR " TOO_MANY_CLIENTS);
    }
    struct hf_request request = {0};
    struct hf_error err;
    enum hf_status status = hf_resp_parse(&connection->parser, input, request_limit(connection),
                                          arena, &request.words, &err);
    if (status == HF_NOT_FOUND)
        return false;
    if (status != HF_OK)
        return refuse_and_quit(connection, status, err.message);
    struct hf_ticket ticket = ticket_for(connection, 0, 0);
    ticket.sent_us = arrival_before(connection, *input).sent_us;
    if (request.words.count > 0)
        hf_intake_command(connection, &ticket, &request, 0, arena);
    return true;
}

static void take_native_command(struct hf_connection *connection, struct hf_ticket ticket,
                                const struct hf_native_command *command, struct hf_arena *arena)
{
    struct hf_request request = {.words = command->words};
    if (connection->is_guest) {
        hf_intake_refuse(connection, ticket, HF_UNAVAILABLE,
                         "ERR " TOO_MANY_CLIENTS ": raise --max-clients");
    } else if (!connection->login.authenticated) {
        hf_intake_refuse(connection, ticket, HF_DENIED,
                         "NOAUTH this group needs a login: give a user and password, its client "
                         "password or its secret");
    } else if (command->words.count == 0) {
        hf_intake_refuse(connection, ticket, HF_INVALID, "ERR the command has no words");
    } else if (command->words.count > HF_WORD_LIMIT) {
        hf_intake_refuse(connection, ticket, HF_TOO_LARGE, "ERR the command has too many words");
    } else if (command->has_tag && !hf_client_tag_read(command->lane, command->sequence,
                                                       command->expires_ms, &request.client_tag)) {
        hf_intake_refuse(connection, ticket, HF_INVALID,
                         "ERR a tag needs a lane of 16 bytes, and a sequence above 0");
    } else {
        uint64_t revision = hf_member_revision(member_of(connection));
        ticket.tells_members = connection->told_revision != revision;
        connection->told_revision = revision;
        hf_intake_command(connection, &ticket, &request, command->max_age_ms, arena);
    }
}

static void take_admin(struct hf_connection *connection, struct hf_ticket ticket,
                       const Hf__Request *request)
{
    uint64_t now_us = hf_member_now_us(member_of(connection));
    if (hf_login_admits_admin(connection, &ticket, request))
        connection->task = hf_admin_begin(request, now_us, ticket.timeout_us);
}

static bool take_native(struct hf_connection *connection, struct hf_slice *input,
                        struct hf_arena *arena)
{
    struct hf_slice frame;
    enum hf_status status = hf_frame_take(input, request_limit(connection), &frame);
    if (status == HF_NOT_FOUND)
        return false;
    if (status != HF_OK && !connection->login.authenticated)
        return refuse_and_quit(connection, HF_DENIED,
                               "NOAUTH the frame is too large: the limit is 16 KiB before a login");
    if (status != HF_OK)
        return refuse_and_quit(connection, status,
                               "ERR the frame is too large: the limit is 32 MiB");
    struct hf_native_request request;
    if (!hf_native_read_request(frame, arena, &request) || request.id == 0)
        return refuse_and_quit(connection, HF_INVALID,
                               "ERR the frame is not a well-formed Request");

    struct hf_ticket ticket = ticket_for(connection, request.id, request.timeout_ms);
    struct hf_arrival arrival = arrival_before(connection, *input);
    ticket.sent_us = arrival.sent_us;
    if (request.deadline_ms != 0)
        ticket.deadline_us = arrival.read_us + request.deadline_ms * HF_US_PER_MS;
    if (request.other == NULL) {
        take_native_command(connection, ticket, &request.command, arena);
        return true;
    }
    switch (request.other->body_case) {
    case HF__REQUEST__BODY_LOGIN:
        hf_login_take_native(connection, &ticket, request.other->login);
        break;
    case HF__REQUEST__BODY_BACKUP:
    case HF__REQUEST__BODY_READ_BACKUP:
    case HF__REQUEST__BODY_RESTORE:
    case HF__REQUEST__BODY_RESTORE_PART:
    case HF__REQUEST__BODY_CHECK:
    case HF__REQUEST__BODY_GET_STATUS:
    case HF__REQUEST__BODY_FAILOVER:
    case HF__REQUEST__BODY_FORCE_FAILOVER:
    case HF__REQUEST__BODY_REMOVE_MEMBER:
    case HF__REQUEST__BODY_SET_FAILOVER:
    case HF__REQUEST__BODY_SET_REPLICATION: take_admin(connection, ticket, request.other); break;
    default:
        hf_intake_refuse(
            connection, ticket, HF_INVALID,
            "ERR the request has no body that this member knows: is the client newer?");
    }
    return true;
}

static void greet(struct hf_connection *connection, enum hf_status status, const char *message)
{
    hf_random_bytes(connection->challenge, sizeof(connection->challenge));
    Hf__Greeting greeting = HF__GREETING__INIT;
    greeting.code = (Hf__Code)status;
    greeting.message = (char *)message;
    greeting.version = HF_CLIENT_PROTOCOL_VERSION;
    greeting.challenge =
        hf_field_of(hf_slice_of(connection->challenge, sizeof(connection->challenge)));
    hf_frame_put(&connection->socket->output, &greeting.base);
    connection->speech = HF_SPEECH_NATIVE;
    connection->login.dialect = HF_DIALECT_NATIVE;
    connection->login.quitting = status != HF_OK;
}

static bool take_preamble(struct hf_connection *connection, struct hf_slice *input)
{
    HF_ASSERT(input->data != NULL && input->size > 0);
    if (input->data[0] != HF_PREAMBLE_FIRST_BYTE) {
        connection->speech = HF_SPEECH_RESP;
        if (hf_tls_begins_with(input->data[0])) /* Or it would wait for the end of a line. */
            refuse_and_quit(connection, HF_INVALID, "ERR this port does not speak TLS");
        return true;
    }
    if (input->size < HF_PREAMBLE_SIZE)
        return false;
    enum hf_protocol protocol;
    uint32_t version;
    bool known = hf_preamble_read(input->data, &protocol, &version);
    *input = hf_slice_skip(*input, HF_PREAMBLE_SIZE);
    if (known && protocol == HF_PROTOCOL_PEER) {
        connection->speech = HF_SPEECH_PEER;
        connection->peer_version = version;
        return false;
    }
    if (!known || version == 0)
        greet(connection, HF_INVALID, "the first bytes are not holdfast's preamble");
    else if (version > HF_CLIENT_PROTOCOL_VERSION)
        greet(connection, HF_INCOMPATIBLE,
              "the client speaks a newer version of the protocol than this member: upgrade the "
              "member");
    else
        greet(connection, HF_OK, "");
    return true;
}

static bool glimpse(const struct hf_connection *connection, struct hf_slice *input,
                    struct hf_slice room[HF_GLIMPSE_WORD_LIMIT], struct hf_words *words)
{
    if (connection->speech == HF_SPEECH_NATIVE)
        return hf_native_glimpse(input, room, HF_GLIMPSE_WORD_LIMIT, words);
    return connection->speech == HF_SPEECH_RESP && hf_resp_glimpse(input, room, words);
}

void hf_connection_foresee(struct hf_connection *connection, struct hf_foresight *foresight,
                           size_t count_limit)
{
    struct hf_slice input = hf_buffer_view(&connection->socket->input);
    if (input.size == 0 || connection->foreseen_size > 0 || !connection->login.authenticated ||
        connection->is_being_refused || !hf_member_can_read(member_of(connection)))
        return;
    struct hf_slice rest = input;
    struct hf_slice room[HF_GLIMPSE_WORD_LIMIT];
    struct hf_words words;
    for (size_t i = 0; i < count_limit && !hf_foresight_is_full(foresight) &&
                       glimpse(connection, &rest, room, &words);
         i++)
        hf_foresight_add(foresight, words, connection->login.database);
    connection->foreseen_size = input.size - rest.size;
}

static void fetch_ahead(struct hf_connection *connection)
{
    struct hf_foresight foresight;
    foresight.count = 0;
    hf_connection_foresee(connection, &foresight, HF_WISH_LIMIT);
    hf_foresight_fetch(&foresight, member_of(connection));
}

/* Returns false if the input holds nothing more for us yet. */
static bool take_next(struct hf_connection *connection, struct hf_arena *arena)
{
    struct hf_buffer *buffer = &connection->socket->input;
    struct hf_slice input = hf_buffer_view(buffer);
    bool taken = false;
    hf_arena_reset(arena);
    switch (connection->speech) {
    case HF_SPEECH_UNKNOWN: taken = take_preamble(connection, &input); break;
    case HF_SPEECH_RESP: taken = take_resp(connection, &input, arena); break;
    case HF_SPEECH_NATIVE: taken = take_native(connection, &input, arena); break;
    case HF_SPEECH_PEER: break;
    }
    size_t taken_size = connection->defers ? 0 : hf_buffer_size(buffer) - input.size;
    hf_buffer_consume(buffer, taken_size);
    hf_arrivals_consume(&connection->arrivals, taken_size);
    connection->foreseen_size -= hf_min(connection->foreseen_size, taken_size);
    return taken;
}

/* An administrator's request starts after the replies before it, and holds up those behind it. */
static void continue_task(struct hf_connection *connection)
{
    struct hf_dispatch *dispatch = connection->conveyor.dispatch;
    if (connection->task.kind == 0)
        return;
    hf_admin_continue(&connection->task, connection->config, dispatch, &connection->socket->output);
    hf_route_update(&dispatch->route);
}

/* Does what had to wait for the replies so far. */
static void take_turn(struct hf_connection *connection, struct hf_arena *arena)
{
    if (!hf_conveyor_is_empty(&connection->conveyor))
        return;
    connection->defers =
        hf_cue_state(connection->conveyor.dispatch, &connection->wait) == HF_CUE_PENDING ||
        (connection->login_wait.doubt != HF_DOUBT_NONE && hf_login_is_waiting(connection));
    if (hf_transaction_is_unfinished(&connection->login.transaction))
        hf_intake_finish_transaction(connection, arena);
    continue_task(connection);
}

static bool can_take(const struct hf_connection *connection)
{
    bool has_room = hf_conveyor_has_room(&connection->conveyor) &&
                    (connection->login.authenticated ||
                     hf_socket_backlog(connection->socket) < HF_STRANGER_LIMIT);
    return has_room && !connection->login.quitting && connection->task.kind == 0 &&
           !connection->defers && !hf_transaction_is_unfinished(&connection->login.transaction);
}

/* Many clients send a whole pipeline before they read. While one is not reading, its requests are
 * taken in unparsed, which costs less than their replies would. Past the limit each side waits for
 * the other, unless the client is reading after all. */
static enum hf_need await_reader(struct hf_connection *connection, enum hf_need otherwise)
{
    struct hf_socket *socket = connection->socket;
    if (hf_buffer_size(&socket->input) < READ_AHEAD_LIMIT) {
        hf_socket_set_reading(socket, true);
        return otherwise;
    }
    uint64_t now_us = hf_member_now_us(member_of(connection));
    if (connection->jammed_us == 0 || connection->jammed_at != hf_socket_sent(socket)) {
        connection->jammed_us = now_us;
        connection->jammed_at = hf_socket_sent(socket);
    }
    return now_us - connection->jammed_us < DEADLOCK_US ? HF_NEED_PASSES : HF_NEED_CLOSE;
}

static bool is_resting(const struct hf_connection *connection)
{
    return connection->stint.rest_until_us > hf_member_now_us(member_of(connection));
}

static void take_requests(struct hf_connection *connection, uint64_t share_us,
                          struct hf_arena *arena)
{
    struct hf_dispatch *dispatch = connection->conveyor.dispatch;
    const struct hf_buffer *input = &connection->socket->input;
    size_t count_before = connection->batch.count;
    uint64_t begun_us = hf_member_read_clock(member_of(connection));
    uint64_t now_us = begun_us;
    connection->active_us = now_us;
    while (!connection->starved && can_take(connection) && now_us - begun_us < share_us &&
           hf_budget_allows(&dispatch->budget, now_us)) {
        uint64_t run_count = dispatch->executor.run_count;
        fetch_ahead(connection);
        connection->starved = !take_next(connection, arena) || hf_buffer_size(input) == 0;
        take_turn(connection, arena);
        now_us = hf_executor_clock_after(&dispatch->executor, run_count);
    }
    if (connection->batch.count == count_before) {
        /* One large request has not waited while it was arriving. */
        if (connection->starved && connection->arrivals.backed_up_us != 0)
            connection->arrivals.backed_up_us = now_us;
        return;
    }
    hf_admission_note_work(connection, connection->batch.count - count_before, now_us - begun_us);
    hf_turns_note(&dispatch->turns, connection->conveyor.connection, now_us);
    hf_stint_end(&connection->stint, &dispatch->turns, begun_us, now_us);
}

void hf_connection_serve(struct hf_connection *connection, uint64_t share_us,
                         struct hf_arena *arena)
{
    struct hf_conveyor *conveyor = &connection->conveyor;
    hf_arrivals_begin_turn(&connection->arrivals, hf_socket_is_reading(connection->socket),
                           hf_member_now_us(member_of(connection)));
    hf_admission_begin_turn(connection);
    connection->again = hf_conveyor_pump(conveyor);
    take_turn(connection, arena);

    connection->starved = hf_buffer_size(&connection->socket->input) == 0;
    if (!connection->starved && !is_resting(connection))
        take_requests(connection, share_us, arena);
    if (connection->starved)
        hf_arrivals_forget(&connection->arrivals);
    connection->again |= hf_conveyor_pump(conveyor);
    take_turn(connection, arena);
    hf_admission_end_turn(connection);
}

static bool lingers(const struct hf_connection *connection)
{
    return hf_conveyor_lingers(&connection->conveyor) && !connection->is_dismissed;
}

bool hf_connection_will_send(const struct hf_connection *connection)
{
    return hf_socket_can_flush(connection->socket) && !lingers(connection);
}

void hf_connection_send_ready(struct hf_connection *connection)
{
    if (hf_conveyor_is_empty(&connection->conveyor))
        return;
    hf_admission_begin_turn(connection);
    (void)hf_conveyor_pump(&connection->conveyor);
    hf_admission_end_turn(connection);
    if (!lingers(connection))
        hf_socket_flush(connection->socket);
}

enum hf_need hf_connection_flush(struct hf_connection *connection)
{
    struct hf_conveyor *conveyor = &connection->conveyor;
    struct hf_socket *socket = connection->socket;
    if (connection->speech == HF_SPEECH_PEER)
        return HF_NEED_LINKS;
    if (hf_conveyor_has_overflowed(conveyor))
        return HF_NEED_CLOSE;

    bool was_clogged = hf_conveyor_is_clogged(conveyor);
    if (!lingers(connection))
        hf_socket_flush(socket);
    if (connection->is_dismissed && hf_socket_backlog(socket) > 0)
        return HF_NEED_CLOSE;
    hf_buffer_shrink(&socket->input, KEPT_CAPACITY);
    hf_buffer_shrink(&socket->output, KEPT_CAPACITY);
    if (connection->starved)
        hf_socket_set_reading(socket, true);

    bool waiting =
        !hf_conveyor_is_empty(conveyor) || connection->task.kind != 0 || connection->defers;
    enum hf_need need = waiting ? HF_NEED_PASSES : HF_NEED_SOCKET;
    if (connection->input_over && hf_conveyor_is_waiting(conveyor)) {
        hf_conveyor_withdraw(conveyor); /* A lock must not go to a client that has hung up. */
        return HF_NEED_FINISH;
    }
    if (hf_conveyor_is_dozing(conveyor))
        need = HF_NEED_DOZE;
    if (!waiting && (connection->login.quitting || (connection->starved && connection->input_over)))
        return HF_NEED_FINISH;
    if (hf_conveyor_is_clogged(conveyor))
        return await_reader(connection, need);
    connection->jammed_us = 0;
    if (!connection->starved && is_resting(connection))
        return HF_NEED_PASSES;
    bool has_more =
        connection->again || was_clogged || (!connection->starved && can_take(connection));
    return has_more ? HF_NEED_ANOTHER : need;
}
