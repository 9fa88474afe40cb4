/* How lost changes to hashes and sets are listed. */
#include "server/repair/losses.h"
#include "server/storage/collection.h"
#include "tests/storage/rig.h"

static void edit(struct hf_txn *txn, const char *key, enum hf_type type, struct hf_element put,
                 const char *removed)
{
    struct hf_collection collection;
    assert_true(hf_collection_open(&collection, txn, 2, TEXT(key), type));
    hf_collection_put(&collection, put);
    hf_collection_remove(&collection, TEXT(removed));
    hf_collection_close(&collection);
}

/* Appends "database operation key value" for each record, and then a NUL. */
static void list_losses(struct hf_txn *txn, const struct hf_summary *summary,
                        struct hf_buffer *text)
{
    struct hf_losses losses;
    hf_losses_begin(&losses, summary);
    hf_losses_add(&losses, &(struct hf_entry){0}, hf_txn_effects(txn), true);
    struct hf_slice records = hf_buffer_view(&losses.records);
    for (struct hf_lost_write write; hf_lost_take(&records, &write);) {
        const struct hf_slice parts[] = {write.database, write.operation, write.key, write.value};
        for (size_t i = 0; i < HF_COUNT_OF(parts); i++) {
            hf_buffer_append(text, parts[i]);
            hf_put_u8(text, i + 1 < HF_COUNT_OF(parts) ? ' ' : '\n');
        }
    }
    hf_put_u8(text, '\0');
    hf_losses_free(&losses);
}

static void elements_are_listed_under_their_key(void **state)
{
    struct rig *rig = *state;
    const char wide[4 * HF_KIB] = {0};
    struct hf_txn *txn = rig_begin(rig);
    edit(txn, "large", HF_TYPE_HASH, (struct hf_element){TEXT("wide"), {wide, sizeof(wide)}}, "");
    edit(txn, "small", HF_TYPE_SET, (struct hf_element){.name = TEXT("old")}, "");
    rig_commit(rig, txn);

    txn = rig_begin(rig);
    edit(txn, "large", HF_TYPE_HASH, (struct hf_element){TEXT("f"), TEXT("v")}, "wide");
    edit(txn, "small", HF_TYPE_SET, (struct hf_element){.name = TEXT("new")}, "");
    hf_txn_move(txn, 2, TEXT("large"), 2, TEXT("moved"));
    hf_txn_delete(txn, 2, TEXT("moved"));
    struct hf_buffer text = {0};
    list_losses(txn, hf_store_summary(rig->store), &text);
    assert_string_equal(hf_buffer_data(&text), "2 hset large f=v\n"
                                               "2 hdel large wide\n"
                                               "2 replace small set\n"
                                               "2 sadd small old\n"
                                               "2 sadd small new\n"
                                               "2 rename moved hash\n"
                                               "2 delete large \n"
                                               "2 delete moved \n");
    hf_buffer_free(&text);
}

static void clearing_a_spread_set_is_a_delete_and_no_more(void **state)
{
    struct rig *rig = *state;
    const char wide[4 * HF_KIB] = {0};
    struct hf_txn *txn = rig_begin(rig);
    edit(txn, "large", HF_TYPE_SET, (struct hf_element){.name = {wide, sizeof(wide)}}, "");
    rig_commit(rig, txn);

    txn = rig_begin(rig);
    struct hf_collection set;
    assert_true(hf_collection_open(&set, txn, 2, TEXT("large"), HF_TYPE_SET) && set.is_spread);
    hf_collection_clear(&set);
    hf_collection_close(&set);
    assert_int_equal(hf_txn_growth(txn).bytes, -(int64_t)hf_store_data_size(rig->store));
    struct hf_buffer text = {0};
    list_losses(txn, hf_store_summary(rig->store), &text);
    assert_string_equal(hf_buffer_data(&text), "2 delete large \n");
    hf_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(elements_are_listed_under_their_key),
        RIG_TEST(clearing_a_spread_set_is_a_delete_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
