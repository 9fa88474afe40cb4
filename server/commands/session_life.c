/* The commands that start sessions, rotate their ids and end them. */
#include <stdlib.h>

#include "server/commands/handlers.h"
#include "server/commands/session_call.h"

/* For a command whose last word is a new id's digest: the words between `at` and that. */
static bool split_off_digest(struct hf_call *call, size_t at, struct hf_arguments *arguments,
                             struct hf_slice *digest)
{
    if (call->words.count <= at) {
        hf_reply_error(call->reply, HF_INVALID, "ERR the digest of the new id is missing");
        return false;
    }
    *arguments = (struct hf_arguments){call, at, call->words.count - 1};
    *digest = hf_word(call, arguments->end);
    return true;
}

/* Takes USER, CAP or REFUSE. Anything else, or one of them again, is a syntax error. */
static void take_sign_in_option(struct hf_arguments *arguments, struct hf_sign_in *sign_in)
{
    uint64_t cap;
    if (sign_in->user.size == 0 && hf_take_keyword(arguments, "user", 1)) {
        hf_take_user(arguments, &sign_in->user);
    } else if (sign_in->cap == 0 && hf_take_keyword(arguments, "cap", 1)) {
        if (hf_take_amount(arguments, "CAP", 1, HF_USER_SESSION_LIMIT, &cap))
            sign_in->cap = cap;
    } else if (!sign_in->refuse_at_cap && hf_take_keyword(arguments, "refuse", 0)) {
        sign_in->refuse_at_cap = true;
    } else {
        hf_reply_syntax_error(arguments->call->reply);
    }
}

static bool check_sign_in(struct hf_call *call, const struct hf_sign_in *sign_in)
{
    if (hf_call_failed(call))
        return false;
    if (sign_in->cap > 0 && sign_in->user.size == 0)
        hf_reply_error(call->reply, HF_INVALID, "ERR CAP needs USER");
    else if (sign_in->refuse_at_cap && sign_in->cap == 0)
        hf_reply_error(call->reply, HF_INVALID, "ERR REFUSE needs CAP");
    return !hf_call_failed(call);
}

static bool take_new_session(struct hf_arguments *arguments, struct hf_new_session *wanted)
{
    while (hf_arguments_go_on(arguments)) {
        if (wanted->idle_ms == 0 && hf_take_keyword(arguments, "idle", 1))
            hf_take_amount(arguments, "IDLE, in milliseconds,", 1, HF_SESSION_TIMEOUT_LIMIT_MS,
                           &wanted->idle_ms);
        else if (wanted->absolute_ms == 0 && hf_take_keyword(arguments, "absolute", 1))
            hf_take_amount(arguments, "ABSOLUTE, in milliseconds,", 1, HF_SESSION_TIMEOUT_LIMIT_MS,
                           &wanted->absolute_ms);
        else if (hf_take_keyword(arguments, "fields", 0))
            hf_take_sets(arguments, &wanted->fields);
        else
            take_sign_in_option(arguments, &wanted->sign_in);
    }
    if (wanted->idle_ms == 0)
        wanted->idle_ms = HF_DEFAULT_IDLE_MS;
    if (wanted->absolute_ms == 0)
        wanted->absolute_ms = HF_DEFAULT_ABSOLUTE_MS;
    return check_sign_in(arguments->call, &wanted->sign_in);
}

/* SESSION.CREATE [USER u] [IDLE ms] [ABSOLUTE ms] [CAP n [REFUSE]] [FIELDS f v...] new-digest */
void hf_run_session_create(struct hf_call *call)
{
    struct hf_arguments arguments;
    struct hf_new_session wanted = {0};
    struct hf_error err;
    if (split_off_digest(call, 1, &arguments, &wanted.digest) &&
        take_new_session(&arguments, &wanted) &&
        hf_call_check(call, hf_sessions_create(call->txn, &wanted, &err), &err))
        hf_reply_simple(call->reply, "OK");
    free(wanted.fields.at);
}

static bool take_rotation(struct hf_arguments *arguments, struct hf_rotation *rotation)
{
    for (bool has_grace = false; hf_arguments_go_on(arguments);) {
        if (!has_grace && hf_take_keyword(arguments, "grace", 1))
            has_grace = hf_take_amount(arguments, "GRACE, in milliseconds,", 0, HF_GRACE_LIMIT_MS,
                                       &rotation->grace_ms);
        else
            take_sign_in_option(arguments, &rotation->sign_in);
    }
    if (!check_sign_in(arguments->call, &rotation->sign_in))
        return false;
    if (rotation->grace_ms == 0 || rotation->sign_in.user.size == 0)
        return true;
    hf_reply_error(arguments->call->reply, HF_INVALID,
                   "ERR USER allows no GRACE: the old id would be signed in too");
    return false;
}

/* SESSION.ROTATE id [GRACE ms] [USER u [CAP n [REFUSE]]] new-digest */
void hf_run_session_rotate(struct hf_call *call)
{
    struct hf_arguments arguments;
    struct hf_rotation rotation = {0};
    struct hf_session_record session;
    struct hf_error err;
    if (split_off_digest(call, 2, &arguments, &rotation.successor) &&
        take_rotation(&arguments, &rotation) && hf_call_find_session(call, &session) &&
        hf_call_check(call, hf_sessions_rotate(call->txn, &session, &rotation, &err), &err))
        hf_reply_simple(call->reply, "OK");
}

/* SESSION.END id */
void hf_run_session_end(struct hf_call *call)
{
    struct hf_session_record session;
    struct hf_error err;
    enum hf_status status = hf_call_look_for_session(call, &session, &err);
    if (status == HF_OK)
        status = hf_sessions_end(call->txn, &session, &err);
    hf_reply_found(call, status, &err);
}

/* SESSION.REVOKE user handle */
void hf_run_session_revoke(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 1);
    struct hf_slice user;
    struct hf_error err;
    if (hf_take_user(&arguments, &user))
        hf_reply_found(call, hf_users_revoke(call->txn, user, hf_word(call, 2), &err), &err);
}

/* SESSION.ENDALL user [EXCEPT id] */
void hf_run_session_endall(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 1);
    struct hf_slice user;
    if (!hf_take_user(&arguments, &user))
        return;
    struct hf_slice digest = {0};
    if (hf_take_keyword(&arguments, "except", 1))
        digest = hf_take_word(&arguments);
    if (!hf_arguments_finish(&arguments))
        return;

    struct hf_session_record spared;
    struct hf_error err;
    size_t ended = 0;
    enum hf_status status = hf_sessions_find(call->txn, digest, &spared, &err);
    if (status == HF_OK || status == HF_NOT_FOUND)
        status = hf_users_end_all(call->txn, user, status == HF_OK ? &spared.handle : NULL, &ended,
                                  &err);
    if (hf_call_check(call, status, &err))
        hf_reply_integer(call->reply, (int64_t)ended);
}
