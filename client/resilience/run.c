/* The driver for asynchronous calls.
 *
 * Whatever happens to a run only marks branches as ready and calls pump(), which is never entered
 * twice. So the user's callbacks may finish or cancel anything, at any time.
 *
 * `done` comes from the close callback of the run's timer. That is never inside a call of the
 * user's, costs no further poll, and, unlike a timer of 0 ms, cannot starve the loop when each
 * callback starts a run that ends at once. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/slice.h"
#include "client/resilience/pipeline.h"

/* An attempt that the work has not finished. */
struct flight {
    struct hf_attempt attempt;
    struct hf_run *run;
    struct branch *branch; /* NULL once it is abandoned. */
};

struct branch {
    struct hf_strand strand;
    struct hf_list link;
    struct branch *parent;
    struct flight *flight;
    bool ready;
};

struct hf_run {
    struct hf_job job;
    struct hf_work work;
    struct hf_pipeline *pipeline;
    hf_run_callback *done;
    struct branch root;
    struct hf_list branches; /* Each comes after its parent. */
    uv_timer_t timer;
    void *injected_timer;
    uint64_t timer_us; /* HF_NEVER while neither runs. */
    struct hf_addressee addressee;
    size_t holds; /* One for each flight, and one until `done` has returned. */
    bool pumping;
    char key[];
};

static void pump(struct hf_run *run);

static struct branch *branch_of(struct hf_strand *strand)
{
    return HF_CONTAINER_OF(strand, struct branch, strand);
}

static struct hf_run *run_of(const struct hf_strand *strand)
{
    return HF_CONTAINER_OF(strand->job, struct hf_run, job);
}

static void add_branch(struct hf_run *run, struct branch *branch)
{
    branch->ready = true;
    hf_list_init(&branch->link);
    hf_list_add(&run->branches, &branch->link);
}

static void rouse(struct hf_run *run)
{
    HF_LIST_FOR_EACH (link, &run->branches)
        HF_CONTAINER_OF(link, struct branch, link)->ready = true;
    pump(run);
}

static void let_go(struct hf_run *run)
{
    if (--run->holds > 0)
        return;
    hf_pipeline_free(run->pipeline);
    if (run->work.release != NULL)
        run->work.release(run->work.context);
    free(run);
}

/* ---- What policies ask for ---- */

static void on_mail(struct hf_addressee *addressee)
{
    rouse(HF_CONTAINER_OF(addressee, struct hf_run, addressee));
}

static void expect_wake(struct hf_strand *strand)
{
    struct hf_run *run = run_of(strand);
    hf_mailbox_join(&run->addressee, &run->pipeline->post_office, run->timer.loop, on_mail);
}

static void wake(struct hf_strand *strand)
{
    hf_mailbox_post(&run_of(strand)->addressee);
}

static struct hf_strand *fork_strand(struct hf_strand *strand)
{
    struct branch *branch = hf_alloc(sizeof(*branch));
    branch->parent = branch_of(strand);
    hf_strand_begin_fork(&branch->strand, strand);
    add_branch(run_of(strand), branch);
    return &branch->strand;
}

static void cancel_strand(struct hf_strand *strand)
{
    strand->cancelled = true;
    branch_of(strand)->ready = true;
}

static void join_strand(struct hf_strand *strand)
{
    struct branch *branch = branch_of(strand);
    hf_list_remove(&branch->link);
    free(branch);
}

static const struct hf_driver driver = {.expect_wake = expect_wake,
                                        .wake = wake,
                                        .fork = fork_strand,
                                        .cancel = cancel_strand,
                                        .join = join_strand};

/* ---- The timer ---- */

static void on_time(void *argument)
{
    struct hf_run *run = argument;
    run->timer_us = HF_NEVER;
    rouse(run);
}

/* The loop's idea of the time lags, so this may be early. Then the timer is simply set again. */
static void on_loop_timer(uv_timer_t *timer)
{
    on_time(timer->data);
}

static void set_timer(struct hf_run *run, uint64_t at_us)
{
    if (at_us == run->timer_us)
        return;
    const struct hf_clock *clock = &run->pipeline->clock;
    if (clock->now_us != NULL) {
        if (run->timer_us != HF_NEVER)
            clock->stop_timer(clock->context, run->injected_timer);
        if (at_us != HF_NEVER)
            run->injected_timer = clock->start_timer(clock->context, at_us, on_time, run);
    } else if (at_us != HF_NEVER) {
        uv_timer_start(&run->timer, on_loop_timer, hf_ms_until(at_us, hf_clock_us()), 0);
    } else {
        uv_timer_stop(&run->timer);
    }
    run->timer_us = at_us;
}

static uint64_t earliest_wake_us(const struct hf_run *run)
{
    uint64_t earliest_us = HF_NEVER;
    HF_LIST_FOR_EACH (link, &run->branches)
        earliest_us =
            hf_min(earliest_us, HF_CONTAINER_OF(link, struct branch, link)->strand.wake_us);
    return earliest_us;
}

/* ---- Attempts ---- */

static void launch(struct hf_run *run, struct branch *branch, const struct hf_attempt *attempt)
{
    branch->flight = hf_alloc(sizeof(*branch->flight));
    *branch->flight = (struct flight){.attempt = *attempt, .run = run, .branch = branch};
    run->holds++;
    run->work.start(run->work.context, &branch->flight->attempt);
}

/* The work gets one chance to say what became of the attempt. */
static void interrupt(struct hf_run *run, struct branch *branch)
{
    if (run->work.cancel != NULL)
        run->work.cancel(run->work.context, &branch->flight->attempt);
    if (branch->flight == NULL)
        return;
    struct flight *abandoned = branch->flight;
    abandoned->branch = NULL;
    branch->flight = NULL;
    branch->strand.outcome.status = HF_OUTCOME_UNKNOWN;
    hf_strand_end_attempt(&branch->strand, &abandoned->attempt);
}

void hf_attempt_finish(struct hf_attempt *attempt, enum hf_status status, void *result,
                       const struct hf_error *err)
{
    struct flight *flight = HF_CONTAINER_OF(attempt, struct flight, attempt);
    struct hf_run *run = flight->run;
    struct branch *branch = flight->branch;
    if (branch == NULL) {
        hf_job_discard(&run->job, result);
    } else {
        struct hf_outcome *outcome = &branch->strand.outcome;
        outcome->status = status;
        outcome->result = result;
        if (status != HF_OK && err != NULL)
            outcome->err = *err;
        branch->flight = NULL;
        hf_strand_end_attempt(&branch->strand, attempt);
        branch->ready = true;
        pump(run);
    }
    free(flight);
    let_go(run);
}

/* ---- Progress ---- */

static void step(struct hf_run *run, struct branch *branch)
{
    struct hf_strand *strand = &branch->strand;
    if (branch->flight != NULL &&
        (strand->cancelled || hf_strand_now_us(strand) >= strand->wake_us))
        interrupt(run, branch);
    branch->ready = false;
    if (branch->flight != NULL)
        return;

    struct hf_attempt attempt;
    enum hf_move move = hf_strand_advance(strand, &attempt);
    if (move == HF_MOVE_IN)
        launch(run, branch, &attempt);
    else if (move == HF_MOVE_OUT && branch->parent != NULL)
        branch->parent->ready = true;
}

/* Parents go first, so that a loser is cancelled before it can start anything more. */
static struct branch *first_ready(const struct hf_run *run)
{
    HF_LIST_FOR_EACH (link, &run->branches) {
        struct branch *branch = HF_CONTAINER_OF(link, struct branch, link);
        if (branch->ready && !branch->strand.ended)
            return branch;
    }
    return NULL;
}

static void on_closed(uv_handle_t *handle)
{
    struct hf_run *run = handle->data;
    const struct hf_outcome *outcome = &run->root.strand.outcome;
    run->done(run->work.context, outcome->status, outcome->result, &outcome->err);
    let_go(run);
}

static void pump(struct hf_run *run)
{
    if (run->pumping || run->root.strand.ended)
        return;
    run->pumping = true;
    for (struct branch *branch; (branch = first_ready(run)) != NULL;)
        step(run, branch);
    run->pumping = false;

    if (!run->root.strand.ended) {
        set_timer(run, earliest_wake_us(run));
        return;
    }
    hf_strand_conclude(&run->root.strand);
    set_timer(run, HF_NEVER);
    uv_close((uv_handle_t *)&run->timer, on_closed);
    hf_mailbox_leave(&run->addressee);
}

static struct hf_run *create_run(struct hf_pipeline *pipeline, uv_loop_t *loop,
                                 const struct hf_work *work, hf_run_callback *done)
{
    struct hf_run *run = hf_alloc(sizeof(*run) + work->cache_key.size);
    atomic_fetch_add(&pipeline->references, 1);
    run->pipeline = pipeline;
    run->work = *work;
    if (work->cache_key.size > 0)
        run->work.cache_key.data = memcpy(run->key, work->cache_key.data, work->cache_key.size);
    run->job = (struct hf_job){.pipeline = pipeline, .work = &run->work, .driver = &driver};
    run->done = done;
    run->holds = 1;
    uv_timer_init(loop, &run->timer);
    run->timer.data = run;
    run->timer_us = HF_NEVER;
    hf_list_init(&run->branches);
    hf_strand_begin(&run->root.strand, &run->job);
    add_branch(run, &run->root);
    return run;
}

enum hf_status hf_pipeline_start(struct hf_pipeline *pipeline, struct uv_loop_s *loop,
                                 const struct hf_work *work, hf_run_callback *done,
                                 struct hf_run **run, struct hf_error *err)
{
    if (run != NULL)
        *run = NULL;
    struct hf_work checked;
    enum hf_status status = hf_work_read(work, &checked, err);
    if (status != HF_OK)
        return status;
    const char *missing = checked.start == NULL ? "start"
                          : loop == NULL        ? "loop"
                          : done == NULL        ? "done"
                                                : NULL;
    if (missing != NULL)
        return hf_fail(err, HF_INVALID, "%s is NULL, but asynchronous work needs it", missing);

    struct hf_run *made = create_run(pipeline, loop, &checked, done);
    if (run != NULL)
        *run = made;
    pump(made);
    return HF_OK;
}

void hf_run_cancel(struct hf_run *run)
{
    if (run == NULL)
        return;
    HF_LIST_FOR_EACH (link, &run->branches)
        cancel_strand(&HF_CONTAINER_OF(link, struct branch, link)->strand);
    pump(run);
}
