/* Loading a copy by way of the log. */
#include "base/bytes.h"
#include "rig.h"
#include "server/storage/collection.h"
#include "server/storage/copy_format.h"
#include "server/storage/restore.h"

enum {
    MEMBER_COUNT = 2500, /* More than a step loads. */
    DEADLINE_MS = 5000,
};

struct pair {
    struct rig *source;
    struct rig *target;
    struct hf_buffer copy;
};

static void add_set(struct rig *rig, unsigned database, const char *key)
{
    struct hf_txn *txn = rig_begin(rig);
    struct hf_collection set;
    assert_true(hf_collection_open(&set, txn, database, TEXT(key), HF_TYPE_SET));
    set.deadline_ms = DEADLINE_MS;
    for (uint32_t i = 0; i < MEMBER_COUNT; i++)
        hf_collection_put(&set, (struct hf_element){.name = hf_slice_of(&i, sizeof(i))});
    hf_collection_close(&set);
    rig_commit(rig, txn);
}

static void put_setting(struct rig *rig, const char *key)
{
    struct hf_txn *txn = rig_begin(rig);
    hf_txn_put(txn, HF_SHELF_SETTINGS, TEXT(key), TEXT("value"), HF_NO_DEADLINE);
    rig_commit(rig, txn);
}

static bool has_setting(struct rig *rig, const char *key)
{
    return hf_txn_peek(rig_begin(rig), HF_SHELF_SETTINGS, TEXT(key), &(struct hf_item){0});
}

static int set_up(void **state)
{
    struct pair *pair = test_calloc(1, sizeof(*pair));
    pair->source = rig_create(HF_GIB);
    pair->target = rig_create(HF_GIB);
    pair->source->now_ms = pair->target->now_ms = 0;
    rig_fill(pair->source, 0, 30, 50000, 1);
    add_set(pair->source, 0, "first");
    add_set(pair->source, HF_SHELF_QUEUES, "second");
    put_setting(pair->source, "theirs");
    put_setting(pair->target, "ours");
    rig_checkpoint(pair->source);
    rig_make_copy(pair->source, &pair->copy);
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

static struct hf_slice frame_at(const struct pair *pair, uint64_t offset)
{
    const char *head = hf_buffer_data(&pair->copy) + offset;
    return hf_slice_of(head, HF_COPY_FRAME_HEAD_SIZE + hf_load_u32(head));
}

static enum hf_status begin(struct pair *pair, uint64_t id)
{
    struct hf_restore_plan plan = {id, .format = HF_COPY_FORMAT,
                                   .summary = frame_at(pair, HF_COPY_HEADER_SIZE)};
    struct hf_txn *txn = rig_begin(pair->target);
    enum hf_status status = hf_restore_begin(txn, &plan, &pair->target->err);
    if (status == HF_OK)
        rig_commit(pair->target, txn);
    return status;
}

/* HF_NOT_FOUND once it is done. */
static enum hf_status step(struct pair *pair, uint64_t id)
{
    struct hf_txn *txn = rig_begin(pair->target);
    struct hf_restore restore;
    assert_true(hf_restore_find(txn, id, &restore));
    assert_int_equal(hf_restore_is_unfinished(txn), !restore.is_done);
    if (restore.is_done)
        return HF_NOT_FOUND;
    enum hf_status status =
        hf_restore_load(txn, frame_at(pair, restore.offset), 0, &pair->target->err);
    if (status == HF_OK)
        rig_commit(pair->target, txn);
    return status;
}

static void expect_whole(struct pair *pair)
{
    struct rig *target = pair->target;
    rig_expect_filled(target, 0, 30, 50000, 1);
    assert_int_equal(hf_store_data_size(target->store), hf_store_data_size(pair->source->store));
    assert_true(has_setting(target, "theirs"));
    assert_false(has_setting(target, "ours"));
    assert_int_equal(hf_txn_count(rig_begin(target), HF_SHELF_ANSWERS), 1);

    struct hf_collection set;
    assert_true(hf_collection_open(&set, rig_begin(target), 0, TEXT("first"), HF_TYPE_SET));
    assert_int_equal(set.deadline_ms, DEADLINE_MS);
    for (uint32_t i = 0; i < MEMBER_COUNT; i++)
        assert_true(hf_collection_get(&set, hf_slice_of(&i, sizeof(i)), NULL));
    hf_collection_close(&set);
}

static void a_member_that_is_refilled_after_any_step_can_take_the_next(void **state)
{
    struct pair *pair = *state;
    assert_ok(begin(pair, 7));
    size_t step_count = 0;
    for (enum hf_status status = HF_OK; status != HF_NOT_FOUND; step_count++) {
        struct rig *heir = rig_create(HF_GIB);
        struct hf_buffer copy = {0};
        rig_checkpoint(pair->target);
        for (uint64_t index = rig_make_copy(pair->target, &copy); heir->last_index < index;)
            rig_append(heir, TEXT(""), TEXT("")); /* Its log goes on from the copy's end. */
        assert_int_equal(rig_receive(heir, hf_buffer_view(&copy)), HF_COPY_DONE);
        hf_buffer_free(&copy);
        heir->now_ms = 0;
        assert_int_equal(has_setting(heir, "ours"), hf_restore_is_unfinished(rig_begin(heir)));
        rig_destroy(pair->target);
        pair->target = heir;
        status = step(pair, 7);
        assert_true(status == HF_OK || status == HF_NOT_FOUND);
    }
    assert_in_range(step_count, 6, 8);
    expect_whole(pair);
}

static void a_summary_too_large_to_keep_is_refused(void **state)
{
    struct pair *pair = *state;
    struct hf_summary summary;
    hf_summary_init(&summary);
    memset(hf_buffer_reserve(&summary.group, HF_VALUE_LIMIT), 0, HF_VALUE_LIMIT);
    hf_buffer_commit(&summary.group, HF_VALUE_LIMIT);
    struct hf_buffer contents = {0};
    hf_summary_put(&contents, &summary);
    hf_buffer_truncate(&pair->copy, HF_COPY_HEADER_SIZE);
    hf_put_u32(&pair->copy, (uint32_t)hf_buffer_size(&contents));
    hf_put_u64(&pair->copy, hf_copy_checksum(hf_buffer_view(&contents), 0));
    hf_buffer_append(&pair->copy, hf_buffer_view(&contents));
    assert_int_equal(begin(pair, 1), HF_INCOMPATIBLE);
    assert_contains(pair->target->err.message, "summary is malformed");
    hf_buffer_free(&contents);
    hf_summary_free(&summary);
}

static void append_frame(struct pair *pair, struct hf_buffer *contents, uint64_t *checksum)
{
    *checksum = hf_copy_checksum(hf_buffer_view(contents), *checksum);
    hf_put_u32(&pair->copy, (uint32_t)hf_buffer_size(contents));
    hf_put_u64(&pair->copy, *checksum);
    hf_buffer_append(&pair->copy, hf_buffer_view(contents));
    hf_buffer_free(contents);
}

/* Begins anew on a copy whose first items are those two roots, and loads them. */
static enum hf_status load_roots(struct pair *pair, struct hf_root first, struct hf_root second)
{
    struct hf_summary summary;
    hf_summary_init(&summary);
    struct hf_buffer contents = {0};
    uint64_t checksum = 0;
    hf_buffer_truncate(&pair->copy, HF_COPY_HEADER_SIZE);
    hf_summary_put(&contents, &summary);
    append_frame(pair, &contents, &checksum);
    for (size_t i = 0; i < 2; i++) {
        struct hf_stored_key key_room;
        char root_room[HF_ROOT_SIZE];
        struct hf_row row = {.key = i == 0 ? TEXT("a") : TEXT("b"),
                             .value = hf_root_encode(root_room, i == 0 ? first : second),
                             .shape = {HF_TYPE_SET, .is_spread = true}};
        row.stored = hf_stored_key_make(&key_room, 0, row.key);
        hf_copy_put_item(&contents, &row);
    }
    append_frame(pair, &contents, &checksum);
    assert_ok(begin(pair, 1));
    return step(pair, 1);
}

static void two_collections_of_one_generation_are_refused(void **state)
{
    struct pair *pair = *state;
    for (uint64_t counts = 0; counts < 4; counts++) {
        struct hf_root first = {HF_FIRST_ELEMENT_GENERATION + 1, .count = counts / 2};
        struct hf_root second = {HF_FIRST_ELEMENT_GENERATION + 1, .count = counts % 2};
        assert_int_equal(load_roots(pair, first, second), HF_INVALID);
        second.generation++;
        assert_ok(load_roots(pair, first, second));
    }
}

static void beginning_again_discards_what_was_loaded(void **state)
{
    struct pair *pair = *state;
    assert_ok(begin(pair, 1));
    for (int i = 0; i < 3; i++)
        assert_ok(step(pair, 1));
    assert_ok(begin(pair, 2));
    assert_false(hf_restore_find(rig_begin(pair->target), 1, &(struct hf_restore){0}));
    while (step(pair, 2) == HF_OK)
        rig_checkpoint(pair->target);
    expect_whole(pair);

    /* A copy counts every collection's elements, so it would find any that were left over. */
    add_set(pair->target, 0, "third");
    rig_checkpoint(pair->target);
    struct hf_buffer copy = {0};
    rig_make_copy(pair->target, &copy);
    hf_buffer_free(&copy);
    assert_int_equal(begin(pair, 3), HF_INVALID);
    assert_contains(pair->target->err.message, "not empty");
}

static void a_copy_that_ends_early_is_never_finished(void **state)
{
    struct pair *pair = *state;
    uint64_t offset = HF_COPY_HEADER_SIZE + frame_at(pair, HF_COPY_HEADER_SIZE).size;
    struct hf_slice frame = frame_at(pair, offset);
    uint64_t checksum = hf_copy_checksum(TEXT(""), hf_load_u64(frame.data + sizeof(uint32_t)));
    hf_buffer_truncate(&pair->copy, offset + frame.size);
    hf_put_u32(&pair->copy, 0);
    hf_put_u64(&pair->copy, checksum);

    assert_ok(begin(pair, 1));
    assert_ok(step(pair, 1));
    assert_int_equal(step(pair, 1), HF_INVALID);
    assert_true(hf_restore_is_unfinished(rig_begin(pair->target)));
}

static void a_frame_that_was_damaged_on_the_way_is_refused(void **state)
{
    struct pair *pair = *state;
    hf_buffer_data(&pair->copy)[HF_MIB / 2] ^= 1;
    assert_ok(begin(pair, 1));
    assert_int_equal(step(pair, 1), HF_INVALID);
    assert_int_equal(hf_store_data_size(pair->target->store), 0);
}

#define PAIR_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PAIR_TEST(a_member_that_is_refilled_after_any_step_can_take_the_next),
        PAIR_TEST(a_summary_too_large_to_keep_is_refused),
        PAIR_TEST(two_collections_of_one_generation_are_refused),
        PAIR_TEST(beginning_again_discards_what_was_loaded),
        PAIR_TEST(a_copy_that_ends_early_is_never_finished),
        PAIR_TEST(a_frame_that_was_damaged_on_the_way_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
