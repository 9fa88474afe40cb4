#include "server/front/executor.h"

#include "base/clock.h"
#include "proto/topic.h"
#include "server/commands/changes.h"
#include "server/commands/events.h"
#include "server/commands/scripts.h"
#include "server/commands/slowlog.h"
#include "server/commands/spaces/spaces.h"
#include "server/commands/users/audit.h"
#include "server/commands/users/doorman.h"
#include "server/front/answers.h"
#include "server/front/executor_parts.h"
#include "server/front/quota.h"
#include "server/member/versions.h"

enum {
    RESUMED_AT_ONCE = 32,
    FULL_RETRY_AFTER_MS = 100,
    ONE_COPY_RETRY_AFTER_MS = 500,
};

void hf_executor_init(struct hf_executor *executor, struct hf_member *member, struct hf_host host,
                      struct hf_resumption resumption)
{
    host.scripts = hf_scripts_create(host.script_memory_limit);
    host.cursors = hf_cursors_create();
    host.changes = hf_changes_create();
    host.watches = &executor->watches;
    host.spaces = hf_spaces_create(host.data_limit, HF_USE_MEMORY_LIMIT, host.stats);
    host.accounts = &executor->accounts;
    host.doorman = hf_doorman_create(host.accounts, host.password);
    *executor = (struct hf_executor){.member = member, .host = host, .resumption = resumption};
    hf_waiters_init(&executor->waiters);
}

void hf_executor_free(struct hf_executor *executor)
{
    hf_waiters_clear(&executor->waiters);
    hf_scripts_free(executor->host.scripts);
    hf_watches_clear(&executor->watches);
    hf_spaces_free(executor->host.spaces);
    hf_cursors_free(executor->host.cursors);
    hf_changes_free(executor->host.changes);
    hf_doorman_free(executor->host.doorman);
    hf_accounts_free(&executor->accounts);
    hf_buffer_free(&executor->reply);
    hf_buffer_free(&executor->answer);
    hf_arena_free(&executor->arena);
}

static bool is_write(const struct hf_command *command)
{
    return hf_command_access(command) == HF_ACCESS_WRITE;
}

bool hf_executor_can_run(const struct hf_executor *executor, const struct hf_command *command)
{
    return is_write(command) ? hf_member_can_write(executor->member)
                             : hf_member_can_read(executor->member);
}

static void follow_epoch(struct hf_executor *executor)
{
    uint64_t epoch = hf_member_view(executor->member)->epoch;
    if (executor->epoch == epoch)
        return;
    executor->epoch = epoch;
    executor->knows_settings = false;
    hf_spaces_reset(executor->host.spaces);
    executor->tend_at_us = 0;
    hf_cursors_clear(executor->host.cursors);
    hf_changes_reset(executor->host.changes);
    hf_waiters_clear(&executor->waiters);
    hf_watches_clear(&executor->watches);
}

void hf_executor_forget(struct hf_executor *executor)
{
    executor->epoch = executor->whole_epoch = 0;
}

/* Nobody hears of this before it commits: a woken request's reply waits at a gate like any other,
 * and so does the read with which a client refills its cache. */
static void on_change(void *context, unsigned database, const struct hf_slice *key)
{
    struct hf_executor *executor = context;
    if (database == HF_SHELF_SETTINGS)
        executor->knows_settings = false;
    if (executor->watches.count > 0)
        hf_watches_on_change(&executor->watches, database, key);
    bool cached = hf_changes_wants(executor->host.changes, database);
    if (!cached && executor->waiters.count == 0)
        return;
    if (key == NULL) {
        hf_changes_reset(executor->host.changes);
    } else {
        uint64_t topic = hf_topic_of(database, *key);
        hf_waiters_wake(&executor->waiters, topic);
        if (cached)
            hf_changes_add(executor->host.changes, topic);
    }
    if (cached)
        hf_waiters_wake(&executor->waiters, HF_TOPIC_ANY);
}

static enum hf_status check_raise(void *context, struct hf_error *err)
{
    const struct hf_executor *executor = context;
    return hf_member_check_raise(executor->member, err);
}

struct hf_txn *hf_begin_txn(struct hf_member *member)
{
    const struct hf_replica_view *view = hf_member_view(member);
    return hf_txn_begin(hf_member_store(member),
                        (struct hf_position){view->epoch, view->last.index + 1},
                        hf_replica_time_ms(hf_member_replica(member), hf_member_now_us(member)));
}

struct hf_txn *hf_executor_begin_in_office(struct hf_executor *executor)
{
    follow_epoch(executor);
    struct hf_txn *txn = hf_begin_txn(executor->member);
    hf_txn_listen(txn, (struct hf_txn_listener){on_change, executor, check_raise});
    if (!executor->knows_settings) {
        executor->notices = hf_events_load(txn);
        hf_accounts_refresh(&executor->accounts, txn);
    }
    executor->knows_settings = true;
    hf_txn_set_notices(txn, executor->notices);
    hf_spaces_begin(executor->host.spaces, txn);
    return txn;
}

static struct hf_outcome conclude(struct hf_executor *executor, struct hf_txn *txn, bool writes,
                                  struct hf_tag tag)
{
    struct hf_member *member = executor->member;
    struct hf_position position = hf_txn_position(txn);
    uint64_t observed_index = hf_txn_observed_index(txn);
    struct hf_outcome outcome = {.reply = hf_buffer_view(&executor->reply)};
    struct hf_payload payload = {
        .tag = writes ? tag : (struct hf_tag){0},
        .reply = outcome.reply,
        .effects = take_effects(member, txn),
    };
    if (payload.effects.size == 0 && payload.tag.boot_id == 0) {
        outcome.gate =
            hf_member_gate(member, observed_index, writes ? HF_EVIDENCE_ROUND : HF_EVIDENCE_LEASE);
        return outcome;
    }
    hf_member_propose(member, &payload);
    outcome.gate = hf_member_gate(member, position.index, HF_EVIDENCE_ENTRY);
    outcome.gate.needs_two_copies = writes && payload.effects.size > 0;
    if (writes)
        outcome.entry = position;
    return outcome;
}

/* `waiter` is NULL the first time. Returns false, having said so, if there is no room. */
static bool park(struct hf_executor *executor, const struct hf_request *request, struct hf_tag tag,
                 struct hf_waiter *waiter, const struct hf_call *call)
{
    uint64_t now_us = hf_member_now_us(executor->member);
    if (waiter == NULL)
        waiter = hf_waiters_add(&executor->waiters, request, tag, now_us);
    if (waiter == NULL) {
        hf_reply_refuse(call->reply, FULL_RETRY_AFTER_MS, "too many requests are waiting");
        return false;
    }
    /* Group time ticks with our clock's milliseconds, so a whole line falls due together. */
    uint64_t retry_us = UINT64_MAX;
    if (call->hope.retry_at_ms != 0 &&
        (!call->hope.is_shared ||
         hf_waiters_is_first(&executor->waiters, waiter, call->hope.topic))) {
        uint64_t left_ms = hf_max(call->hope.retry_at_ms, call->now_ms + 1) - call->now_ms;
        retry_us = (now_us / HF_US_PER_MS + left_ms) * HF_US_PER_MS;
    }
    hf_waiters_park(&executor->waiters, waiter, call->hope.topic, retry_us);
    return true;
}

/* Anybody else changes nothing that a copy could change twice, and must not use up the lanes. */
static bool may_hold_lanes(const struct hf_executor *executor, uint64_t principal)
{
    const struct hf_rights *rights = hf_accounts_rights(&executor->accounts, principal);
    return (rights->may & (HF_MAY_WRITE | HF_MAY_ADMIN)) != 0;
}

static struct hf_outcome run(struct hf_executor *executor, const struct hf_request *request,
                             struct hf_tag tag, struct hf_waiter *waiter)
{
    struct hf_txn *txn = hf_executor_begin_in_office(executor);
    struct hf_reply reply;
    struct hf_call call = prepare_call(executor, request, txn, &reply);
    call.caller = (struct hf_caller){tag.boot_id, tag.connection};
    bool writes = is_write(request->command);
    bool once = writes && request->client_tag.sequence != 0;
    if (!check_whole(executor, &call))
        return conclude(executor, txn, writes, tag);
    if (writes && hf_member_lacks_copies(executor->member)) {
        hf_reply_refuse(&reply, ONE_COPY_RETRY_AFTER_MS,
                        "only one member would have the write, and --min-copies is 2; start or "
                        "add a second");
        return conclude(executor, txn, writes, tag);
    }
    uint64_t keep_until_ms = 0;
    if (once && hf_answers_recall(txn, &request->client_tag, &reply, &keep_until_ms)) {
        struct hf_outcome outcome = conclude(executor, txn, writes, tag);
        /* In a pair, the first attempt may have committed, and been checkpointed, on one disk. */
        outcome.gate.index =
            hf_max(outcome.gate.index, hf_member_view(executor->member)->commit_index);
        outcome.gate.needs_two_copies = true;
        return outcome;
    }

    hf_command_run(request->command, &call);
    hf_quota_enforce(executor->member, &call);
    if (writes)
        hf_audit_write(&call);
    if (reply.status == HF_REFUSED)
        executor->tend_at_us = 0;
    bool waits = call.hope.topic != 0 && request->wait_ms > 0;
    if (waits && park(executor, request, tag, waiter, &call)) {
        log_any_effects(executor->member, txn);
        return (struct hf_outcome){.parked = true};
    }
    if (call.has_declined)
        return conclude(executor, txn, false, tag);
    if (once && !waits && reply.status != HF_REFUSED && may_hold_lanes(executor, call.principal))
        hf_answers_keep(txn, &request->client_tag, hf_buffer_view(reply.out), keep_until_ms,
                        &executor->answer);
    return conclude(executor, txn, writes, tag);
}

static void resume(struct hf_executor *executor, struct hf_waiter *waiter)
{
    uint64_t now_us = hf_member_now_us(executor->member);
    struct hf_request request = waiter->request;
    request.wait_ms = waiter->until_us > now_us; /* The waiter knows for how long. */
    hf_arena_reset(&executor->arena);
    bool read = hf_words_read(hf_buffer_view(&waiter->words), &executor->arena, &request.words);
    HF_ASSERT(read);

    struct hf_outcome outcome = run(executor, &request, waiter->tag, waiter);
    if (outcome.parked)
        return;
    struct hf_tag tag = waiter->tag;
    hf_waiters_wake_copies(&executor->waiters, waiter);
    hf_waiters_remove(&executor->waiters, waiter);
    executor->resumption.on_resumed(executor->resumption.context, tag, &outcome);
}

uint64_t hf_executor_resume(struct hf_executor *executor)
{
    struct hf_waiters *waiters = &executor->waiters;
    follow_epoch(executor);
    for (size_t i = 0; i < RESUMED_AT_ONCE; i++) {
        struct hf_waiter *waiter = hf_waiters_next(waiters, hf_member_now_us(executor->member));
        if (waiter == NULL)
            break;
        if (!hf_executor_can_run(executor, waiter->request.command))
            return UINT64_MAX; /* Whatever makes room brings a pass about. */
        resume(executor, waiter);
    }
    return hf_waiters_due_us(waiters);
}

struct hf_outcome hf_execute(struct hf_executor *executor, const struct hf_request *request,
                             struct hf_tag tag)
{
    uint64_t begun_us = hf_member_now_us(executor->member);
    /* A newcomer does not take a lock from those who are in line for it. */
    if (executor->waiters.count > 0 && is_write(request->command))
        (void)hf_executor_resume(executor);
    struct hf_outcome outcome = run(executor, request, tag, NULL);
    executor->run_count++;
    outcome.ran_us = hf_member_read_clock(executor->member) - begun_us;
    if (outcome.ran_us >= executor->host.slowlog->threshold_us)
        hf_slowlog_add(executor->host.slowlog,
                       &(struct hf_slow_note){.slowness = HF_SLOW_RUN,
                                              .command = request->command,
                                              .words = request->words,
                                              .caller = {tag.boot_id, tag.connection},
                                              .duration_us = outcome.ran_us});
    return outcome;
}
