/* The logical size of the data, also where files and entries of format 1 do not state it. */
#include <limits.h>
#include <stdio.h>
#include <xxhash.h>

#include "rig.h"
#include "server/storage/disk.h"
#include "server/storage/effects.h"

enum {
    STATE_HEAD_SIZE = 4 * sizeof(uint64_t)
};

static void put_summary_of_format_1(struct hf_buffer *out, struct hf_slice current)
{
    struct hf_summary summary = {0};
    hf_summary_take(&(struct hf_reader){.rest = current}, 3, &summary);
    hf_put_u64(out, summary.position.epoch);
    hf_put_u64(out, summary.position.index);
    hf_put_u64(out, summary.time_ms);
    hf_put_u64(out, summary.next_generation);
    for (unsigned i = 0; i < HF_DATABASE_COUNT; i++) {
        hf_put_u64(out, summary.databases[i].generation);
        hf_put_u64(out, summary.databases[i].count);
    }
    hf_put_sized(out, hf_buffer_view(&summary.group));
    hf_summary_free(&summary);
}

static void put_meta(MDB_txn *txn, MDB_dbi meta, const char *name, struct hf_slice bytes)
{
    MDB_val key = hf_lmdb_value(TEXT(name));
    MDB_val value = hf_lmdb_value(bytes);
    assert_int_equal(mdb_put(txn, meta, &key, &value, 0), 0);
}

/* Rewrites a closed store's file without the sizes. */
static void make_file_old(const struct rig *rig)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/" HF_DATA_FILE, rig->path);
    MDB_env *env;
    MDB_txn *txn;
    MDB_dbi meta;
    MDB_val key = hf_lmdb_value(TEXT("state"));
    MDB_val state;
    assert_int_equal(mdb_env_create(&env), 0);
    assert_int_equal(mdb_env_set_maxdbs(env, 1), 0);
    assert_int_equal(mdb_env_open(env, path, MDB_NOSUBDIR, 0600), 0);
    assert_int_equal(mdb_txn_begin(env, NULL, 0, &txn), 0);
    assert_int_equal(mdb_dbi_open(txn, "meta", 0, &meta), 0);
    assert_int_equal(mdb_get(txn, meta, &key, &state), 0);

    struct hf_slice body = hf_slice_of(state.mv_data, state.mv_size - sizeof(uint64_t));
    struct hf_buffer old = {0};
    hf_buffer_append(&old, hf_slice_of(body.data, STATE_HEAD_SIZE));
    put_summary_of_format_1(&old, hf_slice_skip(body, STATE_HEAD_SIZE));
    hf_put_u64(&old, XXH3_64bits(hf_buffer_data(&old), hf_buffer_size(&old)));
    put_meta(txn, meta, "state", hf_buffer_view(&old));
    put_meta(txn, meta, "format", HF_LITERAL("\1\0\0\0"));
    assert_int_equal(mdb_txn_commit(txn), 0);
    mdb_env_close(env);
    hf_buffer_free(&old);
}

/* Logs one change to database 0 as format 1 did. A NULL value deletes. */
static void append_old(struct rig *rig, const char *key, const char *value, uint64_t count)
{
    struct hf_buffer effects = {0};
    struct hf_effect change = {.kind = HF_EFFECT_DELETE, .key = TEXT(key)};
    if (value != NULL)
        change = (struct hf_effect){.kind = HF_EFFECT_PUT, .key = TEXT(key), .value = TEXT(value)};
    hf_effect_put(&effects, &change);
    if (count != hf_txn_count(rig_begin(rig), 0))
        hf_effect_put(&effects, &(struct hf_effect){.kind = HF_EFFECT_COUNT, .count = count});
    rig_append(rig, hf_buffer_view(&effects), HF_LITERAL(""));
    hf_buffer_free(&effects);
}

static void size_follows_every_kind_of_change(void **state)
{
    struct rig *rig = *state;
    rig_put(rig, "kept", "123456", HF_NO_DEADLINE);
    rig_put(rig, "due", "1", rig->now_ms);
    rig_checkpoint(rig);
    rig_put(rig, "kept", "12", HF_NO_DEADLINE);
    assert_int_equal(hf_store_data_size(rig->store), 10);

    rig->now_ms++;
    struct hf_txn *txn = rig_begin(rig);
    assert_false(hf_txn_delete(txn, 0, TEXT("due")));
    hf_txn_put(txn, HF_SHELF_EVENTS, TEXT("not"), TEXT("charged"), HF_NO_DEADLINE);
    assert_int_equal(hf_txn_growth(txn).bytes, -4);
    assert_false(hf_txn_growth(txn).has_put);
    hf_txn_flush(txn, 0);
    hf_txn_put(txn, 0, TEXT("a"), TEXT("b"), HF_NO_DEADLINE);
    hf_txn_put(txn, HF_SHELF_LOCKS, TEXT("c"), TEXT("d"), HF_NO_DEADLINE);
    assert_int_equal(hf_txn_growth(txn).bytes, -6);
    rig_commit(rig, txn);
    assert_int_equal(hf_store_data_size(rig->store), 4);

    rig_roll_back(rig, rig->last_index - 1);
    assert_int_equal(hf_store_data_size(rig->store), 10);
    rig_checkpoint(rig);
    rig_reopen(rig);
    assert_int_equal(hf_store_data_size(rig->store), 10);
}

static void old_file_and_old_entries_are_measured(void **state)
{
    struct rig *rig = *state;
    rig_put(rig, "a", "on disk", HF_NO_DEADLINE);
    rig_put(rig, "b", "replaced", HF_NO_DEADLINE);
    rig_put(rig, "c", "deleted", HF_NO_DEADLINE);
    rig_checkpoint(rig);
    rig_close(rig);
    make_file_old(rig);
    rig_reopen(rig);
    append_old(rig, "b", "in the frozen layer", 3);
    append_old(rig, "d", "new", 4);
    rig_poll_when_quiet(rig);
    append_old(rig, "b", "active", 4);
    append_old(rig, "c", NULL, 3);
    hf_store_measure(rig->store);
    assert_int_equal(hf_store_data_size(rig->store), 8 + 7 + 4);

    /* A primary that is yet to be upgraded, and then our own first write. */
    append_old(rig, "d", "longer", 3);
    rig_put(rig, "e", "", HF_NO_DEADLINE);
    assert_int_equal(hf_store_data_size(rig->store), 8 + 7 + 7 + 1);

    /* A secondary, which only applies, comes to the same; and a checkpoint keeps it. */
    rig_reopen(rig);
    assert_int_equal(hf_store_data_size(rig->store), 23);
    rig_checkpoint(rig);
    rig_reopen(rig);
    assert_int_equal(hf_store_data_size(rig->store), 23);
    rig_expect(rig, "a", "on disk");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(size_follows_every_kind_of_change),
        RIG_TEST(old_file_and_old_entries_are_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
