#include "base/log.h"
#include "server/member/state.h"

#define LOG_BACKLOG_LIMIT (32 * HF_MIB)

void hf_monitor_look(struct hf_member *member)
{
    struct hf_monitor *monitor = &member->monitor;
    struct hf_store_room room = hf_store_room(member->store);
    bool is_short = room.is_short || monitor->log_is_short;
    if (is_short && !monitor->is_short)
        hf_log_warning("the disk is nearly full, with %zu MiB free: as primary, this member would "
                       "refuse new data; free some space, or remove data",
                       (size_t)(room.free_size / HF_MIB));
    else if (!is_short && monitor->is_short)
        hf_log_info("the disk has room again");
    monitor->is_short = is_short;

    hf_wal_economise(member->wal, is_short || room.free_size < 2 * member->checkpoint_size);
    if (monitor->log_is_short)
        hf_store_hurry(member->store);
}

/* A segment is kept if at all possible: without it, a secondary that is a moment behind would need
 * a full copy, for which there is no room either. */
uint64_t hf_monitor_retention(const struct hf_member *member, uint64_t wanted)
{
    struct hf_store_room room = hf_store_room(member->store);
    if (member->monitor.log_is_short)
        return 0;
    return hf_min(wanted, hf_max(room.is_short ? 0 : room.free_size / 2, member->segment_size));
}

/* Entries that the log has no room for would hold up the very checkpoint that could make some. */
size_t hf_monitor_backlog_limit(const struct hf_member *member)
{
    uint64_t affordable = hf_store_room(member->store).free_size / 8;
    return hf_min(LOG_BACKLOG_LIMIT, hf_max(affordable, member->segment_size / 2));
}

enum hf_shortage hf_member_shortage(const struct hf_member *member)
{
    if (member->monitor.is_short)
        return HF_SHORTAGE_HERE;
    return HF_SHORTAGE_NONE;
}
