/* Threads create, increment, rotate and lock without a pause while the primary is killed. A call
 * that is lost, repeated or answered wrongly shows in a result. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/client_sessions/caller.h"

#define HOUR_MS 3600000

enum {
    WORKERS_FOR_EACH_TASK = 3,
    STEPS_ON_EACH_SIDE = 10, /* Of the kill. */
    STEP_LIMIT = 1000        /* Below the number of sessions that a user may have. */
};

/* cmocka's assertions belong to the main thread. */
#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s is false: %s\n", __LINE__, #condition, err.message);      \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

struct shared {
    const struct caller *main;
    atomic_int unready; /* Workers that have yet to take their steps before the kill. */
    atomic_bool killed;
    atomic_int lock_holders;
    _Atomic uint64_t last_token;
};

struct worker {
    struct shared *shared;
    void (*step)(struct worker *worker, struct caller *caller);
    pthread_t thread;
    char user[32];
    struct hf_session_id id;
    int64_t steps;
};

static void create_one(struct worker *worker, struct caller *caller)
{
    struct hf_error err = {0};
    require(CALL(session_create, NULL, 0, SESSION(.user = hf_text(worker->user)), &worker->id) ==
            HF_OK);
}

static void increment(struct worker *worker, struct caller *caller)
{
    struct hf_error err = {0};
    int64_t sum;
    require(CALL(session_increment, hf_text(worker->id.text), hf_text("n"), 1, NULL, &sum) ==
            HF_OK);
    require(sum == worker->steps + 1);
}

/* A rotation that ran twice would find no session the second time. */
static void rotate(struct worker *worker, struct caller *caller)
{
    struct hf_error err = {0};
    require(CALL(session_rotate, hf_text(worker->id.text), NULL, &worker->id) == HF_OK);
}

/* An acquisition that ran twice would wait for itself, and a release would be a conflict. */
static void take_turn(struct worker *worker, struct caller *caller)
{
    struct hf_error err = {0};
    uint64_t token;
    require(CALL(lock_acquire, hf_text("turn"), HOUR_MS, WAIT(PATIENCE_MS), &token) == HF_OK);
    require(atomic_fetch_add(&worker->shared->lock_holders, 1) == 0);
    require(atomic_exchange(&worker->shared->last_token, token) < token);
    increment(worker, caller);
    atomic_fetch_sub(&worker->shared->lock_holders, 1);
    require(CALL(lock_release, hf_text("turn"), token, NULL) == HF_OK);
}

static void lock_own_session(struct worker *worker, struct caller *caller)
{
    struct hf_error err = {0};
    uint64_t token;
    require(CALL(session_lock, hf_text(worker->id.text), HOUR_MS, NULL, &token) == HF_OK);
    require(CALL(session_unlock, hf_text(worker->id.text), token, NULL) == HF_OK);
}

static void *work(void *context)
{
    struct worker *worker = context;
    struct shared *shared = worker->shared;
    struct caller caller;
    caller_open(&caller, shared->main->group, shared->main->client);
    create_one(worker, &caller);
    for (int since_kill = 0; since_kill < STEPS_ON_EACH_SIDE && worker->steps < STEP_LIMIT;) {
        since_kill += atomic_load(&shared->killed);
        worker->step(worker, &caller);
        if (++worker->steps == STEPS_ON_EACH_SIDE && atomic_fetch_sub(&shared->unready, 1) == 1) {
            HF_ASSERT(kill(caller.group->primary_pid, SIGKILL) == 0);
            atomic_store(&shared->killed, true);
        }
    }
    caller_close(&caller);
    return NULL;
}

static void assert_nothing_more_or_less(struct caller *caller, const struct worker *worker)
{
    struct hf_error err;
    struct hf_session_list *list;
    assert_ok(CALL(session_list, hf_text(worker->user), NULL, 0, NULL, &list));
    assert_int_equal(list->count, worker->step == create_one ? worker->steps + 1 : 1);
    hf_session_list_free(list);

    int64_t sum;
    assert_ok(CALL(session_increment, hf_text(worker->id.text), hf_text("n"), 0, NULL, &sum));
    assert_int_equal(sum,
                     worker->step == increment || worker->step == take_turn ? worker->steps : 0);
}

void a_killed_primary_changes_no_result(void **state)
{
    void (*const tasks[])(struct worker *, struct caller *) = {create_one, increment, rotate,
                                                               take_turn, lock_own_session};
    struct worker workers[HF_COUNT_OF(tasks) * WORKERS_FOR_EACH_TASK];
    struct shared shared = {.main = *state, .unready = HF_COUNT_OF(workers)};
    for (size_t i = 0; i < HF_COUNT_OF(workers); i++) {
        workers[i] = (struct worker){.shared = &shared, .step = tasks[i % HF_COUNT_OF(tasks)]};
        snprintf(workers[i].user, sizeof(workers[i].user), "worker %zu", i);
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < HF_COUNT_OF(workers); i++)
        pthread_join(workers[i].thread, NULL);
    for (size_t i = 0; i < HF_COUNT_OF(workers); i++)
        assert_nothing_more_or_less(*state, &workers[i]);
}
