#include "chaos.h"

#include "checks.h"
#include "mischief.h"
#include "recovery.h"
#include "trace.h"

#define TROUBLE_US (10 * SECOND)

struct load {
    uint64_t gap_us; /* The longest between two requests. */
    uint64_t due_us;
};

#define PICK(prng, ...)                                                                            \
    ((const uint64_t[]){__VA_ARGS__})[hf_prng_between(                                             \
        (prng), 0, HF_COUNT_OF(((const uint64_t[]){__VA_ARGS__})) - 1)]

/* Separate statements, because C leaves the order within an initializer open. */
static void draw_options(uint64_t *prng, struct sim_options *options)
{
    options->size = PICK(prng, 1, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 5, 5, 5);
    options->reshapes = PICK(prng, false, true);
    options->failover =
        PICK(prng, 0, 0, 0, 0, 0, 0, 0, 1) ? HF_FAILOVER_MANUAL : HF_FAILOVER_AUTOMATIC;
    options->mode = (enum hf_mode)PICK(prng, HF_MODE_SYNC, HF_MODE_SYNC, HF_MODE_ASYNC);
    options->max_lag_us = PICK(prng, 20 * MS, 200 * MS, SECOND);

    struct sim_weather *weather = &options->weather;
    weather->delay_us = PICK(prng, 200, 2 * MS, 10 * MS, 40 * MS);
    weather->loss_chance = PICK(prng, 0, 0, 10, 50, 200);
    weather->repeat_chance = PICK(prng, 0, 0, 20, 200);
    weather->late_chance = PICK(prng, 0, 0, 10, 100);
    weather->sync_us = PICK(prng, 200, 2 * MS, 20 * MS, 80 * MS);
    weather->run_limit = PICK(prng, 1, 4, 64);
    weather->checkpoint_chance = PICK(prng, 0, 50, 500);
    weather->retained_entries = PICK(prng, 0, 10, 1000);
    weather->extra_tick_chance = PICK(prng, 0, 0, 500);
}

static void send_request(struct sim *sim, struct load *load)
{
    struct sim_member *member = mischief_pick_member(sim, 950);
    enum sim_operation operation = (enum sim_operation)PICK(
        &sim->prng, SIM_WRITE, SIM_WRITE, SIM_WRITE, SIM_READ, SIM_READ, SIM_READ_BY_ROUND);
    uint64_t key = sim_between(sim, 0, SIM_KEY_COUNT - 1);
    client_send(sim, member, operation, (struct sim_write){key, ++sim->last_value});
    load->due_us = sim->now_us + sim_between(sim, 0, load->gap_us);
}

static void make_trouble(struct sim *sim, struct load *load)
{
    struct mischief mischief;
    mischief_plan(sim, &mischief);
    SIM_FOR_EACH (member, sim)
        member->boot_due_us = sim_between(sim, 0, 100 * MS);
    while (sim->now_us < TROUBLE_US) {
        sim_step(sim, hf_min(mischief.due_us, load->due_us));
        mischief_continue(sim, &mischief);
        if (sim->now_us >= load->due_us)
            send_request(sim, load);
    }
}

struct sim_totals chaos_run(uint64_t seed, FILE *trace_out, void (*fail)(const char *message))
{
    struct sim_options options = {.seed = seed, .trace = trace_out, .fail = fail};
    uint64_t prng = ~seed;
    draw_options(&prng, &options);
    struct load load = {.gap_us = PICK(&prng, 4 * MS, 20 * MS, 20 * MS, 100 * MS, SECOND)};

    struct sim *sim = sim_create(&options);
    trace_options(sim);
    make_trouble(sim, &load);
    if (sim_chance(sim, 700))
        check_quorum_recovers(sim);
    check_everyone_recovers(sim);
    struct sim_totals totals = sim->totals;
    sim_free(sim);
    return totals;
}
