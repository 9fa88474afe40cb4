#include <stdio.h>

#include "tests/resilience/rig.h"

/* A key's tag is its first letter. */
static void choose(struct rig *rig, const char *key)
{
    rig->work.cache_key = hf_slice_of_text(key);
    rig->work.cache_tag = (uint64_t)key[0];
}

static struct call get(struct rig *rig, const char *key)
{
    choose(rig, key);
    return rig_call(rig);
}

static bool hits(struct rig *rig, const char *key)
{
    unsigned before = rig->attempts;
    assert_int_equal(get(rig, key).status, HF_OK);
    return rig->attempts == before;
}

static void an_entry_lasts_from_when_it_was_asked_for(void **state)
{
    struct rig *rig = *state;
    ADD(rig, cache, .ttl_ms = 1000);
    SCRIPT(rig, {.takes_ms = 300});
    assert_int_equal(get(rig, "a").value, 1);
    assert_int_equal(rig->last_event.kind, HF_ON_CACHE_MISS);
    rig_pass(rig, 699);
    struct call call = get(rig, "a");
    assert_int_equal(call.value, 1);
    assert_int_equal(call.age_ms, 999);
    assert_int_equal(rig->last_event.kind, HF_ON_CACHE_HIT);
    rig_pass(rig, 1);
    assert_int_equal(get(rig, "a").value, 2);
}

static void a_result_can_shorten_its_life_or_stay_out(void **state)
{
    struct rig *rig = *state;
    ADD(rig, cache, .ttl_ms = 1000);
    rig->terms.lifetime_ms = 0;
    get(rig, "a");
    assert_int_equal(rig->live_results, 0);
    rig->terms.lifetime_ms = 50;
    assert_false(hits(rig, "a"));
    rig_pass(rig, 49);
    assert_true(hits(rig, "a"));
    rig_pass(rig, 1);
    assert_false(hits(rig, "a"));
}

static void failures_and_work_without_a_key_are_not_cached(void **state)
{
    struct rig *rig = *state;
    ADD(rig, cache);
    assert_false(hits(rig, ""));
    assert_false(hits(rig, ""));
    SCRIPT(rig, {.status = HF_NOT_FOUND}, {.status = HF_OK});
    assert_int_equal(get(rig, "a").status, HF_NOT_FOUND);
    assert_false(hits(rig, "a"));
}

static void the_least_recently_used_makes_room(void **state)
{
    struct rig *rig = *state;
    ADD(rig, cache, .max_entries = 2);
    get(rig, "a");
    get(rig, "b");
    assert_true(hits(rig, "a"));
    get(rig, "c");
    assert_int_equal(rig->events[HF_ON_CACHE_EVICTED], 1);
    assert_true(hits(rig, "a"));
    assert_true(hits(rig, "c"));
    assert_false(hits(rig, "b"));
}

static void bytes_are_bounded_too(void **state)
{
    struct rig *rig = *state;
    ADD(rig, cache, .max_bytes = 100000);
    rig->terms.bytes = 30000;
    get(rig, "a");
    get(rig, "b");
    get(rig, "c");
    rig->terms.bytes = 60000;
    get(rig, "d");
    assert_int_equal(rig->events[HF_ON_CACHE_EVICTED], 2);

    /* What could never fit evicts nothing. */
    rig->terms.bytes = 100000;
    get(rig, "e");
    rig->terms.bytes = UINT64_MAX;
    assert_false(hits(rig, "e"));
    assert_int_equal(rig->live_results, 2);
    assert_true(hits(rig, "c"));
    assert_true(hits(rig, "d"));
}

static void a_tag_drops_its_entries_and_no_others(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *cache = ADD(rig, cache);
    char key[16];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 26 * 20; i++) {
            snprintf(key, sizeof(key), "%c%d", 'a' + i % 26, i);
            assert_int_equal(hits(rig, key), round == 1 && key[0] != 'q');
        }
        hf_cache_invalidate(cache, 'q');
        hf_cache_invalidate(cache, '?');
        assert_int_equal(rig->live_results, 25 * 20);
    }
    hf_cache_clear(cache);
    assert_int_equal(rig->live_results, 0);
    assert_false(hits(rig, "a0"));
}

static void invalidate_a(struct rig *rig, const struct hf_policy_event *event)
{
    (void)event;
    hf_cache_invalidate(rig->policies[0], 'a');
}

static void clear(struct rig *rig, const struct hf_policy_event *event)
{
    (void)event;
    hf_cache_clear(rig->policies[0]);
}

static void an_invalidation_that_overtakes_a_call_prevents_the_fill(void **state)
{
    struct rig *rig = *state;
    ADD(rig, cache);
    rig->on_event = clear;
    get(rig, "c");
    rig->on_event = invalidate_a;
    get(rig, "a");
    get(rig, "b");
    rig->on_event = NULL;
    assert_false(hits(rig, "a"));
    assert_true(hits(rig, "b"));
    assert_false(hits(rig, "c"));
}

static void a_slow_old_result_does_not_replace_a_newer_one(void **state)
{
    struct rig *rig = *state;
    ADD(rig, cache);
    SCRIPT(rig, {.takes_ms = 100}, {.takes_ms = 10});
    char key[] = "a";
    choose(rig, key);
    struct call slow;
    rig_start(rig, &slow);
    key[0] = 'z'; /* It was copied. */
    assert_int_equal(get(rig, "a").value, 2);
    rig_drain(rig);
    assert_int_equal(slow.value, 1);
    assert_int_equal(get(rig, "a").value, 2);
    assert_int_equal(rig->live_results, 1);
}

static void nothing_is_served_or_taken_in_past_the_bound_until_it_is_renewed(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *cache = ADD(rig, cache);
    hf_cache_serve_until(cache, hf_policy_now_us(cache) + 500 * HF_US_PER_MS);
    get(rig, "a");
    rig_pass(rig, 499);
    assert_true(hits(rig, "a"));
    rig_pass(rig, 1);
    SCRIPT(rig, {.status = HF_UNAVAILABLE}, {.status = HF_OK});
    assert_int_equal(get(rig, "a").status, HF_UNAVAILABLE);
    get(rig, "b");

    hf_cache_serve_until(cache, HF_NEVER);
    assert_true(hits(rig, "a"));
    assert_false(hits(rig, "b"));
}

/* Leaves the entry "a" just past its TTL, and the callee down. */
static struct hf_policy *add_stale_cache(struct rig *rig)
{
    struct hf_policy *cache = ADD(rig, cache, .ttl_ms = 100, .stale_ms = 1000);
    get(rig, "a");
    rig_pass(rig, 100);
    SCRIPT(rig, {.status = HF_UNAVAILABLE, .takes_ms = 10});
    assert_int_equal(get(rig, "a").value, 1);
    assert_int_equal(rig->last_event.kind, HF_ON_CACHE_STALE_HIT);
    return cache;
}

static void a_stale_entry_stands_in_for_a_while(void **state)
{
    struct rig *rig = *state;
    add_stale_cache(rig);
    rig_pass(rig, 979);
    assert_int_equal(get(rig, "a").age_ms, 1099);
    assert_int_equal(get(rig, "a").status, HF_UNAVAILABLE);
}

static void a_stale_entry_does_not_outlast_its_own_lifetime(void **state)
{
    struct rig *rig = *state;
    rig->terms.lifetime_ms = 120;
    add_stale_cache(rig);
    assert_int_equal(get(rig, "a").status, HF_UNAVAILABLE);
}

static void a_stale_entry_does_not_outlast_the_bound(void **state)
{
    struct rig *rig = *state;
    struct hf_policy *cache = add_stale_cache(rig);
    hf_cache_serve_until(cache, rig->now_us + 10 * HF_US_PER_MS); /* It passes during the call. */
    assert_int_equal(get(rig, "a").status, HF_UNAVAILABLE);
}

static void a_stale_entry_does_not_outlast_not_found(void **state)
{
    struct rig *rig = *state;
    add_stale_cache(rig);
    SCRIPT(rig, {.status = HF_NOT_FOUND}, {.status = HF_UNAVAILABLE});
    assert_int_equal(get(rig, "a").status, HF_NOT_FOUND);
    assert_int_equal(get(rig, "a").status, HF_UNAVAILABLE);
}

static void *copy_another_type(const void *result, uint64_t age_ms)
{
    (void)result;
    assert_int_equal(age_ms, 0);
    return NULL;
}

static void work_of_another_type_does_not_get_the_entry(void **state)
{
    struct rig *rig = *state;
    ADD(rig, cache);
    get(rig, "a");
    rig_pass(rig, 10);
    rig->work.copy_result = copy_another_type;
    assert_false(hits(rig, "a"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH_WAYS(an_entry_lasts_from_when_it_was_asked_for),
        BOTH_WAYS(a_result_can_shorten_its_life_or_stay_out),
        BOTH_WAYS(failures_and_work_without_a_key_are_not_cached),
        BOTH_WAYS(the_least_recently_used_makes_room),
        BOTH_WAYS(bytes_are_bounded_too),
        BOTH_WAYS(a_tag_drops_its_entries_and_no_others),
        BOTH_WAYS(an_invalidation_that_overtakes_a_call_prevents_the_fill),
        BOTH_WAYS(a_slow_old_result_does_not_replace_a_newer_one),
        BOTH_WAYS(nothing_is_served_or_taken_in_past_the_bound_until_it_is_renewed),
        BOTH_WAYS(a_stale_entry_stands_in_for_a_while),
        BOTH_WAYS(a_stale_entry_does_not_outlast_its_own_lifetime),
        BOTH_WAYS(a_stale_entry_does_not_outlast_the_bound),
        BOTH_WAYS(a_stale_entry_does_not_outlast_not_found),
        BOTH_WAYS(work_of_another_type_does_not_get_the_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
