/* The log on real files, when a write fails or the process is killed. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/random.h"
#include "tests/wal/fixture.h"

static void failed_write_is_final(void **state)
{
    struct fixture *f = *state;
    f->options.segment_size = HF_MIB;
    log_open(f);
    log_append(f, 1, 10);
    log_sync(f);

    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){16 * HF_KIB, usual.rlim_max}), 0);
    log_append(f, 1, 1000);
    enum hf_status status = log_try_sync(f);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(status, HF_IO);
    assert_contains(f->err.message, "File too large");
    assert_contains(f->err.message, f->directory);

    /* There is room again, but nothing is tried. */
    log_append(f, 1, 1);
    hf_wal_save_vote(f->wal, &(struct hf_wal_vote){.epoch = 2});
    assert_int_equal(log_try_sync(f), HF_IO);
    assert_int_equal(f->progress.synced_index, 10);
    assert_false(f->progress.vote_saved);
    assert_entries(f, 1, 1, 1011);

    log_reopen(f);
    assert_int_equal(hf_wal_recovered_vote(f->wal).epoch, 0);
    assert_in_range(hf_wal_last_index(f->wal), 10, 1009);
    assert_entries(f, 1, 1, hf_wal_last_index(f->wal));
}

/* What the child has been told, in memory that outlives it. */
struct witness {
    _Atomic uint64_t written_index;
    _Atomic uint64_t checkpoint_index;
    _Atomic uint64_t vote_epoch;
};

static _Noreturn void write_until_killed(struct fixture *f, struct witness *witness, uint64_t seed)
{
    HF_ASSERT(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
    HF_ASSERT(log_try_open(f) == HF_OK);
    hf_wal_favour_writes(f->wal, true);
    struct hf_wal_vote vote = hf_wal_recovered_vote(f->wal);
    for (;;) {
        log_append(f, 1, hf_prng_between(&seed, 1, 40));
        if (hf_prng_between(&seed, 0, 9) == 0) {
            vote.epoch++;
            hf_wal_save_vote(f->wal, &vote);
        }
        hf_wal_flush(f->wal);
        sem_wait(&f->wakes);
        HF_ASSERT(hf_wal_poll(f->wal, &f->progress, NULL) == HF_OK);
        witness->written_index = f->progress.written_index;
        if (f->progress.vote_saved)
            witness->vote_epoch = vote.epoch;
        uint64_t checkpoint_index = f->progress.synced_index / 200 * 200;
        witness->checkpoint_index = checkpoint_index;
        hf_wal_release(f->wal, checkpoint_index, checkpoint_index, 0);
    }
}

static void kill_at_any_instant_loses_nothing_written(void **state)
{
    struct fixture *f = *state;
    struct witness *witness =
        mmap(NULL, sizeof(*witness), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(witness, MAP_FAILED);
    uint64_t seed = 1;
    for (int kills = 0; kills < 60; kills++) {
        uint64_t written_before = witness->written_index;
        pid_t child = fork();
        HF_ASSERT(child >= 0);
        if (child == 0)
            write_until_killed(f, witness, seed);
        if (kills % 4 != 0) /* The others are killed in recovery, or soon after it. */
            assert_eventually(witness->written_index > written_before);
        usleep((useconds_t)hf_prng_between(&seed, 0, 10000));
        int ending;
        assert_int_equal(kill(child, SIGKILL), 0);
        assert_int_equal(waitpid(child, &ending, 0), child);
        assert_true(WIFSIGNALED(ending) && WTERMSIG(ending) == SIGKILL);

        uint64_t checkpoint_index = witness->checkpoint_index;
        f->options.checkpoint = AT(checkpoint_index > 0, checkpoint_index);
        log_open(f);
        assert_true(hf_wal_last_index(f->wal) >= witness->written_index);
        assert_true(hf_wal_recovered_vote(f->wal).epoch >= witness->vote_epoch);
        assert_entries(f, 1, hf_wal_base(f->wal).index + 1, hf_wal_last_index(f->wal));
        log_close(f);
    }
    munmap(witness, sizeof(*witness));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOG_TEST(failed_write_is_final),
        LOG_TEST(kill_at_any_instant_loses_nothing_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
