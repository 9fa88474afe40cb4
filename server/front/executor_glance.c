/* Reading a member's own data, whatever its role. Nothing here is logged. */
#include "server/front/executor_parts.h"

bool hf_executor_read_accounts(struct hf_executor *executor)
{
    struct hf_member *member = executor->member;
    if (!hf_member_is_sound(member))
        return false;
    struct hf_txn *txn = hf_begin_txn(member);
    hf_accounts_refresh(&executor->accounts, txn);
    (void)take_effects(member, txn);
    return true;
}

struct hf_glance hf_executor_glance(struct hf_executor *executor, const struct hf_request *request)
{
    struct hf_member *member = executor->member;
    struct hf_reply reply;
    struct hf_call call = prepare_call(executor, request, hf_begin_txn(member), &reply);
    bool is_whole = check_whole(executor, &call);
    if (is_whole)
        hf_command_run(request->command, &call);
    bool wants_entry = take_effects(member, call.txn).size > 0;
    return (struct hf_glance){
        .reply = hf_buffer_view(reply.out),
        .may_leave = is_whole && hf_member_failure(member) == NULL && !call.denies_session &&
                     hf_txn_observed_index(call.txn) <= hf_member_view(member)->commit_index,
        .wants_entry = wants_entry,
    };
}

struct hf_slice hf_executor_look_up(struct hf_executor *executor, const struct hf_request *request,
                                    uint64_t time_ms)
{
    struct hf_member *member = executor->member;
    if (!hf_member_is_sound(member))
        return (struct hf_slice){0};
    struct hf_txn *txn =
        hf_txn_begin(hf_member_store(member), hf_member_view(member)->last, time_ms);
    struct hf_reply reply;
    struct hf_call call = prepare_call(executor, request, txn, &reply);
    if (!check_whole(executor, &call))
        return (struct hf_slice){0};
    if (request->principal >= HF_FIRST_PASSWORD_ID)
        hf_accounts_refresh(&executor->accounts, txn);
    hf_command_run(request->command, &call);
    (void)take_effects(member, txn);
    return hf_member_is_sound(member) ? hf_buffer_view(reply.out) : (struct hf_slice){0};
}
