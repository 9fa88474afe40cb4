#include "client/resilience/strand.h"

#include "client/resilience/pipeline.h"
#include "client/resilience/policy.h"

/* Field by field: the frames and the message are large, and are written before they are read. */
static void begin(struct hf_strand *strand, struct hf_job *job, size_t first)
{
    strand->job = job;
    strand->move = HF_MOVE_IN;
    strand->first = strand->depth = first;
    strand->outer_deadline_us = strand->wake_us = HF_NEVER;
    strand->cancelled = strand->ended = false;
    strand->outcome.result = NULL;
}

void hf_strand_begin(struct hf_strand *strand, struct hf_job *job)
{
    begin(strand, job, 0);
    if (job->work->timeout_ms != 0)
        strand->outer_deadline_us = hf_strand_time_after(strand, job->work->timeout_ms);
}

void hf_strand_begin_fork(struct hf_strand *fork, const struct hf_strand *parent)
{
    begin(fork, parent->job, parent->depth);
    fork->outer_deadline_us = hf_strand_deadline_us(parent);
    fork->cancelled = parent->cancelled;
}

uint64_t hf_strand_now_us(const struct hf_strand *strand)
{
    return hf_clock_read_us(&strand->job->pipeline->clock);
}

uint64_t hf_strand_deadline_us(const struct hf_strand *strand)
{
    return strand->depth == strand->first ? strand->outer_deadline_us
                                          : strand->frames[strand->depth - 1].deadline_us;
}

uint64_t hf_strand_time_after(const struct hf_strand *strand, uint64_t timeout_ms)
{
    return hf_strand_now_us(strand) + (timeout_ms + strand->job->work->wait_ms) * HF_US_PER_MS;
}

static void clear_outcome(struct hf_outcome *outcome, bool from_callee)
{
    HF_ASSERT(outcome->result == NULL);
    outcome->status = HF_OK;
    outcome->from_callee = from_callee;
    outcome->was_shed = false;
    outcome->err.message[0] = '\0';
    outcome->err.retry_after_ms = 0;
}

enum hf_move hf_strand_succeed(struct hf_strand *strand, void *result)
{
    clear_outcome(&strand->outcome, false);
    strand->outcome.result = result;
    return HF_MOVE_OUT;
}

enum hf_move hf_strand_fail(struct hf_strand *strand, enum hf_status status, const char *who,
                            const char *cause)
{
    clear_outcome(&strand->outcome, false);
    strand->outcome.status = hf_fail(&strand->outcome.err, status, "%s: %s", who, cause);
    return HF_MOVE_OUT;
}

enum hf_move hf_strand_give_up(struct hf_strand *strand)
{
    clear_outcome(&strand->outcome, false);
    strand->outcome.status = hf_fail(&strand->outcome.err, HF_CANCELLED, "the call was cancelled");
    return HF_MOVE_OUT;
}

void hf_job_discard(const struct hf_job *job, void *result)
{
    if (result != NULL && job->work->free_result != NULL)
        job->work->free_result(result);
}

/* Returns false, with the outcome set, if there is no time for one. */
static bool begin_attempt(struct hf_strand *strand, struct hf_attempt *attempt)
{
    uint64_t deadline_us = hf_strand_deadline_us(strand);
    uint64_t left_ms =
        deadline_us == HF_NEVER ? HF_NEVER : hf_ms_until(deadline_us, hf_strand_now_us(strand));
    if (left_ms == 0) {
        hf_strand_fail(strand, HF_UNAVAILABLE, "timed out", "no time was left for an attempt");
        return false;
    }
    *attempt = (struct hf_attempt){
        .number = ++strand->job->attempts, .deadline_us = deadline_us, .left_ms = left_ms};
    strand->job->attempts_running++;
    strand->wake_us = deadline_us;
    clear_outcome(&strand->outcome, true);
    return true;
}

static void interpret_failure(struct hf_strand *strand)
{
    struct hf_outcome *outcome = &strand->outcome;
    if (outcome->status == HF_OUTCOME_UNKNOWN && strand->job->work->effect == HF_WORK_READS)
        outcome->status = HF_UNAVAILABLE;
    if (outcome->status == HF_OUTCOME_UNKNOWN)
        strand->job->in_doubt = true;

    if (strand->cancelled && !hf_is_answer(outcome->status)) {
        hf_strand_give_up(strand);
        return;
    }
    bool late = strand->wake_us != HF_NEVER && hf_strand_now_us(strand) >= strand->wake_us;
    if (late && outcome->status == HF_CANCELLED)
        outcome->status = HF_UNAVAILABLE; /* It was the deadline that withdrew it. */
    if (outcome->err.message[0] == '\0') {
        uint32_t retry_after_ms = outcome->err.retry_after_ms;
        hf_error_set(&outcome->err, late ? "timed out" : "the work failed, and gave no reason");
        outcome->err.retry_after_ms = retry_after_ms;
    }
}

void hf_strand_end_attempt(struct hf_strand *strand, const struct hf_attempt *attempt)
{
    strand->job->attempts_running--;
    if (attempt->last != 0)
        strand->job->no_more_attempts = true;
    strand->move = HF_MOVE_OUT;
    if (strand->outcome.status != HF_OK) {
        hf_job_discard(strand->job, strand->outcome.result);
        strand->outcome.result = NULL;
        strand->outcome.was_shed = attempt->shed != 0;
        interpret_failure(strand);
    }
}

/* Tells the innermost policy that the strand is in, and notes its move. */
static void consult(struct hf_strand *strand)
{
    struct hf_frame *frame = &strand->frames[strand->depth - 1];
    const struct hf_policy_kind *kind = frame->policy->kind;
    hf_policy_step *step = strand->move == HF_MOVE_IN    ? kind->enter
                           : strand->move == HF_MOVE_OUT ? kind->leave
                                                         : kind->resume;
    if (step != NULL)
        strand->move = step(strand, frame);
    if (strand->move == HF_MOVE_OUT)
        strand->depth--;
}

static void push_frame(struct hf_strand *strand)
{
    struct hf_frame *frame = &strand->frames[strand->depth];
    frame->policy = strand->job->pipeline->policies[strand->depth];
    frame->deadline_us = hf_strand_deadline_us(strand);
    strand->depth++;
}

enum hf_move hf_strand_advance(struct hf_strand *strand, struct hf_attempt *attempt)
{
    for (;;) {
        if (strand->move == HF_MOVE_IN) {
            if (strand->cancelled)
                strand->move = hf_strand_give_up(strand);
            else if (strand->depth < strand->job->pipeline->count)
                push_frame(strand);
            else if (begin_attempt(strand, attempt))
                return HF_MOVE_IN;
            else
                strand->move = HF_MOVE_OUT;
        }
        if (strand->depth == strand->first) {
            strand->ended = true;
            return HF_MOVE_OUT;
        }
        consult(strand);
        if (strand->move == HF_MOVE_SLEEP || strand->move == HF_MOVE_WAIT)
            return strand->move;
    }
}

enum hf_status hf_strand_verdict(const struct hf_strand *strand)
{
    const struct hf_job *job = strand->job;
    bool racing = job->attempts_running > 0 && job->work->effect != HF_WORK_READS;
    enum hf_status status = strand->outcome.status;
    return (job->in_doubt || racing) && !hf_is_answer(status) ? HF_OUTCOME_UNKNOWN : status;
}

bool hf_strand_is_unserved(const struct hf_strand *strand)
{
    enum hf_status verdict = hf_strand_verdict(strand);
    return verdict == HF_UNAVAILABLE || verdict == HF_REFUSED;
}

bool hf_strand_may_repeat(const struct hf_strand *strand)
{
    const struct hf_job *job = strand->job;
    return !strand->cancelled && !job->no_more_attempts &&
           !(job->in_doubt && job->work->effect == HF_WORK_WRITES);
}

void hf_strand_conclude(struct hf_strand *strand)
{
    enum hf_status verdict = hf_strand_verdict(strand);
    if (verdict != strand->outcome.status)
        hf_error_advise(&strand->outcome.err, "an attempt may have taken effect");
    strand->outcome.status = verdict;
}
