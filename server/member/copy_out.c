/* Sending full copies. */
#include <fcntl.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"
#include "server/member/state.h"

#define PART_SIZE (256 * HF_KIB)
#define STALL_US UINT64_C(60000000)
#define SHORTEST_REST_US UINT64_C(1000000)
#define LONGEST_REST_US UINT64_C(60000000)

static struct hf_link *link_to(struct hf_member *member, size_t peer)
{
    return hf_links_get(member->links, peer, HF_LANE_STREAM, HF_DIALLED);
}

static const struct hf_id *id_of(struct hf_member *member, size_t peer)
{
    return hf_link_name(link_to(member, peer))->id;
}

static void on_file_closed(uv_fs_t *request)
{
    uv_fs_req_cleanup(request);
    free(request);
}

/* The last close frees the whole file, which takes too long for the loop. */
void hf_copy_close(struct hf_member *member, int fd)
{
    (void)uv_fs_close(member->loop, hf_alloc(sizeof(uv_fs_t)), fd, on_file_closed);
}

static void move_to(struct hf_member *member, size_t peer, enum hf_outgoing_step step)
{
    struct hf_outgoing_copy *copy = &member->outgoing[peer];
    if (copy->step == HF_OUTGOING_SENDING)
        hf_copy_close(member, copy->file.fd);
    copy->step = step;
    copy->moved_us = member->now.us;
}

void hf_copy_end_outgoing(struct hf_member *member, size_t peer)
{
    move_to(member, peer, HF_OUTGOING_NONE);
}

void hf_copy_end_all(struct hf_member *member)
{
    for (size_t peer = 0; peer < hf_links_peer_count(member->links); peer++)
        hf_copy_end_outgoing(member, peer);
    for (size_t i = 0; i < HF_BACKUP_LIMIT; i++)
        hf_backup_end(member, &member->backups[i]);
}

static bool is_under_way(const struct hf_outgoing_copy *copy)
{
    return copy->step == HF_OUTGOING_MAKING || copy->step == HF_OUTGOING_SENDING ||
           copy->step == HF_OUTGOING_INSTALLING;
}

static void fail(struct hf_member *member, size_t peer, const char *cause)
{
    hf_log_warning("the full copy for member %s failed, and will be tried again: %s",
                   id_of(member, peer)->text, cause);
    struct hf_outgoing_copy *copy = &member->outgoing[peer];
    copy->rest_us = hf_min(hf_max(2 * copy->rest_us, SHORTEST_REST_US), LONGEST_REST_US);
    move_to(member, peer, HF_OUTGOING_RESTING);
}

static void tell_core(struct hf_member *member, size_t peer, enum hf_outgoing_step next)
{
    move_to(member, peer, next);
    hf_member_step(member,
                   (struct hf_event){.kind = HF_EVENT_COPY_ENDED, .peer = id_of(member, peer)});
}

void hf_copy_request(struct hf_member *member, const struct hf_id *id)
{
    size_t peer;
    if (!hf_links_find(member->links, id, &peer))
        return;
    hf_log_info("member %s is behind the start of the log, so it gets a full copy", id->text);
    move_to(member, peer, HF_OUTGOING_MAKING);
    member->outgoing[peer].id = hf_random_id();
    member->outgoing[peer].epoch = member->view->epoch;
    member->outgoing[peer].offset = 0;
}

void hf_copy_on_outcome(struct hf_member *member, const struct hf_link *link,
                        const Hf__CopyOutcome *outcome)
{
    size_t peer = hf_link_name(link)->peer;
    if (!is_under_way(&member->outgoing[peer]) || outcome->copy != member->outgoing[peer].id)
        return;
    if (outcome->installed) {
        hf_log_info("member %s has installed its full copy", id_of(member, peer)->text);
        member->outgoing[peer].rest_us = 0;
        tell_core(member, peer, HF_OUTGOING_CATCHING_UP);
    } else {
        fail(member, peer, "that member refused it, and its log says why");
    }
}

void hf_copy_on_link_down(struct hf_member *member, const struct hf_link *link)
{
    size_t peer = hf_link_name(link)->peer;
    if (link == member->incoming.link)
        hf_copy_abandon_incoming(member);
    else if (link == link_to(member, peer) && is_under_way(&member->outgoing[peer]))
        fail(member, peer, "the link went down");
}

/* One file serves everybody who is waiting when it is ready. */
static void collect_file(struct hf_member *member)
{
    struct hf_copy_file file;
    struct hf_error err;
    enum hf_copy_state state = hf_store_copy_poll(member->store, &file, &err);
    for (size_t peer = 0; peer < hf_links_peer_count(member->links); peer++) {
        struct hf_outgoing_copy *copy = &member->outgoing[peer];
        if (copy->step != HF_OUTGOING_MAKING || state == HF_COPY_BUSY)
            continue;
        if (state == HF_COPY_FAILED) {
            fail(member, peer, err.message);
        } else if (state == HF_COPY_IDLE || file.index < hf_wal_base(member->wal).index) {
            hf_store_copy_begin(member->store);
        } else {
            copy->file = file;
            copy->file.fd = fcntl(file.fd, F_DUPFD_CLOEXEC, 0);
            if (copy->file.fd < 0)
                fail(member, peer, "too many files are open");
            else
                move_to(member, peer, HF_OUTGOING_SENDING);
        }
    }
    hf_backups_advance(member, state, &file, &err);
    if (state == HF_COPY_DONE)
        hf_copy_close(member, file.fd);
}

static void send_part(struct hf_member *member, size_t peer)
{
    struct hf_outgoing_copy *copy = &member->outgoing[peer];
    struct hf_buffer *bytes = &member->payload;
    size_t size = hf_min(PART_SIZE, copy->file.size - copy->offset);
    struct hf_error err = {.message = "the copy is shorter than it was"};
    hf_buffer_clear(bytes);
    if (hf_file_read_at(copy->file.fd, "the copy", copy->offset, size, bytes, &err) != HF_OK ||
        hf_buffer_size(bytes) != size) {
        fail(member, peer, err.message);
        return;
    }
    Hf__CopyPart part = HF__COPY_PART__INIT;
    part.copy = copy->id;
    part.epoch = copy->epoch;
    part.size = copy->file.size;
    part.offset = copy->offset;
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_COPY_PART;
    envelope.copy_part = &part;
    hf_link_send(link_to(member, peer), &envelope, hf_buffer_view(bytes));

    hf_pace_spend(&copy->pace, size, copy->file.size, member->now.us);
    copy->offset += size;
    copy->moved_us = member->now.us;
    if (copy->offset == copy->file.size)
        move_to(member, peer, HF_OUTGOING_INSTALLING);
}

static bool may_send(const struct hf_member *member, struct hf_outgoing_copy *copy)
{
    return copy->step == HF_OUTGOING_SENDING &&
           hf_pace_allows(&copy->pace, member->view->last.index, member->now.us);
}

static bool advance(struct hf_member *member, size_t peer)
{
    struct hf_outgoing_copy *copy = &member->outgoing[peer];
    const struct hf_link *link = link_to(member, peer);
    bool was_drained = hf_link_backlog(link) == 0;
    if (copy->step == HF_OUTGOING_NONE)
        return false;
    if (member->view->role != HF_ROLE_PRIMARY || member->view->epoch != copy->epoch ||
        (copy->step == HF_OUTGOING_CATCHING_UP && !hf_member_peer_is_catching_up(member, peer)))
        hf_copy_end_outgoing(member, peer);
    else if (is_under_way(copy) && !hf_link_is_up(link))
        fail(member, peer, "the link is down");

    while (may_send(member, copy) && hf_link_backlog(link) < HF_LINK_BACKLOG_LIMIT)
        send_part(member, peer);

    uint64_t idle_us = member->now.us - copy->moved_us;
    if (copy->step == HF_OUTGOING_RESTING && idle_us > copy->rest_us)
        tell_core(member, peer, HF_OUTGOING_NONE);
    else if (is_under_way(copy) && copy->step != HF_OUTGOING_MAKING && idle_us > STALL_US)
        fail(member, peer, "it has stalled for a minute");
    return may_send(member, copy) && was_drained;
}

bool hf_copy_send(struct hf_member *member)
{
    collect_file(member);
    bool more = false;
    for (size_t peer = 0; peer < hf_links_peer_count(member->links); peer++)
        more |= advance(member, peer);
    return more;
}
