/* The order of the overlay's rows. */
#include "base/random.h"
#include "server/storage/table.h"
#include "tests/support/test.h"

/* Few letters and many lengths make shared prefixes, and keys that are prefixes of others. */
static void full_runs_are_in_order_whatever_their_keys_share(void **state)
{
    (void)state;
    const struct hf_hash_secret secret = {{1}};
    const size_t letter_counts[] = {2, 3, 16, 256};
    uint64_t seed = 1;
    for (size_t i = 0; i < HF_COUNT_OF(letter_counts); i++) {
        struct hf_table table;
        hf_table_init(&table, HF_TABLE_LASTING);
        while (table.count < HF_RUN_CAPACITY) {
            char bytes[40];
            struct hf_slice key = hf_slice_of(bytes, hf_prng_between(&seed, 0, sizeof(bytes)));
            for (size_t at = 0; at < key.size; at++)
                bytes[at] = (char)-hf_prng_between(&seed, 0, at % 8 < 4 ? 0 : letter_counts[i] - 1);
            struct hf_stored_key room;
            struct hf_name name = hf_name_of(
                &secret, hf_stored_key_make(&room, hf_prng_between(&seed, 0, i), key), key);
            hf_table_add(&table, &name);
        }
        const struct hf_run *run = table.runs[0];
        assert_int_equal(run->sorted_count, HF_RUN_CAPACITY);
        for (size_t rank = 1; rank < HF_RUN_CAPACITY; rank++)
            assert_true(hf_slice_compare(run->rows[run->order[rank - 1]].stored,
                                         run->rows[run->order[rank]].stored) < 0);
        hf_table_free(&table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(full_runs_are_in_order_whatever_their_keys_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
