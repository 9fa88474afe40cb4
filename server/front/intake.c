#include "server/front/intake.h"

#include "base/clock.h"
#include "server/commands/transaction.h"
#include "server/front/admission.h"
#include "server/front/ids.h"

static struct hf_executor *executor_of(const struct hf_connection *connection)
{
    return &connection->conveyor.dispatch->executor;
}

static struct hf_reply begin_reply(const struct hf_connection *connection)
{
    return hf_reply_begin(connection->login.dialect, &executor_of(connection)->reply);
}

void hf_intake_refuse(struct hf_connection *connection, struct hf_ticket ticket,
                      enum hf_status status, const char *text)
{
    struct hf_reply reply = begin_reply(connection);
    hf_reply_error(&reply, status, "%s", text);
    hf_conveyor_reply(&connection->conveyor, &ticket, hf_buffer_view(reply.out));
}

/* Returns false if the read must go to the primary after all. It does so to renew or expire
 * something too, unless there is no primary to do that. */
static bool read_stale(struct hf_connection *connection, const struct hf_ticket *ticket,
                       const struct hf_request *request, uint64_t max_age_ms)
{
    struct hf_dispatch *dispatch = connection->conveyor.dispatch;
    const struct hf_member *member = dispatch->executor.member;
    if (hf_command_access(request->command) != HF_ACCESS_READ ||
        hf_command_may_wait(request->command) || !hf_member_can_read_stale(member) ||
        !hf_freshness_is_within(&dispatch->freshness, hf_member_now_us(member),
                                max_age_ms * HF_US_PER_MS))
        return false;
    struct hf_glance glance = hf_executor_glance(&dispatch->executor, request);
    if (!glance.may_leave || (glance.wants_entry && dispatch->route.ready))
        return false;
    hf_conveyor_reply(&connection->conveyor, ticket, glance.reply);
    hf_conveyor_time(&connection->conveyor, ticket, request->command);
    return true;
}

static struct hf_call prepare_call(struct hf_connection *connection, struct hf_reply *reply,
                                   struct hf_arena *arena)
{
    return (struct hf_call){.reply = reply,
                            .host = &executor_of(connection)->host,
                            .principal = connection->login.principal,
                            .login = &connection->login,
                            .arena = arena};
}

/* Returns false if the command must be taken again, once the replies before it have left. */
static bool has_turn(struct hf_connection *connection, const struct hf_command *command)
{
    if (!hf_command_waits_turn(command))
        return true;
    connection->login.last_write = connection->conveyor.last_write;
    connection->defers = !hf_conveyor_is_empty(&connection->conveyor);
    return !connection->defers;
}

/* The same for a command that has a cue. If the wait is in vain, it is answered here. */
static bool has_cue(struct hf_connection *connection, const struct hf_ticket *ticket,
                    enum hf_cue cue)
{
    struct hf_dispatch *dispatch = connection->conveyor.dispatch;
    if (cue != HF_CUE_NONE && connection->wait.cue == HF_CUE_NONE) {
        connection->defers = !hf_conveyor_is_empty(&connection->conveyor);
        if (connection->defers)
            return false;
        connection->wait = hf_cue_await(dispatch, cue, ticket->timeout_us);
        connection->again |= cue != HF_CUE_PRIMARY; /* The next pass sends the probe. */
    }
    enum hf_cue_state state = hf_cue_state(dispatch, &connection->wait);
    connection->defers = state == HF_CUE_PENDING;
    if (!connection->defers)
        connection->wait = (struct hf_cue_wait){0};
    if (state == HF_CUE_MISSED)
        hf_intake_refuse(
            connection, *ticket, HF_UNAVAILABLE,
            "MASTERDOWN unavailable: this member did not catch up with a primary in time, so "
            "nothing was subscribed to; see `holdfast status`");
    return state == HF_CUE_GIVEN;
}

/* `request` has its command, its words, and any tag. */
static void submit(struct hf_connection *connection, struct hf_ticket *ticket,
                   struct hf_request *request, uint64_t max_age_ms, struct hf_arena *arena)
{
    const struct hf_login *login = &connection->login;
    request->dialect = login->dialect;
    request->database = login->database;
    request->principal = login->principal;
    request->wait_ms = hf_command_wait_ms(request->command, request->words);
    ticket->is_kept = hf_transaction_is_unfinished(&login->transaction);
    ticket->is_muted &= !ticket->is_kept;
    if (!hf_admission_allows(connection, ticket, request, arena))
        return;
    if (!ticket->native)
        hf_conceal_ids(request, ticket, arena);
    if (max_age_ms == 0 || !read_stale(connection, ticket, request, max_age_ms))
        hf_conveyor_submit(&connection->conveyor, ticket, request);
}

void hf_intake_command(struct hf_connection *connection, struct hf_ticket *ticket,
                       struct hf_request *request, uint64_t max_age_ms, struct hf_arena *arena)
{
    struct hf_login *login = &connection->login;
    struct hf_reply reply = begin_reply(connection);
    struct hf_call call = prepare_call(connection, &reply, arena);
    call.words = request->words;
    const struct hf_command *command = hf_command_admit(call.words, login->authenticated, &reply);
    if (command != NULL && hf_command_access(command) == HF_ACCESS_CONNECTION) {
        if (!has_turn(connection, command) ||
            !has_cue(connection, ticket, hf_command_cue(command, &call)))
            return;
        call.wall_ms = hf_wall_ms();
    }
    enum hf_reply_mode reply_mode = login->reply_mode;
    request->command = hf_command_receive(command, &call);
    if (request->command == NULL && hf_login_put_off(connection, ticket, &call)) {
        login->reply_mode = reply_mode;
        return;
    }
    request->words = call.words;
    ticket->is_muted = login->reply_mode != HF_REPLIES_ON;
    if (request->command != NULL) {
        submit(connection, ticket, request, max_age_ms, arena);
        return;
    }
    /* Before the reply, so that a PUBLISH which follows it counts this subscriber. */
    struct hf_dispatch *dispatch = connection->conveyor.dispatch;
    hf_route_tell_tallies(&dispatch->route, &dispatch->audience);
    hf_conveyor_reply(&connection->conveyor, ticket, hf_buffer_view(reply.out));
    if (login->transaction.abandoned_round != 0)
        hf_conveyor_unwatch(&connection->conveyor, login->transaction.abandoned_round);
    login->transaction.abandoned_round = 0;
}

void hf_intake_finish_transaction(struct hf_connection *connection, struct hf_arena *arena)
{
    struct hf_reply reply = begin_reply(connection);
    struct hf_call call = prepare_call(connection, &reply, arena);
    call.wall_ms = hf_wall_ms();
    struct hf_ticket ticket = {.is_muted = connection->login.reply_mode != HF_REPLIES_ON};
    hf_transaction_finish(&call, hf_buffer_view(&connection->conveyor.kept));
    hf_buffer_free(&connection->conveyor.kept);
    hf_conveyor_reply(&connection->conveyor, &ticket, hf_buffer_view(reply.out));
}
