/* A store whose LMDB map fills. Full disks are the system tests' part. */
#include <unistd.h>

#include "rig.h"
#include "server/storage/collection.h"

enum {
    VALUE_SIZE = 10000,
    KEYS_PER_STEP = 20,
    POLL_LIMIT = 6000
};

static void reopen_with_map(struct rig *rig, size_t map_size)
{
    rig->map_size = map_size;
    rig->reserve_size = HF_MIB;
    rig_reopen(rig);
}

/* The gauge moves without a wake. */
static void await_shortage(struct rig *rig, bool wanted)
{
    for (int polls = 0; hf_store_room(rig->store).is_short != wanted; polls++) {
        assert_in_range(polls, 0, POLL_LIMIT);
        usleep(5000);
        rig_poll(rig);
    }
}

static void shortage_is_noticed_in_time_and_ends_with_a_flush(void **state)
{
    struct rig *rig = *state;
    reopen_with_map(rig, 8 * HF_MIB);
    size_t count = 0;
    for (; !hf_store_room(rig->store).is_short; count += KEYS_PER_STEP) {
        rig_fill(rig, count, KEYS_PER_STEP, VALUE_SIZE, 1);
        rig_checkpoint(rig);
    }
    assert_in_range(count * VALUE_SIZE, 5 * HF_MIB, 7 * HF_MIB + HF_MIB / 2);
    rig_expect_filled(rig, 0, count, VALUE_SIZE, 1);

    struct hf_txn *txn = rig_begin(rig);
    hf_txn_flush(txn, 0);
    rig_commit(rig, txn);
    rig_checkpoint(rig);
    await_shortage(rig, false);
    rig_fill(rig, 0, count / 2, VALUE_SIZE, 2);
    rig_checkpoint(rig);
    rig_expect_filled(rig, 0, count / 2, VALUE_SIZE, 2);
}

static void batch_that_does_not_fit_waits_and_is_not_written_twice(void **state)
{
    struct rig *rig = *state;
    const size_t count = 1000;
    reopen_with_map(rig, 8 * HF_MIB);
    rig_fill(rig, 0, count, VALUE_SIZE, 1);
    rig->settled_index = rig->last_index;
    rig_poll_when_quiet(rig);
    await_shortage(rig, true);
    assert_int_equal(hf_store_checkpoint(rig->store)->position.index, 0);
    rig_expect_filled(rig, 0, count, VALUE_SIZE, 1);

    /* Room for the values once, but not for the first transaction's again. */
    reopen_with_map(rig, 12 * HF_MIB);
    assert_int_equal(hf_store_checkpoint(rig->store)->target_index, rig->last_index);
    rig_checkpoint(rig);
    rig_expect_filled(rig, 0, count, VALUE_SIZE, 1);
}

static void elements_need_as_much_room_in_a_copy_as_keys_do(void **state)
{
    struct rig *rig = *state;
    const uint32_t count = 1000;
    struct hf_txn *txn = rig_begin(rig);
    for (uint32_t i = 0; i < count; i++)
        hf_txn_put(txn, 0, hf_slice_of(&i, sizeof(i)), TEXT(""), HF_NO_DEADLINE);
    rig_commit(rig, txn);
    uint64_t room_to_send = hf_store_room_to_send(rig->store);
    uint64_t room_to_refill = hf_store_room_to_refill(rig->store);

    txn = rig_begin(rig);
    hf_txn_flush(txn, 0);
    struct hf_collection set;
    hf_collection_begin(&set, txn, 0, TEXT("set"), HF_TYPE_SET);
    for (uint32_t i = 0; i < count; i++)
        hf_collection_put(&set, (struct hf_element){.name = hf_slice_of(&i, sizeof(i))});
    hf_collection_close(&set);
    rig_commit(rig, txn);
    assert_true(hf_store_room_to_send(rig->store) >= room_to_send);
    assert_true(hf_store_room_to_refill(rig->store) >= room_to_refill);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(shortage_is_noticed_in_time_and_ends_with_a_flush),
        RIG_TEST(batch_that_does_not_fit_waits_and_is_not_written_twice),
        RIG_TEST(elements_need_as_much_room_in_a_copy_as_keys_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
