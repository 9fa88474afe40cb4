/* libholdfast: the C client of a holdfast group.
 *
 * Deadlines. Every call that takes a client ends within its timeout, which covers connecting,
 * logging in and every retry. A blocking call cannot interrupt the lookup of a host name: where the
 * bound is strict, list members by IP address.
 *
 * Failures. A call returns a status and, unless that is HF_OK, describes it in *err, which may be
 * NULL. It moves on from a member that refuses, is silent or has no primary. A write carries a tag,
 * so however often the library sends it, it applies once and gives its first answer. Besides the
 * statuses that it names, any call on a client may return:
 *
 *   HF_UNAVAILABLE      Nothing was applied, and the call is safe to repeat.
 *   HF_REFUSED          The same, but wait for err->retry_after_ms first.
 *   HF_FULL             Writes only: it would add data, and the group's quota or disk is full,
 *                       or its space or queue is.
 *                       Repeating it helps only once data has been removed, so no policy does.
 *   HF_OUTCOME_UNKNOWN  Writes only: it may have been applied, or may be yet. After any other
 *                       failure nothing has changed.
 *   HF_DENIED, HF_INVALID, HF_TOO_LARGE, HF_INCOMPATIBLE, HF_CORRUPT, HF_IO, or a later addition.
 *
 * An outage is never HF_NOT_FOUND. Running out of memory aborts the process.
 *
 * Options. NULL means the defaults, and so does 0 in any field. Start from a zeroed struct and set
 * `size` to its sizeof, so that later releases can add fields:
 *
 *   struct hf_write_options options = {.size = sizeof(options), .ttl_ms = 60000};
 *
 * Ownership. Arguments are borrowed for the call. A result that comes through a pointer to a
 * pointer is the caller's, is NULL after a failure, and may outlive its client. Later releases may
 * add fields at its end, so only the library allocates one. Every free and close accepts NULL.
 *
 * Threads. Any number of threads may share a client. A batch is changed by one thread at a time.
 * The library has no global state, installs no signal handler and raises no SIGPIPE. A client with
 * a cache has one thread, in which every signal is blocked. That looks up host names in libuv's
 * pool of threads, which lasts as long as the process, and hf_client_close() may wait for a lookup.
 *
 * Fork. In a child, every call on an inherited client is HF_INVALID, and touches none of the
 * parent's connections. The child may close that client, and opens its own. It leaves an inherited
 * hf_async alone. */
#ifndef HOLDFAST_HOLDFAST_H
#define HOLDFAST_HOLDFAST_H

#include <holdfast/async.h>
#include <holdfast/client.h>
#include <holdfast/compute.h>
#include <holdfast/limit.h>
#include <holdfast/queue.h>
#include <holdfast/resilience.h>
#include <holdfast/session.h>
#include <holdfast/slowlog.h>
#include <holdfast/space.h>
#include <holdfast/user.h>

#endif
