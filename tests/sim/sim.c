#include "sim.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "branch.h"
#include "checks.h"
#include "member.h"
#include "network.h"

struct sim_weather sim_fair_weather(void)
{
    return (struct sim_weather){
        .delay_us = 500, .sync_us = 2 * MS, .run_limit = 64, .retained_entries = 1000};
}

struct hf_address sim_address(unsigned port)
{
    char text[sizeof("127.0.0.1:65535")];
    snprintf(text, sizeof(text), "127.0.0.1:%u", (uint16_t)port);
    struct hf_address address;
    HF_ASSERT(hf_address_parse(hf_slice_of_text(text), &address, NULL) == HF_OK);
    return address;
}

struct sim_member *sim_add_machine(struct sim *sim)
{
    HF_ASSERT(sim->size < SIM_NODE_LIMIT);
    struct sim_member *member = &sim->members[sim->size];
    member_init(sim, member, (enum sim_node)sim->size++);
    return member;
}

struct sim *sim_create(const struct sim_options *options)
{
    HF_ASSERT(options->size >= 1);
    struct sim *sim = hf_alloc(sizeof(*sim));
    sim->options = *options;
    sim->prng = options->seed;
    sim->origin = history_origin(&sim->arena);
    sim->network = network_create();
    sim->checks = checks_create();
    branch_begin(sim, sim->origin, sim->origin);
    sim->founding.mode = options->mode;
    sim->founding.failover = options->failover;
    while (sim->size < options->size) {
        const struct sim_member *member = sim_add_machine(sim);
        sim->founding.seats[sim->founding.seat_count++] = (struct hf_seat){
            .member = member->id, .address = sim_address(SIM_FIRST_PORT + member->node)};
    }
    return sim;
}

void sim_free(struct sim *sim)
{
    if (sim == NULL)
        return;
    SIM_FOR_EACH (member, sim)
        member_free(member);
    checks_free(sim->checks);
    network_free(sim->network);
    hf_arena_free(&sim->arena);
    free(sim);
}

bool sim_step(struct sim *sim, uint64_t until_us)
{
    /* Packets win ties, so a member that wakes meets its requests before its timers. */
    uint64_t due_us = network_due_us(sim->network);
    struct sim_member *first = NULL;
    SIM_FOR_EACH (member, sim) {
        uint64_t member_us = member_due_us(member);
        if (member_us < due_us) {
            due_us = member_us;
            first = member;
        }
    }
    sim->now_us = hf_max(sim->now_us, hf_min(due_us, until_us));
    sim->totals.simulated_us = sim->now_us;
    if (due_us > until_us)
        return false;
    if (first == NULL)
        network_deliver(sim);
    else
        member_run(sim, first);
    return true;
}

void sim_run_for(struct sim *sim, uint64_t duration_us)
{
    uint64_t until_us = sim->now_us + duration_us;
    while (sim_step(sim, until_us))
        continue;
}

static bool is_newer(const struct sim_member *a, const struct sim_member *b)
{
    return a->branch != b->branch ? hf_fork_is_newer(&a->branch->fork, &b->branch->fork)
                                  : a->view->epoch > b->view->epoch;
}

struct sim_member *sim_primary(struct sim *sim)
{
    struct sim_member *primary = NULL;
    SIM_FOR_EACH (member, sim) {
        if (member->replica != NULL && member->view->serving &&
            (primary == NULL || is_newer(member, primary)))
            primary = member;
    }
    return primary;
}

static bool is_seat_settled(struct sim *sim, const struct sim_member *primary,
                            const struct hf_seat *seat)
{
    const struct sim_member *member = sim_member_named(sim, &seat->member);
    const struct sim_entry *last = primary->disk.current.last;
    bool should_lead = last->group->failover == HF_FAILOVER_AUTOMATIC &&
                       seat->kind == HF_SEAT_VOTER &&
                       hf_group_find(last->group, &primary->id)->kind == HF_SEAT_WITNESS;
    return member->replica != NULL && member->disk.synced.last == last &&
           member->view->epoch == primary->view->epoch &&
           hf_id_equal(&member->view->primary, &primary->id) &&
           member->view->commit_index == index_of(last) && !should_lead &&
           seat->incarnation == (seat->kind == HF_SEAT_NON_VOTING ? 0 : member->disk.incarnation);
}

bool sim_is_settled(struct sim *sim)
{
    const struct sim_member *primary = sim_primary(sim);
    if (primary == NULL || primary->view->changing || primary->view->handing_over)
        return false;
    const struct sim_entry *last = primary->disk.current.last;
    const struct hf_group *group = last->group;
    for (size_t place = 0; place < group->seat_count; place++) {
        if (!is_seat_settled(sim, primary, &group->seats[place]))
            return false;
    }
    if (hf_group_voter_count(group) == 2 && (group->degraded || hf_id_is_empty(&group->tie_break) ||
                                             hf_id_equal(&group->tie_break, &primary->id)))
        return false;
    return primary->view->everywhere_index == index_of(last);
}

struct sim_member *sim_member_named(struct sim *sim, const struct hf_id *id)
{
    SIM_FOR_EACH (member, sim) {
        if (hf_id_equal(&member->id, id))
            return member;
    }
    return NULL;
}

void sim_fail(const struct sim *sim, const char *format, ...)
{
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);

    char message[sizeof(reason) + 64];
    snprintf(message, sizeof(message), "seed %" PRIu64 ", at %.6f s: %s", sim->options.seed,
             (double)sim->now_us / SECOND, reason);
    sim->options.fail(message);
    abort();
}
