/* Making copies and taking them in, sound or not. */
#include <signal.h>
#include <sys/resource.h>

#include "base/bytes.h"
#include "files.h"
#include "server/storage/copy_format.h"

enum {
    VERSION_AT = 8,
    END_FRAME_SIZE = 12
};

struct pair {
    struct rig *source;
    struct rig *target; /* Has one key in LMDB and one in its overlay. */
    struct hf_buffer copy;
};

static int set_up(void **state)
{
    struct pair *pair = test_calloc(1, sizeof(*pair));
    pair->source = rig_create(HF_GIB);
    pair->target = rig_create(HF_GIB);
    rig_append(pair->source, TEXT(""), TEXT("the group"));
    rig_put(pair->source, "theirs", "1", 9000);
    rig_put(pair->source, "also theirs", "2", HF_NO_DEADLINE);
    rig_put(pair->target, "on disk", "1", HF_NO_DEADLINE);
    rig_checkpoint(pair->target);
    rig_put(pair->target, "in memory", "2", HF_NO_DEADLINE);
    *state = pair;
    return 0;
}

static int tear_down(void **state)
{
    struct pair *pair = *state;
    rig_destroy(pair->source);
    rig_destroy(pair->target);
    hf_buffer_free(&pair->copy);
    test_free(pair);
    return 0;
}

static struct hf_slice make_copy(struct pair *pair)
{
    rig_checkpoint(pair->source);
    hf_buffer_clear(&pair->copy);
    assert_int_equal(rig_make_copy(pair->source, &pair->copy), pair->source->last_index);
    struct hf_slice copy = hf_buffer_view(&pair->copy);
    HF_ASSERT(copy.data != NULL);
    return copy;
}

static void expect_untouched(struct rig *target)
{
    rig_expect(target, "on disk", "1");
    rig_expect(target, "in memory", "2");
    rig_expect(target, "theirs", NULL);
}

static void expect_refused(struct rig *target, struct hf_slice copy, const char *reason)
{
    assert_int_equal(rig_receive(target, copy), HF_COPY_FAILED);
    assert_contains(target->err.message, reason);
    assert_int_equal(files_count(target), 2);
    expect_untouched(target);
}

static void a_copy_replaces_everything_and_the_store_goes_on(void **state)
{
    struct pair *pair = *state;
    struct rig *target = pair->target;
    rig_fill(pair->source, 0, 200, 100000, 1); /* More than the receiver queues. */
    struct hf_slice copy = make_copy(pair);
    assert_int_equal(files_count(pair->source), 2);

    /* A batch of the old data is under way when the copy begins to arrive. */
    target->settled_index = target->last_index;
    rig_poll_when_quiet(target);
    assert_int_equal(rig_receive(target, copy), HF_COPY_DONE);
    const struct hf_checkpoint *found = hf_store_checkpoint(target->store);
    assert_int_equal(found->position.index, 4);
    assert_int_equal(found->target_index, 4);
    assert_slice_equal(found->group, TEXT("the group"));
    rig_expect(target, "in memory", NULL);

    target->last_index = found->position.index;
    rig_put(target, "later", "3", HF_NO_DEADLINE);
    rig_checkpoint(target);
    rig_close(target);
    assert_int_equal(files_audit(target).key_count, 203);
    rig_reopen(target);
    rig_expect(target, "on disk", NULL);
    rig_expect(target, "later", "3");
    rig_expect_filled(target, 0, 200, 100000, 1);
}

static void a_copy_made_under_writes_is_one_whole_checkpoint(void **state)
{
    struct pair *pair = *state;
    struct rig *source = pair->source;
    const size_t key_count = 5000;
    source->checkpoint_size = 64 * HF_KIB;
    rig_reopen(source);

    /* Entry n sets every key from seed n, and each starts a batch as soon as it can. */
    rig_fill(source, 0, key_count, 100, source->last_index + 1);
    source->settled_index = source->last_index;
    rig_poll(source);
    hf_store_copy_begin(source->store);
    for (int i = 0; i < 4; i++) {
        rig_fill(source, 0, key_count, 100, source->last_index + 1);
        source->settled_index = source->last_index;
        for (rig_poll(source); hf_store_is_full(source->store); rig_poll(source))
            rig_await_wake(source);
    }
    uint64_t index = rig_await_copy(source, &pair->copy);
    assert_int_equal(index, 4);
    assert_int_equal(rig_receive(pair->target, hf_buffer_view(&pair->copy)), HF_COPY_DONE);
    rig_expect_filled(pair->target, 0, key_count, 100, index);
}

static void a_copy_carries_no_garbage(void **state)
{
    struct pair *pair = *state;
    rig_fill(pair->source, 0, 5000, 100, 1);
    struct hf_txn *txn = rig_begin(pair->source);
    hf_txn_flush(txn, 0);
    rig_commit(pair->source, txn);
    rig_put(pair->source, "only", "this", HF_NO_DEADLINE);
    assert_true(make_copy(pair).size < 2 * HF_KIB); /* The summary takes most of it. */
}

static void a_flipped_bit_anywhere_is_refused(void **state)
{
    struct pair *pair = *state;
    struct hf_slice copy = make_copy(pair);
    char *bytes = hf_buffer_data(&pair->copy);
    for (size_t at = 0; at < copy.size; at += 3) {
        char sound = bytes[at];
        bytes[at] = (char)(sound ^ 1 << at % 8);
        expect_refused(pair->target, copy, "the copy");
        bytes[at] = sound;
    }
    assert_int_equal(rig_receive(pair->target, copy), HF_COPY_DONE);
}

static void a_copy_of_the_wrong_length_is_refused(void **state)
{
    struct pair *pair = *state;
    struct hf_slice copy = make_copy(pair);
    const size_t sizes[] = {0, 5, copy.size / 2, copy.size - END_FRAME_SIZE, copy.size - 1};
    for (size_t i = 0; i < HF_COUNT_OF(sizes); i++)
        expect_refused(pair->target, hf_slice_of(copy.data, sizes[i]), "ends too soon");
    hf_put_u8(&pair->copy, 0);
    expect_refused(pair->target, hf_buffer_view(&pair->copy), "bytes follow its end");
}

/* Ends the copy after its summary and that item, if any, with the right checksums. */
static struct hf_slice replace_items(struct pair *pair, const struct hf_row *item)
{
    struct hf_reader head = {.rest = hf_slice_skip(make_copy(pair), HF_COPY_HEADER_SIZE)};
    size_t summary_size = hf_take_u32(&head);
    uint64_t checksum = hf_take_u64(&head);
    hf_buffer_truncate(&pair->copy, HF_COPY_HEADER_SIZE + HF_COPY_FRAME_HEAD_SIZE + summary_size);
    struct hf_buffer frame = {0};
    if (item != NULL)
        hf_copy_put_item(&frame, item);
    for (bool is_last = false; !is_last; hf_buffer_free(&frame)) {
        is_last = hf_buffer_size(&frame) == 0;
        checksum = hf_copy_checksum(hf_buffer_view(&frame), checksum);
        hf_put_u32(&pair->copy, (uint32_t)hf_buffer_size(&frame));
        hf_put_u64(&pair->copy, checksum);
        hf_buffer_append(&pair->copy, hf_buffer_view(&frame));
    }
    return hf_buffer_view(&pair->copy);
}

static void keys_that_disagree_with_the_summary_are_refused(void **state)
{
    struct pair *pair = *state;
    expect_refused(pair->target, replace_items(pair, NULL), "wrong number of keys");
    struct hf_stored_key room;
    struct hf_row stray = {.key = TEXT("k"), .stored = hf_stored_key_make(&room, 99, TEXT("k"))};
    expect_refused(pair->target, replace_items(pair, &stray), "belongs to no database");
}

static void a_store_keeps_the_older_format_until_it_needs_the_newer(void **state)
{
    /* What the release before this one reads: four numbers for each of 26 databases and shelves. */
    const size_t summary_size = 32 + 4 + strlen("the group") + 1 + (size_t)26 * 32;
    struct pair *pair = *state;
    struct hf_slice copy = make_copy(pair);
    assert_int_equal(hf_load_u32(copy.data + VERSION_AT), 3);
    assert_int_equal(hf_load_u32(copy.data + HF_COPY_HEADER_SIZE), summary_size);

    struct hf_txn *txn = rig_begin(pair->source);
    hf_txn_put(txn, HF_SHELF_LIMITS, TEXT("brief"), TEXT("1"), HF_NO_DEADLINE);
    hf_txn_delete(txn, HF_SHELF_LIMITS, TEXT("brief"));
    rig_commit(pair->source, txn);
    copy = make_copy(pair);
    assert_int_equal(hf_load_u32(copy.data + VERSION_AT), 4);
    assert_int_equal(rig_receive(pair->target, copy), HF_COPY_DONE);
    assert_int_equal(hf_store_summary(pair->target->store)->format, 4);
}

static void a_newer_format_is_refused(void **state)
{
    struct pair *pair = *state;
    struct hf_slice copy = make_copy(pair);
    hf_store_u32(hf_buffer_data(&pair->copy) + VERSION_AT, 5);
    expect_refused(pair->target, copy, "has format 5");
}

static void a_copy_that_the_store_overtakes_is_refused(void **state)
{
    struct pair *pair = *state;
    struct rig *target = pair->target;
    struct hf_slice copy = make_copy(pair);
    hf_store_receive_begin(target->store, copy.size);
    hf_store_receive(target->store, hf_slice_of(copy.data, copy.size - 1));

    rig_put(target, "third", "3", HF_NO_DEADLINE);
    target->settled_index = target->last_index;
    rig_poll_when_quiet(target);
    hf_store_receive(target->store, hf_slice_skip(copy, copy.size - 1));
    enum hf_copy_state outcome;
    while ((outcome = hf_store_receive_poll(target->store, &target->err)) == HF_COPY_BUSY)
        rig_await_wake(target);
    assert_int_equal(outcome, HF_COPY_FAILED);
    assert_contains(target->err.message, "no newer than");
    expect_untouched(target);
}

static void copies_may_be_abandoned_or_begun_again(void **state)
{
    struct pair *pair = *state;
    struct rig *target = pair->target;
    struct hf_slice copy = make_copy(pair);
    for (size_t i = 0; i < 6; i++) {
        hf_store_receive_begin(target->store, copy.size);
        hf_store_receive(target->store, hf_slice_of(copy.data, copy.size * i / 6));
        if (i % 2 == 0) {
            hf_store_receive_abandon(target->store);
            assert_int_equal(hf_store_receive_poll(target->store, NULL), HF_COPY_IDLE);
        }
        expect_untouched(target);
    }
    assert_int_equal(rig_receive(target, copy), HF_COPY_DONE);
    rig_expect(target, "theirs", "1");
}

static void closing_ends_copies_in_both_directions(void **state)
{
    struct pair *pair = *state;
    struct hf_slice copy = make_copy(pair);
    hf_store_copy_begin(pair->target->store);
    hf_store_receive_begin(pair->target->store, copy.size);
    hf_store_receive(pair->target->store, hf_slice_of(copy.data, copy.size / 2));
    rig_close(pair->target);
    assert_int_equal(files_count(pair->target), 2);
    rig_reopen(pair->target);
    expect_untouched(pair->target);
}

static void a_disk_that_fails_under_a_copy_stops_the_store(void **state)
{
    struct pair *pair = *state;
    struct rig *target = pair->target;
    rig_fill(pair->source, 0, 6000, 500, 1);
    struct hf_slice copy = make_copy(pair);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max}), 0);

    hf_store_receive_begin(target->store, copy.size);
    hf_store_receive(target->store, copy);
    enum hf_copy_state outcome;
    while ((outcome = hf_store_receive_poll(target->store, NULL)) == HF_COPY_BUSY)
        rig_await_wake(target);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(outcome, HF_COPY_FAILED);
    assert_int_equal(hf_store_poll(target->store, 0, target->now_us, NULL), HF_IO);
}

#define PAIR_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PAIR_TEST(a_copy_replaces_everything_and_the_store_goes_on),
        PAIR_TEST(a_copy_made_under_writes_is_one_whole_checkpoint),
        PAIR_TEST(a_copy_carries_no_garbage),
        PAIR_TEST(a_flipped_bit_anywhere_is_refused),
        PAIR_TEST(a_copy_of_the_wrong_length_is_refused),
        PAIR_TEST(keys_that_disagree_with_the_summary_are_refused),
        PAIR_TEST(a_store_keeps_the_older_format_until_it_needs_the_newer),
        PAIR_TEST(a_newer_format_is_refused),
        PAIR_TEST(a_copy_that_the_store_overtakes_is_refused),
        PAIR_TEST(copies_may_be_abandoned_or_begun_again),
        PAIR_TEST(a_disk_that_fails_under_a_copy_stops_the_store),
        PAIR_TEST(closing_ends_copies_in_both_directions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
