#include "server/front/quota.h"

#include <inttypes.h>

static void refuse_for_quota(struct hf_call *call, int64_t added, uint64_t size)
{
    hf_txn_undo(call->txn);
    hf_reply_error(call->reply, HF_FULL,
                   "OOM command not allowed when used memory > 'maxmemory': it would add %" PRId64
                   " bytes to %" PRIu64 ", and --max-data is %" PRIu64
                   "; nothing changed, so remove data or raise the quota",
                   added, size, call->host->data_limit);
}

static void refuse_for_disk(struct hf_call *call, enum hf_shortage shortage)
{
    hf_txn_undo(call->txn);
    hf_reply_error(call->reply, HF_FULL,
                   "OOM command not allowed when the disk is full: %s nearly out of room; nothing "
                   "changed, so remove data or free some space",
                   shortage == HF_SHORTAGE_HERE ? "the primary is" : "secondaries are");
}

void hf_quota_enforce(const struct hf_member *member, struct hf_call *call)
{
    struct hf_growth growth = hf_txn_growth(call->txn);
    if (growth.bytes < 0 || !growth.has_put)
        return;
    /* A value that replaces one of its own size is free under the quota, but not on a disk. */
    enum hf_shortage shortage = hf_member_shortage(member);
    if (shortage != HF_SHORTAGE_NONE) {
        refuse_for_disk(call, shortage);
    } else if (growth.bytes > 0 && call->host->data_limit != 0) {
        uint64_t size = hf_store_data_size(hf_member_store(member));
        if (size + (uint64_t)growth.bytes > call->host->data_limit)
            refuse_for_quota(call, growth.bytes, size);
    }
}
