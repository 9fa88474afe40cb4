/* Records that this version cannot read get a clear error, and are left as they are. */
#include "base/bytes.h"
#include "tests/sessions/support.h"

struct victim {
    enum hf_shelf shelf;
    struct hf_slice key; /* Empty for the first on the shelf. */
    const char *command; /* It must read the record. */
};

static bool copy_key(void *context, struct hf_slice key)
{
    hf_buffer_append(context, key);
    return false;
}

static void replace(struct fixture *f, enum hf_shelf shelf, struct hf_slice key,
                    struct hf_slice value)
{
    struct hf_txn *txn = fixture_begin(f);
    struct hf_item item;
    assert_true(hf_txn_peek(txn, shelf, key, &item));
    hf_txn_put(txn, shelf, key, value, item.deadline_ms);
    fixture_commit(f, txn);
}

static void assert_refused(struct fixture *f, const struct victim *victim, struct hf_slice key,
                           struct hf_slice value, const char *cause)
{
    replace(f, victim->shelf, key, value);
    uint64_t index = f->last.index;
    assert_contains(run(f, "%s", victim->command), cause);
    assert_int_equal(f->status, HF_INCOMPATIBLE);
    assert_int_equal(f->last.index, index);
}

static void spoil(struct fixture *f, const struct victim *victim)
{
    struct hf_buffer key = {0};
    struct hf_scan scan = {.database = victim->shelf,
                           .prefix = victim->key,
                           .budget = 100,
                           .visit = copy_key,
                           .context = &key};
    struct hf_txn *txn = fixture_begin(f);
    hf_txn_scan(txn, &scan);
    struct hf_item item;
    assert_true(hf_txn_get(txn, victim->shelf, hf_buffer_view(&key), &item));
    struct hf_buffer record = {0};
    hf_buffer_append(&record, item.value);
    hf_put_u8(&record, 0);
    char *bytes = hf_buffer_data(&record);

    /* Every size but the right one, or for a long record those near either end. */
    for (size_t size = 0; size <= item.value_size + 1; size++) {
        if (size != item.value_size && (size < 100 || size + 100 > item.value_size))
            assert_refused(f, victim, hf_buffer_view(&key), hf_slice_of(bytes, size), "malformed");
    }
    bytes[0]++;
    assert_refused(f, victim, hf_buffer_view(&key), hf_slice_of(bytes, item.value_size),
                   "has format 2, and this member reads up to 1");
    bytes[0]--;
    replace(f, victim->shelf, hf_buffer_view(&key), hf_slice_of(bytes, item.value_size));
    run(f, "%s", victim->command);
    assert_int_equal(f->status, HF_OK);
    hf_buffer_free(&record);
    hf_buffer_free(&key);
}

static void every_kind_of_record_is_checked(void **state)
{
    struct fixture *f = *state;
    const struct victim victims[] = {
        {HF_SHELF_SESSIONS, HF_LITERAL("B"), "SESSION.GET" B},
        {HF_SHELF_SESSIONS, HF_LITERAL("C"), "SESSION.GET" C},
        {HF_SHELF_FIELDS, HF_LITERAL(""), "SESSION.GET" C},
        {HF_SHELF_FORMER_IDS, HF_LITERAL(""), "SESSION.TOUCH" A},
        {HF_SHELF_USERS, HF_LITERAL(""), "SESSION.LIST ann"},
        {HF_SHELF_EVENTS, HF_LITERAL(""), "SESSION.EVENTS"},
        {HF_SHELF_LOCKS, HF_LITERAL(""), "LOCK.CHECK job 206158430208"},
        {HF_SHELF_COUNTERS, HF_LITERAL("tokens"), "LOCK.ACQUIRE other 1"},
        {HF_SHELF_COUNTERS, HF_LITERAL("events"), "SESSION.END" B},
    };
    expect(f, "SESSION.CREATE USER ann FIELDS a 1 b 2" A, "+OK");
    expect(f, "SESSION.ROTATE" A "GRACE 1000" B, "+OK");
    run_with_filler(f, "SESSION.CREATE FIELDS big", 5000, C);
    expect(f, "LOCK.ACQUIRE job 1000", ":206158430208");
    for (size_t i = 0; i < HF_COUNT_OF(victims); i++)
        spoil(f, &victims[i]);
}

static void the_sweep_leaves_what_it_cannot_read_and_ends_the_rest(void **state)
{
    struct fixture *f = *state;
    expect(f, "SESSION.CREATE USER ann IDLE 10" A, "+OK");
    expect(f, "SESSION.CREATE USER ann IDLE 10" B, "+OK");
    expect(f, "SESSION.CREATE USER ann IDLE 10" C, "+OK");
    replace(f, HF_SHELF_SESSIONS, hf_slice_trim(HF_LITERAL(B)), HF_LITERAL("\x02"));
    pass_time(f, 12);
    sweep(f);
    assert_int_equal(shelf_count(f, HF_SHELF_SESSIONS), 1);
    expect_events(f, "created ann, created ann, created ann, expired idle ann, expired idle ann");
    assert_contains(run(f, "SESSION.LIST ann"), "-ERR the record of a session has format 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_kind_of_record_is_checked),
        FIXTURE_TEST(the_sweep_leaves_what_it_cannot_read_and_ends_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
