#include "recovery.h"

#include "branch.h"
#include "checks.h"
#include "faults.h"
#include "mischief.h"
#include "operator.h"
#include "trace.h"

#define RECOVERY_LIMIT_US (4 * SECOND) /* Of which late messages may take the first second. */

enum {
    ATTEMPT_LIMIT = 6
};

struct recovery {
    bool faulty[SIM_NODE_LIMIT];
    uint64_t limit_us;
};

/* Nobody is told, and packets that are on their way still arrive. */
static void end_trouble(struct sim *sim)
{
    sim->options.weather = sim_fair_weather();
    SIM_FOR_EACH (member, sim) {
        if (member->replica != NULL && member->view->stopping)
            sim_crash(sim, member->node, 0);
        member->paused_until_us = hf_min(member->paused_until_us, sim->now_us);
        member->disk_stalled_until_us = member->disk_short_until_us = 0;
        member->clock.wall_error_ms = 0;
        SIM_FOR_EACH (peer, sim)
            member->links[peer->node].blocked_until_us = 0;
        sim_start(sim, member->node);
    }
}

static bool answers(struct sim *sim, enum sim_operation operation, uint64_t deadline_us)
{
    while (sim_primary(sim) == NULL) {
        if (!sim_step(sim, deadline_us))
            return false;
    }
    const struct sim_request *request =
        client_send(sim, sim_primary(sim), operation, (struct sim_write){0, ++sim->last_value});
    while (request->outcome == SIM_PENDING && sim_step(sim, deadline_us))
        continue;
    return request->outcome == SIM_DONE;
}

static bool serves(struct sim *sim, uint64_t deadline_us)
{
    while (!answers(sim, SIM_WRITE, deadline_us) || !answers(sim, SIM_READ_BY_ROUND, deadline_us)) {
        if (!sim_step(sim, deadline_us))
            return false;
    }
    return true;
}

static bool settles(struct sim *sim, uint64_t deadline_us)
{
    while (!sim_is_settled(sim)) {
        if (!sim_step(sim, deadline_us))
            return false;
    }
    if (sim_primary(sim)->disk.synced.last != sim_primary(sim)->branch->committed)
        sim_fail(sim, "the group settled on a log that lacks committed entries");
    trace(sim, NULL, "SETTLED at " POSITION_FORMAT, POSITION_OF(checks_committed(sim)));
    return true;
}

static bool is_more_complete(const struct sim_entry *a, const struct sim_entry *b)
{
    if (fork_of(a)->id != fork_of(b)->id)
        return hf_fork_is_newer(fork_of(a), fork_of(b));
    return epoch_of(a) != epoch_of(b) ? epoch_of(a) > epoch_of(b) : index_of(a) > index_of(b);
}

/* Whom an operator would choose; NULL if nobody is fit. */
static struct sim_member *most_complete(struct sim *sim, const struct recovery *recovery,
                                        bool must_vote)
{
    struct sim_member *best = NULL;
    SIM_FOR_EACH (member, sim) {
        const struct sim_entry *last = member->disk.current.last;
        if (recovery->faulty[member->node] || last->group == NULL ||
            hf_group_find(last->group, &member->id) == NULL ||
            (must_vote &&
             hf_group_seat(last->group, &member->id, member->disk.incarnation) == NULL))
            continue;
        if (best == NULL || is_more_complete(last, best->disk.current.last))
            best = member;
    }
    return best;
}

/* Under manual failover: some log appoints a member that is gone, or that another log does not. */
static bool lacks_appointee(struct sim *sim, const struct recovery *recovery)
{
    const struct sim_entry *committed = checks_committed(sim);
    SIM_FOR_EACH (member, sim) {
        struct sim_entry *last = member->disk.current.last;
        if (!history_includes(last, committed) || last->group == NULL ||
            last->group->failover == HF_FAILOVER_AUTOMATIC)
            continue;
        const struct sim_member *appointee = sim_member_named(sim, &last->group->appointed);
        const struct hf_group *own = appointee->disk.current.last->group;
        if (recovery->faulty[appointee->node] || own == NULL ||
            !hf_id_equal(&own->appointed, &appointee->id) ||
            hf_group_seat(last->group, &appointee->id, appointee->disk.incarnation) == NULL ||
            hf_group_seat(own, &appointee->id, appointee->disk.incarnation) == NULL)
            return true;
    }
    return false;
}

/* Returns false if the group is past help: no quorum is well, and either faults go on or the only
 * copies left are those of newcomers that their own logs do not list yet. */
static bool call_operator(struct sim *sim, const struct recovery *recovery, const char *failure)
{
    static const bool nobody[SIM_NODE_LIMIT] = {0};
    if (sim_can_spare(sim, recovery->faulty)) {
        if (!lacks_appointee(sim, recovery))
            sim_fail(sim, "%s", failure);
        sim_order_to_stand(sim, most_complete(sim, recovery, true)->node);
        return true;
    }
    if (checks_committed(sim) == sim->origin)
        sim_fail(sim, "%s", failure);
    const struct sim_member *survivor = most_complete(sim, recovery, false);
    if (survivor == NULL || memcmp(recovery->faulty, nobody, sizeof(nobody)) != 0)
        return false;
    sim_force(sim, survivor->node);
    return true;
}

/* After a handover that came to nothing, the next is put off. */
static bool witness_bides_its_time(struct sim *sim)
{
    const struct sim_member *primary = sim_primary(sim);
    return primary != NULL && primary->said.handed_over_epoch != 0 &&
           hf_group_find(primary->view->group, &primary->id)->kind == HF_SEAT_WITNESS;
}

/* Of two histories that do not make way for each other, this operator keeps the newer. */
static bool empty_the_disowners(struct sim *sim)
{
    bool has_emptied = false;
    SIM_FOR_EACH (member, sim) {
        if (branch_is_disowned(branch_newest(sim), member)) {
            sim_wipe(sim, member->node, 0);
            has_emptied = true;
        }
    }
    return has_emptied;
}

static bool expect(struct sim *sim, const struct recovery *recovery,
                   bool (*happens)(struct sim *sim, uint64_t deadline_us), const char *failure)
{
    for (size_t attempt = 1; !happens(sim, sim->now_us + recovery->limit_us); attempt++) {
        if (attempt == ATTEMPT_LIMIT)
            sim_fail(sim, "%s, even with an operator's help", failure);
        if (empty_the_disowners(sim) || (happens == settles && witness_bides_its_time(sim)))
            continue;
        if (!call_operator(sim, recovery, failure))
            return false;
    }
    return true;
}

static void keep_faulty(struct sim *sim, enum sim_node node, struct recovery *recovery)
{
    if (sim_chance(sim, 200) && !sim->has_been_manual) {
        sim_stall_disk(sim, node, NEVER);
        recovery->limit_us = RECOVERY_LIMIT_US + HF_STALL_US;
        return;
    }
    if (sim_chance(sim, 200))
        sim_crash(sim, node, NEVER);
    uint64_t inward_chance = 500 * sim_between(sim, 0, 2);
    uint64_t outward_chance = 500 * sim_between(sim, 0, 2);
    SIM_FOR_EACH (peer, sim) {
        if (peer->node != node && sim_chance(sim, inward_chance))
            sim_block(sim, peer->node, node, NEVER);
        if (peer->node != node && sim_chance(sim, outward_chance))
            sim_block(sim, node, peer->node, NEVER);
    }
}

/* A quorum that is well must serve, whatever the rest can or cannot hear. */
void check_quorum_recovers(struct sim *sim)
{
    struct recovery recovery = {.limit_us = RECOVERY_LIMIT_US};
    for (size_t count = 0; count < sim->size / 2; count++)
        recovery.faulty[mischief_pick_member(sim, 300)->node] = true;
    if (!sim_can_spare(sim, recovery.faulty))
        return;
    trace(sim, NULL, "THE FAULTS END FOR A QUORUM");
    end_trouble(sim);
    SIM_FOR_EACH (member, sim) {
        if (recovery.faulty[member->node])
            keep_faulty(sim, member->node, &recovery);
    }
    expect(sim, &recovery, serves, "a healthy quorum did not serve in time");
}

/* It settles first with no requests, which might otherwise nudge it past a forgotten retry. */
void check_everyone_recovers(struct sim *sim)
{
    const struct recovery recovery = {.limit_us = RECOVERY_LIMIT_US};
    trace(sim, NULL, "THE FAULTS END");
    end_trouble(sim);
    if (expect(sim, &recovery, settles, "the group did not settle after the faults had ended") &&
        expect(sim, &recovery, serves, "a healthy group did not serve in time"))
        expect(sim, &recovery, settles, "the group did not settle again");
}
