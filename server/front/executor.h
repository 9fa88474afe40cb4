/* Running requests on the primary: a command against the store, its effects into the log, and its
 * reply to a gate. Threads: the loop's. */
#pragma once

#include "server/commands/users/accounts.h"
#include "server/commands/watches.h"
#include "server/front/waiters.h"
#include "server/member/member.h"

struct hf_outcome {
    bool parked;              /* The real outcome comes later, through `on_resumed`. */
    struct hf_slice reply;    /* Borrowed until the next request is run. */
    struct hf_gate gate;      /* The reply leaves when this opens. */
    struct hf_position entry; /* Of a write that was logged; otherwise zero. */
    uint64_t ran_us;          /* From hf_execute() only. */
};

/* Called from hf_execute() and hf_executor_resume(), so it must run no request itself. A parked
 * request is never resumed once it has been withdrawn, or in a later epoch. */
struct hf_resumption {
    void (*on_resumed)(void *context, struct hf_tag tag, const struct hf_outcome *outcome);
    void *context;
};

/* Stays in place from hf_executor_init() on. */
struct hf_executor {
    struct hf_member *member;
    struct hf_host host;
    struct hf_resumption resumption;
    struct hf_buffer reply;
    struct hf_buffer answer; /* Scratch space for a tagged write's. */
    struct hf_arena arena;
    uint64_t epoch;       /* Which the cursors, changes, waiters and watches belong to. */
    uint64_t whole_epoch; /* The last in which the store had no unfinished restore. */
    uint64_t sweep_at_us;
    uint64_t run_count; /* Of hf_execute(). */
    uint64_t tend_at_us;
    bool knows_settings; /* The next two are up to date. */
    struct hf_accounts accounts;
    unsigned notices; /* The group's setting of keyspace events, which every transaction needs. */
    struct hf_waiters waiters;
    struct hf_watches watches;
};

/* The executor adds cursors, changes, watches, spaces and users of its own to `host`. */
void hf_executor_init(struct hf_executor *executor, struct hf_member *member, struct hf_host host,
                      struct hf_resumption resumption);
void hf_executor_free(struct hf_executor *executor);

/* A restore has changed the store behind its back. */
void hf_executor_forget(struct hf_executor *executor);

bool hf_executor_can_run(const struct hf_executor *executor, const struct hf_command *command);

/* Runs a read or a write that it can run. A write whose tag has a boot id is logged, with its
 * reply, even if it changes nothing, unless it declines: the member that forwarded it learns from
 * the log alone whether it ran. It reads the clock afterwards. */
struct hf_outcome hf_execute(struct hf_executor *executor, const struct hf_request *request,
                             struct hf_tag tag);

/* The time now, for a caller that may just have run a request: `run_count` is from before that. */
static inline uint64_t hf_executor_clock_after(struct hf_executor *executor, uint64_t run_count)
{
    return executor->run_count != run_count ? hf_member_now_us(executor->member)
                                            : hf_member_read_clock(executor->member);
}

/* On the member's own data, at the end of its log and the group's time. */
struct hf_txn *hf_begin_txn(struct hf_member *member);

/* Refreshes the accounts from this member's own data. Returns false if that is not sound. */
bool hf_executor_read_accounts(struct hf_executor *executor);

/* Runs a read against this member's own data, whatever its role, and logs nothing. */
struct hf_glance {
    struct hf_slice reply; /* Borrowed until the next request is run. */
    bool may_leave;        /* It shows nothing that could be rolled back, and logs nobody out. */
    bool wants_entry;      /* The primary would have renewed or expired something. */
};
struct hf_glance hf_executor_glance(struct hf_executor *executor, const struct hf_request *request);

/* The reply that a lookup gets from this member's data, committed or not, at that group time. It is
 * borrowed until the next request is run, and empty if the data is not sound. */
struct hf_slice hf_executor_look_up(struct hf_executor *executor, const struct hf_request *request,
                                    uint64_t time_ms);

/* Call all three in every pass. Each returns when it next has work. */

/* Logs the deletion of expired keys that nobody asks for, a slice at a time. */
uint64_t hf_executor_sweep(struct hf_executor *executor);

/* Measures new spaces, and evicts what no request has had to, a slice at a time. */
uint64_t hf_executor_tend(struct hf_executor *executor);

/* Runs again some of the parked requests that have been woken. */
uint64_t hf_executor_resume(struct hf_executor *executor);
