#include "members.h"

#include <inttypes.h>

#include "watch.h"

static void restart(void *member)
{
    member_start(member);
}

static void on_line(struct machine *machine, const char *line)
{
    /* The trace has the time already. */
    const char *after_time = strstr(line, "Z ");
    TRACE(machine->name, "%s", after_time != NULL ? after_time + 2 : line);
    watch_line(member_on(machine), line);
}

static void on_process_exit(struct machine *machine, const struct process *process)
{
    struct member *member = member_on(machine);
    TRACE(machine->name, "exits with status %d", process->exit_status);
    bool expected = process->exit_status == 0 ? process->told_to_stop : member->may_lack_space;
    if (!expected)
        os_fail("member %s exited: %s", machine->name, process->last_words);
    member->inside = NULL;
    timer_set(&member->restart, os.now_us + spread(20 * MS, SECONDS));
}

struct member *member_create(struct world *world)
{
    static const struct machine_events events = {on_line, on_process_exit};
    size_t number = world->member_count++;
    struct member *member = &world->members[number];
    machine_init(&member->machine, number, &events);
    member->machine.wake_us = spread(5, 200);
    member->machine.disk.sync_us = world->plan.sync_us * (one_in(8) ? 4 : 1);
    member->world = world;
    member->belongs = true;
    member->restart = (struct timer){.fire = restart, .context = member};
    return member;
}

static void put_flags(const struct member *member, struct hf_buffer *out)
{
    const struct plan *plan = &member->world->plan;
    /* No such directory can exist outside the simulation. */
    hf_buffer_printf(out, "holdfast-server --id %s --data /dev/null/data", member->machine.name);
    for (size_t i = 0; i < plan->founder_count; i++)
        hf_buffer_printf(out, "%s%s=127.0.0.%zu:7379", i == 0 ? " --members " : ",",
                         member->world->members[i].machine.name, i + 1);
    hf_buffer_printf(out,
                     " --replication %s --max-lag %" PRIu64 "ms --request-timeout %" PRIu64
                     "ms --checkpoint-size %" PRIu64 "KiB --log-retention %" PRIu64
                     "KiB --max-clients 100",
                     plan->async ? "async" : "sync", plan->max_lag_ms, plan->request_timeout_ms,
                     plan->checkpoint_kib, plan->retention_kib);
}

void member_start(struct member *member)
{
    timer_cancel(&member->restart);
    if (member->machine.process != NULL)
        return;
    struct hf_buffer command = {0};
    put_flags(member, &command);
    hf_buffer_append(&command, hf_slice_of("", 1));
    TRACE(member->machine.name, "starts: %s", hf_buffer_data(&command));
    member->may_lack_space = member->machine.disk.capacity != NEVER;
    machine_start(&member->machine, hf_buffer_data(&command));
    hf_buffer_free(&command);
}

void member_crash(struct member *member, uint64_t down_us)
{
    machine_kill(&member->machine);
    member->inside = NULL;
    timer_set(&member->restart, os.now_us + down_us);
}

void member_cut_power(struct member *member, uint64_t down_us)
{
    machine_cut_power(&member->machine);
    member_crash(member, down_us);
}

void member_wipe(struct member *member, uint64_t down_us)
{
    (one_in(2) ? member_crash : member_cut_power)(member, down_us);
    disk_wipe(&member->machine.disk);
    member->incarnation = 0;
}

struct member *any_member(struct world *world)
{
    struct member *member;
    do
        member = &world->members[between(0, world->member_count - 1)];
    while (!member->belongs);
    return member;
}

struct member *primary_of(struct world *world)
{
    FOR_EACH_MEMBER (member, world) {
        if (member->inside == NULL)
            continue;
        const struct hf_replica_view *view = hf_member_view(member->inside);
        if (view->role == HF_ROLE_PRIMARY && view->epoch == world->newest_epoch)
            return member;
    }
    return NULL;
}

bool group_is_whole(struct world *world)
{
    const struct member *primary = primary_of(world);
    if (primary == NULL)
        return false;
    const struct hf_replica_view *view = hf_member_view(primary->inside);
    for (size_t i = 0; i < view->group->seat_count; i++) {
        const struct hf_seat *seat = &view->group->seats[i];
        if (seat->incarnation != world->members[seat->member.text[0] - 'a'].incarnation)
            return false;
    }
    return view->serving && !view->changing;
}
