#include "mischief.h"

#include "branch.h"
#include "checks.h"
#include "faults.h"
#include "operator.h"

struct strike {
    const struct mischief *mischief;
    enum sim_node victim;
    enum sim_node other; /* The victim again in a group of one. */
    uint64_t duration_us;
};

static void crash(struct sim *sim, struct strike strike)
{
    sim_crash(sim, strike.victim, strike.duration_us);
}

static void cut_power(struct sim *sim, struct strike strike)
{
    sim_cut_power(sim, strike.victim, strike.duration_us);
}

static void cut_all_power(struct sim *sim, struct strike strike)
{
    SIM_FOR_EACH (member, sim)
        sim_cut_power(sim, member->node, sim_between(sim, 0, strike.duration_us));
}

/* Whether some other disk could be forced, and would then be in that member's history. */
static bool has_other_copy(struct sim *sim, const struct sim_member *victim)
{
    if (checks_committed(sim) == sim->origin)
        return false;
    SIM_FOR_EACH (member, sim) {
        const struct hf_group *group = member->disk.synced.last->group;
        if (member != victim && group != NULL && member->disk.checkpoint->group != NULL &&
            member->disk.checkpoint->group->fork.id == fork_of(victim->disk.current.last)->id &&
            hf_group_find(group, &member->id) != NULL)
            return true;
    }
    return false;
}

static void wipe(struct sim *sim, struct strike strike)
{
    bool spared[SIM_NODE_LIMIT] = {0};
    spared[strike.victim] = true;
    const struct sim_member *victim = &sim->members[strike.victim];
    bool is_only_just_forced =
        fork_of(victim->disk.current.last)->id != branch_newest(sim)->fork.id &&
        !branch_has_committed(branch_newest(sim), branch_newest(sim)->first);
    if (sim_can_spare(sim, spared) && !is_only_just_forced)
        sim_wipe(sim, strike.victim, strike.duration_us);
}

static void wipe_recklessly(struct sim *sim, struct strike strike)
{
    if (has_other_copy(sim, &sim->members[strike.victim]))
        sim_wipe(sim, strike.victim, strike.duration_us);
}

static void freeze(struct sim *sim, struct strike strike)
{
    sim_pause(sim, strike.victim, strike.duration_us);
}

static void stall_disk(struct sim *sim, struct strike strike)
{
    sim_stall_disk(sim, strike.victim, strike.duration_us);
}

static void isolate(struct sim *sim, struct strike strike)
{
    sim_isolate(sim, strike.victim, strike.duration_us);
}

static void split(struct sim *sim, struct strike strike)
{
    SIM_FOR_EACH (member, sim) {
        if (member->node == strike.victim || member->node == strike.other)
            continue;
        sim_sever(sim, strike.victim, member->node, strike.duration_us);
        sim_sever(sim, strike.other, member->node, strike.duration_us);
    }
}

static void block_at_random(struct sim *sim, struct strike strike)
{
    bool outward = sim_chance(sim, 500);
    SIM_FOR_EACH (peer, sim) {
        if (peer->node != strike.victim && sim_chance(sim, 700))
            sim_block(sim, outward ? strike.victim : peer->node,
                      outward ? peer->node : strike.victim, strike.duration_us);
    }
}

static void sever(struct sim *sim, struct strike strike)
{
    if (strike.other != strike.victim)
        sim_sever(sim, strike.victim, strike.other, strike.duration_us);
}

/* The others believe that the victim is dead, and hurry, while its lease is still running. */
static void reject(struct sim *sim, struct strike strike)
{
    SIM_FOR_EACH (peer, sim) {
        if (peer->node == strike.victim || sim_chance(sim, 200))
            continue;
        if (sim_chance(sim, 800))
            sim_sever(sim, strike.victim, peer->node, strike.duration_us);
        sim_refuse(sim, peer->node, strike.victim);
    }
}

static void jump_wall(struct sim *sim, struct strike strike)
{
    if (!strike.mischief->wall_may_jump[strike.victim])
        return;
    int64_t hours = (int64_t)sim_between(sim, 0, 6) - 3;
    sim_set_wall_error(sim, strike.victim, hours * (int64_t)(HOUR / MS));
}

static void drift(struct sim *sim, struct strike strike)
{
    sim_set_clock_rate(sim, strike.victim,
                       SIM_TRUE_RATE - SIM_DRIFT_LIMIT + SIM_DRIFT_LIMIT * sim_between(sim, 0, 2));
}

static void hand_over(struct sim *sim, struct strike strike)
{
    sim_hand_over(sim, strike.victim, strike.other);
}

static void change_mode(struct sim *sim, struct strike strike)
{
    sim_set_mode(sim, strike.victim, sim_chance(sim, 500) ? HF_MODE_SYNC : HF_MODE_ASYNC);
}

static void hang_disk(struct sim *sim, struct strike strike)
{
    sim_stall_disk(sim, strike.victim, HF_STALL_US + strike.duration_us);
}

static void fill_disk(struct sim *sim, struct strike strike)
{
    sim_fill_disk(sim, strike.victim, strike.duration_us);
}

static void stop(struct sim *sim, struct strike strike)
{
    sim_stop(sim, strike.victim, strike.duration_us);
}

static void change_failover(struct sim *sim, struct strike strike)
{
    sim_set_failover(sim, strike.victim,
                     sim_chance(sim, 300) ? HF_FAILOVER_MANUAL : HF_FAILOVER_AUTOMATIC);
}

static void order_to_stand(struct sim *sim, struct strike strike)
{
    sim_order_to_stand(sim, strike.other);
}

static void readdress(struct sim *sim, struct strike strike)
{
    sim_readdress(sim, strike.victim, strike.other,
                  (uint16_t)(SIM_FIRST_PORT + sim_between(sim, 0, 20)));
}

static void add(struct sim *sim, struct strike strike)
{
    (void)strike;
    enum sim_node newcomer =
        (enum sim_node)sim_between(sim, 0, hf_min(sim->size, SIM_NODE_LIMIT - 1));
    enum hf_seat_kind kind =
        sim_chance(sim, 500) ? HF_SEAT_VOTER : (enum hf_seat_kind)sim_between(sim, 1, 2);
    sim_add(sim, mischief_pick_member(sim, 1000)->node, newcomer, kind);
}

static void remove_member(struct sim *sim, struct strike strike)
{
    sim_remove(sim, mischief_pick_member(sim, 1000)->node, strike.other);
}

/* Also where the old quorum lives on, which the docs warn against. */
static void force(struct sim *sim, struct strike strike)
{
    sim_force(sim, strike.victim);
}

static const struct {
    void (*commit)(struct sim *sim, struct strike strike);
    uint64_t weight;
    bool reshapes;
} kinds[] = {
    {crash, 6, false},           {cut_power, 6, false},
    {cut_all_power, 1, false},   {wipe, 5, false},
    {freeze, 4, false},          {stall_disk, 3, false},
    {isolate, 5, false},         {split, 3, false},
    {block_at_random, 4, false}, {sever, 3, false},
    {reject, 5, false},          {jump_wall, 3, false},
    {drift, 3, false},           {hand_over, 8, false},
    {change_mode, 5, false},     {hang_disk, 1, false},
    {fill_disk, 3, false},       {stop, 4, false},
    {change_failover, 2, false}, {order_to_stand, 3, false},
    {readdress, 1, false},       {add, 20, true},
    {remove_member, 10, true},   {force, 5, true},
    {wipe_recklessly, 2, true},
};
_Static_assert(HF_COUNT_OF(kinds) <= MISCHIEF_KIND_LIMIT, "every kind needs a weight");

/* The member in which one of these has just happened is worth striking. */
static const enum sim_tally baits[] = {
    TALLY_FOUNDINGS, TALLY_CANDIDACIES, TALLY_VOTES,  TALLY_ELECTIONS,
    TALLY_HANDOVERS, TALLY_CUTS,        TALLY_COPIES, TALLY_GROUP_CHANGES,
};

void mischief_plan(struct sim *sim, struct mischief *mischief)
{
    size_t size = sim->size;
    *mischief = (struct mischief){0};
    mischief->gap_us = 100 * MS << sim_between(sim, 0, 4);
    mischief->duration_us = 200 * MS << sim_between(sim, 0, 4);
    mischief->ambush_chance = 200 * sim_between(sim, 0, 3);
    for (size_t count = 0; count < size / 2 && !sim->options.reshapes; count++)
        mischief->wall_may_jump[sim_between(sim, 0, size - 1)] = true;
    while (mischief->weight_sum == 0) {
        for (size_t kind = 0; kind < HF_COUNT_OF(kinds); kind++) {
            bool applies = sim->options.reshapes || !kinds[kind].reshapes;
            mischief->weights[kind] = applies && sim_chance(sim, 550) ? kinds[kind].weight : 0;
            mischief->weight_sum += mischief->weights[kind];
        }
    }
}

struct sim_member *mischief_pick_member(struct sim *sim, uint64_t primary_chance)
{
    size_t size = sim->size;
    size_t first = sim_between(sim, 0, size - 1);
    for (size_t step = sim_chance(sim, primary_chance) ? 0 : size; step < size; step++) {
        struct sim_member *member = &sim->members[(first + step) % size];
        if (member->replica != NULL && member->view->role == HF_ROLE_PRIMARY)
            return member;
    }
    return &sim->members[first];
}

static void strike(struct sim *sim, const struct mischief *mischief, enum sim_node victim)
{
    size_t size = sim->size;
    struct strike strike = {.mischief = mischief, .victim = victim};
    strike.other = (enum sim_node)((victim + sim_between(sim, 1, hf_max(size - 1, 1))) % size);
    strike.duration_us =
        sim_between(sim, 0, sim_chance(sim, 250) ? 20 * MS : mischief->duration_us);

    size_t kind = 0;
    for (uint64_t draw = sim_between(sim, 1, mischief->weight_sum); draw > mischief->weights[kind];)
        draw -= mischief->weights[kind++];
    kinds[kind].commit(sim, strike);
}

static bool sees_bait(struct sim *sim, struct mischief *mischief)
{
    uint64_t committed_epoch = checks_committed(sim)->committed_in_epoch;
    bool seen = committed_epoch != mischief->committed_epoch;
    mischief->committed_epoch = committed_epoch;
    for (size_t place = 0; place < HF_COUNT_OF(baits); place++) {
        seen |= sim->totals.of[baits[place]] != mischief->seen.of[baits[place]];
        mischief->seen.of[baits[place]] = sim->totals.of[baits[place]];
    }
    return seen;
}

void mischief_continue(struct sim *sim, struct mischief *mischief)
{
    if (sees_bait(sim, mischief) && mischief->ambushed == NULL &&
        sim_chance(sim, mischief->ambush_chance)) {
        const struct sim_weather *weather = &sim->options.weather;
        uint64_t reach_us = sim_chance(sim, 300) ? 0 : weather->sync_us + 3 * weather->delay_us;
        mischief->ambushed = sim->latest_actor;
        mischief->due_us = sim->now_us + sim_between(sim, 0, reach_us);
    }
    if (sim->now_us < mischief->due_us)
        return;
    struct sim_member *victim = mischief->ambushed;
    strike(sim, mischief, (victim != NULL ? victim : mischief_pick_member(sim, 500))->node);
    mischief->ambushed = NULL;
    mischief->due_us = sim->now_us + sim_between(sim, 0, mischief->gap_us);
}
