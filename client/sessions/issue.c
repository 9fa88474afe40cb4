/* The calls that issue an id. It is drawn once, with the op, so every copy of the request carries
 * the same digest. */
#include "client/sessions/request.h"
#include "proto/session_id.h"
#include "proto/session_limits.h"

_Static_assert(sizeof(struct hf_session_options) == 40 + sizeof(struct hf_slice), "no padding");
_Static_assert(HF_SESSION_ID_LENGTH < sizeof(struct hf_session_id), "an id fits, with its NUL");

struct issue {
    struct hf_session_id drawn;
    struct hf_session_id *result;
};

static void hand_over_id(struct hf_op *op, enum hf_status status)
{
    const struct issue *issue = op->state;
    if (status == HF_OK || status == HF_OUTCOME_UNKNOWN)
        *issue->result = issue->drawn;
}

static struct hf_op *begin_issue(const char *command, const struct hf_session_options *given,
                                 struct hf_session_options *options, struct hf_session_id *result)
{
    static const struct hf_op_type type = {
        .writes = true, .decode = hf_decode_done, .conclude = hand_over_id};
    struct hf_op *op = hf_op_create(&type, &(struct issue){.result = result}, sizeof(struct issue));
    hf_op_read_options(op, given, options, sizeof(*options),
                       HF_SIZE_THROUGH(struct hf_session_options, refuse_at_cap));
    hf_op_add_text(op, command);
    return op;
}

static void add_new_id(struct hf_op *op)
{
    struct issue *issue = op->state;
    hf_session_id_draw(issue->drawn.text);
    hf_op_add_id(op, hf_text(issue->drawn.text));
}

/* 0 leaves it to the group's default. */
static void add_timeout(struct hf_op *op, const char *keyword, const char *name,
                        uint64_t timeout_ms, uint64_t most_ms)
{
    if (timeout_ms == 0)
        return;
    hf_op_add_text(op, keyword);
    hf_op_add_duration(op, name, timeout_ms, most_ms);
}

static void add_user(struct hf_op *op, const struct hf_session_options *options)
{
    if (options->cap != 0 && options->user.size == 0)
        hf_op_refuse(op, HF_INVALID, "a cap is on a user's sessions: give the user too");
    if (options->cap == 0 && options->refuse_at_cap)
        hf_op_refuse(op, HF_INVALID, "refuse_at_cap is set: give a cap too");
    if (options->cap > HF_USER_SESSION_LIMIT)
        hf_op_refuse(op, HF_TOO_LARGE, "cap is %u: give at most %d", options->cap,
                     HF_USER_SESSION_LIMIT);
    if (options->user.size > 0) {
        hf_op_add_text(op, "USER");
        hf_op_add_user(op, options->user);
    }
    if (options->cap != 0) {
        hf_op_add_text(op, "CAP");
        hf_op_add_u64(op, options->cap);
    }
    if (options->refuse_at_cap)
        hf_op_add_text(op, "REFUSE");
}

/* We cannot tell which, so such a call empties the local cache. */
static bool may_end_others(const struct hf_session_options *options)
{
    return options->cap != 0 && !options->refuse_at_cap;
}

struct hf_op *hf_session_create_op(const struct hf_field *fields, size_t field_count,
                                   const struct hf_session_options *options,
                                   struct hf_session_id *id)
{
    struct hf_session_options asked;
    struct hf_op *op = begin_issue("SESSION.CREATE", options, &asked, id);
    if (asked.grace_ms != 0)
        hf_op_refuse(op, HF_INVALID, "a new session takes no grace_ms: leave it 0");
    add_timeout(op, "IDLE", "idle_ms", asked.idle_ms, HF_SESSION_TIMEOUT_LIMIT_MS);
    add_timeout(op, "ABSOLUTE", "absolute_ms", asked.absolute_ms, HF_SESSION_TIMEOUT_LIMIT_MS);
    add_user(op, &asked);

    hf_op_check_fields(op, fields, field_count);
    if (field_count > 0)
        hf_op_add_text(op, "FIELDS");
    for (size_t i = 0; i < field_count && op->refusal == HF_OK; i++) {
        hf_op_add_field_name(op, fields[i].name);
        hf_op_add(op, fields[i].value);
    }
    add_new_id(op);
    if (!may_end_others(&asked))
        hf_op_changes_nothing_cached(op);
    return op;
}

struct hf_op *hf_session_rotate_op(struct hf_slice id, const struct hf_session_options *options,
                                   struct hf_session_id *successor)
{
    struct hf_session_options asked;
    struct hf_op *op = begin_issue("SESSION.ROTATE", options, &asked, successor);
    if (asked.idle_ms != 0 || asked.absolute_ms != 0)
        hf_op_refuse(op, HF_INVALID,
                     "a rotation keeps the timeouts: leave idle_ms and absolute_ms 0");
    if (asked.grace_ms != 0 && asked.user.size > 0)
        hf_op_refuse(op, HF_INVALID,
                     "grace_ms and user exclude each other, since the old id would be signed in "
                     "too: set only one");
    uint64_t topic = hf_op_add_id(op, id);
    add_timeout(op, "GRACE", "grace_ms", asked.grace_ms, HF_GRACE_LIMIT_MS);
    add_user(op, &asked);
    add_new_id(op);
    if (!may_end_others(&asked))
        hf_op_changes(op, topic);
    return op;
}
