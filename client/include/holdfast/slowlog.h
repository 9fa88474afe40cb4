/* The members' logs of slow requests, for administrators. Include <holdfast/holdfast.h>, whose
 * rules for deadlines, failures, options, ownership and threads hold here too. */
#ifndef HOLDFAST_SLOWLOG_H
#define HOLDFAST_SLOWLOG_H

#include <holdfast/async.h>
#include <holdfast/client.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* It holds no key, value or session id. A NUL follows each slice. */
struct hf_slow_request {
    uint64_t time_ms; /* When it ended, by the member's wall clock. */
    uint64_t duration_us;
    const char *how; /* "ran" or "waited". */
    struct hf_slice command;
    const char *script; /* The SHA-1 of an EVALSHA; otherwise empty. */
    uint64_t argument_count;
    uint64_t size;        /* Of all its words. */
    uint64_t other_count; /* Shorter waits at the same time. */
    const char *client;   /* IP:PORT; empty if another member forwarded it. */
    struct hf_slice client_name;
};

struct hf_member_slowlog {
    const char *member;
    uint64_t threshold_us;
    const struct hf_slow_request *const *requests; /* Newest first. */
    size_t request_count;
};

struct hf_slowlogs {
    const struct hf_member_slowlog *const *at;
    size_t count;
};

/* Asks every member, and succeeds if any answers. */
enum hf_status hf_slowlogs(struct hf_client *client, const struct hf_call_options *options,
                           struct hf_slowlogs **logs, struct hf_error *err);
void hf_slowlogs_free(struct hf_slowlogs *logs);

/* The same call as an op, for a libuv loop: see async.h. */
struct hf_op *hf_slowlogs_op(const struct hf_call_options *options, struct hf_slowlogs **logs);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
