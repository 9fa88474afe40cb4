/* Files that were damaged, or written by a newer release, while the store was closed. */
#include "files.h"
#include "server/storage/record.h"

#define KEY "key:0000250-victim"
#define VALUE "a value that occurs nowhere else"
#define GROUP "a group that occurs nowhere else"

static void prepare(struct rig *rig)
{
    rig_append(rig, TEXT(""), TEXT(GROUP));
    rig_fill(rig, 0, 500, 1000, 1);
    rig_put(rig, KEY, VALUE, HF_NO_DEADLINE);
    rig_checkpoint(rig);
    rig_close(rig);
}

/* The key is neither served nor called missing, and the member is told to stop. */
static void expect_damage_on_read(struct rig *rig)
{
    rig_reopen(rig);
    struct hf_txn *txn = rig_begin(rig);
    struct hf_item item;
    assert_false(hf_txn_get(txn, 0, TEXT(KEY), &item));
    assert_int_equal(hf_txn_status(txn, &rig->err), HF_CORRUPT);
    assert_contains(rig->err.message, "data.mdb is damaged");
    hf_txn_undo(txn);
    assert_int_equal(hf_txn_status(txn, NULL), HF_CORRUPT);
    assert_int_equal(hf_store_poll(rig->store, 0, 0, NULL), HF_CORRUPT);
    rig_close(rig);
}

static void a_flipped_bit_in_a_value_is_caught(void **state)
{
    struct rig *rig = *state;
    prepare(rig);
    files_flip_bit(rig, VALUE, 5);
    expect_damage_on_read(rig);
}

static void a_flipped_bit_in_a_key_is_not_taken_for_absence(void **state)
{
    (void)state;
    /* One makes the key sort too early, and one too late. */
    const size_t offsets[] = {4, 0};
    for (size_t i = 0; i < HF_COUNT_OF(offsets); i++) {
        struct rig *rig = rig_create(HF_GIB);
        prepare(rig);
        files_flip_bit(rig, KEY, offsets[i]);
        expect_damage_on_read(rig);
        rig_destroy(rig);
    }
}

static void a_flipped_bit_in_any_field_of_a_key_record_is_caught(void **state)
{
    struct rig *rig = *state;
    prepare(rig);
    for (size_t at = 0; at < HF_KEY_RECORD_SIZE; at += 2) {
        files_flip_bit(rig, KEY, strlen(KEY) + at);
        /* A peek reads no block, where the bytes after the key were changed too. */
        rig_reopen(rig);
        struct hf_txn *txn = rig_begin(rig);
        struct hf_item item;
        assert_false(hf_txn_peek(txn, 0, TEXT(KEY), &item));
        assert_int_equal(hf_txn_status(txn, NULL), HF_CORRUPT);
        rig_close(rig);
        files_flip_bit(rig, KEY, strlen(KEY) + at);
    }
    rig_reopen(rig);
    rig_expect(rig, KEY, VALUE);
}

static void damage_is_not_copied(void **state)
{
    struct rig *rig = *state;
    prepare(rig);
    files_flip_bit(rig, VALUE, 0);
    rig_reopen(rig);
    hf_store_copy_begin(rig->store);
    struct hf_copy_file file;
    enum hf_copy_state outcome;
    while ((outcome = hf_store_copy_poll(rig->store, &file, &rig->err)) == HF_COPY_BUSY)
        rig_await_wake(rig);
    assert_int_equal(outcome, HF_COPY_FAILED);
    assert_contains(rig->err.message, "a value fails its checksum");
    assert_contains(hf_store_finding(rig->store)->message, "a value fails its checksum");
}

static void cleaning_gives_no_damaged_value_a_fresh_checksum(void **state)
{
    struct rig *rig = *state;
    prepare(rig);
    files_flip_bit(rig, VALUE, 0);
    rig->checkpoint_size = 64 * HF_KIB;
    rig_reopen(rig);
    enum hf_status status = HF_OK;
    while (status == HF_OK) {
        assert_true(rig->last_index < 20);
        rig_fill(rig, 0, 500, 1000, 2);
        while ((status = hf_store_poll(rig->store, rig->last_index, 0, &rig->err)) == HF_OK &&
               hf_store_checkpoint(rig->store)->position.index < rig->last_index)
            rig_await_wake(rig);
    }
    assert_int_equal(status, HF_CORRUPT);
    expect_damage_on_read(rig);
}

/* A lap rests after 256 keys that need no moving. Those in the oldest stretch come after them. */
static void a_damaged_key_does_not_lead_cleaning_past_sound_ones(void **state)
{
    struct rig *rig = *state;
    rig_fill(rig, 300, 700, 8, 1);
    rig_fill(rig, 1000, 1, HF_MIB, 1);
    rig_checkpoint(rig);
    rig_fill(rig, 0, 300, 8, 1);
    rig_fill(rig, 1000, 1, 8, 1);
    rig_checkpoint(rig);
    rig_close(rig);
    files_flip_bit(rig, "key:0000256", 0); /* It now sorts after all others. */

    rig->checkpoint_size = HF_KIB;
    rig_reopen(rig);
    rig_fill(rig, 1000, 1, HF_KIB, 1);
    enum hf_status status;
    while ((status = hf_store_poll(rig->store, rig->last_index, 0, &rig->err)) == HF_OK &&
           hf_store_checkpoint(rig->store)->position.index < rig->last_index)
        rig_await_wake(rig);
    rig_reopen(rig);
    rig_expect_filled(rig, 600, 400, 8, 1);
    assert_int_equal(status, HF_CORRUPT);
}

static void damaged_state_is_refused_at_open(void **state)
{
    struct rig *rig = *state;
    prepare(rig);
    files_flip_bit(rig, GROUP, 3);
    assert_int_equal(rig_try_open(rig), HF_CORRUPT);
    assert_contains(rig->err.message, rig->path);
    assert_contains(rig->err.message, "its state fails its checksum");
}

static void a_truncated_file_is_refused_at_open(void **state)
{
    struct rig *rig = *state;
    prepare(rig);
    const size_t sizes[] = {files_data_size(rig) * 3 / 4, 8192, 100, 0};
    for (size_t i = 0; i < HF_COUNT_OF(sizes); i++) {
        files_resize(rig, "data.mdb", sizes[i]);
        assert_int_equal(rig_try_open(rig), HF_CORRUPT);
        assert_contains(rig->err.message, "data.mdb is damaged");
    }
}

static void a_newer_format_is_refused_at_open(void **state)
{
    struct rig *rig = *state;
    prepare(rig);
    files_set_format(rig, 5);
    assert_int_equal(rig_try_open(rig), HF_INCOMPATIBLE);
    assert_contains(rig->err.message, "has format 5");
}

static void leftovers_of_a_crash_are_removed_at_open(void **state)
{
    struct rig *rig = *state;
    prepare(rig);
    files_resize(rig, "incoming.mdb", 5000);
    files_resize(rig, "incoming.mdb-lock", 100);
    files_resize(rig, "outgoing.copy", 0);
    rig_reopen(rig);
    assert_int_equal(files_count(rig), 2);
    rig_expect(rig, KEY, VALUE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_flipped_bit_in_a_value_is_caught),
        cmocka_unit_test(a_flipped_bit_in_a_key_is_not_taken_for_absence),
        RIG_TEST(a_flipped_bit_in_any_field_of_a_key_record_is_caught),
        RIG_TEST(damage_is_not_copied),
        RIG_TEST(cleaning_gives_no_damaged_value_a_fresh_checksum),
        RIG_TEST(a_damaged_key_does_not_lead_cleaning_past_sound_ones),
        RIG_TEST(damaged_state_is_refused_at_open),
        RIG_TEST(a_truncated_file_is_refused_at_open),
        RIG_TEST(a_newer_format_is_refused_at_open),
        RIG_TEST(leftovers_of_a_crash_are_removed_at_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
