/* The commands that change a session's fields: SESSION.UPDATE, and its shorthands. */
#include <stdlib.h>

#include "base/memory.h"
#include "server/commands/handlers.h"
#include "server/commands/session_call.h"
#include "server/commands/version_text.h"
#include "server/sessions/locks.h"

struct update {
    bool has_version;
    bool has_token;
    bool clears;
    struct hf_position version; /* The one expected, and afterwards the new one. */
    uint64_t token;
    struct hf_field_edits edits;
};

static bool check_conditions(struct hf_call *call, const struct update *update,
                             const struct hf_session_record *session)
{
    if (update->has_token) {
        struct hf_lock_key room;
        struct hf_slice key = hf_lock_key_of_session(&session->handle, &room);
        struct hf_error err;
        if (!hf_call_check(call, hf_locks_check(call->txn, key, update->token, &err), &err))
            return false;
    }
    if (!update->has_version || hf_position_equal(session->version, update->version))
        return true;
    hf_reply_error(call->reply, HF_CONFLICT, "CONFLICT the session has version " HF_VERSION_FORMAT,
                   session->version.epoch, session->version.index);
    return false;
}

static bool apply(struct hf_call *call, struct update *update)
{
    struct hf_session_record session;
    if (!hf_call_find_session(call, &session) || !check_conditions(call, update, &session))
        return false;
    struct hf_error err;
    enum hf_status status = HF_OK;
    if (update->clears || update->edits.count > 0)
        status = hf_sessions_edit(call->txn, &session, update->clears, update->edits, &err);
    else
        hf_sessions_renew(call->txn, &session);
    update->version = session.version;
    return hf_call_check(call, status, &err);
}

static void take_options(struct hf_arguments *arguments, struct update *update)
{
    while (hf_arguments_go_on(arguments)) {
        if (!update->has_version && hf_take_keyword(arguments, "ifversion", 1))
            update->has_version =
                hf_read_version(arguments->call, hf_take_word(arguments), &update->version);
        else if (!update->has_token && hf_take_keyword(arguments, "fence", 1))
            update->has_token = hf_take_token(arguments, &update->token);
        else if (!update->clears && hf_take_keyword(arguments, "clear", 0))
            update->clears = true;
        else
            return;
    }
}

static void take_edit(struct hf_arguments *arguments, struct hf_field_edit *edit)
{
    if (hf_take_keyword(arguments, "set", 2)) {
        edit->kind = HF_FIELD_SET;
        edit->name = hf_take_word(arguments);
        edit->value = hf_take_word(arguments);
    } else if (hf_take_keyword(arguments, "del", 1)) {
        edit->kind = HF_FIELD_DELETE;
        edit->name = hf_take_word(arguments);
    } else if (hf_take_keyword(arguments, "incr", 2)) {
        edit->kind = HF_FIELD_INCREMENT;
        edit->name = hf_take_word(arguments);
        hf_read_integer(arguments->call, hf_take_word(arguments), &edit->delta);
    } else {
        hf_reply_syntax_error(arguments->call->reply);
    }
}

static void reply_sums(struct hf_reply *reply, struct hf_field_edits edits)
{
    size_t count = 0;
    for (size_t i = 0; i < edits.count; i++)
        count += edits.at[i].kind == HF_FIELD_INCREMENT;
    hf_reply_array(reply, count);
    for (size_t i = 0; i < edits.count; i++) {
        if (edits.at[i].kind == HF_FIELD_INCREMENT)
            hf_reply_integer(reply, edits.at[i].result);
    }
}

/* SESSION.UPDATE id [IFVERSION v] [FENCE token] [CLEAR] {SET f v | DEL f | INCR f n}... */
void hf_run_session_update(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    struct update update = {0};
    take_options(&arguments, &update);
    /* An edit has at least two words. */
    update.edits.at = hf_alloc(call->words.count / 2 * sizeof(update.edits.at[0]));
    while (hf_arguments_go_on(&arguments))
        take_edit(&arguments, &update.edits.at[update.edits.count++]);

    if (!hf_call_failed(call) && apply(call, &update)) {
        hf_reply_array(call->reply, 2);
        hf_reply_version(call->reply, update.version);
        reply_sums(call->reply, update.edits);
    }
    free(update.edits.at);
}

static void set_from(struct hf_call *call, size_t at, struct update *update)
{
    struct hf_arguments arguments = hf_arguments_from(call, at);
    if (hf_take_sets(&arguments, &update->edits) && apply(call, update))
        hf_reply_version(call->reply, update->version);
    free(update->edits.at);
}

/* SESSION.SET id f v [f v...] */
void hf_run_session_set(struct hf_call *call)
{
    set_from(call, 2, &(struct update){0});
}

/* SESSION.SAVE id version [f v...] */
void hf_run_session_save(struct hf_call *call)
{
    struct update update = {.has_version = true, .clears = true};
    if (hf_read_version(call, hf_word(call, 2), &update.version))
        set_from(call, 3, &update);
}

/* SESSION.DEL id f... */
void hf_run_session_del(struct hf_call *call)
{
    size_t count = call->words.count - 2;
    struct hf_field_edit *edits = hf_alloc(count * sizeof(*edits));
    for (size_t i = 0; i < count; i++)
        edits[i] = (struct hf_field_edit){.kind = HF_FIELD_DELETE, .name = hf_word(call, 2 + i)};
    if (apply(call, &(struct update){.edits = {edits, count}})) {
        int64_t deleted = 0;
        for (size_t i = 0; i < count; i++)
            deleted += edits[i].result;
        hf_reply_integer(call->reply, deleted);
    }
    free(edits);
}

/* SESSION.INCR id f n */
void hf_run_session_incr(struct hf_call *call)
{
    struct hf_field_edit edit = {.kind = HF_FIELD_INCREMENT, .name = hf_word(call, 2)};
    if (hf_read_integer(call, hf_word(call, 3), &edit.delta) &&
        apply(call, &(struct update){.edits = {&edit, 1}}))
        hf_reply_integer(call->reply, edit.result);
}
