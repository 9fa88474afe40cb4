#include "server/member/restore.h"

#include "base/log.h"
#include "server/member/state.h"
#include "server/storage/restore.h"

#define AGE_LIMIT_S (UINT64_C(10) * 365 * 24 * 3600)

enum {
    LEAST_LEAP = 5000, /* More than a forced failover's. */
    EPOCHS_PER_ROOT_OF_AGE = 4,
};

bool hf_member_is_restoring(const struct hf_member *member)
{
    return hf_member_is_sound(member) &&
           hf_restore_is_unfinished(hf_txn_begin(member->store, member->view->last, 0));
}

struct hf_txn *hf_member_begin_restore_step(struct hf_member *member)
{
    struct hf_position next = {member->view->epoch, member->view->last.index + 1};
    return hf_txn_begin(member->store, next, 0);
}

enum hf_status hf_member_end_restore_step(struct hf_member *member, struct hf_txn *txn,
                                          enum hf_status status, struct hf_error *err)
{
    enum hf_status txn_status = hf_txn_status(txn, err);
    if (txn_status == HF_CORRUPT || txn_status == HF_IO) {
        hf_member_fail_as(member, txn_status, err);
        return HF_UNAVAILABLE;
    }
    if (txn_status != HF_OK)
        return txn_status;
    if (status == HF_OK)
        hf_member_propose(member, &(struct hf_payload){.effects = hf_txn_effects(txn)});
    return status;
}

/* The leap grows with the age, so that a second restore passes the first. It grows slowly, since
 * clients that hold a fencing token in a double are exact only up to epoch 2^17. */
uint64_t hf_restored_epoch(uint64_t backup_epoch, uint64_t age_ms)
{
    uint64_t square =
        hf_min(age_ms / 1000, AGE_LIMIT_S) * EPOCHS_PER_ROOT_OF_AGE * EPOCHS_PER_ROOT_OF_AGE;
    uint64_t root = 0;
    while ((root + 1) * (root + 1) <= square)
        root++;
    return backup_epoch + LEAST_LEAP + root;
}

void hf_member_leap(struct hf_member *member, uint64_t epoch)
{
    uint64_t left = member->view->epoch;
    member->elections.told = HF_CAUSE_RESTORE;
    hf_member_step(member, (struct hf_event){.kind = HF_EVENT_LEAP, .epoch = epoch});
    if (member->view->epoch != left)
        hf_log_info("a restore moves the group from epoch %" PRIu64 " to %" PRIu64, left, epoch);
}
