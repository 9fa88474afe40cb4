/* Whatever is done to keys and spaces, each balance comes to what a count of its keys gives. */
#include <stdio.h>

#include "base/random.h"
#include "server/commands/spaces/balance.h"
#include "support.h"

static const char *const prefixes[] = {"", "a:", "a:b:", "c:"};

struct recount {
    const struct hf_policies *policies;
    struct hf_amount amounts[HF_SPACE_LIMIT];
    uint64_t size;
};

static bool weigh(void *context, struct hf_slice key, uint64_t size)
{
    struct recount *recount = context;
    const struct hf_key_policy *policy = hf_policies_find(recount->policies, key);
    recount->size += size;
    if (policy != NULL) {
        recount->amounts[policy->slot].count++;
        recount->amounts[policy->slot].size += size;
    }
    return true;
}

static void check_balances(struct fixture *fixture)
{
    tend(fixture);
    struct hf_txn *txn = fixture_begin(fixture);
    struct hf_policies policies;
    assert_true(hf_policies_load(txn, &policies));
    struct recount recount = {.policies = &policies};
    uint64_t stated_size = 0;
    for (unsigned database = 0; database < HF_DATABASE_COUNT; database++) {
        struct hf_scan scan = {database, .budget = SIZE_MAX, .weigh = weigh, .context = &recount};
        assert_false(hf_txn_scan(txn, &scan));
        stated_size += hf_store_summary(fixture->store)->databases[database].size;
    }
    assert_int_equal(recount.size, stated_size);
    for (uint64_t slots = policies.slots; slots != 0;) {
        const struct hf_key_policy *policy = &policies.at[hf_slots_take(&slots)];
        struct hf_balance balance;
        hf_balance_load(txn, policy->slot, &balance);
        assert_true(hf_balance_is_whole(&balance));
        assert_int_equal(balance.total.count, recount.amounts[policy->slot].count);
        assert_int_equal(balance.total.size, recount.amounts[policy->slot].size);
        if (policy->eviction != HF_EVICT_NONE && policy->max_data != 0)
            assert_true(balance.total.size <= policy->max_data);
    }
}

struct key {
    char text[640];
};

/* Some are too long for LMDB, and so are walked in another order than their own. */
static struct key any_key(uint64_t *seed)
{
    struct key key;
    snprintf(key.text, sizeof(key.text), "%s%0*d", prefixes[hf_prng_between(seed, 0, 3)],
             hf_prng_between(seed, 0, 9) == 0 ? 600 : 4, (int)hf_prng_between(seed, 0, 1500));
    return key;
}

static void change_keys(struct fixture *fixture, uint64_t *seed)
{
    struct key one = any_key(seed);
    struct key other = any_key(seed);
    int size = (int)hf_prng_between(seed, 1, 80);
    switch (hf_prng_between(seed, 0, 15)) {
    case 0: run(fixture, "DEL %s %s", one.text, other.text); break;
    case 1: run(fixture, "RENAME %s %s", one.text, other.text); break;
    case 2: run(fixture, "COPY %s %s REPLACE", one.text, other.text); break;
    case 3: run(fixture, "MOVE %s %d", one.text, size % 2); break;
    case 4: run(fixture, "SET %s v PX %d", one.text, size); break;
    case 5: run(fixture, "HSET %s f%d %0*d", one.text, size % 3, size * size, 0); break;
    case 6: run(fixture, "HDEL %s f%d", one.text, size % 3); break;
    case 7: run(fixture, "HF.BATCH 2 DEL %s 3 HF.CHECK %s XX", one.text, other.text); break;
    case 8:
        run(fixture,
            "EVAL \"redis.pcall('SADD', KEYS[1], 1) redis.pcall('INCR', KEYS[2])\" 2 %s %s",
            one.text, other.text);
        break;
    case 9: run(fixture, "SELECT %d", size % 8 == 0); break;
    case 10: run(fixture, "MGET %s %s", one.text, other.text); break;
    default: run(fixture, "SET %s %0*d", one.text, size, 0); break;
    }
    pass_time(fixture, 1);
}

static void upset(struct fixture *fixture, uint64_t *seed)
{
    static const char *const options[] = {"MAX-DATA 0",
                                          "EVICT none",
                                          "MAX-DATA 60kb EVICT lru",
                                          "MAX-DATA 200kb EVICT lfu",
                                          "MAX-DATA 20kb EVICT random",
                                          "TTL 2s",
                                          "TTL 0",
                                          "FINAL-DELETE 1s"};
    const char *prefix = prefixes[hf_prng_between(seed, 0, 3)];
    uint64_t choice = hf_prng_between(seed, 0, 40);
    if (choice == 0)
        expect(fixture, "FLUSHDB", "+OK");
    else if (choice < 5)
        take_office(fixture, 0, choice < 3 ? 4 * HF_KIB : HF_USE_MEMORY_LIMIT);
    else if (choice < 10)
        (void)tend_once(fixture);
    else if (choice < 28)
        run(fixture, "SPACE.REMOVE '%s'", prefix);
    else
        run(fixture, "SPACE.SET '%s' %s", prefix,
            options[hf_prng_between(seed, 0, HF_COUNT_OF(options) - 1)]);
}

static void balances_are_exact_after_any_history(void **state)
{
    struct fixture *fixture = *state;
    uint64_t seed = 7;
    for (size_t step = 1; step <= 40000; step++) {
        change_keys(fixture, &seed);
        if (step % 100 == 0)
            upset(fixture, &seed);
        if (step % 3100 == 0)
            checkpoint(fixture);
        if (step % 1000 == 0)
            check_balances(fixture);
    }
    assert_true(fixture->stats.evicted_key_count > 0);
    assert_true(fixture->stats.dropped_save_count > 0);
}

static void a_space_over_many_keys_is_measured_in_slices_across_a_failover(void **state)
{
    struct fixture *fixture = *state;
    fill(fixture, "c:", 0, 5000, 20);
    expect(fixture, "SPACE.SET c:", "+OK");
    assert_int_equal(reported(fixture, "c:", "measuring"), 1);
    assert_int_equal(reported(fixture, "c:", "keys"), 1024);
    expect(fixture, "DEL c:01023 c:01024", ":2");
    take_office(fixture, 0, HF_USE_MEMORY_LIMIT);
    tend(fixture);
    assert_int_equal(reported(fixture, "c:", "measuring"), 0);
    assert_int_equal(reported(fixture, "c:", "data_size"), 4998 * 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(balances_are_exact_after_any_history),
        FIXTURE_TEST(a_space_over_many_keys_is_measured_in_slices_across_a_failover),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
