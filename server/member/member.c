/* The two ends of a pass of the loop, and what clients' requests need in between. */
#include "base/clock.h"
#include "server/member/state.h"

void hf_member_fail(struct hf_member *member, const struct hf_error *err)
{
    hf_member_fail_as(member, HF_IO, err);
}

void hf_member_fail_as(struct hf_member *member, enum hf_status status, const struct hf_error *err)
{
    if (member->failed)
        return;
    member->failed = true;
    member->failure = *err;
    member->failure_status = status;
}

const struct hf_error *hf_member_failure(const struct hf_member *member)
{
    return member->failed ? &member->failure : NULL;
}

uint64_t hf_member_read_clock(struct hf_member *member)
{
    member->now = (struct hf_instant){hf_clock_us(), hf_wall_ms()};
    return member->now.us;
}

uint64_t hf_member_now_us(const struct hf_member *member)
{
    return member->now.us;
}

static void poll_log(struct hf_member *member)
{
    struct hf_wal_progress progress;
    struct hf_error err;
    if (hf_wal_poll(member->wal, &progress, &err) != HF_OK) {
        hf_member_fail(member, &err);
        return;
    }
    member->monitor.log_is_short = progress.is_short;
    hf_member_step(member,
                   (struct hf_event){
                       .kind = HF_EVENT_DISK,
                       .disk = {progress.written_index, progress.synced_index, progress.vote_saved},
                   });
}

static uint64_t next_tick_us(const struct hf_member *member)
{
    /* A member whose store is being replaced must not stand for election. */
    return hf_copy_is_installing(member) ? UINT64_MAX : hf_replica_next_tick_us(member->replica);
}

void hf_member_begin_pass(struct hf_member *member)
{
    hf_member_read_clock(member);
    poll_log(member);
    hf_repair_poll(member);
    if (!member->failed)
        hf_copy_poll_incoming(member);
    hf_member_update_room(member);
    hf_membership_poll(member);
    hf_monitor_look(member);
    hf_links_poll(member->links, member->now.us);
    /* Last, so that silence is judged only after everything that has arrived. */
    if (member->now.us >= next_tick_us(member))
        hf_member_step(member, (struct hf_event){.kind = HF_EVENT_TICK});
}

static void poll_store(struct hf_member *member)
{
    struct hf_error err;
    uint64_t settled_index = hf_min(member->view->commit_index, member->view->synced_index);
    enum hf_status status = hf_store_poll(member->store, settled_index, member->now.us, &err);
    if (status != HF_OK)
        hf_member_fail_as(member, status, &err);
}

uint64_t hf_member_end_pass(struct hf_member *member)
{
    if (member->failed)
        return 0;
    hf_member_read_clock(member);
    bool again = false;
    if (member->round_wanted) {
        member->round_wanted = false;
        hf_member_step(member, (struct hf_event){.kind = HF_EVENT_CONFIRM});
        again = member->view->confirmed_round == member->view->round; /* A lone member's is done. */
    }
    again |= hf_member_send_off(member);
    again |= hf_copy_send(member);
    hf_links_flush(member->links);

    bool had_room = member->has_room;
    poll_store(member);
    hf_member_update_room(member);
    again |= !had_room && member->has_room;
    hf_member_release_log(member);
    if (!hf_group_commit_is_gathering(member))
        hf_wal_flush(member->wal);
    hf_report_mode(member);
    uint64_t due_us = hf_min(next_tick_us(member), hf_scrub_poll(member));
    if (hf_group_commit_is_gathering(member))
        due_us = hf_min(due_us, member->group_commit.overdue_us);
    return again ? 0 : hf_min(due_us, hf_links_next_poll_us(member->links));
}

const struct hf_replica *hf_member_replica(const struct hf_member *member)
{
    return member->replica;
}

const struct hf_replica_view *hf_member_view(const struct hf_member *member)
{
    return member->view;
}

struct hf_store *hf_member_store(const struct hf_member *member)
{
    return member->store;
}

struct hf_links *hf_member_links(const struct hf_member *member)
{
    return member->links;
}

const struct hf_id *hf_member_id(const struct hf_member *member)
{
    return &member->config->id;
}

uint64_t hf_member_boot_id(const struct hf_member *member)
{
    return member->boot_id;
}

uint64_t hf_member_incarnation(const struct hf_member *member)
{
    return member->incarnation;
}

struct hf_timings hf_member_sync_timings(const struct hf_member *member)
{
    return hf_wal_sync_timings(member->wal);
}

const struct hf_group *hf_member_group(const struct hf_member *member)
{
    return member->view->group->id != 0 ? member->view->group : &member->membership.remembered;
}

const struct hf_address *hf_member_address(const struct hf_member *member, const struct hf_id *id)
{
    size_t peer;
    if (hf_links_find(member->links, id, &peer))
        return hf_links_address(member->links, peer);
    if (!hf_id_equal(id, &member->config->id))
        return NULL;
    const struct hf_address *advertised = &member->config->advertise;
    return advertised->text[0] != '\0' ? advertised : &member->membership.contacts.own.address;
}

uint64_t hf_member_revision(const struct hf_member *member)
{
    return member->membership.revision;
}

bool hf_member_lists(const struct hf_member *member, const struct hf_id *id)
{
    const struct hf_contacts *contacts = &member->membership.contacts;
    return hf_id_equal(id, &member->config->id) ? !contacts->is_removed
                                                : hf_contacts_find(contacts, id) != NULL;
}

bool hf_member_lacks_copies(const struct hf_member *member)
{
    return member->config->min_copies > 1 && member->view->single_copy;
}

bool hf_member_can_read(const struct hf_member *member)
{
    /* A read may find a key expired, and log that, so reads wait out a switchover too. */
    return member->view->serving && !member->view->draining && !member->failed;
}

bool hf_member_can_write(const struct hf_member *member)
{
    return hf_member_can_read(member) && member->has_room && !member->view->lagging;
}

bool hf_member_is_sound(const struct hf_member *member)
{
    return !member->failed && !member->repair.is_damaged && !hf_copy_is_installing(member);
}

bool hf_member_can_read_stale(const struct hf_member *member)
{
    return member->view->role != HF_ROLE_PRIMARY && !member->failed &&
           !hf_copy_is_installing(member);
}

void hf_member_propose(struct hf_member *member, const struct hf_payload *payload)
{
    hf_buffer_clear(&member->payload);
    hf_buffer_shrink(&member->payload, HF_MIB);
    hf_payload_put(&member->payload, payload);
    hf_member_step(member, (struct hf_event){.kind = HF_EVENT_PROPOSE,
                                             .payload = hf_buffer_view(&member->payload)});
}

struct hf_gate hf_member_gate(struct hf_member *member, uint64_t index, enum hf_evidence evidence)
{
    const struct hf_replica_view *view = member->view;
    struct hf_gate gate = {.epoch = view->epoch, .index = index};
    if (evidence == HF_EVIDENCE_ROUND ||
        (evidence == HF_EVIDENCE_LEASE && member->now.us >= view->lease_until_us)) {
        gate.round = view->round + 1;
        member->round_wanted = true;
    }
    return gate;
}

static bool is_acknowledged(const struct hf_member *member, const struct hf_gate *gate)
{
    const struct hf_replica_view *view = member->view;
    return view->serving && view->epoch == gate->epoch && view->acknowledged_index >= gate->index &&
           view->confirmed_round >= gate->round && !member->failed;
}

bool hf_member_has_enough_copies(const struct hf_member *member, uint64_t index)
{
    const struct hf_replica_view *view = member->view;
    if (member->config->min_copies < 2 || view->group->mode != HF_MODE_SYNC)
        return true;
    /* What has committed is on the primary's disk, so a secondary's own is a second. */
    return index <= (view->role == HF_ROLE_PRIMARY ? view->two_copies_index : view->synced_index);
}

static bool lacks_second_copy(const struct hf_member *member, const struct hf_gate *gate)
{
    return gate->needs_two_copies && !hf_member_has_enough_copies(member, gate->index);
}

bool hf_member_is_open(const struct hf_member *member, const struct hf_gate *gate)
{
    return is_acknowledged(member, gate) && !lacks_second_copy(member, gate);
}

bool hf_member_is_stranded(const struct hf_member *member, const struct hf_gate *gate)
{
    return member->view->single_copy && is_acknowledged(member, gate) &&
           lacks_second_copy(member, gate);
}

void hf_member_stand(struct hf_member *member)
{
    hf_member_step(member, (struct hf_event){.kind = HF_EVENT_STAND});
}

void hf_member_take_leave(struct hf_member *member)
{
    hf_member_read_clock(member);
    hf_member_step(member, (struct hf_event){.kind = HF_EVENT_STOP});
}

bool hf_member_force(struct hf_member *member)
{
    if (hf_copy_is_installing(member) ||
        hf_replica_judge_force(member->replica) != HF_RULING_ALLOWED)
        return false;
    hf_member_step(member, (struct hf_event){.kind = HF_EVENT_FORCE});
    return true;
}

void hf_member_hand_over(struct hf_member *member, const struct hf_id *heir, uint64_t limit_us)
{
    hf_member_step(
        member, (struct hf_event){.kind = HF_EVENT_HAND_OVER, .peer = heir, .limit_us = limit_us});
}

void hf_member_set_mode(struct hf_member *member, enum hf_mode mode)
{
    hf_member_step(member, (struct hf_event){.kind = HF_EVENT_SET_MODE, .mode = mode});
}
