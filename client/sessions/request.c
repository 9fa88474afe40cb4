#include "client/sessions/request.h"

#include <inttypes.h>

#include "proto/session_id.h"
#include "proto/session_limits.h"
#include "proto/shelf.h"
#include "proto/topic.h"

/* A caller need not zero padding, so a field that was later put there would hold garbage. */
_Static_assert(sizeof(struct hf_wait_options) == 16, "no padding");

uint64_t hf_op_add_id(struct hf_op *op, struct hf_slice id)
{
    struct hf_digest room;
    struct hf_slice digest = hf_session_id_digest(id, &room);
    hf_op_add(op, digest);
    return hf_topic_of(HF_SHELF_SESSIONS, digest);
}

void hf_op_add_user(struct hf_op *op, struct hf_slice user)
{
    if (user.size == 0)
        hf_op_refuse(op, HF_INVALID, "the user's name is empty: give one");
    hf_op_add_name(op, "the user's name", user, HF_USER_SIZE_LIMIT);
}

void hf_op_add_token(struct hf_op *op, uint64_t token)
{
    if (token == 0 || token > INT64_MAX)
        hf_op_refuse(op, HF_INVALID,
                     "%" PRIu64 " is not a token: give the one that came with the lock", token);
    hf_op_add_u64(op, token);
}

void hf_op_add_field_name(struct hf_op *op, struct hf_slice name)
{
    hf_op_add_name(op, "a field's name", name, HF_FIELD_NAME_LIMIT);
}

void hf_op_add_duration(struct hf_op *op, const char *name, uint64_t duration_ms, uint64_t most_ms)
{
    if (duration_ms == 0 || duration_ms > most_ms)
        hf_op_refuse(op, duration_ms == 0 ? HF_INVALID : HF_TOO_LARGE,
                     "%s is %" PRIu64 ": give 1 to %" PRIu64, name, duration_ms, most_ms);
    hf_op_add_u64(op, duration_ms);
}

void hf_op_check_fields(struct hf_op *op, const struct hf_field *fields, size_t count)
{
    if (count > HF_FIELD_COUNT_LIMIT) {
        hf_op_refuse(op, HF_TOO_LARGE, "there are %zu fields: a session holds at most %d", count,
                     HF_FIELD_COUNT_LIMIT);
        return;
    }
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += fields[i].name.size + fields[i].value.size;
    if (size > HF_SESSION_SIZE_LIMIT)
        hf_op_refuse(op, HF_TOO_LARGE,
                     "the names and values have %zu bytes: a session holds at most %zu", size,
                     HF_SESSION_SIZE_LIMIT);
}

void hf_op_take_wait_options(struct hf_op *op, const struct hf_wait_options *given)
{
    struct hf_wait_options options;
    hf_op_read_options(op, given, &options, sizeof(options),
                       HF_SIZE_THROUGH(struct hf_wait_options, wait_ms));
    hf_op_wait(op, options.wait_ms);
}

enum hf_status hf_decode_found(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)op;
    return hf_decode_whether_found(reply, HF_NO_SUCH_SESSION, err);
}
