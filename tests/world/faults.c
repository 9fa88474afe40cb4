#include "faults.h"

#include <inttypes.h>

#include "client.h"
#include "members.h"
#include "operator.h"

#define HOURS (3600 * SECONDS)

/* Each begins with this. */
#define REPORT(tally, ...) (count(tally), TRACE("FAULT", __VA_ARGS__))

/* Half are long enough for an election. */
static uint64_t some_time_us(void)
{
    return one_in(2) ? spread(MS, 400 * MS) : between(400 * MS, 1500 * MS);
}

static const char *name_of(const struct member *member)
{
    return member->machine.name;
}

static void crash(struct member *member)
{
    REPORT(TALLY_CRASHES, "%s crashes", name_of(member));
    member_crash(member, some_time_us());
}

static void stop_cleanly(struct member *member)
{
    REPORT(TALLY_CLEAN_STOPS, "%s gets SIGTERM", name_of(member));
    machine_terminate(&member->machine);
}

static void pause_process(struct member *member)
{
    uint64_t duration_us = some_time_us();
    REPORT(TALLY_PAUSES, "%s pauses for %" PRIu64 " ms", name_of(member), duration_us / MS);
    machine_pause(&member->machine, duration_us);
}

static void cut_power(struct member *member)
{
    REPORT(TALLY_POWER_CUTS, "%s loses power", name_of(member));
    member_cut_power(member, some_time_us());
}

static void black_out(struct member *member)
{
    REPORT(TALLY_BLACKOUTS, "every member loses power");
    FOR_EACH_MEMBER (other, member->world)
        member_cut_power(other, spread(MS, 800 * MS));
}

/* A pair's primary that holds the tie-break is about to give it to its secondary. */
static bool can_spare(const struct member *member, const struct hf_group *group)
{
    size_t voter_count = hf_group_voter_count(group);
    if (member->kind == HF_SEAT_NON_VOTING || voter_count > 2)
        return true;
    return voter_count == 2 && member == primary_of(member->world) && !group->degraded &&
           !hf_id_is_empty(&group->tie_break) &&
           !hf_id_equal(&group->tie_break, &seat_of(member, group)->member);
}

/* From setting out to force a member until its history serves, the operator changes no members. */
static bool is_forcing(struct world *world)
{
    const struct hf_group *group = settled_group(world);
    return world->to_force != NULL && (group == NULL || group->fork.epoch == 0);
}

/* Whether the group could take writes without it, and nobody is still joining through it. */
static bool can_remove(const struct member *member)
{
    size_t copy_count = 0;
    FOR_EACH_MEMBER (other, member->world) {
        if (other == member || !belongs(other))
            continue;
        if (!other->seated && other_voter(other) == member)
            return false;
        copy_count += other->seated && other->kind != HF_SEAT_NON_VOTING;
    }
    return copy_count >= member->world->plan.min_copies && other_voter(member) != NULL &&
           !is_forcing(member->world);
}

static void dismiss(struct member *member)
{
    TRACE("operator", "wants %s removed", name_of(member));
    member->standing = STANDING_LEAVING;
    member->world->roster_changed = true;
}

/* Only as many as the group is meant to survive. */
static void wipe(struct member *member)
{
    struct world *world = member->world;
    if (!belongs(member) || !group_is_whole(world) || !can_spare(member, settled_group(world)) ||
        other_voter(member) == NULL)
        return;
    member->is_scrapped = one_in(4) && can_remove(member);
    REPORT(TALLY_WIPES, "%s loses its disk%s", name_of(member),
           member->is_scrapped ? ", and is scrapped" : "");
    member_wipe(member, some_time_us());
    if (member->is_scrapped)
        dismiss(member);
}

static void stall_disk(struct member *member)
{
    uint64_t duration_us = one_in(4) ? between(2 * SECONDS, 3 * SECONDS) : some_time_us();
    REPORT(TALLY_DISK_STALLS, "the disk of %s stalls for %" PRIu64 " ms", name_of(member),
           duration_us / MS);
    member->machine.disk.stalled_until_us = os.now_us + duration_us;
}

static void make_room(void *context)
{
    struct member *member = context;
    if (member->machine.disk.capacity != NEVER)
        TRACE("mended", "the disk of %s has room", name_of(member));
    member->machine.disk.capacity = NEVER;
}

static void fill_disk(struct member *member)
{
    REPORT(TALLY_FULL_DISKS, "the disk of %s fills up", name_of(member));
    disk_fill(&member->machine.disk, one_in(2) ? 0 : spread(64, 64 * HF_KIB));
    member->may_lack_space = member->world->disk_was_filled = true;
    os_after(some_time_us(), make_room, member);
}

static void rejoin(void *context)
{
    const struct member *member = context;
    TRACE("mended", "the network around %s is whole", name_of(member));
    for (size_t host = 0; host < MACHINE_LIMIT; host++) {
        network_set_passage(member->machine.number, host, PASSAGE_OPEN);
        network_set_passage(host, member->machine.number, PASSAGE_OPEN);
    }
}

/* Between the member and each host in `hosts`, a set of bits. */
static void cut_off(struct member *member, uint64_t hosts, enum passage outward,
                    enum passage inward)
{
    size_t own = member->machine.number;
    for (size_t host = 0; host < MACHINE_LIMIT; host++) {
        if ((hosts >> host & 1) != 0 && host != own) {
            network_set_passage(own, host, outward);
            network_set_passage(host, own, inward);
        }
    }
    os_after(some_time_us(), rejoin, member);
}

static uint64_t bit_of(const struct member *member)
{
    return UINT64_C(1) << member->machine.number;
}

static void partition(struct member *member)
{
    struct member *other = member->world->member_count > 3 ? any_member(member->world) : member;
    REPORT(TALLY_PARTITIONS, "%s%s%s cut off from the rest", name_of(member),
           other != member ? " and " : "", other != member ? name_of(other) : "");
    uint64_t rest = ~(bit_of(member) | bit_of(other));
    cut_off(member, rest, PASSAGE_DROPS, PASSAGE_DROPS);
    if (other != member)
        cut_off(other, rest, PASSAGE_DROPS, PASSAGE_DROPS);
}

static void partition_one_way(struct member *member)
{
    bool deaf = one_in(2);
    REPORT(TALLY_ONE_WAY_PARTITIONS, "%s can %s", name_of(member),
           deaf ? "send but not hear" : "hear but not send");
    cut_off(member, UINT64_MAX, deaf ? PASSAGE_OPEN : PASSAGE_DROPS,
            deaf ? PASSAGE_DROPS : PASSAGE_OPEN);
}

static void partition_partly(struct member *member)
{
    const struct member *other = any_member(member->world);
    if (other == member)
        return;
    REPORT(TALLY_PARTIAL_PARTITIONS, "%s is cut off from %s", name_of(member), name_of(other));
    cut_off(member, bit_of(other), PASSAGE_DROPS, one_in(3) ? PASSAGE_OPEN : PASSAGE_DROPS);
}

/* To its peers, the member then looks dead while it runs. */
static void raise_firewall(struct member *member)
{
    REPORT(TALLY_FIREWALLS, "a firewall refuses the peers of %s", name_of(member));
    cut_off(member, UINT64_MAX, PASSAGE_REFUSES, PASSAGE_REFUSES);
}

/* Applies the harm to about a third of the member's connections. */
static void harm_connections(const struct member *member, void (*harm)(struct socket *socket))
{
    size_t host = member->machine.number;
    for (size_t place = 0; place < network_socket_count(); place++) {
        struct socket *socket = network_socket_at(place);
        if ((socket->host == host || socket->remote_host == host) && one_in(5))
            harm(socket);
    }
}

static void break_connection(struct socket *socket)
{
    REPORT(TALLY_CONNECTIONS_BROKEN, "a connection between %s and %s breaks",
           host_name(socket->host), host_name(socket->remote_host));
    socket_break(socket);
}

static void break_connections(struct member *member)
{
    harm_connections(member, break_connection);
}

static void black_hole_connection(struct socket *socket)
{
    uint64_t duration_us = some_time_us();
    REPORT(TALLY_BLACK_HOLES, "a connection from %s to %s carries nothing for %" PRIu64 " ms",
           host_name(socket->remote_host), host_name(socket->host), duration_us / MS);
    socket_black_hole(socket, duration_us);
}

static void black_hole_connections(struct member *member)
{
    harm_connections(member, black_hole_connection);
}

/* Rates stay within a tenth of each other, as leases assume. */
static void drift_clocks(struct member *member)
{
    member->world->clocks_disturbed = true;
    FOR_EACH_MEMBER (other, member->world) {
        uint64_t rate = one_in(3) ? between(955000, 1045000) : one_in(2) ? 955000 : 1045000;
        REPORT(TALLY_CLOCK_DRIFTS, "the clock of %s runs at %" PRIu64 " millionths", name_of(other),
               rate);
        machine_set_clock_rate(&other->machine, rate);
    }
}

static void jump_clock(struct member *member)
{
    int64_t error_us = (int64_t)spread(10 * MS, 10 * HOURS) * (one_in(2) ? 1 : -1);
    REPORT(TALLY_CLOCK_JUMPS, "the wall clock of %s is wrong by %" PRId64 " ms", name_of(member),
           error_us / 1000);
    member->machine.wall_error_us = error_us;
    member->world->clocks_disturbed = true;
}

static struct member *whom_to_ask(struct member *member)
{
    struct member *primary = primary_of(member->world);
    return primary != NULL ? primary : member;
}

static void switch_over(struct member *member)
{
    operator_switch_over(whom_to_ask(member), one_in(2) ? any_member(member->world) : NULL);
}

static void change_mode(struct member *member)
{
    bool is_async = member->world->terms.async_turn % 2 == 1;
    operator_set_mode(whom_to_ask(member), one_in(8) ? is_async : !is_async);
}

/* One that joined the older history after a force would be told to join again. */
static void add_member(struct member *contact)
{
    struct world *world = contact->world;
    if (world->member_count == MACHINE_LIMIT || is_forcing(world) ||
        world->terms.fork_turn % 2 == 1 || !belongs(contact) || !contact->seated ||
        contact->kind != HF_SEAT_VOTER)
        return;
    struct member *member = member_create(world);
    member->joins = world->roster_changed = true;
    member->kind = one_in(2) ? HF_SEAT_VOTER : one_in(2) ? HF_SEAT_WITNESS : HF_SEAT_NON_VOTING;
    member_start(member);
}

static bool is_loss_known(const struct member *lost)
{
    const uint64_t latest_packet_us = 250 * MS;
    const struct member *primary = primary_of(lost->world);
    if (primary == NULL || os.now_us < lost->wiped_us + latest_packet_us)
        return false;
    struct hf_peer_view peer;
    return !hf_replica_peer(hf_member_replica(primary->inside),
                            &(struct hf_id){{lost->machine.name[0]}}, &peer) ||
           !peer.answering || !peer.admitted;
}

/* A removal that counts on a disk whose loss the primary cannot know of yet stops the group. */
static void remove_member(struct member *member)
{
    FOR_EACH_MEMBER (other, member->world) {
        if (other->wiped_us != 0 && !other->seated && !is_loss_known(other))
            return;
    }
    if (belongs(member) && member->seated && can_remove(member))
        dismiss(member);
}

/* A forced history may forget a change of members that the survivor has not synced. */
static bool knows_every_change(const struct member *survivor)
{
    struct world *world = survivor->world;
    if (!world->roster_changed)
        return true;
    return group_is_whole(world) && survivor->inside != NULL &&
           hf_member_view(survivor->inside)->epoch == world->newest_epoch &&
           hf_member_view(survivor->inside)->synced_index >= world->roster_index;
}

/* The others come back, perhaps at the very moment of the force. */
static void lose_majority(struct member *survivor)
{
    struct world *world = survivor->world;
    if (world->to_force != NULL || !survivor->seated || !knows_every_change(survivor))
        return;
    TRACE("FAULT", "all but %s lose power, and the operator will force it", name_of(survivor));
    world->to_force = survivor;
    world->force_until_us = os.now_us + 1200 * MS;
    world->plan.faults_until_us = hf_max(world->plan.faults_until_us, world->force_until_us);
    FOR_EACH_MEMBER (other, world) {
        if (other != survivor)
            member_cut_power(other, between(600 * MS, 1500 * MS));
    }
}

static void (*const kinds[])(struct member *member) = {
    crash,
    stop_cleanly,
    pause_process,
    cut_power,
    black_out,
    wipe,
    stall_disk,
    fill_disk,
    partition,
    partition_one_way,
    partition_partly,
    raise_firewall,
    break_connections,
    black_hole_connections,
    drift_clocks,
    jump_clock,
    switch_over,
    change_mode,
    add_member,
    remove_member,
    lose_majority,
};

uint64_t faults_choose(void)
{
    uint64_t chosen = 0;
    for (uint64_t draws = spread(2, 2 * HF_COUNT_OF(kinds)); draws > 0; draws--)
        chosen |= UINT64_C(1) << between(0, HF_COUNT_OF(kinds) - 1);
    return chosen;
}

static void strike(void *context)
{
    struct member *member = context;
    if (member->world->calm || member->standing == STANDING_GONE)
        return;
    size_t kind;
    do
        kind = between(0, HF_COUNT_OF(kinds) - 1);
    while ((member->world->plan.faults >> kind & 1) == 0);
    kinds[kind](member);
}

/* Either between events, or in the middle of whatever the member is doing. */
static void strike_soon(struct member *member)
{
    const struct plan *plan = &member->world->plan;
    clients_hurry(member->world);
    if (one_in(2) && member->machine.process != NULL)
        machine_set_trap(&member->machine, spread(1, 128), strike, member);
    else
        os_after(between(0, 3 * (plan->sync_us + plan->weather.latency_us)), strike, member);
}

static void on_fault_due(void *context)
{
    struct world *world = context;
    struct member *primary = primary_of(world);
    strike_soon(primary != NULL && one_in(2) ? primary : any_member(world));
    timer_set(&world->next_fault, os.now_us + between(0, 2 * world->plan.fault_gap_us));
}

void faults_begin(struct world *world)
{
    world->next_fault = (struct timer){.fire = on_fault_due, .context = world};
    timer_set(&world->next_fault, one_in(10) ? between(0, 20 * MS) : between(100 * MS, 400 * MS));
}

void faults_on_news(struct member *member)
{
    struct world *world = member->world;
    if (!world->calm && world->terms.reign > 1 && one_in(world->plan.strike_one_in))
        strike_soon(member);
}

void faults_end(struct world *world)
{
    TRACE("mended", "the faults end");
    world->calm = true;
    timer_cancel(&world->next_fault);
    struct weather weather = world->plan.weather;
    weather.late_one_in = 0;
    network_set_weather(weather);
    network_mend();
    FOR_EACH_MEMBER (member, world) {
        member->machine.disk.capacity = NEVER;
        member_start(member);
    }
}
