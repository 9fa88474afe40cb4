/* What the three files of the executor share. Private to them. Threads: the loop's. */
#pragma once

#include "server/front/executor.h"
#include "server/front/transfer.h"
#include "server/storage/restore.h"

/* A transaction whose effects the primary is to log. */
struct hf_txn *hf_executor_begin_in_office(struct hf_executor *executor);

/* A restore loads nothing in the epoch that it begins in, so one look lasts an epoch. */
static inline bool is_restoring(struct hf_executor *executor, struct hf_txn *txn)
{
    uint64_t epoch = hf_store_summary(hf_member_store(executor->member))->position.epoch;
    if (epoch != executor->whole_epoch && !hf_restore_is_unfinished(txn))
        executor->whole_epoch = epoch;
    return epoch != executor->whole_epoch;
}

/* The gate before every command. Returns false, having said so, while a restore is unfinished. */
static inline bool check_whole(struct hf_executor *executor, const struct hf_call *call)
{
    if (!is_restoring(executor, call->txn))
        return true;
    hf_reply_error(call->reply, HF_UNAVAILABLE, "LOADING " HF_RESTORING_TEXT);
    return false;
}

static inline struct hf_call prepare_call(struct hf_executor *executor,
                                          const struct hf_request *request, struct hf_txn *txn,
                                          struct hf_reply *reply)
{
    const struct hf_member *member = executor->member;
    *reply = hf_reply_begin(request->dialect, &executor->reply);
    return (struct hf_call){
        .words = request->words,
        .reply = reply,
        .host = &executor->host,
        .wall_ms = hf_replica_wall_ms(hf_member_replica(member), hf_member_now_us(member)),
        .principal = request->principal,
        .txn = txn,
        .database = request->database,
        .now_ms = hf_txn_now_ms(txn),
    };
}

/* A store that cannot be read stops the member, and with it every gate. */
static inline struct hf_slice take_effects(struct hf_member *member, struct hf_txn *txn)
{
    struct hf_error err;
    enum hf_status status = hf_txn_status(txn, &err);
    if (status == HF_OK)
        return hf_txn_effects(txn);
    hf_member_fail_as(member, status, &err);
    return (struct hf_slice){0};
}

static inline void log_any_effects(struct hf_member *member, struct hf_txn *txn)
{
    struct hf_payload payload = {.effects = take_effects(member, txn)};
    if (payload.effects.size > 0)
        hf_member_propose(member, &payload);
}
