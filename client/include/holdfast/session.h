/* Sessions, their events and locks. Include <holdfast/holdfast.h>, whose rules for deadlines,
 * failures, options, ownership and threads hold here too.
 *
 * An id that is unknown, malformed, ended or expired is HF_NOT_FOUND, and an outage never is: log a
 * user out on that status alone. An id is a secret. The library sends only its digest, and puts it
 * in no message.
 *
 * Limits, past which a call is HF_TOO_LARGE: 1,024 fields and 256 KiB of names and values in a
 * session, 4,096 edits in a call, 1,024 sessions for a user, 256 bytes in a user's name, 1 KiB in a
 * field's or a lock's, timeouts of ten years, a lease of a day, and a grace period or a wait of an
 * hour. */
#ifndef HOLDFAST_SESSION_H
#define HOLDFAST_SESSION_H

#include <holdfast/async.h>
#include <holdfast/client.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Sessions ---- */

/* Letters and digits that are safe in a cookie, and then a NUL. */
struct hf_session_id {
    char text[64];
};

/* In a result, both are followed by a NUL, which `size` does not count. */
struct hf_field {
    struct hf_slice name;
    struct hf_slice value;
};

/* For hf_session_create() and hf_session_rotate(). Each refuses a field that it cannot honour. */
struct hf_session_options {
    uint32_t size;
    uint32_t timeout_ms;
    struct hf_slice user; /* Empty: anonymous or, in a rotation, the user that it has. */
    uint64_t idle_ms;     /* Create only. The default is 30 minutes. */
    uint64_t absolute_ms; /* Create only. The default is 12 hours. */
    uint64_t grace_ms;    /* Rotate only, and not with `user`: how long the old id still works. */
    uint32_t cap;         /* With `user`: the oldest sessions end, so that at most so many live. */
    uint32_t refuse_at_cap; /* Not 0: HF_CONFLICT instead. */
};

struct hf_session {
    struct hf_slice user;          /* Empty if it is anonymous. Followed by a NUL. */
    const char *handle;            /* Names it in lists and events, for life. It opens nothing. */
    struct hf_version version;     /* Of its fields. */
    const struct hf_field *fields; /* Sorted by name. */
    size_t field_count;
    uint64_t created_ms;      /* Since 1970. */
    uint64_t ttl_ms;          /* The time left unless it is used again. */
    uint64_t idle_ms;         /* Its idle timeout. */
    uint64_t absolute_ttl_ms; /* The time left however much it is used. */
    bool rotated;             /* It was reached by an old id, within the grace period. */
};

/* Fills *id with HF_OK and with HF_OUTCOME_UNKNOWN, and otherwise leaves it alone. */
enum hf_status hf_session_create(struct hf_client *client, const struct hf_field *fields,
                                 size_t field_count, const struct hf_session_options *options,
                                 struct hf_session_id *id, struct hf_error *err);

/* A page view: reads the session and renews its idle timeout. A client's local cache may answer,
 * but only for as long as no renewal is due. To the cache, a write through an old id in its grace
 * period is like another client's. */
enum hf_status hf_session_get(struct hf_client *client, struct hf_slice id,
                              const struct hf_call_options *options, struct hf_session **session,
                              struct hf_error *err);
/* Reads it from the group, and renews nothing. */
enum hf_status hf_session_peek(struct hf_client *client, struct hf_slice id,
                               const struct hf_call_options *options, struct hf_session **session,
                               struct hf_error *err);
void hf_session_free(struct hf_session *session);

/* Borrowed from the session; NULL if it has no such field. */
const struct hf_slice *hf_session_field(const struct hf_session *session, struct hf_slice name);

enum hf_status hf_session_touch(struct hf_client *client, struct hf_slice id,
                                const struct hf_call_options *options, struct hf_error *err);

enum hf_edit_kind {
    HF_EDIT_SET = 0,
    HF_EDIT_DELETE = 1,
    HF_EDIT_INCREMENT = 2 /* A missing field counts as 0. */
};

struct hf_edit {
    uint32_t kind;     /* An enum hf_edit_kind. */
    uint32_t reserved; /* 0. */
    struct hf_slice name;
    struct hf_slice value; /* For a set. */
    int64_t delta;         /* For an increment. */
};

/* If a condition is false, nothing changes and the call returns HF_CONFLICT. */
struct hf_update_options {
    uint32_t size;
    uint32_t timeout_ms;
    struct hf_version version; /* Unless it is zero, the session must still have it. */
    uint64_t token;            /* Unless it is 0, it must still hold the session's lock. */
};

/* Applies the edits in order, all or none, and renews the idle timeout. Other fields stay as they
 * are, so parallel requests do not overwrite each other. `version` may be NULL. So may `sums`;
 * otherwise it has room for one number for each increment. */
enum hf_status hf_session_update(struct hf_client *client, struct hf_slice id,
                                 const struct hf_edit *edits, size_t edit_count,
                                 const struct hf_update_options *options,
                                 struct hf_version *version, int64_t *sums, struct hf_error *err);

/* The same as an operation of a batch, which HF_NOT_FOUND and HF_CONFLICT fail. It gives no sums.
 */
void hf_batch_session_update(struct hf_batch *batch, struct hf_slice id,
                             const struct hf_edit *edits, size_t edit_count,
                             const struct hf_update_options *options);

/* hf_session_update() with one edit. Deleting a missing field is no failure. */
enum hf_status hf_session_set(struct hf_client *client, struct hf_slice id, struct hf_slice name,
                              struct hf_slice value, const struct hf_update_options *options,
                              struct hf_error *err);
enum hf_status hf_session_delete(struct hf_client *client, struct hf_slice id, struct hf_slice name,
                                 const struct hf_update_options *options, struct hf_error *err);
enum hf_status hf_session_increment(struct hf_client *client, struct hf_slice id,
                                    struct hf_slice name, int64_t delta,
                                    const struct hf_update_options *options, int64_t *sum,
                                    struct hf_error *err);

/* Replaces every field, if the session still has the version `expected`. */
enum hf_status hf_session_save(struct hf_client *client, struct hf_slice id,
                               struct hf_version expected, const struct hf_field *fields,
                               size_t field_count, const struct hf_update_options *options,
                               struct hf_version *version, struct hf_error *err);

/* Gives the session a new id and, with `user`, signs it in. Of several racing calls one succeeds;
 * the others get HF_CONFLICT during the grace period, and HF_NOT_FOUND after it.
 *
 * HF_OUTCOME_UNKNOWN fills *successor too, with the id that the session has if the rotation applied
 * or yet does. Keep both ids, and use the successor as soon as a read finds it. Any other failure
 * leaves *successor alone. */
enum hf_status hf_session_rotate(struct hf_client *client, struct hf_slice id,
                                 const struct hf_session_options *options,
                                 struct hf_session_id *successor, struct hf_error *err);

enum hf_status hf_session_end(struct hf_client *client, struct hf_slice id,
                              const struct hf_call_options *options, struct hf_error *err);

/* ---- A user's sessions ---- */

struct hf_session_list {
    const struct hf_session *const *at; /* Oldest first. */
    size_t count;
};

/* Each session has only those of its fields that are in `names`. Renews nothing. */
enum hf_status hf_session_list(struct hf_client *client, struct hf_slice user,
                               const struct hf_slice *names, size_t name_count,
                               const struct hf_call_options *options, struct hf_session_list **list,
                               struct hf_error *err);
void hf_session_list_free(struct hf_session_list *list);

/* HF_NOT_FOUND unless that user has a session with that handle. */
enum hf_status hf_session_revoke(struct hf_client *client, struct hf_slice user,
                                 struct hf_slice handle, const struct hf_call_options *options,
                                 struct hf_error *err);

/* Ends them all in one step, but for `except_id` unless that is empty. An `except_id` that names
 * none of the user's sessions spares none. `ended` may be NULL. */
enum hf_status hf_session_end_all(struct hf_client *client, struct hf_slice user,
                                  struct hf_slice except_id, const struct hf_call_options *options,
                                  uint64_t *ended, struct hf_error *err);

/* ---- Events, whose C strings are printable ASCII without a space, as a handle is ---- */

enum hf_session_event_kind {
    HF_SESSION_EVENT_UNKNOWN = 0, /* It is newer than this library. */
    HF_SESSION_CREATED = 1,
    HF_SESSION_ENDED = 2,
    HF_SESSION_EXPIRED = 3
};

struct hf_session_event {
    const char *position; /* Resumes the feed after this event. */
    enum hf_session_event_kind kind;
    const char *
        reason; /* "", "logout", "revoked", "cap", "idle", "absolute", "evicted" or a newer word. */
    const char *handle;
    struct hf_slice user;
    uint64_t time_ms; /* Since 1970. */
};

struct hf_session_events {
    const struct hf_session_event *const *at;
    size_t count;
    const char *next; /* Resumes the feed after this page, even if that is empty. */
    bool gap;         /* Some events after the position given are no longer to be had. */
};

/* For the calls that can wait. The wait is added to the timeout. */
struct hf_wait_options {
    uint32_t size;
    uint32_t timeout_ms;
    uint64_t wait_ms; /* At most an hour. */
};

/* Gives up to `count` events, from 1 to 1000, that follow `position`: one from an earlier page,
 * "now", or empty for the oldest that is kept. If there is none yet it waits for one. */
enum hf_status hf_session_events(struct hf_client *client, struct hf_slice position, size_t count,
                                 const struct hf_wait_options *options,
                                 struct hf_session_events **events, struct hf_error *err);
void hf_session_events_free(struct hf_session_events *events);

/* ---- Locks ----
 *
 * A lock lapses at the end of its lease. Each grant has a fencing token, higher than that of any
 * before it. HF_CONFLICT means that somebody else still held the lock when the wait ended or, from
 * the calls that are given a token, that this token no longer holds it. */

enum hf_status hf_lock_acquire(struct hf_client *client, struct hf_slice name, uint64_t lease_ms,
                               const struct hf_wait_options *options, uint64_t *token,
                               struct hf_error *err);
/* The new lease runs from now. */
enum hf_status hf_lock_extend(struct hf_client *client, struct hf_slice name, uint64_t token,
                              uint64_t lease_ms, const struct hf_call_options *options,
                              struct hf_error *err);
enum hf_status hf_lock_release(struct hf_client *client, struct hf_slice name, uint64_t token,
                               const struct hf_call_options *options, struct hf_error *err);

/* Changes nothing, but fails the batch unless the token holds the lock. */
void hf_batch_check_lock(struct hf_batch *batch, struct hf_slice name, uint64_t token);

/* A session's own lock, which outlasts a rotation and ends with the session. */
enum hf_status hf_session_lock(struct hf_client *client, struct hf_slice id, uint64_t lease_ms,
                               const struct hf_wait_options *options, uint64_t *token,
                               struct hf_error *err);
enum hf_status hf_session_extend_lock(struct hf_client *client, struct hf_slice id, uint64_t token,
                                      uint64_t lease_ms, const struct hf_call_options *options,
                                      struct hf_error *err);
enum hf_status hf_session_unlock(struct hf_client *client, struct hf_slice id, uint64_t token,
                                 const struct hf_call_options *options, struct hf_error *err);

/* ---- The same calls as ops, for a libuv loop: see async.h ---- */

struct hf_op *hf_session_create_op(const struct hf_field *fields, size_t field_count,
                                   const struct hf_session_options *options,
                                   struct hf_session_id *id);
struct hf_op *hf_session_get_op(struct hf_slice id, const struct hf_call_options *options,
                                struct hf_session **session);
struct hf_op *hf_session_peek_op(struct hf_slice id, const struct hf_call_options *options,
                                 struct hf_session **session);
struct hf_op *hf_session_touch_op(struct hf_slice id, const struct hf_call_options *options);
struct hf_op *hf_session_update_op(struct hf_slice id, const struct hf_edit *edits,
                                   size_t edit_count, const struct hf_update_options *options,
                                   struct hf_version *version, int64_t *sums);
struct hf_op *hf_session_set_op(struct hf_slice id, struct hf_slice name, struct hf_slice value,
                                const struct hf_update_options *options);
struct hf_op *hf_session_delete_op(struct hf_slice id, struct hf_slice name,
                                   const struct hf_update_options *options);
struct hf_op *hf_session_increment_op(struct hf_slice id, struct hf_slice name, int64_t delta,
                                      const struct hf_update_options *options, int64_t *sum);
struct hf_op *hf_session_save_op(struct hf_slice id, struct hf_version expected,
                                 const struct hf_field *fields, size_t field_count,
                                 const struct hf_update_options *options,
                                 struct hf_version *version);
struct hf_op *hf_session_rotate_op(struct hf_slice id, const struct hf_session_options *options,
                                   struct hf_session_id *successor);
struct hf_op *hf_session_end_op(struct hf_slice id, const struct hf_call_options *options);

struct hf_op *hf_session_list_op(struct hf_slice user, const struct hf_slice *names,
                                 size_t name_count, const struct hf_call_options *options,
                                 struct hf_session_list **list);
struct hf_op *hf_session_revoke_op(struct hf_slice user, struct hf_slice handle,
                                   const struct hf_call_options *options);
struct hf_op *hf_session_end_all_op(struct hf_slice user, struct hf_slice except_id,
                                    const struct hf_call_options *options, uint64_t *ended);

struct hf_op *hf_session_events_op(struct hf_slice position, size_t count,
                                   const struct hf_wait_options *options,
                                   struct hf_session_events **events);

struct hf_op *hf_lock_acquire_op(struct hf_slice name, uint64_t lease_ms,
                                 const struct hf_wait_options *options, uint64_t *token);
struct hf_op *hf_lock_extend_op(struct hf_slice name, uint64_t token, uint64_t lease_ms,
                                const struct hf_call_options *options);
struct hf_op *hf_lock_release_op(struct hf_slice name, uint64_t token,
                                 const struct hf_call_options *options);
struct hf_op *hf_session_lock_op(struct hf_slice id, uint64_t lease_ms,
                                 const struct hf_wait_options *options, uint64_t *token);
struct hf_op *hf_session_extend_lock_op(struct hf_slice id, uint64_t token, uint64_t lease_ms,
                                        const struct hf_call_options *options);
struct hf_op *hf_session_unlock_op(struct hf_slice id, uint64_t token,
                                   const struct hf_call_options *options);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
