/* The log's contract, on real files and with nothing going wrong. */
#include <stdlib.h>

#include "tests/wal/model.h"

static void new_log_is_empty(void **state)
{
    struct fixture *f = *state;
    for (int opens = 0; opens < 2; opens++) {
        log_reopen(f);
        size_t epoch_count;
        hf_wal_recovered_epochs(f->wal, &epoch_count);
        assert_int_equal(epoch_count, 0);
        assert_position(hf_wal_base(f->wal), 0, 0);
        assert_int_equal(hf_wal_last_index(f->wal), 0);
        assert_int_equal(hf_wal_recovered_vote(f->wal).epoch, 0);
    }
}

static void entries_are_readable_at_once_and_after_reopening(void **state)
{
    struct fixture *f = *state;
    log_open(f);
    log_append(f, 1, 200);
    log_append(f, 4, 100);
    assert_entries(f, 1, 1, 200);
    assert_int_equal(hf_wal_backlog(f->wal), 300 * (HF_ENTRY_HEADER_SIZE + f->payload_size));
    log_sync(f);
    assert_int_equal(hf_wal_backlog(f->wal), 0);

    log_append(f, 4, 5); /* Never flushed: closing syncs them. */
    log_reopen(f);
    assert_int_equal(hf_wal_last_index(f->wal), 305);
    assert_entries(f, 1, 1, 200);
    assert_entries(f, 4, 201, 305);
    size_t count;
    const struct hf_position *epochs = hf_wal_recovered_epochs(f->wal, &count);
    assert_int_equal(count, 2);
    assert_position(epochs[0], 1, 1);
    assert_position(epochs[1], 4, 201);
}

static void reads_keep_to_the_limit_but_give_one_entry(void **state)
{
    struct fixture *f = *state;
    const size_t size = HF_ENTRY_HEADER_SIZE + f->payload_size;
    const size_t limits[][2] = {{0, 1}, {3 * size, 3}, {3 * size - 1, 2}, {SIZE_MAX, 8}};
    log_open(f);
    log_append(f, 1, 10);
    for (size_t i = 0; i < 2 * HF_COUNT_OF(limits); i++) {
        if (i >= HF_COUNT_OF(limits))
            log_reopen(f); /* From memory first, and then from the file. */
        const size_t *limit = limits[i % HF_COUNT_OF(limits)];
        struct hf_wal_cursor cursor = {0};
        struct hf_slice run;
        assert_int_equal(hf_wal_read(f->wal, &cursor, 3, limit[0], &run, &f->err), HF_OK);
        assert_int_equal(run.size, limit[1] * size);
    }
}

static void entries_that_left_memory_are_read_from_the_files(void **state)
{
    struct fixture *f = *state;
    f->options.segment_size = 16 * HF_MIB;
    f->payload_size = 10000;
    log_open(f);
    for (int batch = 0; batch < 20; batch++) {
        log_append(f, 1, 100);
        log_sync(f);
    }
    assert_entries(f, 1, 1, 2000);

    hf_wal_cut(f->wal, AT(1, 50));
    log_append(f, 2, 10);
    assert_entries(f, 1, 1, 50);
    assert_entries(f, 2, 51, 60);
}

static void entry_may_be_larger_than_a_segment(void **state)
{
    struct fixture *f = *state;
    f->payload_size = 9 * HF_MIB;
    log_open(f);
    log_append(f, 1, 2);
    log_sync(f);
    assert_entries(f, 1, 1, 2);
    log_reopen(f);
    assert_entries(f, 1, 1, 2);

    /* Files of that size are not kept as spares. */
    f->payload_size = 100;
    log_append(f, 1, 1);
    hf_wal_release(f->wal, 2, 2, 0);
    log_sync(f);
    assert_eventually(log_usage(f).bytes <= 5 * f->options.segment_size);
}

static void cut_is_durable_with_nothing_after_it(void **state)
{
    struct fixture *f = *state;
    log_open(f);
    log_append(f, 1, 100);
    log_append(f, 2, 100);
    hf_wal_cut(f->wal, AT(1, 70));
    log_reopen(f);
    assert_int_equal(hf_wal_last_index(f->wal), 70);
    assert_entries(f, 1, 1, 70);

    hf_wal_cut(f->wal, AT(0, 0));
    log_reopen(f);
    assert_int_equal(hf_wal_last_index(f->wal), 0);
}

static void progress_does_not_count_what_a_cut_undid(void **state)
{
    struct fixture *f = *state;
    log_open(f);
    log_append(f, 1, 10);
    hf_wal_flush(f->wal);
    log_await_wake(f); /* All ten are synced, and that has not been polled. */

    hf_wal_cut(f->wal, AT(1, 4));
    log_append(f, 2, 10);
    assert_int_equal(hf_wal_poll(f->wal, &f->progress, &f->err), HF_OK);
    assert_in_range(f->progress.written_index, 0, 4);
    assert_in_range(f->progress.synced_index, 0, 4);
    log_sync(f);
    assert_int_equal(f->progress.synced_index, 14);
}

static void restart_drops_everything(void **state)
{
    struct fixture *f = *state;
    log_open(f);
    log_append(f, 1, 200);
    log_sync(f);
    f->options.checkpoint = AT(3, 120);
    hf_wal_restart(f->wal, f->options.checkpoint);
    log_append(f, 3, 5);
    for (int opens = 0; opens < 2; opens++) {
        assert_position(hf_wal_base(f->wal), 3, 120);
        assert_int_equal(hf_wal_last_index(f->wal), 125);
        assert_entries(f, 3, 121, 125);
        log_reopen(f);
    }
}

static void log_restarts_after_a_checkpoint_that_it_does_not_hold(void **state)
{
    struct fixture *f = *state;
    log_open(f);
    log_append(f, 1, 100);
    const struct hf_position checkpoints[] = {AT(2, 50), AT(2, 500), AT(3, 500), AT(7, 900)};
    for (size_t i = 0; i < HF_COUNT_OF(checkpoints); i++) {
        f->options.checkpoint = checkpoints[i];
        log_reopen(f);
        assert_position(hf_wal_base(f->wal), checkpoints[i].epoch, checkpoints[i].index);
        assert_int_equal(hf_wal_last_index(f->wal), checkpoints[i].index);
        log_append(f, checkpoints[i].epoch, 3);
    }
}

static void vote_is_reported_and_recovered(void **state)
{
    struct fixture *f = *state;
    struct hf_wal_vote vote = {.epoch = 9};
    memset(vote.member, 'm', sizeof(vote.member) - 1);
    log_open(f);
    hf_wal_save_vote(f->wal, &vote);
    assert_int_equal(hf_wal_poll(f->wal, &f->progress, &f->err), HF_OK);
    assert_false(f->progress.vote_saved);
    log_sync(f);

    log_reopen(f);
    struct hf_wal_vote recovered = hf_wal_recovered_vote(f->wal);
    assert_int_equal(recovered.epoch, 9);
    assert_string_equal(recovered.member, vote.member);
}

static int count_wakes_for_one_entry(struct fixture *f, bool favours_writes)
{
    log_open(f);
    hf_wal_favour_writes(f->wal, favours_writes);
    log_append(f, 1, 1);
    log_close(f);
    int count = 0;
    while (sem_trywait(&f->wakes) == 0)
        count++;
    return count;
}

static void writes_wake_the_owner_only_on_request(void **state)
{
    assert_int_equal(count_wakes_for_one_entry(*state, false), 1);
    assert_int_equal(count_wakes_for_one_entry(*state, true), 2);
}

static void write_favoured_entries(struct fixture *f, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        log_append(f, 1, 1);
        hf_wal_flush(f->wal);
        while (f->progress.written_index < hf_wal_last_index(f->wal)) {
            log_await_wake(f);
            assert_int_equal(hf_wal_poll(f->wal, &f->progress, &f->err), HF_OK);
        }
    }
}

static void favoured_writes_are_synced_unasked_and_at_close(void **state)
{
    struct fixture *f = *state;
    log_open(f);
    hf_wal_favour_writes(f->wal, true);
    write_favoured_entries(f, 10);
    log_sync(f);

    write_favoured_entries(f, 10);
    log_reopen(f);
    assert_entries(f, 1, 1, 20);
}

static void release_keeps_what_is_needed_and_what_is_wanted(void **state)
{
    struct fixture *f = *state;
    f->payload_size = 5000; /* One entry to a segment. */
    f->options.spare_limit = 0;
    log_open(f);
    log_append(f, 1, 20);
    log_sync(f);

    hf_wal_release(f->wal, 10, 0, UINT64_MAX);
    assert_position(hf_wal_base(f->wal), 0, 0);
    hf_wal_release(f->wal, 10, 3, UINT64_MAX);
    assert_position(hf_wal_base(f->wal), 1, 3);
    hf_wal_release(f->wal, 10, 3, 12000);
    assert_position(hf_wal_base(f->wal), 1, 8);
    hf_wal_release(f->wal, 10, 20, 0);
    assert_position(hf_wal_base(f->wal), 1, 10);

    f->options.checkpoint = AT(1, 10);
    log_reopen(f);
    assert_position(hf_wal_base(f->wal), 1, 10);
    assert_entries(f, 1, 11, 20);
    assert_eventually(log_usage(f).slot_count == 10);
}

static void disk_use_is_level_under_load(void **state)
{
    struct fixture *f = *state;
    log_open(f);
    for (int round = 0; round < 100; round++) {
        uint64_t checkpoint_index = hf_wal_last_index(f->wal);
        log_append(f, 1, 100); /* Nearly two segments. */
        hf_wal_release(f->wal, checkpoint_index, checkpoint_index, 0);
        log_sync(f);
        assert_in_range(log_usage(f).bytes, 0, 8 * f->options.segment_size);
    }
    assert_entries(f, 1, hf_wal_base(f->wal).index + 1, 10000);
}

static void small_store_stays_small_through_many_opens(void **state)
{
    struct fixture *f = *state;
    f->options.segment_size = 16 * HF_MIB;
    for (uint64_t epoch = 1; epoch <= 40; epoch++) {
        log_reopen(f);
        log_reopen(f);
        log_append(f, epoch, 1);
        log_sync(f);
        f->options.checkpoint = AT(epoch, epoch);
        hf_wal_release(f->wal, epoch, epoch, 0);
    }
    hf_wal_flush(f->wal);
    assert_eventually(log_usage(f).bytes >= 3 * HF_MIB); /* The segment, and two ready spares. */
    log_close(f);
    assert_in_range(log_usage(f).bytes, 0, 4 * HF_MIB);
    assert_in_range(log_usage(f).slot_count, 3, 4);
}

static void random_changes_match_a_model(void **state)
{
    struct fixture *f = *state;
    struct model *model = model_create(f, 1, 3 * HF_MIB);
    for (size_t opens = 0; opens < 6; opens++) {
        f->options.segment_size = (4 * HF_KIB) << (2 * opens);
        log_reopen(f);
        model_check_recovered(model);
        for (int round = 0; round < 30; round++)
            assert_int_equal(model_run_round(model), HF_OK);
    }
    free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOG_TEST(new_log_is_empty),
        LOG_TEST(entries_are_readable_at_once_and_after_reopening),
        LOG_TEST(reads_keep_to_the_limit_but_give_one_entry),
        LOG_TEST(entries_that_left_memory_are_read_from_the_files),
        LOG_TEST(entry_may_be_larger_than_a_segment),
        LOG_TEST(cut_is_durable_with_nothing_after_it),
        LOG_TEST(progress_does_not_count_what_a_cut_undid),
        LOG_TEST(restart_drops_everything),
        LOG_TEST(log_restarts_after_a_checkpoint_that_it_does_not_hold),
        LOG_TEST(vote_is_reported_and_recovered),
        LOG_TEST(writes_wake_the_owner_only_on_request),
        LOG_TEST(favoured_writes_are_synced_unasked_and_at_close),
        LOG_TEST(release_keeps_what_is_needed_and_what_is_wanted),
        LOG_TEST(disk_use_is_level_under_load),
        LOG_TEST(small_store_stays_small_through_many_opens),
        LOG_TEST(random_changes_match_a_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
