#include "server/front/logins.h"

#include "base/log.h"
#include "proto/frame.h"
#include "server/commands/users/doorman.h"
#include "server/front/audit.h"
#include "server/front/intake.h"
#include "server/front/port.h"
#include "server/member/pool.h"

static struct hf_dispatch *dispatch_of(const struct hf_connection *connection)
{
    return connection->conveyor.dispatch;
}

static const struct hf_rights *rights_of(const struct hf_connection *connection)
{
    return hf_accounts_rights(&dispatch_of(connection)->executor.accounts,
                              connection->login.principal);
}

uint64_t hf_default_principal(const struct hf_config *config)
{
    return config->secret.size > 0 ? HF_PRINCIPAL_CLIENT : HF_PRINCIPAL_OWNER;
}

/* ---- Changes of the users ---- */

static bool has_lost_its_place(const struct hf_connection *connection)
{
    const struct hf_subscriber *subscriber = connection->login.subscriber;
    unsigned needs = HF_MAY_CONNECT;
    if (subscriber != NULL && subscriber->private_count > 0)
        needs |= HF_MAY_READ;
    return (needs & ~rights_of(connection)->may) != 0;
}

/* What it has asked already is still answered, since that may be the very change. But nobody waits
 * for it to read. */
static void dismiss(struct hf_place *place)
{
    if (place->finishing) {
        hf_place_drop(place);
        return;
    }
    place->connection.is_dismissed = true;
    hf_subscriber_free(&place->connection.login.subscriber);
    place->connection.login.quitting = true;
    place->connection.input_over = true; /* So that no request of its goes on waiting. */
    hf_place_schedule(place);
}

void hf_logins_follow_accounts(struct hf_port *port)
{
    struct hf_logins *logins = &port->dispatch->logins;
    struct hf_executor *executor = &port->dispatch->executor;
    struct hf_position last = hf_member_view(executor->member)->last;
    if (!hf_position_equal(last, logins->last) && hf_executor_read_accounts(executor))
        logins->last = last;
    if (logins->revision == executor->accounts.revision)
        return;
    logins->revision = executor->accounts.revision;
    if (executor->accounts.is_unreadable)
        hf_log_error("no user can log in: their record is malformed, or from a newer release");
    for (size_t slot = 0; slot < port->slot_count; slot++) {
        if (port->slots[slot] != NULL && has_lost_its_place(&port->slots[slot]->connection))
            dismiss(port->slots[slot]);
    }
}

/* ---- Trials ---- */

static void run_trial(uv_work_t *work)
{
    hf_trial_run(HF_CONTAINER_OF(work, struct hf_logins, work)->trial);
}

static void on_trial_over(uv_work_t *work, int status)
{
    (void)status;
    struct hf_logins *logins = HF_CONTAINER_OF(work, struct hf_logins, work);
    hf_doorman_conclude_trial(logins->doorman);
    logins->trial_count++;
}

void hf_logins_start_trial(struct hf_port *port)
{
    struct hf_logins *logins = &port->dispatch->logins;
    logins->doorman = port->dispatch->executor.host.doorman;
    struct hf_trial *trial = hf_doorman_take_trial(logins->doorman);
    if (trial == NULL)
        return;
    logins->trial = trial;
    int failure = hf_queue_work(port->listener.loop, &logins->work, run_trial, on_trial_over);
    HF_ASSERT(failure == 0);
}

/* ---- Waiting ---- */

static bool has_caught_up(const struct hf_connection *connection)
{
    return dispatch_of(connection)->freshness.as_of_us >= connection->login_wait.since_us;
}

bool hf_login_is_waiting(const struct hf_connection *connection)
{
    const struct hf_login_wait *wait = &connection->login_wait;
    const struct hf_dispatch *dispatch = dispatch_of(connection);
    uint64_t now_us = hf_member_now_us(dispatch->executor.member);
    switch (wait->doubt) {
    case HF_DOUBT_NONE: break;
    case HF_DOUBT_UNTRIED:
        return now_us < wait->until_us && wait->trial_count == dispatch->logins.trial_count;
    case HF_DOUBT_OUTDATED:
        return now_us < hf_min(wait->until_us, wait->since_us + HF_PATIENCE_US) &&
               !has_caught_up(connection);
    }
    return false;
}

bool hf_login_put_off(struct hf_connection *connection, const struct hf_ticket *ticket,
                      struct hf_call *call)
{
    struct hf_login_wait *wait = &connection->login_wait;
    struct hf_dispatch *dispatch = dispatch_of(connection);
    if (wait->doubt == HF_DOUBT_NONE && call->doubt != HF_DOUBT_NONE) {
        wait->since_us = hf_member_now_us(dispatch->executor.member);
        wait->until_us = wait->since_us + ticket->timeout_us;
        dispatch->freshness.wanted_us = wait->since_us;
        connection->again = true; /* The next pass sends the probe. */
    }
    wait->doubt = call->doubt;
    wait->trial_count = dispatch->logins.trial_count;
    connection->defers = hf_login_is_waiting(connection);
    if (connection->defers)
        return true;
    if (wait->doubt == HF_DOUBT_OUTDATED && !has_caught_up(connection))
        hf_reply_error(call->reply, HF_UNAVAILABLE,
                       "MASTERDOWN unavailable: this member does not know that user and password, "
                       "and has not caught up with a primary that might");
    *wait = (struct hf_login_wait){0};
    return false;
}

/* ---- Native clients ---- */

static bool check_proof(struct hf_connection *connection, struct hf_slice proof,
                        struct hf_reply *reply)
{
    const struct hf_config *config = connection->config;
    if (config->secret.size == 0) {
        hf_reply_error(reply, HF_DENIED,
                       "WRONGPASS this member has no secret: log in without --secret-file");
        return false;
    }
    struct hf_slice secret;
    if (hf_secrets_check(hf_config_secrets(config), proof, HF_ADMIN_PROOF_PURPOSE,
                         hf_slice_of(connection->challenge, sizeof(connection->challenge)),
                         (struct hf_slice){0}, &secret)) {
        connection->secret_mark = hf_secret_mark(secret);
        return true;
    }
    hf_reply_error(reply, HF_DENIED,
                   "WRONGPASS wrong secret: give the same --secret-file as the members have");
    return false;
}

static void log_in(struct hf_connection *connection, const Hf__Login *login, struct hf_call *call)
{
    bool has_proof = login->secret_proof.len > 0;
    if (has_proof && !check_proof(connection, hf_slice_of_field(login->secret_proof), call->reply))
        return;
    if ((login->password.len > 0 || login->user.len > 0) &&
        !hf_log_in(call, hf_slice_of_field(login->user), hf_slice_of_field(login->password)))
        return;
    if (has_proof) {
        connection->login.authenticated = true;
        connection->login.principal = HF_PRINCIPAL_SECRET;
    }
}

void hf_login_take_native(struct hf_connection *connection, const struct hf_ticket *ticket,
                          const Hf__Login *login)
{
    struct hf_executor *executor = &dispatch_of(connection)->executor;
    struct hf_reply reply = hf_reply_begin(HF_DIALECT_NATIVE, &executor->reply);
    struct hf_call call = {.reply = &reply, .host = &executor->host, .login = &connection->login};
    log_in(connection, login, &call);
    if (!hf_login_put_off(connection, ticket, &call))
        hf_conveyor_reply(&connection->conveyor, ticket, hf_buffer_view(reply.out));
}

static bool is_admin(const struct hf_connection *connection)
{
    return connection->login.authenticated && (rights_of(connection)->may & HF_MAY_ADMIN) != 0;
}

static const char *refusal_for(const struct hf_connection *connection)
{
    if (connection->login.principal >= HF_FIRST_PASSWORD_ID)
        return "NOPERM this user does not have the role admin";
    if (connection->config->secret.size > 0)
        return "NOPERM only the group's secret administers it, or a user with the role admin: give "
               "--secret-file";
    return "NOAUTH this group needs its client password";
}

bool hf_login_admits_admin(struct hf_connection *connection, const struct hf_ticket *ticket,
                           const Hf__Request *request)
{
    if (!is_admin(connection)) {
        hf_intake_refuse(connection, *ticket, HF_DENIED, refusal_for(connection));
        return false;
    }
    hf_audit_request(request, rights_of(connection)->name, connection->socket);
    return true;
}
