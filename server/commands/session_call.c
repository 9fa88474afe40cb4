#include "server/commands/session_call.h"

#include "base/memory.h"
#include "base/parse.h"
#include "server/commands/users/permits.h"

bool hf_take_token(struct hf_arguments *arguments, uint64_t *token)
{
    if (hf_parse_u64(hf_take_word(arguments), token))
        return true;
    hf_reply_error(arguments->call->reply, HF_INVALID,
                   "ERR invalid token: expected the number that came with the lock");
    return false;
}

bool hf_take_user(struct hf_arguments *arguments, struct hf_slice *user)
{
    struct hf_reply *reply = arguments->call->reply;
    *user = hf_take_word(arguments);
    if (user->size == 0)
        hf_reply_error(reply, HF_INVALID, "ERR a user's name may not be empty");
    else if (user->size > HF_USER_SIZE_LIMIT)
        hf_reply_error(reply, HF_TOO_LARGE, "ERR a user's name has %zu bytes; the limit is %zu",
                       user->size, HF_USER_SIZE_LIMIT);
    return !hf_call_failed(arguments->call) &&
           hf_check_name_is_theirs(arguments->call, "a session's user", *user);
}

bool hf_take_sets(struct hf_arguments *arguments, struct hf_field_edits *edits)
{
    size_t word_count = arguments->end - arguments->at;
    if (word_count % 2 != 0) {
        hf_reply_error(arguments->call->reply, HF_INVALID, "ERR the last field has no value");
        return false;
    }
    edits->count = word_count / 2;
    edits->at = hf_alloc(edits->count * sizeof(edits->at[0]));
    for (size_t i = 0; i < edits->count; i++) {
        edits->at[i].kind = HF_FIELD_SET;
        edits->at[i].name = hf_take_word(arguments);
        edits->at[i].value = hf_take_word(arguments);
    }
    return true;
}

bool hf_call_check(struct hf_call *call, enum hf_status status, const struct hf_error *err)
{
    if (status == HF_NOT_FOUND)
        hf_reply_error(call->reply, status, "NOSESSION there is no such session");
    else if (status == HF_DENIED)
        (void)hf_refuse_name(call, "a session's user");
    else if (status != HF_OK)
        hf_reply_error(call->reply, status, "%s %s", status == HF_CONFLICT ? "CONFLICT" : "ERR",
                       err->message);
    return status == HF_OK;
}

void hf_reply_found(struct hf_call *call, enum hf_status status, const struct hf_error *err)
{
    if (status == HF_NOT_FOUND || hf_call_check(call, status, err))
        hf_reply_integer(call->reply, status == HF_OK);
}

enum hf_status hf_call_look_for_session(struct hf_call *call, struct hf_session_record *session,
                                        struct hf_error *err)
{
    enum hf_status status = hf_sessions_find(call->txn, hf_word(call, 1), session, err);
    if (status != HF_OK || session->user.size == 0)
        return status;
    return hf_rights_cover(hf_call_rights(call), session->user) ? HF_OK : HF_DENIED;
}

bool hf_call_find_session(struct hf_call *call, struct hf_session_record *session)
{
    struct hf_error err;
    return hf_call_check(call, hf_call_look_for_session(call, session, &err), &err);
}

void hf_reply_user(struct hf_reply *reply, struct hf_slice user)
{
    hf_reply_bulk(reply, HF_LITERAL("user"));
    if (user.size == 0)
        hf_reply_null(reply);
    else
        hf_reply_bulk(reply, user);
}

void hf_reply_handle(struct hf_reply *reply, const struct hf_handle *handle)
{
    char text[HF_HANDLE_LENGTH];
    hf_reply_bulk(reply, HF_LITERAL("handle"));
    hf_reply_bulk(reply, hf_handle_text(handle, text));
}

uint64_t hf_wall_ms_of(const struct hf_call *call, uint64_t time_ms)
{
    uint64_t age_ms = call->now_ms - hf_min(time_ms, call->now_ms);
    return call->wall_ms - hf_min(age_ms, call->wall_ms);
}
