#include "server/front/status.h"

#include "base/clock.h"
#include "server/front/transfer.h"
#include "server/member/condition.h"
#include "server/member/restore.h"
#include "server/member/versions.h"

static const struct hf_address *address_of(const struct hf_member *member,
                                           const struct hf_seat *seat)
{
    const struct hf_address *address = hf_member_address(member, &seat->member);
    return address != NULL ? address : &seat->address;
}

static Hf__MemberStatus__Role role_of(const struct hf_route *route, const struct hf_seat *seat)
{
    if (route->ready && hf_id_equal(&seat->member, &route->primary))
        return HF__MEMBER_STATUS__ROLE__ROLE_PRIMARY;
    if (!hf_outlook_is_up(route->member, &seat->member))
        return HF__MEMBER_STATUS__ROLE__ROLE_DOWN;
    if (seat->kind == HF_SEAT_NON_VOTING)
        return HF__MEMBER_STATUS__ROLE__ROLE_NON_VOTING;
    if (!hf_outlook_has_vote(route->member, seat))
        return HF__MEMBER_STATUS__ROLE__ROLE_JOINING;
    return seat->kind == HF_SEAT_WITNESS ? HF__MEMBER_STATUS__ROLE__ROLE_WITNESS
                                         : HF__MEMBER_STATUS__ROLE__ROLE_SECONDARY;
}

static uint64_t lag_ms_of(const struct hf_member *member, const struct hf_id *id)
{
    struct hf_peer_view peer;
    bool is_known = hf_member_view(member)->role == HF_ROLE_PRIMARY &&
                    hf_replica_peer(hf_member_replica(member), id, &peer);
    return is_known ? peer.lag_us / HF_US_PER_MS : 0;
}

static void add_outlook(struct hf_status_report *report, const struct hf_config *config,
                        const struct hf_route *route)
{
    const struct hf_group *group = hf_member_group(route->member);
    Hf__Status *status = &report->status;
    hf_outlook_describe(&report->outlook, config, route);
    status->manual_failover = group->failover == HF_FAILOVER_MANUAL;
    status->degraded = group->degraded;
    status->min_copies = (uint32_t)config->min_copies;
    status->spare_count = report->outlook.spare_count;
    status->survives = report->outlook.survives.message;
    status->advice = report->outlook.advice.message;
    status->restoring = hf_member_is_restoring(route->member);
    if (status->restoring && route->ready)
        status->advice = (char *)HF_RESTORING_TEXT;
    if (!hf_group_is_joint(group) && !hf_member_view(route->member)->changing)
        status->tie_break = (char *)group->tie_break.text;
}

static Hf__MemberStatus__Disk disk_of(const struct hf_member *member,
                                      const struct hf_config *config, const struct hf_id *id)
{
    static const Hf__MemberStatus__Disk disks[] = {
        [HF_HEALTH_GOOD] = HF__MEMBER_STATUS__DISK__DISK_GOOD,
        [HF_HEALTH_SHORT_OF_ROOM] = HF__MEMBER_STATUS__DISK__DISK_FULL,
        [HF_HEALTH_STALLED] = HF__MEMBER_STATUS__DISK__DISK_STALLED,
    };
    const struct hf_replica_view *view = hf_member_view(member);
    struct hf_peer_view peer;
    if (hf_id_equal(id, &config->id))
        return disks[view->health];
    if (view->role == HF_ROLE_PRIMARY && hf_replica_peer(hf_member_replica(member), id, &peer) &&
        peer.up)
        return disks[peer.health];
    return HF__MEMBER_STATUS__DISK__DISK_UNKNOWN;
}

static void add_condition(const struct hf_member *member, const struct hf_id *id,
                          Hf__MemberStatus *line)
{
    struct hf_condition condition;
    (void)hf_member_condition(member, id, &condition);
    line->damaged = condition.is_damaged;
    line->scrubbed_ms = condition.scrubbed_ms;
    line->lost_count = condition.lost_count;
}

static void add_load(struct hf_status_report *report, const struct hf_dispatch *dispatch)
{
    Hf__Load *load = report->status.load = &report->load;
    hf__load__init(load);
    load->shedding = dispatch->shedder.is_shedding;
    load->wait_us = dispatch->shedder.wait_us;
    load->shed_count = dispatch->stats.shed_count;
    load->shed_cache_count = dispatch->stats.shed_cache_count;
    load->overdue_count = dispatch->stats.overdue_count;
    load->client_memory = dispatch->client_memory;
    load->evicted_client_count = dispatch->stats.evicted_client_count;
    load->evicted_key_count = dispatch->stats.evicted_key_count;
    load->evicted_session_count = dispatch->stats.evicted_session_count;
    load->dropped_save_count = dispatch->stats.dropped_save_count;
}

Hf__Status *hf_status_report(struct hf_status_report *report, const struct hf_config *config,
                             const struct hf_dispatch *dispatch)
{
    const struct hf_route *route = &dispatch->route;
    const struct hf_replica_view *view = hf_member_view(route->member);
    const struct hf_group *group = hf_member_group(route->member);
    Hf__Status *status = &report->status;
    hf__status__init(status);
    status->group = (char *)config->group_name.text;
    status->answered_by = (char *)config->id.text;
    if (route->ready)
        status->primary = (char *)route->primary.text;
    status->epoch = view->epoch;
    status->replication = group->mode == HF_MODE_SYNC ? HF__REPLICATION__REPLICATION_SYNC
                                                      : HF__REPLICATION__REPLICATION_ASYNC;
    status->commit_index = view->commit_index;
    status->data_size = hf_store_data_size(hf_member_store(route->member));
    status->data_limit = config->data_limit;
    status->protocol = hf_member_protocol(route->member);
    add_outlook(report, config, route);
    add_load(report, dispatch);
    status->members = report->pointers;
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_seat *seat = &group->seats[i];
        if (seat->tenure == HF_TENURE_LEAVING)
            continue;
        Hf__MemberStatus *line = &report->members[status->n_members];
        status->members[status->n_members++] = line;
        hf__member_status__init(line);
        line->id = (char *)seat->member.text;
        add_condition(route->member, &seat->member, line);
        line->address = (char *)address_of(route->member, seat)->text;
        line->role = role_of(route, seat);
        line->lag_ms = lag_ms_of(route->member, &seat->member);
        line->votes = seat->tenure != HF_TENURE_VOTELESS;
        line->disk = disk_of(route->member, config, &seat->member);
        const struct hf_member_version *version = hf_member_version(route->member, &seat->member);
        line->protocol = version->protocol;
        line->release = (char *)version->release;
    }
    return status;
}

void hf_status_pack(struct hf_packed_status *packed, const struct hf_config *config,
                    const struct hf_dispatch *dispatch)
{
    struct hf_status_report report;
    const Hf__Status *status = hf_status_report(&report, config, dispatch);
    HF_ASSERT(hf__status__get_packed_size(status) <= sizeof(packed->bytes));
    packed->size = hf__status__pack(status, packed->bytes);
}

Hf__Status *hf_status_unpack(const struct hf_packed_status *packed)
{
    return packed->size == 0 ? NULL : hf__status__unpack(NULL, packed->size, packed->bytes);
}

void hf_status_standing(struct hf_standing *standing, const struct hf_config *config,
                        const struct hf_member *member)
{
    const struct hf_replica_view *view = hf_member_view(member);
    const struct hf_group *group = hf_member_group(member);
    *standing = (struct hf_standing){
        .is_primary = view->role == HF_ROLE_PRIMARY,
        .primary = hf_member_address(member, &view->primary),
        .id = config->id.text,
        .group = config->group_name.text,
        .address = &config->listen,
        .async = group->mode == HF_MODE_ASYNC,
        .degraded = group->degraded,
        .epoch = view->epoch,
        .last_index = view->last.index,
        .synced_index = view->synced_index,
        .data_size = hf_store_data_size(hf_member_store(member)),
    };
    for (size_t i = 0; i < HF_DATABASE_COUNT; i++)
        standing->key_counts[i] = hf_store_summary(hf_member_store(member))->databases[i].count;
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_seat *seat = &group->seats[i];
        struct hf_peer_view peer;
        if (seat->tenure == HF_TENURE_LEAVING ||
            !hf_replica_peer(hf_member_replica(member), &seat->member, &peer) || !peer.up)
            continue;
        size_t line = standing->secondary_count++;
        standing->secondaries[line].address = address_of(member, seat);
        standing->secondaries[line].synced_index = peer.synced_index;
        standing->secondaries[line].lag_ms = peer.lag_us / HF_US_PER_MS;
    }
}
