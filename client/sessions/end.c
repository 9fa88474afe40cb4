/* The calls that end sessions. Those that go by user cannot tell which ids they end, so they empty
 * the local cache. */
#include "client/sessions/request.h"

struct hf_op *hf_session_end_op(struct hf_slice id, const struct hf_call_options *options)
{
    static const struct hf_op_type type = {.writes = true, .decode = hf_decode_found};
    struct hf_op *op = hf_op_create(&type, NULL, 0);
    hf_op_take_options(op, options);
    hf_op_add_text(op, "SESSION.END");
    hf_op_changes(op, hf_op_add_id(op, id));
    return op;
}

static enum hf_status decode_revoke(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)op;
    return hf_decode_whether_found(reply, "no such session: the user has none with that handle",
                                   err);
}

struct hf_op *hf_session_revoke_op(struct hf_slice user, struct hf_slice handle,
                                   const struct hf_call_options *options)
{
    static const struct hf_op_type type = {.writes = true, .decode = decode_revoke};
    struct hf_op *op = hf_op_create(&type, NULL, 0);
    hf_op_take_options(op, options);
    hf_op_add_text(op, "SESSION.REVOKE");
    hf_op_add_user(op, user);
    hf_op_add(op, handle);
    return op;
}

struct hf_op *hf_session_end_all_op(struct hf_slice user, struct hf_slice except_id,
                                    const struct hf_call_options *options, uint64_t *ended)
{
    static const struct hf_op_type type = {.writes = true, .decode = hf_decode_count};
    struct hf_op *op = hf_op_create(&type, &ended, sizeof(ended));
    hf_op_take_options(op, options);
    hf_op_add_text(op, "SESSION.ENDALL");
    hf_op_add_user(op, user);
    if (except_id.size > 0) {
        hf_op_add_text(op, "EXCEPT");
        hf_op_add_id(op, except_id);
    }
    return op;
}
