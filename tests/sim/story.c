#include "story.h"

#include <stdlib.h>

#define PATIENCE_US (5 * SECOND)

static void fail_story(const char *message)
{
    fail_msg("%s", message);
}

int story_end(void **state)
{
    sim_free(*state);
    *state = NULL;
    return 0;
}

struct sim *story_begin_empty(void **state, size_t size, enum hf_mode mode, uint64_t seed)
{
    story_end(state);
    *state = sim_create(&(struct sim_options){
        .seed = seed,
        .size = size,
        .mode = mode,
        .max_lag_us = STORY_MAX_LAG_US,
        .weather = sim_fair_weather(),
        .trace = getenv("HOLDFAST_SIM_TRACE") != NULL ? stdout : NULL,
        .fail = fail_story,
    });
    return *state;
}

struct sim *story_begin(void **state, size_t size, enum hf_mode mode, uint64_t seed)
{
    struct sim *sim = story_begin_empty(state, size, mode, seed);
    SIM_FOR_EACH (member, sim)
        sim_start(sim, member->node);
    sim_run_for(sim, sim_between(sim, SECOND, 2 * SECOND));
    sim_settle(sim);
    assert_int_equal(sim_primary(sim)->node, NODE_A);
    return sim;
}

enum sim_node sim_run_until_primary(struct sim *sim, uint64_t epoch)
{
    uint64_t deadline_us = sim->now_us + PATIENCE_US;
    while (sim_primary(sim) == NULL || sim_primary(sim)->view->epoch <= epoch) {
        if (!sim_step(sim, deadline_us))
            sim_fail(sim, "no new primary serves");
    }
    return sim_primary(sim)->node;
}

void sim_settle(struct sim *sim)
{
    uint64_t deadline_us = sim->now_us + PATIENCE_US;
    while (!sim_is_settled(sim)) {
        if (!sim_step(sim, deadline_us))
            sim_fail(sim, "the group does not settle");
    }
}

uint64_t sim_stop_and_wait(struct sim *sim, enum sim_node node)
{
    uint64_t began_us = sim->now_us;
    sim_stop(sim, node, NEVER);
    while (sim->members[node].replica != NULL) {
        if (!sim_step(sim, began_us + PATIENCE_US))
            sim_fail(sim, "%s does not exit", sim->members[node].id.text);
    }
    return sim->now_us - began_us;
}

enum sim_outcome sim_await(struct sim *sim, const struct sim_request *request)
{
    uint64_t deadline_us = sim->now_us + PATIENCE_US;
    while (request->outcome == SIM_PENDING && sim_step(sim, deadline_us))
        continue;
    return request->outcome;
}

enum sim_outcome sim_put(struct sim *sim, enum sim_node node, uint64_t key, uint64_t value)
{
    return sim_await(
        sim, client_send(sim, &sim->members[node], SIM_WRITE, (struct sim_write){key, value}));
}

enum sim_outcome sim_get(struct sim *sim, enum sim_node node, uint64_t key, uint64_t *value)
{
    const struct sim_request *request =
        client_send(sim, &sim->members[node], SIM_READ, (struct sim_write){.key = key});
    enum sim_outcome outcome = sim_await(sim, request);
    *value = request->write.value;
    return outcome;
}

void sim_keep_writing(struct sim *sim, enum sim_node node, uint64_t duration_us)
{
    for (uint64_t until_us = sim->now_us + duration_us; sim->now_us < until_us;) {
        assert_int_equal(sim_put(sim, node, 0, sim->now_us), SIM_DONE);
        sim_run_for(sim, 3 * MS);
    }
}

uint64_t sim_value(struct sim *sim, enum sim_node node, uint64_t key)
{
    const struct sim_member *member = &sim->members[node];
    return history_value(
        history_at(member->disk.current.last, member->view->commit_index)->writes[key]);
}
