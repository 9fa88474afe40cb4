/* A child process works on the store and is killed with SIGKILL; the parent recovers it. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "files.h"
#include "model.h"

enum {
    KEY_COUNT = 2500,
    WANTED_HALF_WRITTEN = 6,
    ROUND_LIMIT = 200
};

/* The child opens the store, replays the log, runs `work` and waits for its end. The parent, whose
 * store is closed and which so has no other thread, kills it `delay_us` after `work` began. */
static void kill_during(struct rig *rig, void (*work)(struct rig *, struct hf_slice),
                        struct hf_slice argument, uint64_t delay_us)
{
    int ready[2];
    char byte = 0;
    rig_close(rig);
    assert_int_equal(pipe(ready), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        /* A failed assertion must end the child, not return into its copy of the test runner. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        rig_reopen(rig);
        assert_int_equal(write(ready[1], &byte, 1), 1);
        work(rig, argument);
        for (;;)
            pause();
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 1);
    close(ready[0]);
    usleep((useconds_t)delay_us);
    assert_int_equal(kill(child, SIGKILL), 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void checkpoint(struct rig *rig, struct hf_slice unused)
{
    (void)unused;
    rig_checkpoint(rig);
}

static void write_more(struct model *model, struct rig *rig)
{
    for (int i = 0; i < 4; i++) {
        rig->now_ms += 10;
        model_transact(model, rig, KEY_COUNT);
    }
}

static bool is_half_written(const struct rig *rig)
{
    const struct hf_checkpoint *found = hf_store_checkpoint(rig->store);
    return found->target_index > found->position.index;
}

static uint64_t time_a_checkpoint_us(struct rig *rig)
{
    uint64_t start_us = hf_clock_us();
    rig_checkpoint(rig);
    return hf_clock_us() - start_us;
}

/* Each round adds entries, so the batch after a crash ends beyond the one that was interrupted. */
static void recovers_from_kills_during_checkpoints(void **state)
{
    struct rig *rig = *state;
    struct model model;
    model_init(&model, 7, KEY_COUNT);
    write_more(&model, rig);
    uint64_t span_us = time_a_checkpoint_us(rig);

    size_t half_written = 0;
    for (int round = 0; half_written < WANTED_HALF_WRITTEN; round++) {
        assert_true(round < ROUND_LIMIT);
        model.flushes = round % 3 == 2;
        write_more(&model, rig);
        kill_during(rig, checkpoint, HF_LITERAL(""), hf_prng_between(&model.random, 0, span_us));
        files_audit(rig);
        rig_reopen(rig);
        model_check(&model, rig);

        /* Aim the next kill by how this one fell, for machines differ in speed. */
        if (is_half_written(rig))
            half_written++;
        else if (hf_store_checkpoint(rig->store)->position.index == rig->last_index)
            span_us = span_us * 2 / 3;
        else
            span_us = span_us * 3 / 2;
    }
    model_check_file(&model, rig);
    model_check(&model, rig);
    model_free(&model);
}

/* Leaves a batch of several entries half written. Returns the seed of the values. */
static uint64_t interrupt_a_batch(struct rig *rig, size_t key_count)
{
    rig_fill(rig, 0, key_count, 20, 0);
    uint64_t delay_us = time_a_checkpoint_us(rig) / 2;
    for (uint64_t seed = 1;; seed++) {
        assert_true(seed < ROUND_LIMIT);
        rig_fill(rig, key_count / 2, key_count / 2, 20, seed);
        rig_fill(rig, 0, key_count / 2, 20, seed);
        kill_during(rig, checkpoint, HF_LITERAL(""), delay_us);
        rig_reopen(rig);
        if (is_half_written(rig))
            return seed;
        bool finished = hf_store_checkpoint(rig->store)->position.index == rig->last_index;
        delay_us = finished ? delay_us * 2 / 3 : delay_us * 3 / 2;
    }
}

static void nothing_is_checkpointed_or_copied_short_of_the_target(void **state)
{
    struct rig *rig = *state;
    const size_t key_count = 12000;
    uint64_t seed = interrupt_a_batch(rig, key_count);
    rig_close(rig);
    rig->checkpoint_size = 64 * HF_KIB;
    assert_ok(rig_try_open(rig));
    struct hf_checkpoint found = *hf_store_checkpoint(rig->store);
    assert_int_equal(found.target_index, rig->last_index);

    /* The layer is large, quiet and settled. It would be full if it were being written. */
    rig->settled_index = rig->last_index;
    hf_store_copy_begin(rig->store);
    rig_replay(rig, found.position.index, rig->last_index - 1);
    rig_poll_when_quiet(rig);
    rig_replay(rig, rig->last_index - 1, rig->last_index);
    assert_false(hf_store_is_full(rig->store));

    struct hf_buffer copy = {0};
    assert_int_equal(rig_await_copy(rig, &copy), rig->last_index);
    struct rig *other = rig_create(HF_GIB);
    assert_int_equal(rig_receive(other, hf_buffer_view(&copy)), HF_COPY_DONE);
    rig_expect_filled(other, 0, key_count, 20, seed);
    rig_destroy(other);
    hf_buffer_free(&copy);
}

static void receive(struct rig *rig, struct hf_slice copy)
{
    assert_int_equal(rig_receive(rig, copy), HF_COPY_DONE);
}

static void a_kill_while_receiving_leaves_the_old_data_or_the_new(void **state)
{
    struct rig *source = *state;
    struct hf_buffer copy = {0};
    rig_fill(source, 0, 2500, 1000, 1);
    rig_fill(source, 2500, 2500, 1000, 1);
    rig_checkpoint(source);
    rig_make_copy(source, &copy);
    rig_close(source);

    struct rig *rig = rig_create(HF_GIB);
    rig_put(rig, "old", "data", HF_NO_DEADLINE);
    rig_checkpoint(rig);
    for (uint64_t delay_us = 100;; delay_us = delay_us * 3 / 2) {
        kill_during(rig, receive, hf_buffer_view(&copy), delay_us);
        assert_ok(rig_try_open(rig));
        assert_int_equal(files_count(rig), 2);
        if (hf_store_checkpoint(rig->store)->position.index == source->last_index)
            break;
        rig_expect(rig, "old", "data");
        assert_int_equal(hf_txn_count(rig_begin(rig), 0), 1);
    }
    rig_expect(rig, "old", NULL);
    rig_expect_filled(rig, 0, 5000, 1000, 1);
    rig_destroy(rig);
    hf_buffer_free(&copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(recovers_from_kills_during_checkpoints),
        RIG_TEST(nothing_is_checkpointed_or_copied_short_of_the_target),
        RIG_TEST(a_kill_while_receiving_leaves_the_old_data_or_the_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
