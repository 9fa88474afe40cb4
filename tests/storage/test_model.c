/* Random histories, compared with a plain reference. HOLDFAST_SEED=N runs that seed alone. The
 * checkpointer runs freely meanwhile, so reads meet batches at every stage. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/parse.h"
#include "base/random.h"
#include "files.h"
#include "model.h"

struct world {
    struct rig *rig;
    struct model model;
    uint64_t random;
    bool cleaned; /* Whether blocks were ever seen to have been cleaned. */
};

static void settle_some(struct world *world)
{
    struct rig *rig = world->rig;
    rig->settled_index = hf_prng_between(&world->random, rig->settled_index, rig->last_index);
}

static void roll_back_some(struct world *world)
{
    struct rig *rig = world->rig;
    uint64_t kept = hf_prng_between(&world->random, rig->settled_index, rig->last_index);
    rig_roll_back(rig, kept);
    model_rewind(&world->model, kept);
}

static void restart(struct world *world)
{
    rig_close(world->rig);
    world->cleaned |= files_audit(world->rig).head > 0;
    rig_reopen(world->rig);
}

/* A new member takes a copy and the rest of the log, and carries on in the old one's place. */
static void move_to_a_copy(struct world *world)
{
    struct rig *rig = world->rig;
    struct hf_buffer copy = {0};
    uint64_t index = rig_make_copy(rig, &copy);
    if (index > 0) {
        struct rig *other = rig_create(rig->checkpoint_size);
        assert_int_equal(rig_receive(other, hf_buffer_view(&copy)), HF_COPY_DONE);
        assert_int_equal(hf_store_checkpoint(other->store)->position.index, index);
        rig_close(rig);
        char *old_path = rig->path;
        rig->path = other->path;
        other->path = old_path;
        rig_destroy(other);
        rig_reopen(rig);
    }
    hf_buffer_free(&copy);
}

static void disturb(struct world *world)
{
    switch (hf_prng_between(&world->random, 0, 11)) {
    case 0: restart(world); break;
    case 1: move_to_a_copy(world); break;
    case 2: rig_checkpoint(world->rig); break;
    case 3: model_sweep(&world->model, world->rig); break;
    case 4:
    case 5: roll_back_some(world); break;
    case 6:
    case 7: rig_poll_when_quiet(world->rig); break;
    default: settle_some(world);
    }
}

static void prefetch_some(struct world *world)
{
    struct hf_wish wishes[HF_WISH_LIMIT];
    size_t count = hf_prng_between(&world->random, 0, HF_WISH_LIMIT);
    for (unsigned i = 0; i < count; i++) {
        size_t key = hf_prng_between(&world->random, 0, world->model.key_count - 1);
        wishes[i] = (struct hf_wish){world->model.keys[key], i % MODEL_DATABASE_COUNT, i % 2 == 0};
    }
    hf_store_prefetch(world->rig->store, wishes, count);
}

/* Returns whether it came to cleaning. */
static bool run_history(uint64_t seed, size_t key_count, size_t step_count, size_t call_limit)
{
    print_message("seed %" PRIu64 "\n", seed);
    struct world world = {.rig = rig_create(call_limit * 8 * HF_KIB), .random = ~seed};
    model_init(&world.model, seed, key_count);
    for (size_t step = 1; step <= step_count; step++) {
        world.rig->now_ms += hf_prng_between(&world.random, 0, 2);
        prefetch_some(&world);
        model_transact(&world.model, world.rig, hf_prng_between(&world.random, 1, call_limit));
        rig_poll(world.rig);
        if (hf_prng_between(&world.random, 0, step_count / 100) == 0)
            disturb(&world);
        if (step % (step_count / 10) == 0)
            model_check(&world.model, world.rig);
    }
    rig_checkpoint(world.rig);
    restart(&world);
    model_check_file(&world.model, world.rig);
    model_check(&world.model, world.rig);
    model_free(&world.model);
    rig_destroy(world.rig);
    return world.cleaned;
}

static bool run_seeds(uint64_t seed_count, size_t key_count, size_t step_count, size_t call_limit)
{
    const char *chosen = getenv("HOLDFAST_SEED");
    uint64_t first = 1;
    if (chosen != NULL) {
        assert_true(hf_parse_u64(TEXT(chosen), &first));
        seed_count = 1;
    }
    bool cleaned = false;
    for (uint64_t i = 0; i < seed_count; i++)
        cleaned |= run_history(first + i, key_count, step_count, call_limit);
    return cleaned;
}

static void few_keys_changed_often(void **state)
{
    (void)state;
    assert_true(run_seeds(3, 40, 3000, 8));
}

static void enough_keys_for_many_runs_and_transactions(void **state)
{
    (void)state;
    run_seeds(1, 4000, 100, 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_keys_changed_often),
        cmocka_unit_test(enough_keys_for_many_runs_and_transactions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
