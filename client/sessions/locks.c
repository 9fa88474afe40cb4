/* Locks: those that have a name, and sessions' own. Neither changes what a cache holds. */
#include "client/sessions/request.h"
#include "proto/session_limits.h"

static enum hf_status decode_token(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    int64_t token = hf_values_take_integer(&reply->values, 1, INT64_MAX);
    if (!hf_values_end(&reply->values))
        return HF_CORRUPT;
    **(uint64_t **)op->state = (uint64_t)token;
    return HF_OK;
}

static struct hf_op *begin_acquire(const char *command, const struct hf_wait_options *options,
                                   uint64_t *token)
{
    static const struct hf_op_type type = {.writes = true, .decode = decode_token};
    struct hf_op *op = hf_op_create(&type, &token, sizeof(token));
    hf_op_take_wait_options(op, options);
    hf_op_changes_nothing_cached(op);
    hf_op_add_text(op, command);
    return op;
}

static struct hf_op *begin_as_holder(const char *command, const struct hf_call_options *options)
{
    static const struct hf_op_type type = {.writes = true, .decode = hf_decode_done};
    struct hf_op *op = hf_op_create(&type, NULL, 0);
    hf_op_take_options(op, options);
    hf_op_changes_nothing_cached(op);
    hf_op_add_text(op, command);
    return op;
}

static void add_name(struct hf_op *op, struct hf_slice name)
{
    hf_op_add_name(op, "the lock's name", name, HF_LOCK_NAME_LIMIT);
}

static void add_lease(struct hf_op *op, uint64_t lease_ms)
{
    hf_op_add_duration(op, "lease_ms", lease_ms, HF_LEASE_LIMIT_MS);
}

struct hf_op *hf_lock_acquire_op(struct hf_slice name, uint64_t lease_ms,
                                 const struct hf_wait_options *options, uint64_t *token)
{
    struct hf_op *op = begin_acquire("LOCK.ACQUIRE", options, token);
    add_name(op, name);
    add_lease(op, lease_ms);
    return op;
}

struct hf_op *hf_lock_extend_op(struct hf_slice name, uint64_t token, uint64_t lease_ms,
                                const struct hf_call_options *options)
{
    struct hf_op *op = begin_as_holder("LOCK.EXTEND", options);
    add_name(op, name);
    hf_op_add_token(op, token);
    add_lease(op, lease_ms);
    return op;
}

struct hf_op *hf_lock_release_op(struct hf_slice name, uint64_t token,
                                 const struct hf_call_options *options)
{
    struct hf_op *op = begin_as_holder("LOCK.RELEASE", options);
    add_name(op, name);
    hf_op_add_token(op, token);
    return op;
}

struct hf_op *hf_session_lock_op(struct hf_slice id, uint64_t lease_ms,
                                 const struct hf_wait_options *options, uint64_t *token)
{
    struct hf_op *op = begin_acquire("SESSION.LOCK", options, token);
    hf_op_add_id(op, id);
    add_lease(op, lease_ms);
    return op;
}

struct hf_op *hf_session_extend_lock_op(struct hf_slice id, uint64_t token, uint64_t lease_ms,
                                        const struct hf_call_options *options)
{
    struct hf_op *op = begin_as_holder("SESSION.EXTENDLOCK", options);
    hf_op_add_id(op, id);
    hf_op_add_token(op, token);
    add_lease(op, lease_ms);
    return op;
}

struct hf_op *hf_session_unlock_op(struct hf_slice id, uint64_t token,
                                   const struct hf_call_options *options)
{
    struct hf_op *op = begin_as_holder("SESSION.UNLOCK", options);
    hf_op_add_id(op, id);
    hf_op_add_token(op, token);
    return op;
}
