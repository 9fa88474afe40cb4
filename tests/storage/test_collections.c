/* What spread collections cost, that their space comes back, and that damage to them is found.
 * What they hold is the model's business. */
#include <stdio.h>

#include "files.h"
#include "server/storage/audit.h"
#include "server/storage/collection.h"
#include "server/storage/digest.h"
#include "server/storage/disk.h"
#include "server/storage/elements.h"

enum {
    LARGE_COUNT = 3000,
    SMALL_EFFECTS_SIZE = 100
};

static void put_fields(struct rig *rig, const char *key, size_t first, size_t count,
                       const char *value)
{
    struct hf_txn *txn = rig_begin(rig);
    struct hf_collection hash;
    assert_true(hf_collection_open(&hash, txn, 0, TEXT(key), HF_TYPE_HASH));
    for (size_t i = first; i < first + count; i++) {
        char name[32];
        snprintf(name, sizeof(name), "field:%zu", i);
        hf_collection_put(&hash, (struct hf_element){TEXT(name), TEXT(value)});
    }
    hf_collection_close(&hash);
    rig_commit(rig, txn);
}

static void expect_small_entry(const struct rig *rig)
{
    assert_in_range(rig->log[rig->last_index - 1].effects.size, 1, SMALL_EFFECTS_SIZE);
}

static void commit_small(struct rig *rig, struct hf_txn *txn)
{
    rig_commit(rig, txn);
    expect_small_entry(rig);
}

static void every_end_is_one_small_entry_and_frees_the_elements(void **state)
{
    struct rig *rig = *state;
    static const char *const keys[] = {"deleted",  "overwritten", "expired",
                                       "replaced", "flushed",     "kept"};
    for (size_t i = 0; i < HF_COUNT_OF(keys); i++)
        put_fields(rig, keys[i], 0, LARGE_COUNT, "value");
    rig_checkpoint(rig);
    put_fields(rig, "kept", 7, 1, "changed");
    expect_small_entry(rig);

    struct hf_txn *txn = rig_begin(rig);
    hf_txn_delete(txn, 0, TEXT("deleted"));
    hf_txn_set_deadline(txn, 0, TEXT("expired"), rig->now_ms++);
    commit_small(rig, txn);
    rig_put(rig, "overwritten", "a string", HF_NO_DEADLINE);
    expect_small_entry(rig);
    for (txn = rig_begin(rig); !hf_txn_sweep(txn, NULL).wrapped;)
        continue;
    commit_small(rig, txn);
    txn = rig_begin(rig);
    assert_true(hf_txn_move(txn, 0, TEXT("kept"), 0, TEXT("replaced")));
    commit_small(rig, txn);
    txn = rig_begin(rig);
    assert_true(hf_txn_move(txn, 0, TEXT("replaced"), 1, TEXT("moved")));
    hf_txn_flush(txn, 0);
    commit_small(rig, txn);

    files_await_key_count(rig, 1 + LARGE_COUNT);
    struct hf_collection hash;
    struct hf_slice value = {0};
    assert_true(hf_collection_open(&hash, rig_begin(rig), 1, TEXT("moved"), HF_TYPE_HASH));
    assert_true(hf_collection_get(&hash, TEXT("field:7"), &value));
    assert_slice_equal(value, TEXT("changed"));
}

static uint64_t digest_of(struct rig *rig)
{
    rig_append(rig, HF_LITERAL(""), HF_LITERAL(""));
    hf_store_mark(rig->store);
    rig_checkpoint(rig);
    while (hf_store_digest(rig->store)->state == HF_DIGEST_PENDING) {
        rig_await_wake(rig);
        rig_poll(rig);
    }
    return hf_store_digest(rig->store)->sum;
}

static void a_digest_covers_elements_but_not_those_that_were_dropped(void **state)
{
    struct rig *rigs[] = {*state, rig_create(HF_GIB), rig_create(HF_GIB)};
    uint64_t sums[HF_COUNT_OF(rigs)];
    for (size_t i = 0; i < HF_COUNT_OF(rigs); i++) {
        put_fields(rigs[i], "kept", 0, 200, "same");
        put_fields(rigs[i], "kept", 7, 1, i == 2 ? "diff" : "same");
        put_fields(rigs[i], "dropped", 0, 200, i == 1 ? "diff" : "same");
        rig_put(rigs[i], "dropped", "a string", HF_NO_DEADLINE);
        sums[i] = digest_of(rigs[i]);
        assert_int_equal(hf_store_digest(rigs[i]->store)->key_count, 2);
    }
    assert_int_equal(sums[0], sums[1]);
    assert_int_not_equal(sums[0], sums[2]);
    rig_destroy(rigs[1]);
    rig_destroy(rigs[2]);
}

static void expect_audit_to_find(struct rig *rig, const char *symptom)
{
    struct hf_audit_findings findings;
    assert_int_equal(hf_audit_whole(rig->path, &findings, &rig->err), HF_CORRUPT);
    assert_contains(rig->err.message, symptom);
}

static void prepare_closed(struct rig *rig)
{
    put_fields(rig, "hash", 0, 200, "value");
    put_fields(rig, "hash", 7, 1, "the one to damage");
    rig_checkpoint(rig);
    rig_close(rig);
    struct hf_audit_findings findings;
    assert_ok(hf_audit_whole(rig->path, &findings, &rig->err));
    assert_int_equal(findings.key_count, 1);
}

static bool go_on(void *context, struct hf_element element)
{
    (void)context;
    (void)element;
    return true;
}

static enum hf_status read_whole(struct rig *rig)
{
    struct hf_txn *txn = rig_begin(rig);
    struct hf_collection hash;
    assert_true(hf_collection_open(&hash, txn, 0, TEXT("hash"), HF_TYPE_HASH));
    hf_collection_walk(
        &hash, &(struct hf_tour){.stop_at_us = UINT64_MAX, .wants_values = true, .visit = go_on});
    return hf_txn_status(txn, &rig->err);
}

static void a_walk_over_many_deleted_elements_brings_a_checkpoint(void **state)
{
    struct rig *rig = *state;
    const size_t count = 34000;
    struct hf_txn *txn = rig_begin(rig);
    struct hf_collection hash;
    assert_true(hf_collection_open(&hash, txn, 0, TEXT("hash"), HF_TYPE_HASH));
    for (size_t i = 0; i < count; i++) {
        size_t old = i - 200;
        hf_collection_put(&hash, (struct hf_element){.name = hf_slice_of(&i, sizeof(i))});
        hf_collection_remove(&hash, hf_slice_of(&old, sizeof(old)));
    }
    hf_collection_close(&hash);
    rig_commit(rig, txn);
    rig->settled_index = rig->last_index;
    rig_poll(rig);

    assert_ok(read_whole(rig));
    for (rig_poll(rig); hf_store_checkpoint(rig->store)->position.index == 0; rig_poll(rig))
        rig_await_wake(rig);
}

static void names_of_one_rank_stay_apart_and_cannot_hold_a_walk(void **state)
{
    struct rig *rig = *state;
    /* After the start of XXH3's own secret, the next eight bytes do not reach the hash. */
    char name[32] = "\xb8\xfe\x6c\x39\x23\xa4\x4b\xbe";
    struct hf_collection set;
    assert_true(hf_collection_open(&set, rig_begin(rig), 0, TEXT("set"), HF_TYPE_SET));
    for (uint64_t i = 0; i < LARGE_COUNT; i++) {
        hf_store_u64(name + 8, i);
        assert_true(hf_collection_put(&set, (struct hf_element){.name = {name, sizeof(name)}}));
    }
    hf_collection_close(&set);

    struct hf_tour late = {.visit = go_on};
    hf_collection_walk(&set, &late);
    assert_true(late.step_count < LARGE_COUNT);
    struct hf_tour patient = {.rank = late.rank, .stop_at_us = UINT64_MAX, .visit = go_on};
    hf_collection_walk(&set, &patient);
    assert_int_equal(patient.step_count, LARGE_COUNT);
}

static void a_damaged_element_is_found(void **state)
{
    struct rig *rig = *state;
    prepare_closed(rig);
    files_flip_bit(rig, "the one to damage", 3);
    expect_audit_to_find(rig, "a value fails its checksum");
    rig_reopen(rig);
    assert_int_equal(read_whole(rig), HF_CORRUPT);
}

static void a_missing_element_is_found(void **state)
{
    struct rig *rig = *state;
    prepare_closed(rig);
    files_delete_last_key(rig);
    expect_audit_to_find(rig, "wrong number of keys");
    rig_reopen(rig);
    digest_of(rig);
    assert_contains(hf_store_finding(rig->store)->message, "wrong number of elements");
    assert_int_equal(read_whole(rig), HF_CORRUPT);
}

static void a_damaged_note_reclaims_no_live_collection(void **state)
{
    struct rig *rig = *state;
    prepare_closed(rig);
    uint64_t live = HF_FIRST_ELEMENT_GENERATION + HF_DATABASE_COUNT;
    char room[HF_DROP_NOTE_SIZE];
    files_put_note(rig, live, hf_disk_drop_note(room, live ^ 1));
    expect_audit_to_find(rig, "the note of a deleted collection");
    rig_reopen(rig);
    rig_await_wake(rig);
    assert_int_equal(hf_store_poll(rig->store, 0, 0, &rig->err), HF_CORRUPT);
    rig_close(rig);
    assert_int_equal(files_audit(rig).key_count, 201);
}

static void a_root_with_no_elements_keeps_its_generation_to_itself(void **state)
{
    struct rig *rig = *state;
    struct hf_txn *txn = rig_begin(rig);
    struct hf_root empty = hf_elements_create(txn);
    char room[HF_ROOT_SIZE];
    hf_txn_put_item(txn, HF_SHELF_QUEUES, TEXT("empty"),
                    &(struct hf_item){HF_TYPE_HASH, true, .value = hf_root_encode(room, empty)});
    rig_commit(rig, txn);
    assert_true(hf_elements_create(rig_begin(rig)).generation > empty.generation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(every_end_is_one_small_entry_and_frees_the_elements),
        RIG_TEST(a_digest_covers_elements_but_not_those_that_were_dropped),
        RIG_TEST(a_walk_over_many_deleted_elements_brings_a_checkpoint),
        RIG_TEST(names_of_one_rank_stay_apart_and_cannot_hold_a_walk),
        RIG_TEST(a_damaged_element_is_found),
        RIG_TEST(a_missing_element_is_found),
        RIG_TEST(a_damaged_note_reclaims_no_live_collection),
        RIG_TEST(a_root_with_no_elements_keeps_its_generation_to_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
