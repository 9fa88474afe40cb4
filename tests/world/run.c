#include "run.h"

#include <inttypes.h>

#include "base/memory.h"
#include "client.h"
#include "faults.h"
#include "history.h"
#include "members.h"
#include "operator.h"
#include "watch.h"
#include "workers.h"

/* Faults that are under way run their course, for 3 s at most, within this. */
#define RECOVERY_US (10 * SECONDS)
#define LOOK_EVERY_US (5 * MS)

enum {
    WORKERS_ONE_IN = 4 /* Seeds. */
};

static struct plan choose_plan(void)
{
    static const size_t sizes[] = {1, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4, 5};
    /* One draw to a statement, because C leaves the order of an initializer's open. */
    struct plan plan = {0};
    plan.founder_count = sizes[between(0, HF_COUNT_OF(sizes) - 1)];
    plan.async = one_in(3);
    plan.manual_failover = one_in(12);
    plan.max_lag_ms = spread(20, 1000);
    plan.request_timeout_ms = spread(100, 2000);
    plan.checkpoint_kib = one_in(4) ? 256 : 64;
    plan.retention_kib = one_in(4) ? 1024 : 0;
    plan.min_copies = plan.founder_count > 1 && one_in(plan.founder_count == 2 ? 3 : 8) ? 2 : 1;
    plan.max_data_kib = one_in(8) ? spread(8, 32) : 0;
    plan.weather.latency_us = spread(40, 5 * MS);
    plan.weather.late_one_in = one_in(2) ? spread(20, 1000) : 0;
    plan.weather.window = one_in(8) ? 4 * HF_KIB : HF_MIB;
    plan.sync_us = spread(100, 12 * MS);
    plan.client_count = between(2, 6);
    plan.list_count = between(1, LIST_COUNT);
    plan.think_us = spread(40 * MS, 320 * MS);
    plan.ballast_one_in = spread(1, 64);
    plan.faults = faults_choose();
    plan.fault_gap_us = spread(150 * MS, 800 * MS);
    plan.strike_one_in = spread(4, 64);
    plan.faults_until_us = between(1200 * MS, 3 * SECONDS);
    return plan;
}

static void ring(void *rung)
{
    *(bool *)rung = true;
}

static void run_for(uint64_t duration_us)
{
    bool rung = false;
    struct timer alarm = {.fire = ring, .context = &rung};
    timer_set(&alarm, os.now_us + duration_us);
    while (!rung)
        os_step();
}

static void be_patient(const struct world *world, const char *complaint, const char *detail)
{
    if (os.now_us > world->plan.faults_until_us + RECOVERY_US)
        os_fail("%" PRIu64 " s after the faults ended, %s%s", RECOVERY_US / SECONDS, complaint,
                detail);
    run_for(LOOK_EVERY_US);
}

/* A founder that is removed before it has any log looks like a stranger, so nobody tells it to
 * exit. It refuses its clients until the operator gets round to it. */
static void shut_down_untold(struct world *world)
{
    if (os.now_us < world->plan.faults_until_us + RECOVERY_US / 2)
        return;
    FOR_EACH_MEMBER (member, world) {
        if (member->standing == STANDING_GONE && member->inside != NULL &&
            hf_member_view(member->inside)->group->id == 0)
            member_crash(member, 0);
    }
}

static const struct contents *recover(struct world *world)
{
    struct client *probes[MACHINE_LIMIT] = {0};
    FOR_EACH_MEMBER (member, world) {
        if (belongs(member))
            probes[member->machine.number] = client_start_probe(member);
    }
    for (size_t i = 0; i < MACHINE_LIMIT; i++) {
        while (probes[i] != NULL && !client_has_succeeded(probes[i]))
            be_patient(world, "no write has succeeded through member ", host_name(i));
    }
    while (!clients_are_idle(world)) {
        shut_down_untold(world);
        be_patient(world, "a client still waits", "");
    }
    while (!workers_are_done(world)) {
        shut_down_untold(world);
        be_patient(world, "an order is yet to be delivered", "");
    }
    const struct contents *final;
    while ((final = watch_final_contents(world)) == NULL)
        be_patient(world, "some member lacks its seat or part of the log", "");
    return final;
}

void run_prepare(void)
{
    machines_capture_stderr();
}

struct totals run_seed(uint64_t seed, FILE *trace)
{
    os_begin(seed, trace);
    struct world *world = hf_alloc(sizeof(*world));
    world->plan = choose_plan();
    world->history = history_create(world);
    network_init(world->plan.weather);
    for (size_t i = 0; i < world->plan.founder_count; i++)
        member_create(world);
    FOR_EACH_MEMBER (member, world)
        member_start(member);
    clients_start(world);
    if (seed % WORKERS_ONE_IN == 0)
        workers_start(world);
    faults_begin(world);
    operator_start(world);
    while (os.now_us < world->plan.faults_until_us)
        run_for(world->plan.faults_until_us - os.now_us);
    faults_end(world);
    history_judge(world->history, recover(world));

    os.totals.of[TALLY_SEEDS] = 1;
    os.totals.of[TALLY_SIMULATED_MS] = os.now_us / MS;
    os_end();
    return os.totals;
}
