/* The vocabulary of story tests. A broken promise or a wait that runs out fails the test, and the
 * message names the seed. HOLDFAST_SIM_TRACE=1 prints the run. */
#pragma once

#include "checks.h"
#include "faults.h"
#include "member.h"
#include "operator.h"
#include "tests/support/test.h"

/* Each ends the group that *state holds, if any. The first leaves every member down; after the
 * second, A is primary and the others follow. */
struct sim *story_begin_empty(void **state, size_t size, enum hf_mode mode, uint64_t seed);
struct sim *story_begin(void **state, size_t size, enum hf_mode mode, uint64_t seed);
int story_end(void **state);

#define story(function) cmocka_unit_test_teardown(function, story_end)

enum {
    STORY_SEED_COUNT = 50 /* For a story whose outcome depends on timing. */
};

#define STORY_MAX_LAG_US (50 * MS)

/* Returns the primary once one serves in an epoch after `epoch`. */
enum sim_node sim_run_until_primary(struct sim *sim, uint64_t epoch);
void sim_settle(struct sim *sim);

/* Stops a member cleanly, for good. Returns how long it took to exit. */
uint64_t sim_stop_and_wait(struct sim *sim, enum sim_node node);

enum sim_outcome sim_await(struct sim *sim, const struct sim_request *request);
enum sim_outcome sim_put(struct sim *sim, enum sim_node node, uint64_t key, uint64_t value);
enum sim_outcome sim_get(struct sim *sim, enum sim_node node, uint64_t key, uint64_t *value);

/* Writes key 0 every few milliseconds for so long, and expects each write to succeed. */
void sim_keep_writing(struct sim *sim, enum sim_node node, uint64_t duration_us);

/* The value in what that member knows to be committed. */
uint64_t sim_value(struct sim *sim, enum sim_node node, uint64_t key);

static inline const struct hf_replica_view *sim_view(const struct sim *sim, enum sim_node node)
{
    return sim->members[node].view;
}
