#include "server/front/quota.h"

#include <inttypes.h>

void hf_quota_enforce(const struct hf_member *member, struct hf_call *call)
{
    struct hf_growth growth = hf_txn_growth(call->txn);
    uint64_t limit = call->host->data_limit;
    if (growth.bytes <= 0 || limit == 0)
        return;
    uint64_t size = hf_store_data_size(hf_member_store(member));
    if (size + (uint64_t)growth.bytes <= limit)
        return;
    hf_txn_undo(call->txn);
    hf_reply_error(call->reply, HF_FULL,
                   "OOM command not allowed when used memory > 'maxmemory': it would add %" PRId64
                   " bytes to %" PRIu64 ", and --max-data is %" PRIu64
                   "; nothing changed, so remove data or raise the quota",
                   growth.bytes, size, limit);
}
