#include "server/front/quota.h"

#include "server/commands/spaces/spaces.h"
#include "server/front/request.h"

enum {
    ROOM_RETRY_AFTER_MS = 100
};

/* A value that replaces one of its own size is free under the quota, but not on a disk. */
static void check_disks(const struct hf_member *member, struct hf_call *call)
{
    struct hf_growth growth = hf_txn_growth(call->txn);
    if (growth.bytes < 0 || !growth.has_put)
        return;
    enum hf_shortage shortage = hf_member_shortage(member);
    if (shortage == HF_SHORTAGE_NONE)
        return;
    hf_txn_undo(call->txn);
    hf_reply_error(call->reply, HF_FULL,
                   "OOM command not allowed when the disk is full: %s nearly out of room; nothing "
                   "changed, so remove data or free some space",
                   shortage == HF_SHORTAGE_HERE ? "the primary is" : "secondaries are");
}

void hf_quota_enforce(const struct hf_member *member, struct hf_call *call)
{
    check_disks(member, call);
    if (!hf_spaces_settle(call->host->spaces, call))
        hf_reply_refuse(call->reply, ROOM_RETRY_AFTER_MS, "room is being made for this write");
}
