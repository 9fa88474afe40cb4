/* What arrives from peers, and the stream of entries to them. */
#include "base/log.h"
#include "replication/links/envelope.h"
#include "server/member/state.h"

#define APPEND_SIZE (256 * HF_KIB)
#define RETENTION_AFTER_COPY (8 * HF_GIB)

enum {
    LIVE_RETENTION_FACTOR = 8
};

static enum hf_verdict on_replica_message(struct hf_member *member, const struct hf_link *link,
                                          const Hf__ReplicaMessage *wire, struct hf_slice entries)
{
    struct hf_message message;
    if (!hf_message_from_wire(wire, &message))
        return HF_VERDICT_MALFORMED;
    message.peer = *hf_link_name(link)->id;
    message.entries = entries;

    /* Either of these could add an entry while the store is being replaced. */
    bool appends = message.kind == HF_MESSAGE_APPEND || message.kind == HF_MESSAGE_TAKE_OVER;
    if (appends && hf_copy_is_installing(member))
        return HF_VERDICT_TAKEN;
    if (entries.size > 0 && !member->has_room)
        return HF_VERDICT_LATER;
    hf_member_step(member, (struct hf_event){.kind = HF_EVENT_MESSAGE, .message = &message});
    return HF_VERDICT_TAKEN;
}

static enum hf_verdict on_message(void *context, struct hf_link *link, const Hf__Envelope *envelope,
                                  struct hf_slice attachment)
{
    struct hf_member *member = context;
    if (member->failed)
        return HF_VERDICT_LATER;
    hf_member_read_clock(member);
    if (hf_link_name(link)->lane == HF_LANE_FORWARD)
        return member->observer.on_forward_message(member->observer.context, link, envelope,
                                                   attachment);
    switch (envelope->content_case) {
    case HF__ENVELOPE__CONTENT_REPLICA:
        hf_condition_hear(member, hf_link_name(link)->id, envelope);
        hf_elections_hear(member, hf_link_name(link)->id, envelope);
        return on_replica_message(member, link, envelope->replica, attachment);
    case HF__ENVELOPE__CONTENT_COPY_PART:
        return hf_copy_on_part(member, link, envelope->copy_part, attachment);
    case HF__ENVELOPE__CONTENT_COPY_OUTCOME:
        hf_copy_on_outcome(member, link, envelope->copy_outcome);
        return HF_VERDICT_TAKEN;
    default: return HF_VERDICT_MALFORMED;
    }
}

static void on_change(void *context, struct hf_link *link)
{
    struct hf_member *member = context;
    const struct hf_link_name *name = hf_link_name(link);
    bool up = hf_link_is_up(link);
    hf_member_read_clock(member);
    if (name->lane == HF_LANE_FORWARD)
        member->observer.on_forward_change(member->observer.context, link);
    else if (name->lane == HF_LANE_CONTROL && name->direction == HF_DIALLED)
        hf_log_info("the link to member %s is %s", name->id->text, up ? "up" : "down");
    else if (name->lane == HF_LANE_STREAM && !up)
        hf_copy_on_link_down(member, link);
    else if (name->lane == HF_LANE_STREAM && name->direction == HF_DIALLED)
        hf_member_step(member, (struct hf_event){.kind = HF_EVENT_RECONNECTED, .peer = name->id});
}

static void on_refused(void *context, const struct hf_id *peer)
{
    hf_member_read_clock(context);
    hf_member_step(context, (struct hf_event){.kind = HF_EVENT_REFUSED, .peer = peer});
}

struct hf_link_handlers hf_member_link_handlers(struct hf_member *member)
{
    return (struct hf_link_handlers){on_message, on_change, on_refused, member};
}

static void release(struct hf_member *member, uint64_t unwanted_index, uint64_t retain_bytes)
{
    struct hf_position before = hf_wal_base(member->wal);
    hf_wal_release(member->wal, hf_store_checkpoint(member->store)->position.index, unwanted_index,
                   retain_bytes);
    struct hf_position base = hf_wal_base(member->wal);
    if (base.index != before.index)
        hf_member_step(member, (struct hf_event){.kind = HF_EVENT_RELEASED, .position = base});
}

/* The store has what is behind the checkpoint, so a full copy can replace that part of the log. */
bool hf_member_disown_entry(struct hf_member *member, uint64_t index, const struct hf_error *cause)
{
    release(member, 0, 0);
    if (hf_wal_base(member->wal).index < index)
        return false;
    hf_log_warning("released the old log, which cannot be read: %s", cause->message);
    return true;
}

static bool stream_to(struct hf_member *member, size_t peer)
{
    struct hf_link *link = hf_links_get(member->links, peer, HF_LANE_STREAM, HF_DIALLED);
    const struct hf_id *id = hf_link_name(link)->id;
    bool was_drained = hf_link_backlog(link) == 0;
    while (hf_link_is_up(link) && !member->failed) {
        uint64_t index = hf_replica_wanted_index(member->replica, id);
        if (index == 0)
            break;
        if (hf_link_backlog(link) >= HF_LINK_BACKLOG_LIMIT)
            return was_drained; /* Otherwise the end of its write brings the next pass. */
        struct hf_slice run;
        struct hf_error err;
        enum hf_status status =
            hf_wal_read(member->wal, &member->cursors[peer], index, APPEND_SIZE, &run, &err);
        if (status == HF_OK)
            hf_member_step(member,
                           (struct hf_event){.kind = HF_EVENT_STREAM, .peer = id, .entries = run});
        else if (!hf_member_disown_entry(member, index, &err))
            hf_member_fail_as(member, status, &err);
    }
    return false;
}

bool hf_member_stream(struct hf_member *member)
{
    bool more = false;
    for (size_t peer = 0; peer < hf_links_peer_count(member->links); peer++)
        more |= stream_to(member, peer);
    return more;
}

bool hf_member_peer_is_catching_up(struct hf_member *member, size_t peer)
{
    const struct hf_link *link = hf_links_get(member->links, peer, HF_LANE_STREAM, HF_DIALLED);
    struct hf_peer_view view;
    return hf_replica_peer(member->replica, hf_link_name(link)->id, &view) && view.up &&
           view.synced_index < hf_store_checkpoint(member->store)->position.index;
}

/* A member that is working through the log is worth more of it than one that is down. One that has
 * just been sent a copy is worth the most, for losing it would start the copy again. */
static uint64_t retention_for(struct hf_member *member, size_t peer)
{
    uint64_t retention = member->config->log_retention;
    if (!hf_member_peer_is_catching_up(member, peer))
        return retention;
    bool copying = member->outgoing[peer].step != HF_OUTGOING_NONE;
    return hf_max(retention * LIVE_RETENTION_FACTOR, copying ? RETENTION_AFTER_COPY : 0);
}

void hf_member_release_log(struct hf_member *member)
{
    uint64_t retain_bytes = member->config->log_retention;
    for (size_t peer = 0; peer < hf_links_peer_count(member->links); peer++)
        retain_bytes = hf_max(retain_bytes, retention_for(member, peer));
    release(member, hf_min(member->view->everywhere_index, member->followed_index),
            hf_monitor_retention(member, retain_bytes));
}
