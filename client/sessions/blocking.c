/* Each blocking call runs its op. */
#include <holdfast/session.h>

enum hf_status hf_session_create(struct hf_client *client, const struct hf_field *fields,
                                 size_t field_count, const struct hf_session_options *options,
                                 struct hf_session_id *id, struct hf_error *err)
{
    return hf_op_run(client, hf_session_create_op(fields, field_count, options, id), err);
}

enum hf_status hf_session_get(struct hf_client *client, struct hf_slice id,
                              const struct hf_call_options *options, struct hf_session **session,
                              struct hf_error *err)
{
    return hf_op_run(client, hf_session_get_op(id, options, session), err);
}

enum hf_status hf_session_peek(struct hf_client *client, struct hf_slice id,
                               const struct hf_call_options *options, struct hf_session **session,
                               struct hf_error *err)
{
    return hf_op_run(client, hf_session_peek_op(id, options, session), err);
}

enum hf_status hf_session_touch(struct hf_client *client, struct hf_slice id,
                                const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_session_touch_op(id, options), err);
}

enum hf_status hf_session_update(struct hf_client *client, struct hf_slice id,
                                 const struct hf_edit *edits, size_t edit_count,
                                 const struct hf_update_options *options,
                                 struct hf_version *version, int64_t *sums, struct hf_error *err)
{
    return hf_op_run(client, hf_session_update_op(id, edits, edit_count, options, version, sums),
                     err);
}

enum hf_status hf_session_set(struct hf_client *client, struct hf_slice id, struct hf_slice name,
                              struct hf_slice value, const struct hf_update_options *options,
                              struct hf_error *err)
{
    return hf_op_run(client, hf_session_set_op(id, name, value, options), err);
}

enum hf_status hf_session_delete(struct hf_client *client, struct hf_slice id, struct hf_slice name,
                                 const struct hf_update_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_session_delete_op(id, name, options), err);
}

enum hf_status hf_session_increment(struct hf_client *client, struct hf_slice id,
                                    struct hf_slice name, int64_t delta,
                                    const struct hf_update_options *options, int64_t *sum,
                                    struct hf_error *err)
{
    return hf_op_run(client, hf_session_increment_op(id, name, delta, options, sum), err);
}

enum hf_status hf_session_save(struct hf_client *client, struct hf_slice id,
                               struct hf_version expected, const struct hf_field *fields,
                               size_t field_count, const struct hf_update_options *options,
                               struct hf_version *version, struct hf_error *err)
{
    return hf_op_run(client,
                     hf_session_save_op(id, expected, fields, field_count, options, version), err);
}

enum hf_status hf_session_rotate(struct hf_client *client, struct hf_slice id,
                                 const struct hf_session_options *options,
                                 struct hf_session_id *successor, struct hf_error *err)
{
    return hf_op_run(client, hf_session_rotate_op(id, options, successor), err);
}

enum hf_status hf_session_end(struct hf_client *client, struct hf_slice id,
                              const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_session_end_op(id, options), err);
}

enum hf_status hf_session_list(struct hf_client *client, struct hf_slice user,
                               const struct hf_slice *names, size_t name_count,
                               const struct hf_call_options *options, struct hf_session_list **list,
                               struct hf_error *err)
{
    return hf_op_run(client, hf_session_list_op(user, names, name_count, options, list), err);
}

enum hf_status hf_session_revoke(struct hf_client *client, struct hf_slice user,
                                 struct hf_slice handle, const struct hf_call_options *options,
                                 struct hf_error *err)
{
    return hf_op_run(client, hf_session_revoke_op(user, handle, options), err);
}

enum hf_status hf_session_end_all(struct hf_client *client, struct hf_slice user,
                                  struct hf_slice except_id, const struct hf_call_options *options,
                                  uint64_t *ended, struct hf_error *err)
{
    return hf_op_run(client, hf_session_end_all_op(user, except_id, options, ended), err);
}

enum hf_status hf_session_events(struct hf_client *client, struct hf_slice position, size_t count,
                                 const struct hf_wait_options *options,
                                 struct hf_session_events **events, struct hf_error *err)
{
    return hf_op_run(client, hf_session_events_op(position, count, options, events), err);
}

enum hf_status hf_lock_acquire(struct hf_client *client, struct hf_slice name, uint64_t lease_ms,
                               const struct hf_wait_options *options, uint64_t *token,
                               struct hf_error *err)
{
    return hf_op_run(client, hf_lock_acquire_op(name, lease_ms, options, token), err);
}

enum hf_status hf_lock_extend(struct hf_client *client, struct hf_slice name, uint64_t token,
                              uint64_t lease_ms, const struct hf_call_options *options,
                              struct hf_error *err)
{
    return hf_op_run(client, hf_lock_extend_op(name, token, lease_ms, options), err);
}

enum hf_status hf_lock_release(struct hf_client *client, struct hf_slice name, uint64_t token,
                               const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_lock_release_op(name, token, options), err);
}

enum hf_status hf_session_lock(struct hf_client *client, struct hf_slice id, uint64_t lease_ms,
                               const struct hf_wait_options *options, uint64_t *token,
                               struct hf_error *err)
{
    return hf_op_run(client, hf_session_lock_op(id, lease_ms, options, token), err);
}

enum hf_status hf_session_extend_lock(struct hf_client *client, struct hf_slice id, uint64_t token,
                                      uint64_t lease_ms, const struct hf_call_options *options,
                                      struct hf_error *err)
{
    return hf_op_run(client, hf_session_extend_lock_op(id, token, lease_ms, options), err);
}

enum hf_status hf_session_unlock(struct hf_client *client, struct hf_slice id, uint64_t token,
                                 const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_session_unlock_op(id, token, options), err);
}
