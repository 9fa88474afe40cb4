#include "server/sessions/describe.h"

#include <inttypes.h>

#include "server/sessions/feed.h"
#include "server/sessions/format.h"
#include "server/sessions/record.h"

static const char *const cause_words[HF_CAUSE_END] = {
    [HF_CAUSE_CREATED] = "create", [HF_CAUSE_LOGOUT] = "logout", [HF_CAUSE_REVOKED] = "revoke",
    [HF_CAUSE_CAP] = "evict",      [HF_CAUSE_IDLE] = "expire",   [HF_CAUSE_ABSOLUTE] = "expire",
    [HF_CAUSE_EVICTED] = "evict",
};

/* The key comes first in `room`, and all that follows it is the value. */
static bool name_session(struct hf_lost_write *write, const char *operation,
                         const struct hf_handle *handle, struct hf_fields fields,
                         struct hf_buffer *room)
{
    hf_handle_text(handle, hf_buffer_extend(room, HF_HANDLE_LENGTH));
    for (struct hf_packed_field field; hf_fields_take(&fields, &field);) {
        hf_buffer_append(room, field.name);
        hf_put_u8(room, '=');
        hf_buffer_append(room, field.value);
        if (fields.count > 0)
            hf_put_u8(room, ' ');
    }
    write->operation = hf_slice_of_text(operation);
    write->key = hf_slice_of(hf_buffer_data(room), HF_HANDLE_LENGTH);
    write->value = hf_slice_skip(hf_buffer_view(room), HF_HANDLE_LENGTH);
    return true;
}

static bool take_handle(struct hf_slice bytes, struct hf_handle *handle)
{
    struct hf_reader reader = {.rest = bytes};
    hf_take_into(&reader, handle->bytes, HF_HANDLE_SIZE);
    return !reader.overrun;
}

static bool describe_lock(const struct hf_effect *effect, struct hf_reader *record,
                          struct hf_lost_write *write, struct hf_buffer *room)
{
    const char *operation = effect->kind == HF_EFFECT_PUT      ? "acquire"
                            : effect->kind == HF_EFFECT_DELETE ? "release"
                                                               : "extend";
    struct hf_handle handle;
    struct hf_slice name = hf_slice_skip(effect->key, effect->key.size > 0);
    write->database = HF_LITERAL("lock");
    if (hf_slice_starts_with(effect->key, HF_LITERAL("s")) && take_handle(name, &handle)) {
        write->database = HF_LITERAL("session-lock");
        name_session(write, operation, &handle, (struct hf_fields){0}, room);
        name = write->key;
    }
    size_t key_size = hf_buffer_size(room);
    if (effect->kind == HF_EFFECT_PUT)
        hf_buffer_printf(room, "%" PRIu64, hf_take_u64(record));
    write->operation = hf_slice_of_text(operation);
    write->key = key_size == 0 ? name : hf_slice_of(hf_buffer_data(room), key_size);
    write->value = hf_slice_skip(hf_buffer_view(room), key_size);
    return true;
}

static bool describe_record(unsigned shelf, struct hf_slice key, struct hf_reader *record,
                            struct hf_lost_write *write, struct hf_buffer *room)
{
    struct hf_session_record session;
    struct hf_feed_event event;
    uint64_t previous_epoch;
    switch (shelf) {
    case HF_SHELF_SESSIONS:
        hf_session_record_take(record, &session);
        write->user = session.user;
        return name_session(write, "save", &session.handle,
                            (struct hf_fields){session.field_count, session.packed}, room);
    case HF_SHELF_FIELDS:
        return take_handle(key, &session.handle) &&
               name_session(write, "fields", &session.handle,
                            (struct hf_fields){SIZE_MAX, record->rest}, room);
    case HF_SHELF_EVENTS:
        if (!hf_feed_event_take(record, &event, &previous_epoch))
            return false;
        write->user = event.user;
        write->deadline_ms = 0; /* That of the event says nothing about the session. */
        return name_session(write, cause_words[event.cause], &event.handle, (struct hf_fields){0},
                            room);
    default: return false;
    }
}

bool hf_sessions_describe(unsigned shelf, const struct hf_effect *effect,
                          struct hf_lost_write *write, struct hf_buffer *room)
{
    struct hf_reader record = {.rest = effect->value};
    (void)hf_take_u8(&record); /* Its format. */
    hf_buffer_clear(room);
    if (shelf == HF_SHELF_LOCKS)
        return describe_lock(effect, &record, write, room);
    write->database = HF_LITERAL("session");
    if (shelf == HF_SHELF_SESSIONS && effect->kind == HF_EFFECT_DEADLINE) {
        write->operation = HF_LITERAL("renew"); /* The entry does not hold its handle. */
        return true;
    }
    return effect->kind == HF_EFFECT_PUT &&
           describe_record(shelf, effect->key, &record, write, room);
}
