#include "faults.h"

#include "branch.h"
#include "checks.h"
#include "group_checks.h"
#include "member.h"
#include "trace.h"

static void note(struct sim *sim, const struct sim_member *member, enum sim_tally tally,
                 const char *what, uint64_t duration_us)
{
    sim->totals.of[tally]++;
    if (duration_us == NEVER)
        trace(sim, member, "FAULT: %s", what);
    else
        trace(sim, member, "FAULT: %s for %" PRIu64 " ms", what, duration_us / MS);
}

void sim_crash(struct sim *sim, enum sim_node node, uint64_t down_us)
{
    struct sim_member *member = &sim->members[node];
    if (member->replica == NULL)
        return;
    note(sim, member, TALLY_CRASHES, "crashed", down_us);
    member_stop(sim, member);
    sim->totals.of[TALLY_DISK_CHANGES_LOST] += disk_lose_process(&member->disk, &sim->prng);
    member->boot_due_us = sim_after(sim, down_us);
}

void sim_cut_power(struct sim *sim, enum sim_node node, uint64_t down_us)
{
    struct sim_member *member = &sim->members[node];
    note(sim, member, TALLY_POWER_CUTS, "without power", down_us);
    member->powered = false;
    if (member->replica != NULL)
        member_stop(sim, member);
    sim->totals.of[TALLY_DISK_CHANGES_LOST] += disk_lose_power(&member->disk, &sim->prng);
    member->boot_due_us = sim_after(sim, down_us);
}

void sim_wipe(struct sim *sim, enum sim_node node, uint64_t down_us)
{
    struct sim_member *member = &sim->members[node];
    note(sim, member, TALLY_WIPES, "wiped, and down", down_us);
    if (member->replica != NULL)
        member_stop(sim, member);
    /* The founders' list of members is safe to start from only while it is the group's. */
    member_replace_disk(sim, member, sim->options.reshapes || member->disk.joining);
    member->boot_due_us = sim_after(sim, down_us);
}

void sim_start(struct sim *sim, enum sim_node node)
{
    if (sim->members[node].replica == NULL)
        member_start(sim, &sim->members[node]);
}

static bool keeps_quorum(struct sim *sim, const struct hf_group *group,
                         const bool spared[SIM_NODE_LIMIT])
{
    bool survives[HF_SEAT_LIMIT] = {0};
    for (size_t place = 0; place < group->seat_count; place++) {
        const struct hf_seat *seat = &group->seats[place];
        const struct sim_member *member = sim_member_named(sim, &seat->member);
        survives[place] = !spared[member->node] && member->disk.incarnation == seat->incarnation;
    }
    return checks_quorum(group, survives);
}

bool sim_can_spare(struct sim *sim, const bool spared[SIM_NODE_LIMIT])
{
    const struct sim_branch *branch = branch_newest(sim);
    const struct sim_entry *committed =
        branch_has_committed(branch, branch->first) ? branch->committed : branch->first;
    if (committed == sim->origin || !keeps_quorum(sim, committed->group, spared))
        return false;
    SIM_FOR_EACH (member, sim) {
        const struct hf_group *group = member->disk.current.last->group;
        if (index_of(member->disk.current.last) >= index_of(committed) &&
            group->fork.id == branch->fork.id && !keeps_quorum(sim, group, spared))
            return false;
    }
    return true;
}

void sim_pause(struct sim *sim, enum sim_node node, uint64_t duration_us)
{
    HF_ASSERT(duration_us != NEVER);
    struct sim_member *member = &sim->members[node];
    if (member->replica == NULL)
        return;
    note(sim, member, TALLY_PAUSES, "paused", duration_us);
    member->paused_until_us = sim_after(sim, duration_us);
}

void sim_stall_disk(struct sim *sim, enum sim_node node, uint64_t duration_us)
{
    note(sim, &sim->members[node], TALLY_DISK_STALLS, "disk stalled", duration_us);
    sim->members[node].disk_stalled_until_us = sim_after(sim, duration_us);
}

void sim_fill_disk(struct sim *sim, enum sim_node node, uint64_t duration_us)
{
    note(sim, &sim->members[node], TALLY_DISKS_SHORT, "short of room", duration_us);
    sim->members[node].disk_short_until_us = sim_after(sim, duration_us);
}

void sim_block(struct sim *sim, enum sim_node from, enum sim_node to, uint64_t duration_us)
{
    struct sim_member *member = &sim->members[from];
    char what[sizeof("cannot reach ") + HF_NAME_SIZE];
    snprintf(what, sizeof(what), "cannot reach %s", sim->members[to].id.text);
    note(sim, member, TALLY_LINKS_BLOCKED, what, duration_us);
    member->links[to].blocked_until_us = sim_after(sim, duration_us);
    if (sim_chance(sim,
                   500)) /* Otherwise the connection outlives the trouble, and nobody is told. */
        member->links[to].connected = false;
}

void sim_sever(struct sim *sim, enum sim_node a, enum sim_node b, uint64_t duration_us)
{
    sim_block(sim, a, b, duration_us);
    sim_block(sim, b, a, duration_us);
}

void sim_isolate(struct sim *sim, enum sim_node node, uint64_t duration_us)
{
    SIM_FOR_EACH (peer, sim) {
        if (peer->node != node)
            sim_sever(sim, node, peer->node, duration_us);
    }
}

void sim_refuse(struct sim *sim, enum sim_node from, enum sim_node to)
{
    sim->totals.of[TALLY_REFUSALS]++;
    sim->members[from].links[to].connected = false;
    member_tell(sim, &sim->members[from],
                (struct hf_event){.kind = HF_EVENT_REFUSED, .peer = &sim->members[to].id});
}

void sim_set_wall_error(struct sim *sim, enum sim_node node, int64_t error_ms)
{
    struct sim_member *member = &sim->members[node];
    sim->totals.of[TALLY_WALL_JUMPS]++;
    trace(sim, member, "FAULT: wall clock off by %" PRId64 " ms", error_ms);
    member->clock.wall_error_ms = error_ms;
    if (error_ms > member->highest_wall_error_ms)
        member->highest_wall_error_ms = error_ms;
}

void sim_set_clock_rate(struct sim *sim, enum sim_node node, uint64_t rate)
{
    struct sim_member *member = &sim->members[node];
    sim->totals.of[TALLY_RATE_CHANGES]++;
    trace(sim, member, "FAULT: clock runs at %" PRIu64 "/%d", rate, SIM_TRUE_RATE);
    clock_set_rate(&member->clock, sim->now_us, rate);
    if (member->replica != NULL)
        member->tick_due_us =
            clock_reaches(&member->clock, hf_replica_next_tick_us(member->replica));
}
