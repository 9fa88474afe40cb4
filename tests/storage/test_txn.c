/* What txn.h promises beyond the answers that test_model.c compares. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "proto/limits.h"
#include "rig.h"

static uint64_t observed_by_reading(struct rig *rig, const char *key)
{
    struct hf_txn *txn = rig_begin(rig);
    struct hf_item item;
    hf_txn_get(txn, 0, TEXT(key), &item);
    return hf_txn_observed_index(txn);
}

static void a_read_depends_only_on_the_entry_that_shaped_it(void **state)
{
    struct rig *rig = *state;
    rig_put(rig, "cold", "1", HF_NO_DEADLINE);
    rig_put(rig, "renewed", "2", HF_NO_DEADLINE);
    rig_put(rig, "deleted", "3", HF_NO_DEADLINE);
    rig_checkpoint(rig);
    rig_put(rig, "warm", "4", HF_NO_DEADLINE);
    struct hf_txn *txn = rig_begin(rig);
    hf_txn_set_deadline(txn, 0, TEXT("renewed"), 9000);
    rig_commit(rig, txn);
    txn = rig_begin(rig);
    hf_txn_delete(txn, 0, TEXT("deleted"));
    rig_commit(rig, txn);
    rig_put(rig, "unrelated", "7", HF_NO_DEADLINE);

    assert_int_equal(observed_by_reading(rig, "cold"), 0);
    assert_int_equal(observed_by_reading(rig, "never set"), 0);
    assert_int_equal(observed_by_reading(rig, "warm"), 4);
    assert_int_equal(observed_by_reading(rig, "renewed"), 5);
    assert_int_equal(observed_by_reading(rig, "deleted"), 6);

    txn = rig_begin(rig);
    hf_txn_count(txn, 0);
    assert_int_equal(hf_txn_observed_index(txn), 7);
    hf_txn_flush(txn, 0);
    rig_commit(rig, txn);
    assert_int_equal(observed_by_reading(rig, "cold"), 8);
}

static void a_key_lives_through_its_deadline_and_then_its_deletion_is_logged(void **state)
{
    struct rig *rig = *state;
    struct hf_item item;
    rig_put(rig, "session", "alice", 2000);
    rig->now_ms = 2000;
    rig_expect(rig, "session", "alice");

    rig->now_ms = 2001;
    struct hf_txn *txn = rig_begin(rig);
    assert_false(hf_txn_peek(txn, 0, TEXT("session"), &item));
    rig_commit(rig, txn);
    rig->now_ms = 1000; /* The deletion holds whatever the clock says. */
    rig_expect(rig, "session", NULL);
}

static void an_undo_keeps_the_deletion_of_a_key_found_expired(void **state)
{
    struct rig *rig = *state;
    struct hf_item item;
    rig_put(rig, "session", "alice", 2000);
    rig->now_ms = 2001;
    struct hf_txn *txn = rig_begin(rig);
    hf_txn_put(txn, 0, TEXT("undone"), TEXT("value"), HF_NO_DEADLINE);
    assert_false(hf_txn_peek(txn, 0, TEXT("session"), &item));
    hf_txn_undo(txn);
    rig_commit(rig, txn);

    rig->now_ms = 1000;
    rig_expect(rig, "session", NULL);
    rig_expect(rig, "undone", NULL);
}

static void effects_have_the_documented_bytes(void **state)
{
    struct rig *rig = *state;
    struct hf_txn *txn = rig_begin(rig);
    hf_txn_put(txn, 2, TEXT("k"), TEXT("vv"), 3000);
    hf_txn_set_deadline(txn, 2, TEXT("k"), HF_NO_DEADLINE);
    hf_txn_put(txn, 2, TEXT(""), TEXT(""), HF_NO_DEADLINE);
    hf_txn_delete(txn, 2, TEXT("k"));
    hf_txn_flush(txn, 2);
    hf_txn_put(txn, 2, TEXT("z"), TEXT(""), HF_NO_DEADLINE);
    assert_slice_equal(hf_txn_effects(txn), HF_LITERAL("\1\2\1k\xb8\x17\2vv"
                                                       "\3\2\1k\0"
                                                       "\1\2\0\0\0"
                                                       "\2\2\1k"
                                                       "\5\x10\2\0\0"
                                                       "\1\x10\1z\0\0"
                                                       "\5\x10\2\1\1"));
}

static void malformed_effects_stop_the_store(void **state)
{
    struct rig *rig = *state;
    const struct hf_slice malformed[] = {
        HF_LITERAL("\x7f\0\1k"),     /* An unknown kind. */
        HF_LITERAL("\0"),            /* Another. */
        HF_LITERAL("\1\0\1k\0\5vv"), /* A value that is cut short. */
        HF_LITERAL("\4\0\x10\0"),    /* No such database. */
        HF_LITERAL("\4\1\0\0"),      /* Another database's generation. */
        HF_LITERAL("\2\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\0\0"), /* An endless number. */
    };
    for (size_t i = 0; i < HF_COUNT_OF(malformed); i++) {
        struct hf_change change = {.position = {1, 1}, .effects = malformed[i]};
        assert_int_equal(hf_store_apply(rig->store, &change, &rig->err), HF_INCOMPATIBLE);
        assert_contains(rig->err.message, "entry 1 has an effect that is malformed");
        assert_int_equal(hf_store_poll(rig->store, 1, 0, &rig->err), HF_INCOMPATIBLE);
        rig_reopen(rig);
    }
}

static void too_many_effects_are_refused_until_undone(void **state)
{
    struct rig *rig = *state;
    struct hf_item item = {0};
    char *bytes = hf_alloc(HF_VALUE_LIMIT);
    struct hf_txn *txn = rig_begin(rig);
    hf_txn_put(txn, 0, TEXT("small"), TEXT("borrowed"), HF_NO_DEADLINE);
    assert_true(hf_txn_get(txn, 0, TEXT("small"), &item));
    for (size_t i = 0; i < HF_EFFECTS_LIMIT / HF_VALUE_LIMIT; i++) {
        assert_ok(hf_txn_status(txn, NULL));
        hf_txn_put(txn, 0, TEXT("big"), hf_slice_of(bytes, HF_VALUE_LIMIT), HF_NO_DEADLINE);
    }
    assert_int_equal(hf_txn_status(txn, &rig->err), HF_TOO_LARGE);
    assert_contains(rig->err.message, "more than 64 MiB");

    hf_txn_undo(txn);
    assert_ok(hf_txn_status(txn, NULL));
    assert_slice_equal(item.value, TEXT("borrowed"));
    assert_int_equal(hf_txn_effects(txn).size, 0);
    free(bytes);
}

static void the_largest_value_is_gathered_once_for_a_request(void **state)
{
    struct rig *rig = *state;
    rig_fill(rig, 0, 1, HF_VALUE_LIMIT, 1);
    rig_checkpoint(rig);
    rig_expect_filled(rig, 0, 1, HF_VALUE_LIMIT, 1);

    struct hf_txn *txn = rig_begin(rig);
    struct hf_item item;
    for (int i = 0; i < 1000; i++)
        assert_true(hf_txn_get(txn, 0, TEXT("key:0000000"), &item));
}

static bool count_key(void *count, struct hf_slice key)
{
    (void)key;
    ++*(size_t *)count;
    return true;
}

static void one_transaction_may_set_a_hundred_thousand_keys(void **state)
{
    struct rig *rig = *state;
    rig_fill(rig, 0, 100000, 8, 1);
    assert_int_equal(hf_txn_count(rig_begin(rig), 0), 100000);
    rig_expect_filled(rig, 99000, 1000, 8, 1);

    size_t count = 0;
    struct hf_scan scan = {
        .prefix = TEXT("key:0051"), .budget = 1000, .visit = count_key, .context = &count};
    assert_false(hf_txn_scan(rig_begin(rig), &scan));
    assert_int_equal(count, 1000);
}

static void deleted_keys_use_up_a_scans_budget(void **state)
{
    struct rig *rig = *state;
    rig_fill(rig, 0, 3, 8, 1);
    rig_checkpoint(rig);
    struct hf_txn *txn = rig_begin(rig);
    hf_txn_delete(txn, 0, TEXT("key:0000000"));
    hf_txn_delete(txn, 0, TEXT("key:0000001"));
    rig_commit(rig, txn);

    size_t count = 0;
    struct hf_scan scan = {.budget = 2, .visit = count_key, .context = &count};
    txn = rig_begin(rig);
    assert_true(hf_txn_scan(txn, &scan));
    assert_int_equal(count, 0);
    assert_false(hf_txn_scan(txn, &scan));
    assert_int_equal(count, 1);
    assert_int_equal(hf_txn_observed_index(txn), rig->last_index);
}

static void no_place_leads_a_scan_out_of_its_range(void **state)
{
    struct rig *rig = *state;
    rig_put(rig, "a", "", HF_NO_DEADLINE);
    rig_put(rig, "m", "", HF_NO_DEADLINE);
    rig_put(rig, "z", "", HF_NO_DEADLINE);
    rig_checkpoint(rig);
    struct hf_buffer place = {0};
    for (uint64_t seed = 0; seed < 2000; seed++) {
        hf_buffer_clear(&place);
        fill_bytes(&place, 1 + seed % 600, seed);
        hf_buffer_data(&place)[0] = (char)(seed % 3);
        size_t count = 0;
        struct hf_scan scan = {0,  TEXT("m"), hf_buffer_view(&place),
                               10, count_key, .context = &count};
        assert_false(hf_txn_scan(rig_begin(rig), &scan));
        assert_in_range(count, seed % 3 == 1 ? 0 : 1, 1);
    }
    hf_buffer_free(&place);
}

static void put_expiring(struct rig *rig, const char *prefix, size_t count)
{
    struct hf_txn *txn = rig_begin(rig);
    for (size_t i = 0; i < count; i++) {
        char key[32];
        snprintf(key, sizeof(key), "%s%zu", prefix, i);
        hf_txn_put(txn, 0, TEXT(key), TEXT("v"), 2000);
    }
    rig_commit(rig, txn);
}

static void a_sweep_misses_no_key_that_moves_to_lmdb_meanwhile(void **state)
{
    struct rig *rig = *state;
    put_expiring(rig, "m", 8000);
    rig_checkpoint(rig);
    put_expiring(rig, "a", 8000);
    rig_poll_when_quiet(rig);
    put_expiring(rig, "b", 8000);
    rig_put(rig, "lasting", "v", 5000);

    rig->now_ms = 3000;
    size_t expired = 0;
    struct hf_sweep sweep = {0};
    for (size_t slice = 0; !sweep.wrapped; slice++) {
        struct hf_txn *txn = rig_begin(rig);
        sweep = hf_txn_sweep(txn, NULL);
        expired += sweep.expired;
        rig_commit(rig, txn);
        if (slice == 0)
            rig_checkpoint(rig);
    }
    assert_int_equal(expired, 24000);
    assert_int_equal(hf_txn_count(rig_begin(rig), 0), 1);
}

static struct hf_sweep sweep_a_round(struct rig *rig, uint64_t now_ms)
{
    struct hf_sweep total = {0};
    rig->now_ms = now_ms;
    while (!total.wrapped) {
        struct hf_txn *txn = rig_begin(rig);
        struct hf_sweep slice = hf_txn_sweep(txn, NULL);
        rig_commit(rig, txn);
        total.examined += slice.examined;
        total.expired += slice.expired;
        total.wrapped = slice.wrapped;
    }
    return total;
}

static void the_sweep_rests_until_the_earliest_deadline(void **state)
{
    struct rig *rig = *state;
    rig_put(rig, "late", "v", 9000);
    rig_put(rig, "never", "v", HF_NO_DEADLINE);
    rig_checkpoint(rig);
    rig_reopen(rig);
    assert_int_equal(sweep_a_round(rig, 2000).examined, 2);
    assert_int_equal(sweep_a_round(rig, 2000).examined, 0);

    rig_put(rig, "lands unseen", "v", 3000);
    rig_checkpoint(rig);
    rig_put(rig, "never", "v", 5000);
    assert_int_equal(sweep_a_round(rig, 3000).examined, 0);
    assert_int_equal(sweep_a_round(rig, 3001).expired, 1);
    assert_int_equal(sweep_a_round(rig, 5001).expired, 1);
    rig_checkpoint(rig);
    assert_int_equal(sweep_a_round(rig, 6000).expired, 0);
    assert_int_equal(sweep_a_round(rig, 9000).examined, 0);
    assert_int_equal(sweep_a_round(rig, 9001).expired, 1);

    struct hf_txn *txn = rig_begin(rig);
    hf_txn_flush(txn, 3);
    hf_txn_put(txn, 3, TEXT("after a flush"), TEXT("v"), 10000);
    rig_commit(rig, txn);
    rig_checkpoint(rig);
    assert_int_equal(sweep_a_round(rig, 10001).expired, 1);
}

static void end_session(struct hf_txn *txn, struct hf_slice key)
{
    hf_txn_put(txn, HF_SHELF_EVENTS, key, TEXT("expired"), HF_NO_DEADLINE);
    assert_true(hf_txn_delete(txn, HF_SHELF_SESSIONS, key));
}

static void a_session_past_its_deadline_stays_until_its_owner_ends_it(void **state)
{
    struct rig *rig = *state;
    struct hf_txn *txn = rig_begin(rig);
    hf_txn_put(txn, HF_SHELF_SESSIONS, TEXT("s"), TEXT("v"), 2000);
    hf_txn_put(txn, HF_SHELF_LOCKS, TEXT("s"), TEXT("v"), 2000);
    rig_commit(rig, txn);
    rig_checkpoint(rig);
    rig_reopen(rig);

    rig->now_ms = 3000;
    txn = rig_begin(rig);
    struct hf_item item;
    assert_true(hf_txn_get(txn, HF_SHELF_SESSIONS, TEXT("s"), &item));
    assert_int_equal(hf_txn_count(txn, HF_SHELF_LOCKS), 1);
    assert_int_equal(hf_txn_sweep(txn, end_session).expired, 2);
    rig_commit(rig, txn);

    txn = rig_begin(rig);
    assert_int_equal(hf_txn_count(txn, HF_SHELF_SESSIONS), 0);
    assert_int_equal(hf_txn_count(txn, HF_SHELF_LOCKS), 0);
    assert_true(hf_txn_get(txn, HF_SHELF_EVENTS, TEXT("s"), &item));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_session_past_its_deadline_stays_until_its_owner_ends_it),
        RIG_TEST(a_read_depends_only_on_the_entry_that_shaped_it),
        RIG_TEST(a_key_lives_through_its_deadline_and_then_its_deletion_is_logged),
        RIG_TEST(effects_have_the_documented_bytes),
        RIG_TEST(malformed_effects_stop_the_store),
        RIG_TEST(an_undo_keeps_the_deletion_of_a_key_found_expired),
        RIG_TEST(too_many_effects_are_refused_until_undone),
        RIG_TEST(the_largest_value_is_gathered_once_for_a_request),
        RIG_TEST(one_transaction_may_set_a_hundred_thousand_keys),
        RIG_TEST(deleted_keys_use_up_a_scans_budget),
        RIG_TEST(no_place_leads_a_scan_out_of_its_range),
        RIG_TEST(the_sweep_rests_until_the_earliest_deadline),
        RIG_TEST(a_sweep_misses_no_key_that_moves_to_lmdb_meanwhile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
