#include "member.h"

#include <stdlib.h>

#include "actions.h"
#include "base/memory.h"
#include "branch.h"
#include "checks.h"
#include "client.h"
#include "network.h"
#include "trace.h"
#include "vote_checks.h"

enum {
    OVERDUE_TICK_LIMIT = 10
};

static void clear_timers(struct sim_member *member)
{
    member->boot_due_us = member->tick_due_us = member->disk_due_us = NEVER;
    member->stream_due_us = member->chores_due_us = member->install_due_us = NEVER;
    member->exit_due_us = NEVER;
    member->paused_until_us = 0;
}

void member_init(struct sim *sim, struct sim_member *member, enum sim_node node)
{
    *member = (struct sim_member){.node = node, .clock.rate = SIM_TRUE_RATE};
    member->id.text[0] = (char)('a' + node);
    disk_init(&member->disk, sim_between(sim, 1, UINT64_MAX), sim->origin);
    clear_timers(member);
}

void member_free(struct sim_member *member)
{
    if (member->replica != NULL)
        hf_replica_free(member->replica);
    disk_free(&member->disk);
}

void member_replace_disk(struct sim *sim, struct sim_member *member, bool joining)
{
    checks_remember_disk(sim, &member->disk);
    disk_free(&member->disk);
    disk_init(&member->disk, sim_between(sim, 1, UINT64_MAX), sim->origin);
    member->disk.joining = joining;
}

static void schedule(struct sim *sim, struct sim_member *member)
{
    const struct sim_weather *weather = &sim->options.weather;
    member->tick_due_us = clock_reaches(&member->clock, hf_replica_next_tick_us(member->replica));
    if (member->view->may_exit || member->view->outdated)
        member->exit_due_us = sim->now_us;
    if (member->disk_due_us == NEVER && disk_is_busy(&member->disk)) {
        member->disk_moved_us = sim->now_us;
        uint64_t limit_us =
            member->disk.written_count > 0 ? weather->sync_us : weather->sync_us / 8;
        member->disk_due_us = sim->now_us + sim_between(sim, limit_us / 10, limit_us);
    }
    if (member->stream_due_us != NEVER)
        return;
    SIM_FOR_EACH (peer, sim) {
        if (peer != member && hf_replica_wanted_index(member->replica, &peer->id) != 0)
            member->stream_due_us = sim->now_us + sim_between(sim, 10, 200);
    }
}

static size_t feed(struct sim *sim, struct sim_member *member, struct hf_event event)
{
    sim->totals.of[TALLY_STEPS]++;
    sim->latest_actor = member;
    event.now = clock_read(&member->clock, sim->now_us);
    trace_event(sim, member, &event);
    bool hears = event.kind == HF_EVENT_MESSAGE;
    if (event.kind == HF_EVENT_STAND || (hears && event.message->kind == HF_MESSAGE_TAKE_OVER))
        member->said.ordered_us = sim->now_us;
    struct hf_actions actions = hf_replica_step(member->replica, &event);
    if (hears)
        branch_note_message(sim, member, event.message, actions);
    for (size_t place = 0; place < actions.count; place++)
        action_carry_out(sim, member, &actions.at[place]);
    return actions.count;
}

size_t member_step(struct sim *sim, struct sim_member *member, struct hf_event event)
{
    struct hf_replica_view before = *member->view;
    size_t action_count = feed(sim, member, event);
    if (member->view->role != before.role || member->view->epoch != before.epoch ||
        member->view->commit_index != before.commit_index)
        trace_view(sim, member);
    check_step(sim, member, &before);
    client_release_replies(sim, member);
    schedule(sim, member);
    return action_count;
}

bool member_is_awake(const struct sim *sim, const struct sim_member *member)
{
    return member->replica != NULL && member->paused_until_us <= sim->now_us;
}

void member_tell(struct sim *sim, struct sim_member *member, struct hf_event event)
{
    if (member_is_awake(sim, member))
        member_step(sim, member, event);
}

/* Lists the first entry of each epoch, oldest first. The caller frees the result. */
static struct hf_position *list_epochs(const struct sim_image *log, size_t *count)
{
    size_t room = index_of(log->last) - index_of(log->base);
    struct hf_position *epochs = hf_alloc((room + 1) * sizeof(*epochs));
    size_t first = room;
    for (const struct sim_entry *entry = log->last; entry != log->base; entry = entry->previous) {
        if (entry->previous == log->base || epoch_of(entry->previous) != epoch_of(entry))
            epochs[--first] = entry->fields.position;
    }
    *count = room - first;
    return memmove(epochs, epochs + first, *count * sizeof(*epochs));
}

static struct hf_replica *create_replica(struct sim *sim, const struct sim_member *member)
{
    const struct sim_disk *disk = &member->disk;
    size_t epoch_count;
    struct hf_position *epochs = list_epochs(&disk->current, &epoch_count);
    struct hf_replica *replica = hf_replica_create(&(struct hf_replica_options){
        .id = member->id,
        .incarnation = disk->incarnation,
        .seed = hf_prng_next(&sim->prng),
        .max_lag_us = sim->options.max_lag_us,
        .now = clock_read(&member->clock, sim->now_us),
        .founding = &sim->founding,
        .joining = disk->joining,
        .vote = disk->current.vote,
        .base = disk->current.base->fields.position,
        .epochs = epochs,
        .epoch_count = epoch_count,
        .checkpoint = disk->checkpoint->fields.position,
        .checkpoint_time_ms = disk->checkpoint->fields.time_ms,
        .checkpoint_group = disk->checkpoint->group_payload,
    });
    free(epochs);
    if (replica == NULL)
        sim_fail(sim, "%s refused its own checkpoint", member->id.text);
    return replica;
}

static void replay_log(struct sim *sim, struct sim_member *member)
{
    struct sim_entry *last = member->disk.current.last;
    struct hf_buffer run = {0};
    for (uint64_t index = index_of(member->disk.checkpoint) + 1; index <= index_of(last);) {
        uint64_t count = sim_between(sim, 1, 200);
        hf_buffer_clear(&run);
        history_read(last, index, count, &run);
        feed(sim, member,
             (struct hf_event){.kind = HF_EVENT_RECOVERED, .entries = hf_buffer_view(&run)});
        index += count;
    }
    hf_buffer_free(&run);
}

void member_start(struct sim *sim, struct sim_member *member)
{
    HF_ASSERT(member->replica == NULL);
    if (!member->powered) { /* A machine's monotonic clock starts anew when it boots. */
        member->clock.set_at_us = sim->now_us;
        member->clock.set_to_us = sim_between(sim, 1, sim_chance(sim, 500) ? MS : HOUR);
        member->powered = true;
    }
    sim->totals.of[TALLY_COPIES_INTERRUPTED] += disk_open(&member->disk);
    trace(sim, member,
          "STARTS with base " POSITION_FORMAT ", checkpoint " POSITION_FORMAT
          ", last " POSITION_FORMAT,
          POSITION_OF(member->disk.current.base), POSITION_OF(member->disk.checkpoint),
          POSITION_OF(member->disk.current.last));

    clear_timers(member);
    member->boot_count++;
    vote_checks_note_start(sim, member);
    branch_note_start(sim, member);
    member->replica = create_replica(sim, member);
    member->view = hf_replica_view(member->replica);
    replay_log(sim, member);
    check_step(sim, member, member->view);
    member->chores_due_us = sim->now_us;
    schedule(sim, member);
}

void member_stop(struct sim *sim, struct sim_member *member)
{
    client_drop_requests(sim, member);
    if (member->installing != NULL && sim_chance(sim, 500))
        member->disk.checkpoint = member->installing;
    member->installing = NULL;
    hf_replica_free(member->replica);
    member->replica = NULL;
    member->view = NULL;
    clear_timers(member);
    SIM_FOR_EACH (peer, sim) {
        member->links[peer->node].connected = peer->links[member->node].connected = false;
        if (peer->replica != NULL)
            network_dial(sim, peer, member);
    }
}

static void tick(struct sim *sim, struct sim_member *member)
{
    member_step(sim, member, (struct hf_event){.kind = HF_EVENT_TICK});
    member->overdue_ticks = member->tick_due_us <= sim->now_us ? member->overdue_ticks + 1 : 0;
    if (member->overdue_ticks > OVERDUE_TICK_LIMIT)
        sim_fail(sim, "%s spins: its next tick is always overdue", member->id.text);
}

static void work_disk(struct sim *sim, struct sim_member *member)
{
    if (member->disk_stalled_until_us > sim->now_us) {
        member->disk_due_us = hf_min(member->disk_stalled_until_us, sim->now_us + 50 * MS);
        return;
    }
    member->disk_due_us = NEVER;
    disk_work(&member->disk);
    member_step(sim, member,
                (struct hf_event){.kind = HF_EVENT_DISK, .disk = disk_report(&member->disk)});
}

static void stream_to(struct sim *sim, struct sim_member *member, const struct sim_member *peer)
{
    const struct sim_image *log = &member->disk.current;
    uint64_t index = hf_replica_wanted_index(member->replica, &peer->id);
    if (index == 0)
        return;
    if (index <= index_of(log->base) || index > index_of(log->last))
        sim_fail(sim, "%s wants to send entry %" PRIu64 ", which is not in its log",
                 member->id.text, index);
    struct hf_buffer run = {0};
    history_read(log->last, index, sim_between(sim, 1, sim->options.weather.run_limit), &run);
    member_step(sim, member,
                (struct hf_event){
                    .kind = HF_EVENT_STREAM, .peer = &peer->id, .entries = hf_buffer_view(&run)});
    hf_buffer_free(&run);
}

static void stream(struct sim *sim, struct sim_member *member)
{
    SIM_FOR_EACH (peer, sim) {
        if (peer != member)
            stream_to(sim, member, peer);
    }
    member->stream_due_us = NEVER;
    schedule(sim, member);
}

static void release_log(struct sim *sim, struct sim_member *member)
{
    struct sim_disk *disk = &member->disk;
    uint64_t limit = index_of(disk->checkpoint);
    uint64_t excess = limit - hf_min(limit, sim->options.weather.retained_entries);
    uint64_t index = hf_max(excess, hf_min(limit, member->view->everywhere_index));
    if (index <= index_of(disk->current.base))
        return;
    sim->totals.of[TALLY_RELEASES]++;
    disk_release(disk, history_at(disk->checkpoint, index));
    member_step(sim, member,
                (struct hf_event){.kind = HF_EVENT_RELEASED,
                                  .position = disk->current.base->fields.position});
}

void member_checkpoint(struct sim *sim, struct sim_member *member)
{
    struct sim_disk *disk = &member->disk;
    uint64_t index = hf_min(member->view->commit_index, member->view->synced_index);
    if (index > index_of(disk->checkpoint)) {
        sim->totals.of[TALLY_CHECKPOINTS]++;
        disk->checkpoint = history_at(disk->current.last, index);
        trace(sim, member, "checkpoint " POSITION_FORMAT, POSITION_OF(disk->checkpoint));
    }
    release_log(sim, member);
}

static void report_health(struct sim *sim, struct sim_member *member)
{
    enum hf_health health = HF_HEALTH_GOOD;
    if (disk_is_busy(&member->disk) && sim->now_us - member->disk_moved_us >= HF_STALL_US)
        health = HF_HEALTH_STALLED;
    else if (sim->now_us < member->disk_short_until_us)
        health = HF_HEALTH_SHORT_OF_ROOM;
    if (health == member->view->health)
        return;
    sim->totals.of[TALLY_STALLS_REPORTED] += health == HF_HEALTH_STALLED;
    member_step(sim, member, (struct hf_event){.kind = HF_EVENT_HEALTH, .health = health});
}

static void do_chores(struct sim *sim, struct sim_member *member)
{
    member->chores_due_us = sim->now_us + sim_between(sim, 20 * MS, 80 * MS);
    SIM_FOR_EACH (peer, sim) {
        if (peer != member)
            network_dial(sim, member, peer);
    }
    report_health(sim, member);
    if (member->installing != NULL)
        return;
    if (sim_chance(sim, sim->options.weather.checkpoint_chance))
        member_checkpoint(sim, member);
    if (sim_chance(sim, sim->options.weather.extra_tick_chance))
        tick(sim, member);
    client_release_replies(sim, member);
}

static void install_copy(struct sim *sim, struct sim_member *member)
{
    struct sim_entry *copy = member->disk.checkpoint = member->installing;
    member->installing = NULL;
    member->install_due_us = NEVER;
    sim->totals.of[TALLY_COPIES]++;
    struct hf_installed_copy installed = {.position = copy->fields.position,
                                          .time_ms = copy->fields.time_ms,
                                          .group = copy->group_payload};
    member_step(sim, member, (struct hf_event){.kind = HF_EVENT_COPY_INSTALLED, .copy = installed});
}

static void exit_process(struct sim *sim, struct sim_member *member)
{
    bool gives_up = member->view->outdated;
    sim->totals.of[gives_up ? TALLY_DATA_GIVEN_UP : TALLY_CLEAN_STOPS]++;
    trace(sim, member, gives_up ? "GIVES UP its data" : "EXITS");
    member_stop(sim, member);
    if (gives_up)
        member_replace_disk(sim, member, true);
    else
        disk_lose_process(&member->disk, &sim->prng);
    member->boot_due_us = sim_after(sim, gives_up ? MS : member->down_after_exit_us);
}

uint64_t member_due_us(const struct sim_member *member)
{
    if (member->replica == NULL)
        return member->boot_due_us;
    uint64_t own_us = member->installing != NULL ? member->install_due_us : member->tick_due_us;
    uint64_t due_us = hf_min(hf_min(own_us, member->disk_due_us),
                             hf_min(member->stream_due_us, member->chores_due_us));
    return hf_max(hf_min(due_us, member->exit_due_us), member->paused_until_us);
}

void member_run(struct sim *sim, struct sim_member *member)
{
    if (member->replica == NULL)
        member_start(sim, member);
    else if (member->exit_due_us <= sim->now_us)
        exit_process(sim, member);
    else if (member->disk_due_us <= sim->now_us)
        work_disk(sim, member);
    else if (member->stream_due_us <= sim->now_us)
        stream(sim, member);
    else if (member->install_due_us <= sim->now_us)
        install_copy(sim, member);
    else if (member->installing == NULL && member->tick_due_us <= sim->now_us)
        tick(sim, member);
    else
        do_chores(sim, member);
}

void member_offer_copy(struct sim *sim, struct sim_member *member, const struct sim_member *from,
                       uint64_t epoch, struct sim_entry *copy)
{
    if (member->view->epoch != epoch || !hf_id_equal(&member->view->primary, &from->id) ||
        member->installing != NULL || index_of(copy) <= index_of(member->disk.checkpoint))
        return;
    trace(sim, member, "installing " POSITION_FORMAT, POSITION_OF(copy));
    member->installing = copy;
    member->install_due_us = sim->now_us + sim_between(sim, 0, 10 * sim->options.weather.sync_us);
}

bool member_has_lease(const struct sim *sim, const struct sim_member *member)
{
    return member->replica != NULL &&
           clock_read(&member->clock, sim->now_us).us < member->view->lease_until_us;
}
