/* LOCK.* for a lock with any name, and the same for a session's own. In each, word 1 says which
 * lock. And HF.CLAIM, which takes a lock for the sake of a key. */
#include "server/sessions/locks.h"

#include "proto/topic.h"
#include "server/commands/deadline.h"
#include "server/commands/handlers.h"
#include "server/commands/session_call.h"

struct lock {
    struct hf_slice key;
    struct hf_lock_key room;
};

/* The arguments are read first, so that a mistake in them is reported whatever the data holds. */
typedef bool lock_finder(struct hf_call *call, struct lock *lock);

static bool name_lock(struct hf_call *call, struct hf_slice name, struct lock *lock)
{
    if (name.size > HF_LOCK_NAME_LIMIT) {
        hf_reply_error(call->reply, HF_TOO_LARGE,
                       "ERR a lock's name has %zu bytes; the limit is %zu", name.size,
                       HF_LOCK_NAME_LIMIT);
        return false;
    }
    lock->key = hf_lock_key_of_name(name, &lock->room);
    return true;
}

static bool find_named(struct hf_call *call, struct lock *lock)
{
    return name_lock(call, hf_word(call, 1), lock);
}

static bool find_of_session(struct hf_call *call, struct lock *lock)
{
    struct hf_session_record session;
    if (!hf_call_find_session(call, &session))
        return false;
    hf_sessions_renew(call->txn, &session);
    lock->key = hf_lock_key_of_session(&session.handle, &lock->room);
    return true;
}

static bool take_lease(struct hf_arguments *arguments, uint64_t *lease_ms)
{
    return hf_take_amount(arguments, "the lease, in milliseconds,", 1, HF_LEASE_LIMIT_MS, lease_ms);
}

static bool check_holder(struct hf_call *call, const struct lock *lock, uint64_t token)
{
    struct hf_error err;
    return hf_call_check(call, hf_locks_check(call->txn, lock->key, token, &err), &err);
}

static enum hf_status grant(struct hf_call *call, const struct lock *lock, uint64_t lease_ms,
                            uint64_t wait_ms)
{
    uint64_t token = 0;
    uint64_t free_at_ms = 0;
    struct hf_error err;
    enum hf_status status =
        hf_locks_acquire(call->txn, lock->key, lease_ms, &token, &free_at_ms, &err);
    if (status == HF_CONFLICT && wait_ms > 0)
        call->hope = (struct hf_hope){.topic = hf_topic_of(HF_SHELF_LOCKS, lock->key),
                                      .retry_at_ms = free_at_ms};
    if (hf_call_check(call, status, &err))
        hf_reply_integer(call->reply, (int64_t)token);
    return status;
}

/* ... lease [WAIT ms] */
static void acquire(struct hf_call *call, lock_finder *find)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    uint64_t lease_ms;
    uint64_t wait_ms;
    struct lock lock;
    if (take_lease(&arguments, &lease_ms) && hf_read_wait(call, arguments.at, &wait_ms) &&
        find(call, &lock))
        grant(call, &lock, lease_ms, wait_ms);
}

/* ... token lease */
static void extend(struct hf_call *call, lock_finder *find)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    uint64_t token;
    uint64_t lease_ms;
    struct lock lock;
    if (hf_take_token(&arguments, &token) && take_lease(&arguments, &lease_ms) &&
        find(call, &lock) && check_holder(call, &lock, token)) {
        hf_locks_extend(call->txn, lock.key, lease_ms);
        hf_reply_simple(call->reply, "OK");
    }
}

/* ... token */
static void check(struct hf_call *call, lock_finder *find, bool releases)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    uint64_t token;
    struct lock lock;
    if (!hf_take_token(&arguments, &token) || !find(call, &lock) ||
        !check_holder(call, &lock, token))
        return;
    if (releases)
        hf_locks_drop(call->txn, lock.key);
    hf_reply_simple(call->reply, "OK");
}

void hf_run_lock_acquire(struct hf_call *call)
{
    acquire(call, find_named);
}

void hf_run_lock_extend(struct hf_call *call)
{
    extend(call, find_named);
}

void hf_run_lock_check(struct hf_call *call)
{
    check(call, find_named, false);
}

void hf_run_lock_release(struct hf_call *call)
{
    check(call, find_named, true);
}

void hf_run_session_lock(struct hf_call *call)
{
    acquire(call, find_of_session);
}

void hf_run_session_extendlock(struct hf_call *call)
{
    extend(call, find_of_session);
}

void hf_run_session_unlock(struct hf_call *call)
{
    check(call, find_of_session, true);
}

/* ---- HF.CLAIM key stale-ms lock lease-ms [WAIT ms] ---- */

struct claim {
    struct lock lock;
    uint64_t lease_ms;
    uint64_t wait_ms;
};

/* Returns false once it has answered: with an error, or with null because the key is fresh. */
static bool read_claim(struct hf_call *call, struct claim *claim)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    uint64_t stale_ms;
    if (!hf_take_amount(&arguments, "the stale time, in milliseconds,", 0, INT64_MAX, &stale_ms) ||
        !name_lock(call, hf_take_word(&arguments), &claim->lock) ||
        !take_lease(&arguments, &claim->lease_ms) ||
        !hf_read_wait(call, arguments.at, &claim->wait_ms))
        return false;

    struct hf_item item;
    if (!hf_txn_peek(call->txn, call->database, hf_word(call, 1), &item) ||
        (item.deadline_ms != HF_NO_DEADLINE && (uint64_t)hf_ttl_of(call, &item) < stale_ms))
        return true;
    hf_reply_null(call->reply);
    call->has_declined = true;
    return false;
}

void hf_run_hf_claim(struct hf_call *call)
{
    struct claim claim;
    if (read_claim(call, &claim))
        call->has_declined = grant(call, &claim.lock, claim.lease_ms, claim.wait_ms) == HF_CONFLICT;
}

void hf_run_hf_claim_declined(struct hf_call *call)
{
    struct claim claim;
    if (read_claim(call, &claim))
        hf_reply_error(call->reply, HF_CONFLICT, "CONFLICT the lock is held");
}
