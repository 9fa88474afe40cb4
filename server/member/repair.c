/* Giving up the member's data, and what follows from having done so. */
#include "base/log.h"
#include "server/member/state.h"

void hf_member_give_up(struct hf_member *member, const char *reason, uint64_t shared_index)
{
    struct hf_error err;
    if (!member->failed)
        member->shared_index = shared_index;
    hf_member_fail_as(member, hf_fail(&err, HF_CONFLICT, "%s", reason), &err);
}

enum hf_status hf_member_conclude(struct hf_member *member, struct hf_error *err)
{
    if (!member->failed)
        return HF_OK;
    if (member->failure_status == HF_CONFLICT)
        hf_lost_save_history(member, member->shared_index);
    hf_wal_close(member->wal);
    member->wal = NULL;
    if (!hf_lost_close(member) && member->failure_status == HF_CONFLICT)
        return hf_fail(err, HF_IO, "%s, but its lost writes could not be saved",
                       member->failure.message);
    return hf_fail(err, member->failure_status, "%s", member->failure.message);
}

/* Goes by the checkpoint, which nothing can undo. */
static void watch_refill(struct hf_member *member)
{
    const struct hf_checkpoint *checkpoint = hf_store_checkpoint(member->store);
    if (!member->is_refilling || checkpoint->position.index == member->unseated_index)
        return;
    member->unseated_index = checkpoint->position.index;
    struct hf_group group;
    if (!hf_group_decode(checkpoint->group, &group) || hf_group_is_joint(&group) ||
        hf_group_seat(&group, &member->config->id, member->incarnation) == NULL)
        return;
    member->is_refilling = false;
    hf_data_dir_end_refill(member->dir);
    hf_log_info("this member has refilled, and has its seat again");
}

void hf_repair_poll(struct hf_member *member)
{
    watch_refill(member);
    hf_lost_poll(member);
}
