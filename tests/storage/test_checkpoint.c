/* When checkpoints happen, and what they do to the file. */
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "files.h"

#define SMALL_SIZE (64 * HF_KIB)
#define SECOND_US (1000 * HF_US_PER_MS)

static uint64_t checkpoint_index(const struct rig *rig)
{
    return hf_store_checkpoint(rig->store)->position.index;
}

static void reopen_with_size(struct rig *rig, size_t checkpoint_size)
{
    rig->checkpoint_size = checkpoint_size;
    rig_reopen(rig);
}

/* Without moving the clock, so only a checkpoint that is due already can come. */
static void await_a_checkpoint(struct rig *rig)
{
    rig->settled_index = rig->last_index;
    for (rig_poll(rig); checkpoint_index(rig) == 0; rig_poll(rig))
        rig_await_wake(rig);
}

static struct audit audit(struct rig *rig)
{
    rig_close(rig);
    struct audit found = files_audit(rig);
    rig_reopen(rig);
    return found;
}

static void a_checkpoint_keeps_its_position_time_and_group(void **state)
{
    struct rig *rig = *state;
    assert_int_equal(checkpoint_index(rig), 0);
    rig_append(rig, TEXT(""), TEXT("first group"));
    rig_append(rig, TEXT(""), TEXT("second group"));
    rig_checkpoint(rig);
    rig->epoch = 4;
    rig->now_ms = 777777;
    rig_put(rig, "colour", "teal", HF_NO_DEADLINE);
    rig_checkpoint(rig);

    for (int pass = 0; pass < 2; pass++) {
        const struct hf_checkpoint *found = hf_store_checkpoint(rig->store);
        assert_true(hf_position_equal(found->position, (struct hf_position){4, 3}));
        assert_int_equal(found->target_index, 3);
        assert_int_equal(found->time_ms, 777777);
        assert_slice_equal(found->group, TEXT("second group"));
        rig_expect(rig, "colour", "teal");
        rig_reopen(rig);
    }
}

static void unsettled_entries_neither_reach_lmdb_nor_fill_the_store(void **state)
{
    struct rig *rig = *state;
    reopen_with_size(rig, SMALL_SIZE);
    for (uint64_t seed = 1; seed <= 4; seed++) {
        rig_fill(rig, 0, 100, 1000, seed);
        rig_poll_when_quiet(rig);
        assert_false(hf_store_is_full(rig->store));
    }
    assert_int_equal(audit(rig).key_count, 0);
}

static void it_is_full_only_while_a_batch_is_being_written(void **state)
{
    struct rig *rig = *state;
    reopen_with_size(rig, SMALL_SIZE);
    rig_fill(rig, 0, 100, 1000, 1);
    rig->settled_index = 1;
    rig_poll(rig);
    assert_false(hf_store_is_full(rig->store));
    rig_fill(rig, 0, 100, 1000, 2);
    assert_true(hf_store_is_full(rig->store));

    rig_await_wake(rig);
    rig_poll(rig);
    assert_false(hf_store_is_full(rig->store));
    assert_int_equal(checkpoint_index(rig), 1);
    rig_expect_filled(rig, 0, 100, 1000, 2);
}

static void the_active_layer_gets_half_as_much_again_during_a_batch(void **state)
{
    struct rig *rig = *state;
    reopen_with_size(rig, SMALL_SIZE);
    rig_fill(rig, 0, 64, 1000, 1);
    rig->settled_index = 1;
    rig_poll(rig);
    rig_fill(rig, 0, 5, 1000, 2);
    assert_false(hf_store_is_full(rig->store));
    rig_fill(rig, 5, 27, 1000, 2);
    assert_true(hf_store_is_full(rig->store));
}

static void overwrites_of_one_key_start_a_checkpoint(void **state)
{
    struct rig *rig = *state;
    reopen_with_size(rig, SMALL_SIZE);
    for (uint64_t seed = 0; seed < 70; seed++)
        rig_fill(rig, 0, 1, 1000, seed);
    await_a_checkpoint(rig);
    assert_int_equal(checkpoint_index(rig), 70);
}

static void a_head_start_brings_only_the_first_checkpoint_forward(void **state)
{
    struct rig *rig = *state;
    rig->head_start = SMALL_SIZE / 2;
    reopen_with_size(rig, SMALL_SIZE);
    rig_fill(rig, 0, 40, 1000, 1);
    await_a_checkpoint(rig);
    assert_int_equal(checkpoint_index(rig), 1);

    for (uint64_t seed = 2; seed <= 3; seed++) {
        rig_fill(rig, 0, 40, 1000, seed);
        rig->settled_index = rig->last_index;
        rig_poll(rig);
    }
    for (; checkpoint_index(rig) == 1; rig_poll(rig))
        rig_await_wake(rig);
    assert_int_equal(checkpoint_index(rig), 3);
}

static void entries_without_effects_start_a_checkpoint(void **state)
{
    struct rig *rig = *state;
    reopen_with_size(rig, SMALL_SIZE);
    while (rig->last_index < SMALL_SIZE / HF_ENTRY_HEADER_SIZE)
        rig_append(rig, TEXT(""), TEXT(""));
    await_a_checkpoint(rig);
    assert_int_equal(checkpoint_index(rig), rig->last_index);
}

static void a_steady_trickle_is_checkpointed_after_five_minutes(void **state)
{
    struct rig *rig = *state;
    while (rig->last_index < 400) {
        rig->now_us += SECOND_US;
        rig_put(rig, "counter", "1", HF_NO_DEADLINE);
        rig_poll(rig);
    }
    await_a_checkpoint(rig);
    assert_int_equal(checkpoint_index(rig), 301);
}

static void a_new_deadline_rewrites_no_value(void **state)
{
    struct rig *rig = *state;
    rig_fill(rig, 0, 1, 100000, 1);
    rig_checkpoint(rig);
    uint64_t tail = audit(rig).tail;

    struct hf_txn *txn = rig_begin(rig);
    assert_true(hf_txn_set_deadline(txn, 0, TEXT("key:0000000"), 5000));
    rig_commit(rig, txn);
    assert_true(rig->log[1].effects.size < 32);
    rig_checkpoint(rig);
    assert_int_equal(audit(rig).tail, tail);

    struct hf_item item = {0};
    assert_true(hf_txn_peek(rig_begin(rig), 0, TEXT("key:0000000"), &item));
    assert_int_equal(item.deadline_ms, 5000);
    assert_int_equal(item.version.index, 1);
}

static void cleaning_keeps_the_file_level(void **state)
{
    struct rig *rig = *state;
    uint64_t random = 1;
    size_t halfway_size = 0;
    rig_fill(rig, 0, 4000, 500, 1); /* The first half is never written again, so it must move. */
    for (int round = 0; round < 120; round++) {
        rig_fill(rig, hf_prng_between(&random, 2000, 3000), 1000, 500, 1);
        rig_checkpoint(rig);
        if (round == 60)
            halfway_size = files_data_size(rig);
    }
    struct audit found = audit(rig);
    assert_true(found.tail > 25 * found.live_size);
    assert_true(found.tail - found.head < 3 * found.live_size);
    assert_true(files_data_size(rig) < 6 * found.live_size);
    assert_true(files_data_size(rig) < halfway_size * 5 / 4);
    rig_expect_filled(rig, 0, 4000, 500, 1);
}

/* The keys are too many for one small batch to read, and some change behind and ahead of it. */
static void a_lap_of_cleaning_spans_batches_and_survives_a_restart(void **state)
{
    struct rig *rig = *state;
    const size_t key_count = 50000;
    rig_fill(rig, 0, key_count, 8, 1);
    rig_fill(rig, key_count, 1, 4 * HF_MIB, 1);
    rig_checkpoint(rig);
    rig_fill(rig, key_count, 1, 8, 1);
    rig_checkpoint(rig);
    for (int round = 0; round < 2; round++) {
        rig_fill(rig, 0, 1, 8, 1);
        rig_checkpoint(rig);
        assert_int_equal(audit(rig).head, 0);
    }
    for (size_t round = 0; round < 4; round++) {
        rig_fill(rig, round, 1, 8, 1);
        rig_fill(rig, key_count - round, 1, 8, 1);
        rig_checkpoint(rig);
    }
    struct audit found = audit(rig);
    assert_true(found.tail - found.head < 2 * found.live_size + 256 * HF_KIB);
    rig_expect_filled(rig, 0, key_count + 1, 8, 1);
}

static void a_flush_is_one_small_effect_and_its_keys_are_reclaimed_when_idle(void **state)
{
    struct rig *rig = *state;
    rig_fill(rig, 0, 7000, 50, 1);
    rig_checkpoint(rig);
    struct hf_txn *txn = rig_begin(rig);
    hf_txn_flush(txn, 0);
    rig_commit(rig, txn);
    assert_true(rig->log[1].effects.size < 8);
    rig_put(rig, "survivor", "yes", HF_NO_DEADLINE);
    files_await_key_count(rig, 1);
    rig_expect(rig, "survivor", "yes");
    rig_expect(rig, "key:0000000", NULL);
}

static void a_failed_write_stops_the_store_and_loses_nothing(void **state)
{
    struct rig *rig = *state;
    rig_fill(rig, 0, 6000, 500, 1);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){2 * HF_MIB, usual.rlim_max}), 0);
    rig->settled_index = 1;
    rig_poll(rig);
    rig->now_us += 10 * SECOND_US;
    /* A write that is merely cut short passes for a full disk, so then none may even begin. */
    for (int polls = 0; hf_store_poll(rig->store, 1, rig->now_us, NULL) == HF_OK &&
                        !hf_store_room(rig->store).is_short;
         polls++) {
        assert_in_range(polls, 0, 6000);
        usleep(5000);
    }
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max}), 0);
    enum hf_status status;
    while ((status = hf_store_poll(rig->store, 1, rig->now_us, &rig->err)) == HF_OK)
        rig_await_wake(rig);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(status, HF_IO);
    assert_contains(rig->err.message, "write data.mdb");

    assert_in_range(audit(rig).key_count, 1, 5999);
    assert_int_equal(hf_store_checkpoint(rig->store)->target_index, 1);
    rig_checkpoint(rig);
    assert_int_equal(audit(rig).key_count, 6000);
    rig_expect_filled(rig, 0, 6000, 500, 1);
}

static void a_rollback_replays_little_of_a_large_layer(void **state)
{
    struct rig *rig = *state;
    const size_t entry_count = 100;
    const size_t value_size = 100 * HF_KIB;
    for (size_t i = 0; i < entry_count; i++)
        rig_fill(rig, i % 40, 1, value_size, i / 40);
    rig_poll_when_quiet(rig);
    rig_put(rig, "in the next layer", "dropped", HF_NO_DEADLINE);

    const uint64_t kept_index = 80;
    uint64_t applied_index = hf_store_roll_back(rig->store, kept_index);
    assert_in_range(applied_index, kept_index - HF_MIB / value_size - 1, kept_index);
    rig->last_index = kept_index;
    rig_replay(rig, applied_index, kept_index);
    rig_expect_filled(rig, 0, 40, value_size, 1);
    rig_expect(rig, "in the next layer", NULL);

    rig_roll_back(rig, 20);
    rig_checkpoint(rig);
    rig_expect_filled(rig, 0, 20, value_size, 0);
    rig_expect(rig, "key:0000020", NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_rollback_replays_little_of_a_large_layer),
        RIG_TEST(a_checkpoint_keeps_its_position_time_and_group),
        RIG_TEST(unsettled_entries_neither_reach_lmdb_nor_fill_the_store),
        RIG_TEST(it_is_full_only_while_a_batch_is_being_written),
        RIG_TEST(the_active_layer_gets_half_as_much_again_during_a_batch),
        RIG_TEST(a_lap_of_cleaning_spans_batches_and_survives_a_restart),
        RIG_TEST(overwrites_of_one_key_start_a_checkpoint),
        RIG_TEST(a_head_start_brings_only_the_first_checkpoint_forward),
        RIG_TEST(entries_without_effects_start_a_checkpoint),
        RIG_TEST(a_steady_trickle_is_checkpointed_after_five_minutes),
        RIG_TEST(a_new_deadline_rewrites_no_value),
        RIG_TEST(cleaning_keeps_the_file_level),
        RIG_TEST(a_flush_is_one_small_effect_and_its_keys_are_reclaimed_when_idle),
        RIG_TEST(a_failed_write_stops_the_store_and_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
