/* The tree against a sorted array, as it grows to three levels and shrinks to nothing. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "server/queues/timetable.h"
#include "support.h"

enum {
    PEAK = 2500
};

enum end {
    FRONT,
    BACK,
    ANYWHERE,
    END_COUNT
};

struct trial {
    uint64_t prng;
    struct hf_timetable_ref ref;
    struct hf_queue_place places[PEAK];
    size_t count;
    uint64_t added_count;
};

static void add(struct trial *trial, enum end end)
{
    uint64_t number = ++trial->added_count;
    uint64_t times_ms[END_COUNT] = {100000 - number, 100000 + number / 3,
                                    hf_prng_between(&trial->prng, 99000, 101000)};
    struct hf_queue_place place = {times_ms[end], number};
    size_t at = trial->count++;
    for (; at > 0 && hf_queue_place_is_before(place, trial->places[at - 1]); at--)
        trial->places[at] = trial->places[at - 1];
    trial->places[at] = place;
    hf_timetable_add(trial->ref, place);
}

static void remove_one(struct trial *trial, enum end end)
{
    size_t last = --trial->count;
    size_t at = end == FRONT ? 0 : end == BACK ? last : hf_prng_between(&trial->prng, 0, last);
    hf_timetable_remove(trial->ref, trial->places[at]);
    memmove(&trial->places[at], &trial->places[at + 1], (last - at) * sizeof(trial->places[0]));
}

static void compare(struct trial *trial)
{
    assert_false(trial->ref.records->is_malformed);
    assert_int_equal(trial->ref.timetable->count, trial->count);
    if (trial->count == 0)
        return;
    assert_int_equal(trial->ref.timetable->first.number, trial->places[0].number);
    size_t due = hf_prng_between(&trial->prng, 0, trial->count - 1);
    uint64_t now_ms = trial->places[due].time_ms;
    while (due < trial->count && trial->places[due].time_ms == now_ms)
        due++;
    assert_int_equal(hf_timetable_count_due(trial->ref, now_ms), due);
}

static void change_until(struct trial *trial, size_t goal, enum end adding, enum end removing)
{
    while (trial->count != goal) {
        bool is_contrary = trial->count % PEAK != 0 && hf_prng_between(&trial->prng, 0, 4) == 0;
        if ((trial->count < goal) != is_contrary)
            add(trial, adding);
        else
            remove_one(trial, removing);
        compare(trial);
    }
}

static void it_agrees_with_a_sorted_array_and_leaves_no_page(void **state)
{
    for (unsigned seed = 0; seed < END_COUNT * END_COUNT; seed++) {
        struct hf_records records = {
            .txn = fixture_begin(*state), .shelf = HF_SHELF_DELIVERIES, .key = HF_LITERAL("r")};
        struct hf_timetable timetable = {0};
        struct trial *trial = hf_alloc(sizeof(*trial));
        *trial = (struct trial){.prng = seed, .ref = {&records, &timetable, seed % 4}};
        enum end adding = seed / END_COUNT;
        enum end removing = seed % END_COUNT;
        change_until(trial, PEAK, adding, removing);
        change_until(trial, PEAK / 3, ANYWHERE, removing);
        change_until(trial, PEAK / 2, (adding + 1) % END_COUNT, removing);
        change_until(trial, 0, adding, removing);
        assert_int_equal(hf_records_root(&records)->count, 0);
        assert_int_equal(hf_txn_status(records.txn, NULL), HF_OK);
        hf_records_free(&records);
        free(trial);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(it_agrees_with_a_sorted_array_and_leaves_no_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
