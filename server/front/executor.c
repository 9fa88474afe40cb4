#include "server/front/executor.h"

#define SWEEP_PAUSE_US UINT64_C(100000)
#define HURRIED_SWEEP_PAUSE_US UINT64_C(2000)

enum {
    HURRY_IF_ONE_IN = 20
}; /* Keys that the sweep finds expired. */

void hf_executor_init(struct hf_executor *executor, struct hf_member *member, struct hf_host host)
{
    host.cursors = hf_cursors_create();
    *executor = (struct hf_executor){.member = member, .host = host};
}

void hf_executor_free(struct hf_executor *executor)
{
    hf_cursors_free(executor->host.cursors);
    hf_buffer_free(&executor->reply);
}

bool hf_executor_can_run(const struct hf_executor *executor, const struct hf_command *command)
{
    return hf_command_access(command) == HF_ACCESS_WRITE ? hf_member_can_write(executor->member)
                                                         : hf_member_can_read(executor->member);
}

static struct hf_position next_position(const struct hf_member *member)
{
    const struct hf_replica_view *view = hf_member_view(member);
    return (struct hf_position){view->epoch, view->last.index + 1};
}

static uint64_t group_time_ms(const struct hf_member *member)
{
    return hf_replica_time_ms(hf_member_replica(member), hf_member_now_us(member));
}

/* A store that cannot be read stops the member, and with it every gate. */
static struct hf_slice take_effects(struct hf_member *member, struct hf_txn *txn)
{
    struct hf_error err;
    if (hf_txn_status(txn, &err) == HF_OK)
        return hf_txn_effects(txn);
    hf_member_fail(member, &err);
    return (struct hf_slice){0};
}

struct hf_outcome hf_execute(struct hf_executor *executor, const struct hf_request *request,
                             struct hf_tag tag)
{
    struct hf_member *member = executor->member;
    struct hf_position position = next_position(member);
    if (executor->cursors_epoch != position.epoch) {
        executor->cursors_epoch = position.epoch;
        hf_cursors_clear(executor->host.cursors);
    }

    struct hf_reply reply = hf_reply_begin(request->dialect, &executor->reply);
    struct hf_call call = {
        .words = request->words,
        .reply = &reply,
        .host = &executor->host,
        .wall_ms = hf_replica_wall_ms(hf_member_replica(member), hf_member_now_us(member)),
        .database = request->database,
        .now_ms = group_time_ms(member),
    };
    call.txn = hf_txn_begin(hf_member_store(member), position, call.now_ms);
    hf_command_run(request->command, &call);

    bool writes = hf_command_access(request->command) == HF_ACCESS_WRITE;
    uint64_t observed_index = hf_txn_observed_index(call.txn);
    struct hf_outcome outcome = {.reply = hf_buffer_view(&executor->reply)};
    struct hf_payload payload = {
        .tag = writes ? tag : (struct hf_tag){0},
        .reply = outcome.reply,
        .effects = take_effects(member, call.txn),
    };
    if (payload.effects.size == 0 && payload.tag.boot_id == 0) {
        outcome.gate =
            hf_member_gate(member, observed_index, writes ? HF_EVIDENCE_ROUND : HF_EVIDENCE_LEASE);
        return outcome;
    }
    hf_member_propose(member, &payload);
    outcome.gate = hf_member_gate(member, position.index, HF_EVIDENCE_ENTRY);
    if (writes)
        outcome.entry = position;
    return outcome;
}

uint64_t hf_executor_sweep(struct hf_executor *executor)
{
    struct hf_member *member = executor->member;
    uint64_t now_us = hf_member_now_us(member);
    if (!hf_member_can_write(member))
        return UINT64_MAX;
    if (now_us < executor->sweep_at_us)
        return executor->sweep_at_us;

    struct hf_txn *txn =
        hf_txn_begin(hf_member_store(member), next_position(member), group_time_ms(member));
    struct hf_sweep sweep = hf_txn_sweep(txn, NULL);
    struct hf_payload payload = {.effects = take_effects(member, txn)};
    if (payload.effects.size > 0)
        hf_member_propose(member, &payload);

    bool hurry = !sweep.wrapped && sweep.expired * HURRY_IF_ONE_IN > sweep.examined;
    executor->sweep_at_us = now_us + (hurry ? HURRIED_SWEEP_PAUSE_US : SWEEP_PAUSE_US);
    return executor->sweep_at_us;
}
