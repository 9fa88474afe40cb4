/* The commands that read sessions. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "server/commands/handlers.h"
#include "server/commands/session_call.h"
#include "server/commands/version_text.h"

/* Of the packed fields that one SESSION.LIST looks through. */
#define SEARCHED_LIMIT (64 * HF_MIB)

enum {
    BRIEF_PAIR_COUNT = 3,
    FULL_PAIR_COUNT = 9
};

/* What to tell of a session. */
struct view {
    bool full;
    bool all_fields;
    struct hf_slice *names; /* Otherwise these, sorted. */
    size_t name_count;
    struct hf_buffer room;
};

static void free_view(struct view *view)
{
    free(view->names);
    hf_buffer_free(&view->room);
}

/* Takes the rest of the words. */
static void take_names(struct hf_arguments *arguments, struct view *view)
{
    size_t count = arguments->end - arguments->at;
    if (count > HF_FIELD_COUNT_LIMIT) {
        hf_reply_error(arguments->call->reply, HF_TOO_LARGE,
                       "ERR FIELDS names %zu fields; the limit is %d", count, HF_FIELD_COUNT_LIMIT);
        return;
    }
    view->all_fields = false;
    view->name_count = count;
    view->names = hf_alloc(count * sizeof(view->names[0]));
    for (size_t i = 0; i < count; i++)
        view->names[i] = hf_take_word(arguments);
    hf_fields_sort_names(view->names, count);
}

static bool read_fields(struct hf_call *call, const struct hf_session_record *session,
                        struct view *view, struct hf_fields *fields)
{
    *fields = (struct hf_fields){0};
    if (!view->all_fields && view->name_count == 0)
        return true;
    struct hf_error err;
    if (!hf_call_check(call, hf_session_fields(call->txn, session, fields, &err), &err))
        return false;
    if (!view->all_fields)
        *fields = hf_fields_select(*fields, view->names, view->name_count, &view->room);
    return true;
}

static void reply_details(struct hf_call *call, const struct hf_session_record *session)
{
    hf_reply_handle(call->reply, &session->handle);
    hf_reply_number(call->reply, "created_ms", hf_wall_ms_of(call, session->created_ms));
    hf_reply_number(call->reply, "ttl_ms", session->deadline_ms - call->now_ms);
    hf_reply_number(call->reply, "idle_ms", session->idle_ms);
    hf_reply_number(call->reply, "absolute_ttl_ms", session->absolute_deadline_ms - call->now_ms);
    hf_reply_number(call->reply, "rotated", session->by_former_id);
}

static void reply_session(struct hf_call *call, const struct hf_session_record *session,
                          struct view *view)
{
    struct hf_reply *reply = call->reply;
    struct hf_fields fields;
    if (!read_fields(call, session, view, &fields))
        return;
    hf_reply_map(reply, view->full ? FULL_PAIR_COUNT : BRIEF_PAIR_COUNT);
    hf_reply_user(reply, session->user);
    hf_reply_bulk(reply, HF_LITERAL("version"));
    hf_reply_version(reply, session->version);
    hf_reply_bulk(reply, HF_LITERAL("fields"));
    hf_reply_map(reply, fields.count);
    for (struct hf_packed_field field; hf_fields_take(&fields, &field);) {
        hf_reply_bulk(reply, field.name);
        hf_reply_bulk(reply, field.value);
    }
    if (view->full)
        reply_details(call, session);
}

static void get(struct hf_call *call, bool renews, struct view *view)
{
    struct hf_session_record session;
    struct hf_error err;
    enum hf_status status = hf_call_look_for_session(call, &session, &err);
    call->denies_session = status == HF_NOT_FOUND;
    if (status == HF_NOT_FOUND) {
        hf_reply_null(call->reply);
    } else if (hf_call_check(call, status, &err)) {
        if (renews)
            hf_sessions_renew(call->txn, &session);
        reply_session(call, &session, view);
    }
}

/* SESSION.GET id [NOTOUCH] [FULL] [FIELDS f...] */
void hf_run_session_get(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    struct view view = {.all_fields = true};
    bool renews = true;
    while (hf_arguments_go_on(&arguments)) {
        if (renews && hf_take_keyword(&arguments, "notouch", 0))
            renews = false;
        else if (!view.full && hf_take_keyword(&arguments, "full", 0))
            view.full = true;
        else if (hf_take_keyword(&arguments, "fields", 0))
            take_names(&arguments, &view);
        else
            hf_reply_syntax_error(call->reply);
    }
    if (!hf_call_failed(call))
        get(call, renews, &view);
    free_view(&view);
}

/* SESSION.TOUCH id */
void hf_run_session_touch(struct hf_call *call)
{
    struct hf_session_record session;
    struct hf_error err;
    enum hf_status status = hf_call_look_for_session(call, &session, &err);
    call->denies_session = status == HF_NOT_FOUND;
    if (status == HF_OK)
        hf_sessions_renew(call->txn, &session);
    hf_reply_found(call, status, &err);
}

static bool check_searched_size(struct hf_call *call, const struct hf_session_record *sessions,
                                size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += sessions[i].packed_size;
    if (size <= SEARCHED_LIMIT)
        return true;
    hf_reply_error(call->reply, HF_TOO_LARGE,
                   "ERR the user's sessions hold more than %zu MiB: list them without FIELDS",
                   SEARCHED_LIMIT / HF_MIB);
    return false;
}

static void reply_sessions(struct hf_call *call, const struct hf_session_record *sessions,
                           size_t count, struct view *view)
{
    bool searches = view->name_count > 0;
    if (searches && !check_searched_size(call, sessions, count))
        return;
    hf_reply_array(call->reply, count);
    for (size_t i = 0; i < count && !hf_call_failed(call); i++) {
        if (searches && hf_clock_us() >= hf_call_stop_at_us(call))
            hf_reply_out_of_time(call, "SESSION.LIST", "omit FIELDS");
        else
            reply_session(call, &sessions[i], view);
    }
}

/* SESSION.LIST user [FIELDS f...] */
void hf_run_session_list(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 1);
    struct view view = {.full = true};
    struct hf_slice user;
    if (hf_take_user(&arguments, &user) && hf_take_keyword(&arguments, "fields", 0))
        take_names(&arguments, &view);

    struct hf_session_record *sessions = NULL;
    size_t count;
    struct hf_error err;
    if (hf_arguments_finish(&arguments) &&
        hf_call_check(call, hf_users_list(call->txn, user, &sessions, &count, &err), &err))
        reply_sessions(call, sessions, count, &view);
    free(sessions);
    free_view(&view);
}
