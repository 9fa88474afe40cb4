/* The feed of sessions' events. */
#include <stdlib.h>

#include "client/op/result.h"
#include "client/sessions/request.h"
#include "proto/session_limits.h"

struct page_request {
    struct hf_session_events **result;
    size_t count;
    bool waits_from_now;
};

static void take_kind(struct hf_result_builder *builder, void *member)
{
    static const char *const names[] = {
        [HF_SESSION_CREATED] = "created",
        [HF_SESSION_ENDED] = "ended",
        [HF_SESSION_EXPIRED] = "expired",
    };
    struct hf_slice name = hf_values_take_bulk(builder->values);
    for (enum hf_session_event_kind kind = HF_SESSION_CREATED; kind < HF_COUNT_OF(names); kind++) {
        if (hf_slice_is_word(name, names[kind]))
            *(enum hf_session_event_kind *)member = kind;
    }
}

static const struct hf_map_key event_keys[] = {
    HF_MAP_KEY("position", hf_result_take_name, struct hf_session_event, position),
    HF_MAP_KEY("event", take_kind, struct hf_session_event, kind),
    HF_MAP_KEY("reason", hf_result_take_word, struct hf_session_event, reason),
    HF_MAP_KEY("handle", hf_result_take_name, struct hf_session_event, handle),
    HF_MAP_KEY("user", hf_result_take_bytes_or_null, struct hf_session_event, user),
    HF_MAP_KEY("time_ms", hf_result_take_number, struct hf_session_event, time_ms),
};

static void take_events(struct hf_result_builder *builder, void *member)
{
    struct hf_session_events *page = member;
    page->at = hf_result_take_maps(builder, event_keys, HF_COUNT_OF(event_keys),
                                   sizeof(struct hf_session_event), &page->count);
}

static const struct hf_map_key page_keys[] = {
    HF_MAP_KEY("next", hf_result_take_name, struct hf_session_events, next),
    HF_MAP_KEY("gap", hf_result_take_flag, struct hf_session_events, gap),
    HF_MAP_KEY_FOR_WHOLE("events", take_events),
};

static void add_words(struct hf_op *op, struct hf_slice position)
{
    const struct page_request *request = op->state;
    hf_op_add_text(op, "SESSION.EVENTS");
    if (position.size > 0) {
        hf_op_add_text(op, "FROM");
        hf_op_add(op, position);
    }
    hf_op_add_text(op, "COUNT");
    hf_op_add_u64(op, request->count);
}

static enum hf_status decode_page(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    struct page_request *request = op->state;
    struct hf_result_builder builder;
    struct hf_session_events *page = hf_result_begin(&builder, &reply->values, sizeof(*page));
    hf_result_take_map(&builder, page_keys, HF_COUNT_OF(page_keys), page);
    if (!hf_result_end(&builder))
        return HF_CORRUPT;
    if (!request->waits_from_now || page->count > 0) {
        *request->result = page;
        return HF_OK;
    }
    /* "now" would move each time that the request is run or sent again, and so pass over events.
     * A member therefore answers it at once, and the wait starts from that answer. */
    request->waits_from_now = false;
    hf_op_clear_words(op);
    add_words(op, hf_text(page->next));
    free(page);
    reply->again = true;
    return HF_OK;
}

struct hf_op *hf_session_events_op(struct hf_slice position, size_t count,
                                   const struct hf_wait_options *options,
                                   struct hf_session_events **events)
{
    static const struct hf_op_type type = {.decode = decode_page};
    *events = NULL;
    struct hf_op *op = hf_op_create(&type, &(struct page_request){.result = events, .count = count},
                                    sizeof(struct page_request));
    hf_op_take_wait_options(op, options);
    struct page_request *request = op->state;
    request->waits_from_now = op->wait_ms > 0 && hf_slice_is_word(position, "now");
    if (count == 0 || count > HF_EVENT_PAGE_LIMIT)
        hf_op_refuse(op, HF_INVALID, "count is %zu: give 1 to %d", count, HF_EVENT_PAGE_LIMIT);
    add_words(op, position);
    return op;
}

void hf_session_events_free(struct hf_session_events *events)
{
    free(events);
}
