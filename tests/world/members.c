#include "members.h"

#include <inttypes.h>

#include "watch.h"

#define ADDRESS_FORMAT "127.0.0.%zu:7379"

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

/* Without its file of members, one that outlived the other founders cannot know their list for its
 * own. It says so, and the operator leaves the list out. */
static bool forgot_founders(const struct member *member, const struct process *process)
{
    return !member->joins && member->world->roster_changed && member->world->disk_was_filled &&
           strstr(process->last_words, "list those in --members") != NULL;
}

static void on_process_exit(struct machine *machine, const struct process *process)
{
    struct member *member = member_on(machine);
    TRACE(machine->name, "exits with status %d", process->exit_status);
    bool expected = !belongs(member) ||
                    (process->exit_status == 0 ? process->told_to_stop : member->may_lack_space);
    if (forgot_founders(member, process))
        member->joins = true;
    else if (!expected)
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
    member->restart = (struct timer){.fire = restart, .context = member};
    return member;
}

static void put_founding_flags(const struct world *world, struct hf_buffer *out)
{
    const struct plan *plan = &world->plan;
    for (size_t i = 0; i < plan->founder_count; i++)
        hf_buffer_printf(out, "%s%s=" ADDRESS_FORMAT, i == 0 ? " --members " : ",", host_name(i),
                         i + 1);
    hf_buffer_printf(out, " --replication %s --failover %s", plan->async ? "async" : "sync",
                     plan->manual_failover ? "manual" : "auto");
}

static void put_joining_flags(const struct member *member, struct hf_buffer *out)
{
    static const char *const kinds[] = {[HF_SEAT_VOTER] = "",
                                        [HF_SEAT_WITNESS] = " --witness",
                                        [HF_SEAT_NON_VOTING] = " --non-voting"};
    hf_buffer_printf(out, " --listen " ADDRESS_FORMAT, member->machine.number + 1);
    const struct member *contact = other_voter(member);
    if (contact != NULL)
        hf_buffer_printf(out, " --join " ADDRESS_FORMAT "%s", contact->machine.number + 1,
                         kinds[member->kind]);
}

static void put_flags(const struct member *member, struct hf_buffer *out)
{
    const struct plan *plan = &member->world->plan;
    /* No such directory can exist outside the simulation. */
    hf_buffer_printf(out, "holdfast-server --id %s --data /dev/null/data", member->machine.name);
    if (member->joins)
        put_joining_flags(member, out);
    else
        put_founding_flags(member->world, out);
    hf_buffer_printf(
        out,
        " --max-lag %" PRIu64 "ms --request-timeout %" PRIu64 "ms --checkpoint-size %" PRIu64
        "KiB --log-retention %" PRIu64 "KiB --scrub-rate 0 --max-clients 100",
        plan->max_lag_ms, plan->request_timeout_ms, plan->checkpoint_kib, plan->retention_kib);
    hf_buffer_printf(out, " --min-copies %" PRIu64, plan->min_copies);
    if (plan->max_data_kib != 0)
        hf_buffer_printf(out, " --max-data %" PRIu64 "KiB", plan->max_data_kib);
}

void member_start(struct member *member)
{
    timer_cancel(&member->restart);
    if (member->machine.process != NULL || member->standing == STANDING_GONE || member->is_scrapped)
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
    watch_no_more(member);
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
    member->seated = false;
    member->wiped_us = os.now_us;
    member->joins |= member->world->roster_changed;
}

struct member *any_member(struct world *world)
{
    struct member *member;
    do
        member = &world->members[between(0, world->member_count - 1)];
    while (!belongs(member));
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

struct member *other_voter(const struct member *member)
{
    FOR_EACH_MEMBER (other, member->world) {
        if (other != member && belongs(other) && other->kind == HF_SEAT_VOTER && other->seated)
            return other;
    }
    return NULL;
}

const struct hf_group *settled_group(struct world *world)
{
    const struct member *primary = primary_of(world);
    if (primary == NULL)
        return NULL;
    const struct hf_replica_view *view = hf_member_view(primary->inside);
    return view->serving && !view->changing ? view->group : NULL;
}

const struct hf_seat *seat_of(const struct member *member, const struct hf_group *group)
{
    return hf_group_find(group, &(struct hf_id){{member->machine.name[0]}});
}

bool has_its_seat(const struct member *member, const struct hf_group *group)
{
    const struct hf_seat *seat = seat_of(member, group);
    return seat != NULL && member->incarnation != 0 &&
           (member->kind == HF_SEAT_NON_VOTING || seat->incarnation == member->incarnation);
}

bool group_is_whole(struct world *world)
{
    const struct hf_group *group = settled_group(world);
    if (group == NULL)
        return false;
    FOR_EACH_MEMBER (member, world) {
        if (member->standing != STANDING_GONE && !(belongs(member) && has_its_seat(member, group)))
            return false;
    }
    return true;
}
