/* The calls that read sessions: one by its id, or all of a user's. */
#include <stdlib.h>

#include "client/op/result.h"
#include "client/sessions/request.h"

static int compare_fields(const void *a, const void *b)
{
    return hf_slice_compare(((const struct hf_field *)a)->name, ((const struct hf_field *)b)->name);
}

static bool ascends(const struct hf_field *fields, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (compare_fields(&fields[i - 1], &fields[i]) >= 0)
            return false;
    }
    return true;
}

static void take_fields(struct hf_result_builder *builder, void *member)
{
    size_t count = hf_values_take_map(builder->values);
    struct hf_field *fields = hf_result_room(builder, count * sizeof(*fields));
    for (size_t i = 0; i < count; i++) {
        hf_result_take_bytes(builder, &fields[i].name);
        hf_result_take_bytes(builder, &fields[i].value);
    }
    if (!ascends(fields, count)) {
        qsort(fields, count, sizeof(*fields), compare_fields);
        builder->values->malformed |= !ascends(fields, count);
    }
    struct hf_session *session = member;
    session->fields = fields;
    session->field_count = count;
}

#define KEY(name, take, member) HF_MAP_KEY(name, take, struct hf_session, member)

static const struct hf_map_key session_keys[] = {
    KEY("user", hf_result_take_bytes_or_null, user),
    KEY("version", hf_result_take_version, version),
    HF_MAP_KEY_FOR_WHOLE("fields", take_fields),
    KEY("handle", hf_result_take_name, handle),
    KEY("created_ms", hf_result_take_number, created_ms),
    KEY("ttl_ms", hf_result_take_number, ttl_ms),
    KEY("idle_ms", hf_result_take_number, idle_ms),
    KEY("absolute_ttl_ms", hf_result_take_number, absolute_ttl_ms),
    KEY("rotated", hf_result_take_flag, rotated),
};

/* A page view from the cache renews nothing, so it is served only while the group would not have
 * moved the deadline either: while that is a whole idle timeout away, or is the absolute one. */
static uint64_t time_to_cache_ms(const struct hf_session *session)
{
    if (session->rotated) /* Its changes are announced under its new id. */
        return 0;
    if (session->ttl_ms >= session->absolute_ttl_ms)
        return session->absolute_ttl_ms;
    return session->ttl_ms - hf_min(session->idle_ms, session->ttl_ms);
}

static enum hf_status decode_session(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    if (hf_values_take_null(&reply->values))
        return hf_values_end(&reply->values) ? hf_fail(err, HF_NOT_FOUND, HF_NO_SUCH_SESSION)
                                             : HF_CORRUPT;
    struct hf_result_builder builder;
    struct hf_session *session = hf_result_begin(&builder, &reply->values, sizeof(*session));
    hf_result_take_map(&builder, session_keys, HF_COUNT_OF(session_keys), session);
    if (!hf_result_end(&builder))
        return HF_CORRUPT;

    reply->cache_ms = time_to_cache_ms(session);
    session->ttl_ms -= hf_min(reply->age_ms, session->ttl_ms);
    session->absolute_ttl_ms -= hf_min(reply->age_ms, session->absolute_ttl_ms);
    **(struct hf_session ***)op->state = session;
    return HF_OK;
}

static struct hf_op *begin_get(const struct hf_call_options *options, struct hf_session **session)
{
    static const struct hf_op_type type = {.decode = decode_session};
    *session = NULL;
    struct hf_op *op = hf_op_create(&type, &session, sizeof(session));
    hf_op_take_options(op, options);
    hf_op_add(op, HF_LITERAL("SESSION.GET"));
    return op;
}

struct hf_op *hf_session_get_op(struct hf_slice id, const struct hf_call_options *options,
                                struct hf_session **session)
{
    struct hf_op *op = begin_get(options, session);
    hf_op_cache_under(op, hf_op_add_id(op, id));
    hf_op_add(op, HF_LITERAL("FULL"));
    return op;
}

struct hf_op *hf_session_peek_op(struct hf_slice id, const struct hf_call_options *options,
                                 struct hf_session **session)
{
    struct hf_op *op = begin_get(options, session);
    hf_op_add_id(op, id);
    hf_op_add_text(op, "NOTOUCH");
    hf_op_add_text(op, "FULL");
    return op;
}

void hf_session_free(struct hf_session *session)
{
    free(session);
}

const struct hf_slice *hf_session_field(const struct hf_session *session, struct hf_slice name)
{
    struct hf_field wanted = {.name = name};
    const struct hf_field *found =
        bsearch(&wanted, session->fields, session->field_count, sizeof(wanted), compare_fields);
    return found == NULL ? NULL : &found->value;
}

struct hf_op *hf_session_touch_op(struct hf_slice id, const struct hf_call_options *options)
{
    static const struct hf_op_type type = {.decode = hf_decode_found};
    struct hf_op *op = hf_op_create(&type, NULL, 0);
    hf_op_take_options(op, options);
    hf_op_add_text(op, "SESSION.TOUCH");
    hf_op_add_id(op, id);
    return op;
}

static enum hf_status decode_list(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    struct hf_result_builder builder;
    struct hf_session_list *list = hf_result_begin(&builder, &reply->values, sizeof(*list));
    list->at = hf_result_take_maps(&builder, session_keys, HF_COUNT_OF(session_keys),
                                   sizeof(struct hf_session), &list->count);
    if (!hf_result_end(&builder))
        return HF_CORRUPT;
    **(struct hf_session_list ***)op->state = list;
    return HF_OK;
}

struct hf_op *hf_session_list_op(struct hf_slice user, const struct hf_slice *names,
                                 size_t name_count, const struct hf_call_options *options,
                                 struct hf_session_list **list)
{
    static const struct hf_op_type type = {.decode = decode_list};
    *list = NULL;
    struct hf_op *op = hf_op_create(&type, &list, sizeof(list));
    hf_op_take_options(op, options);
    hf_op_add_text(op, "SESSION.LIST");
    hf_op_add_user(op, user);
    if (name_count > 0)
        hf_op_add_text(op, "FIELDS");
    for (size_t i = 0; i < name_count; i++)
        hf_op_add_field_name(op, names[i]);
    return op;
}

void hf_session_list_free(struct hf_session_list *list)
{
    free(list);
}
