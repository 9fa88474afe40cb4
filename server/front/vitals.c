#include "server/front/vitals.h"

#include "base/tls.h"
#include "server/member/restore.h"

void hf_vitals_take(struct hf_vitals *vitals, const struct hf_port *port,
                    struct hf_briefing *briefing)
{
    struct hf_dispatch *dispatch = port->dispatch;
    const struct hf_member *member = dispatch->route.member;
    const struct hf_store *store = hf_member_store(member);
    *vitals = (struct hf_vitals){
        .elections = *hf_member_elections(member),
        .commit_index = hf_member_view(member)->commit_index,
        .is_restoring = hf_member_is_restoring(member),
        .stats = dispatch->stats,
        .timings = dispatch->timings,
        .syncs = hf_member_sync_timings(member),
        .slow_count = dispatch->slowlog.slow_count,
        .client_count = port->client_count,
        .client_limit = port->client_limit,
        .waiting_count = dispatch->waiting_count,
        .disk_free_size = hf_store_room(store).free_size,
        .certificate_expiry_s = port->config->tls != NULL ? hf_tls_expires_s(port->config->tls) : 0,
    };
    for (size_t i = 0; i < HF_DATABASE_COUNT; i++)
        vitals->key_count += hf_store_summary(store)->databases[i].count;
    hf_status_pack(&vitals->own_view, port->config, dispatch);
    const struct hf_packed_status *primarys = hf_briefing_follow(briefing, dispatch);
    if (primarys != NULL)
        vitals->primarys_view = *primarys;
}
