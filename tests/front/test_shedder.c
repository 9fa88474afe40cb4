/* When shedding begins and ends, and what it refuses, on a clock that the tests drive. */
#include "server/front/shedder.h"
#include "tests/support/test.h"

#define MS UINT64_C(1000)
#define SECOND (1000 * MS)
#define TARGET_US (20 * MS)

enum {
    CONNECTION_LIMIT = 512
};

struct rig {
    struct hf_shedder shedder;
    struct hf_ballot ballots[CONNECTION_LIMIT];
    uint64_t now_us;
    size_t count;
    enum hf_manner manner;
};

static void begin(struct rig *rig, size_t count, enum hf_manner manner)
{
    *rig = (struct rig){.now_us = SECOND, .count = count, .manner = manner};
    hf_shedder_init(&rig->shedder, true, TARGET_US);
    hf_shedder_end_pass(&rig->shedder, rig->now_us, true);
}

static void end_pass(struct rig *rig, uint64_t length_us)
{
    hf_shedder_end_pass(&rig->shedder, rig->now_us += length_us, false);
}

static void answer_all(struct rig *rig, uint64_t wait_us)
{
    for (size_t i = 0; i < rig->count; i++)
        hf_shedder_note_wait(&rig->shedder, &rig->ballots[i], rig->manner, wait_us);
    end_pass(rig, 5 * MS);
}

/* Returns how long it took for shedding to begin, or 0 if it did not. */
static uint64_t keep_waiting(struct rig *rig, uint64_t wait_us, uint64_t length_us)
{
    for (uint64_t begun_us = rig->now_us; rig->now_us < begun_us + length_us;) {
        answer_all(rig, wait_us);
        if (rig->shedder.is_shedding)
            return rig->now_us - begun_us;
    }
    return 0;
}

static void begin_shedding(struct rig *rig)
{
    begin(rig, HF_CROWD, HF_MANNER_STREAM);
    assert_true(keep_waiting(rig, 30 * MS, SECOND) > 0);
}

static enum hf_shed_verdict judge(struct rig *rig, bool is_cache, uint64_t waited_us)
{
    struct hf_applicant applicant = {.is_cache = is_cache, .waited_us = waited_us};
    return hf_shedder_judge(&rig->shedder, applicant, rig->now_us);
}

/* For a second, each connection has one request refused for so many that are admitted. */
static void refuse_some(struct rig *rig, size_t admitted_count)
{
    for (uint64_t until_us = rig->now_us + SECOND;
         rig->now_us < until_us && rig->shedder.is_shedding;) {
        for (size_t i = 0; i < rig->count; i++) {
            for (size_t n = 0; n < admitted_count; n++)
                assert_int_equal(judge(rig, false, MS), HF_ADMITTED);
            assert_int_equal(judge(rig, false, TARGET_US), HF_TOO_LATE);
            hf_shedder_note_refusal(&rig->shedder, &rig->ballots[i], rig->manner);
        }
        answer_all(rig, MS);
    }
}

static void it_takes_a_crowd_that_keeps_waiting_past_the_target(void **state)
{
    (void)state;
    static const size_t crowds[] = {
        [HF_MANNER_STREAM] = 8, [HF_MANNER_SINGLY] = 64, [HF_MANNER_BATCHES] = 512};
    struct rig rig;
    for (enum hf_manner manner = 0; manner < HF_COUNT_OF(crowds); manner++) {
        begin(&rig, crowds[manner] - 1, manner);
        assert_int_equal(keep_waiting(&rig, SECOND, 5 * SECOND), 0);
        begin(&rig, crowds[manner], manner);
        assert_int_equal(keep_waiting(&rig, TARGET_US, SECOND), 0);
        assert_in_range(keep_waiting(&rig, TARGET_US + MS, SECOND), 40 * MS, 100 * MS);
    }
}

static void waits_that_now_and_then_are_short_are_no_overload(void **state)
{
    (void)state;
    struct rig rig;
    begin(&rig, 50, HF_MANNER_STREAM);
    for (size_t i = 0; i < 100; i++) {
        assert_int_equal(keep_waiting(&rig, 40 * MS, 35 * MS), 0);
        answer_all(&rig, MS);
    }
}

static void the_backlog_of_a_stall_is_given_time_to_clear(void **state)
{
    (void)state;
    struct rig rig;
    begin(&rig, 50, HF_MANNER_STREAM);
    answer_all(&rig, MS);
    end_pass(&rig, 400 * MS);
    /* At three quarters of capacity, waits fall by a third of the time that passes. */
    for (uint64_t wait_us = 400 * MS; wait_us > 5 * MS; wait_us -= 5 * MS / 3) {
        answer_all(&rig, wait_us);
        assert_false(rig.shedder.is_shedding);
    }
    assert_int_equal(keep_waiting(&rig, MS, SECOND), 0);
    assert_in_range(keep_waiting(&rig, 10 * SECOND, 10 * SECOND), 2 * SECOND, 3 * SECOND);
}

static void costly_requests_take_longer_to_make_a_crowd(void **state)
{
    (void)state;
    struct rig rig;
    begin(&rig, 16, HF_MANNER_STREAM);
    for (size_t i = 0; !rig.shedder.is_shedding; i++) {
        assert_true(i < 50);
        hf_shedder_note_wait(&rig.shedder, &rig.ballots[i % rig.count], rig.manner, 100 * MS);
        end_pass(&rig, 50 * MS);
    }
}

static void turned_off_it_only_measures(void **state)
{
    (void)state;
    struct rig rig;
    begin(&rig, 50, HF_MANNER_STREAM);
    hf_shedder_init(&rig.shedder, false, TARGET_US);
    assert_int_equal(keep_waiting(&rig, 70 * MS, 5 * SECOND), 0);
    assert_int_equal(rig.shedder.wait_us, 70 * MS);
}

static void shedding_lasts_while_a_crowd_has_much_refused(void **state)
{
    (void)state;
    struct rig rig;
    begin_shedding(&rig);
    refuse_some(&rig, 4);
    assert_true(rig.shedder.is_shedding);
    refuse_some(&rig, 20);
    assert_false(rig.shedder.is_shedding);

    begin_shedding(&rig);
    rig.manner = HF_MANNER_BATCHES;
    refuse_some(&rig, 0);
    assert_false(rig.shedder.is_shedding);

    begin_shedding(&rig);
    hf_shedder_reset(&rig.shedder, rig.now_us);
    assert_false(rig.shedder.is_shedding);
}

static void the_cache_goes_first(void **state)
{
    (void)state;
    struct rig rig;
    begin_shedding(&rig);
    assert_int_equal(judge(&rig, true, 7 * MS), HF_TOO_LATE);
    assert_int_equal(judge(&rig, false, 7 * MS), HF_ADMITTED);
    assert_int_equal(judge(&rig, true, MS), HF_ADMITTED);

    /* A late session is let in, and the cache makes way for it. */
    assert_int_equal(judge(&rig, false, 50 * MS), HF_ADMITTED);
    assert_int_equal(judge(&rig, true, 0), HF_OUTRANKED);

    /* That was not enough. */
    rig.now_us += 100 * MS;
    assert_int_equal(judge(&rig, false, 50 * MS), HF_TOO_LATE);
    rig.now_us += 100 * MS;
    assert_int_equal(judge(&rig, true, 0), HF_ADMITTED);
}

static void have_under_way(struct rig *rig, size_t old_count, uint64_t age_us)
{
    for (size_t i = 0; i < old_count; i++) {
        hf_shedder_note_under_way(&rig->shedder, rig->now_us);
        hf_shedder_note_under_way(&rig->shedder, rig->now_us - age_us);
    }
    end_pass(rig, 0);
}

static void a_line_behind_the_log_counts_as_waiting(void **state)
{
    (void)state;
    struct rig rig;
    begin_shedding(&rig);
    hf_shedder_note_trip(&rig.shedder, true, MS);
    have_under_way(&rig, HF_CROWD - 1, 50 * MS);
    assert_int_equal(judge(&rig, false, 0), HF_ADMITTED);
    struct hf_applicant greedy = {.ahead_us = 50 * MS};
    assert_int_equal(hf_shedder_judge(&rig.shedder, greedy, rig.now_us), HF_TOO_LATE);
    have_under_way(&rig, HF_CROWD, 50 * MS);
    assert_int_equal(judge(&rig, false, 0), HF_TOO_LATE);
}

static void a_slow_disk_is_no_line(void **state)
{
    (void)state;
    struct rig rig;
    begin(&rig, 50, HF_MANNER_STREAM);
    hf_shedder_note_trip(&rig.shedder, true, MS);
    hf_shedder_note_trip(&rig.shedder, true, 40 * MS);
    assert_int_equal(hf_shedder_excess_us(&rig.shedder, 70 * MS), 70 * MS);

    /* With nothing under way, it was the disk that took so long. */
    hf_shedder_end_pass(&rig.shedder, rig.now_us, true);
    hf_shedder_note_trip(&rig.shedder, true, 40 * MS);
    assert_int_equal(hf_shedder_excess_us(&rig.shedder, 70 * MS), 0);
    assert_int_equal(hf_shedder_excess_us(&rig.shedder, 170 * MS), 100 * MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_takes_a_crowd_that_keeps_waiting_past_the_target),
        cmocka_unit_test(waits_that_now_and_then_are_short_are_no_overload),
        cmocka_unit_test(the_backlog_of_a_stall_is_given_time_to_clear),
        cmocka_unit_test(costly_requests_take_longer_to_make_a_crowd),
        cmocka_unit_test(turned_off_it_only_measures),
        cmocka_unit_test(shedding_lasts_while_a_crowd_has_much_refused),
        cmocka_unit_test(the_cache_goes_first),
        cmocka_unit_test(a_line_behind_the_log_counts_as_waiting),
        cmocka_unit_test(a_slow_disk_is_no_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
