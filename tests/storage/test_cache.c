/* The key cache alone, and what could make it mislead a store. test_model.c runs through it too. */
#include <unistd.h>

#include "base/random.h"
#include "files.h"
#include "server/storage/key_cache.h"

#define VALUE "a value that occurs nowhere else"
#define SIZE_LIMIT (35 * HF_MIB)

enum {
    KEY_COUNT = 2000
};

/* Distinct tags, in no order. */
static uint64_t hash_of(size_t key)
{
    return (uint64_t)(uint32_t)((key + 1) * 2654435761U) << 32;
}

static void learn(struct hf_key_cache *cache, uint64_t hash, const struct hf_key_record *record)
{
    struct hf_key_note note = hf_key_note_of(hash, record);
    hf_key_cache_learn(cache, &note, 1);
}

static void an_entry_is_the_newest_or_missing_through_evictions_and_resizes(void **state)
{
    (void)state;
    uint64_t newest[KEY_COUNT] = {0}; /* Each key's address; 0 while it has none. */
    uint64_t seed = 1;
    size_t hit_count = 0;
    size_t miss_count = 0;
    struct hf_key_cache cache = {0};
    for (uint64_t step = 1; step <= 200000; step++) {
        if (step % 10000 == 1)
            hf_key_cache_fit(&cache, (uint64_t)KEY_COUNT * 2 >> hf_prng_between(&seed, 0, 6),
                             SIZE_LIMIT);
        size_t key = hf_prng_between(&seed, 0, KEY_COUNT - 1);
        const struct hf_key_facts *facts = hf_key_cache_find(&cache, hash_of(key));
        assert_true(facts == NULL || facts->address == newest[key]);
        hit_count += facts != NULL;
        miss_count += facts == NULL && newest[key] != 0;

        newest[key] = hf_prng_between(&seed, 0, 3) == 0 ? 0 : step;
        learn(&cache, hash_of(key),
              newest[key] == 0 ? NULL : &(struct hf_key_record){.address = step});
    }
    assert_true(hit_count > 10000 && miss_count > 10000);
    hf_key_cache_free(&cache);
}

/* Distinct tags that often share a home. Each salt crowds other homes. */
static uint64_t crowded_hash_of(size_t key, uint64_t salt)
{
    uint64_t seed = salt << 16 | key;
    return (hf_prng_next(&seed) >> 48 << 16 | key) << 32;
}

static void an_entry_is_the_newest_or_missing_at_each_step_of_a_growth(void **state)
{
    (void)state;
    enum {
        CROWD = 16000
    };
    uint32_t newest[CROWD] = {0};
    uint64_t seed = 1;
    size_t hit_count = 0;
    size_t growing_count = 0;
    struct hf_key_cache cache = {0};
    for (uint32_t step = 1; step <= 300; step++) {
        /* Now and then it is to grow further, or to start again, before a growth is over. */
        uint64_t key_count =
            step % 10 == 0 ? 1 : (uint64_t)CROWD << (step % 10 / 3 * hf_prng_between(&seed, 0, 1));
        hf_key_cache_fit(&cache, key_count, SIZE_LIMIT);
        growing_count += cache.outgrown.capacity > 0;
        for (size_t key = 0; key < CROWD; key++) {
            const struct hf_key_facts *facts =
                hf_key_cache_find(&cache, crowded_hash_of(key, step / 10));
            assert_true(facts == NULL || facts->address == newest[key]);
            hit_count += facts != NULL;
            newest[key] = hf_prng_between(&seed, 0, 7) == 0 ? 0 : step;
            learn(&cache, crowded_hash_of(key, step / 10),
                  newest[key] == 0 ? NULL : &(struct hf_key_record){.address = step});
        }
    }
    assert_true(hit_count > (size_t)CROWD * 100 && growing_count > 100);
    hf_key_cache_free(&cache);
}

static size_t kept_of(size_t count, size_t size_limit)
{
    struct hf_key_cache cache = {0};
    uint64_t seed = 1;
    for (size_t i = 0; i < count; i++) {
        hf_key_cache_fit(&cache, i, size_limit);
        learn(&cache, hf_prng_next(&seed), &(struct hf_key_record){0});
    }
    size_t kept_count = 0;
    seed = 1;
    for (size_t i = 0; i < count; i++)
        kept_count += hf_key_cache_find(&cache, hf_prng_next(&seed)) != NULL;
    hf_key_cache_free(&cache);
    return kept_count;
}

static void a_cache_that_grows_with_its_keys_keeps_nearly_all(void **state)
{
    (void)state;
    assert_in_range(kept_of(100000, SIZE_LIMIT), 97001, 100000);
}

static void a_cache_stops_growing_at_its_limit(void **state)
{
    (void)state;
    assert_in_range(kept_of(100000, (size_t)28 * 10000), 9900, 10010);
}

static void a_number_that_does_not_fit_removes_the_entry(void **state)
{
    (void)state;
    const struct hf_key_record records[] = {
        {.address = UINT64_C(1) << 56},
        {.deadline_ms = UINT64_C(1) << 44},
        {.version.epoch = UINT64_C(1) << 20},
        {.version.index = UINT64_C(1) << 56},
    };
    struct hf_key_cache cache = {0};
    hf_key_cache_fit(&cache, 1, SIZE_LIMIT);
    for (size_t i = 0; i < HF_COUNT_OF(records); i++) {
        learn(&cache, hash_of(0), &(struct hf_key_record){0});
        assert_non_null(hf_key_cache_find(&cache, hash_of(0)));
        learn(&cache, hash_of(0), &records[i]);
        assert_null(hf_key_cache_find(&cache, hash_of(0)));
    }
    hf_key_cache_free(&cache);
}

/* The store is not polled until the checkpointer, having begun the batch, rests again. */
static void checkpoint_unheard(struct rig *rig)
{
    while (sem_trywait(&rig->woken) == 0)
        continue;
    rig->settled_index = rig->last_index;
    rig_poll_when_quiet(rig);
    rig_await_wake(rig);
    while (hf_store_pulse(rig->store) % 2 == 1)
        usleep(1000);
    rig_checkpoint(rig);
}

/* About ten pairs of these keys share a tag, and they make more notes than the bulletin keeps. */
static void neither_shared_tags_nor_dropped_notes_change_an_answer(void **state)
{
    struct rig *rig = *state;
    rig_fill(rig, 0, 1000, 8, 1);
    rig_checkpoint(rig);
    rig_fill(rig, 0, 300000, 8, 2);
    checkpoint_unheard(rig);
    for (int i = 0; i < 100; i++)
        rig_poll(rig); /* Until the emptied cache has grown again. */
    rig_expect_filled(rig, 0, 300000, 8, 2);
}

/* Both files have the key at the same address, so only the facts differ. */
static void a_copy_empties_the_cache(void **state)
{
    struct rig *rig = *state;
    rig_put(rig, "key", VALUE, HF_NO_DEADLINE);
    rig_checkpoint(rig);
    rig_expect(rig, "key", VALUE);

    struct rig *other = rig_create(HF_GIB);
    uint64_t deadline_ms = other->now_ms + 1000;
    rig_put(other, "key", VALUE, HF_NO_DEADLINE);
    rig_put(other, "key", VALUE, deadline_ms);
    rig_checkpoint(other);
    struct hf_buffer copy = {0};
    (void)rig_make_copy(other, &copy);
    assert_int_equal(rig_receive(rig, hf_buffer_view(&copy)), HF_COPY_DONE);

    struct hf_item item;
    assert_true(hf_txn_peek(rig_begin(rig), 0, TEXT("key"), &item));
    assert_int_equal(item.deadline_ms, deadline_ms);
    hf_buffer_free(&copy);
    rig_destroy(other);
}

static void damage_to_the_block_record_of_a_cached_key_is_caught(void **state)
{
    (void)state;
    const char *const targets[] = {VALUE, "victim" VALUE};
    for (size_t i = 0; i < HF_COUNT_OF(targets); i++) {
        struct rig *rig = rig_create(HF_GIB);
        rig_put(rig, "victim", VALUE, HF_NO_DEADLINE);
        rig_checkpoint(rig);
        rig_expect(rig, "victim", VALUE);
        files_flip_bit(rig, targets[i], 0);

        struct hf_txn *txn = rig_begin(rig);
        struct hf_item item;
        assert_false(hf_txn_get(txn, 0, TEXT("victim"), &item));
        assert_int_equal(hf_txn_status(txn, NULL), HF_CORRUPT);
        rig_destroy(rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_entry_is_the_newest_or_missing_through_evictions_and_resizes),
        cmocka_unit_test(an_entry_is_the_newest_or_missing_at_each_step_of_a_growth),
        cmocka_unit_test(a_cache_that_grows_with_its_keys_keeps_nearly_all),
        cmocka_unit_test(a_cache_stops_growing_at_its_limit),
        cmocka_unit_test(a_number_that_does_not_fit_removes_the_entry),
        RIG_TEST(neither_shared_tags_nor_dropped_notes_change_an_answer),
        RIG_TEST(a_copy_empties_the_cache),
        cmocka_unit_test(damage_to_the_block_record_of_a_cached_key_is_caught),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
