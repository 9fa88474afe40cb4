/* Random pipelines, outcomes and cancellations. The rig checks throughout that `done` and `release`
 * come once, that no write is repeated in doubt, and that no result, timer or handle is left. A
 * limit that is freed asserts that it has all its slots. */
#include "base/random.h"
#include "tests/resilience/rig.h"

enum {
    SEEDS = 1500,
    CALLS = 24,
    KINDS = 7
};

struct story {
    uint64_t seed;
    uint64_t prng;
    struct rig *rig;
    struct call calls[CALLS];
    uint64_t deadline_ms[CALLS];
    bool cancelled[CALLS];
    size_t call_count;
    unsigned events[32]; /* Over all seeds. */
};

#define CHECK(story, condition)                                                                    \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("seed %d: %s", (int)(story)->seed, #condition);                               \
    } while (0)

static uint32_t pick(struct story *story, uint32_t low, uint32_t high)
{
    return (uint32_t)hf_prng_between(&story->prng, low, high);
}

static void add_policy(struct story *story, uint32_t kind)
{
    struct rig *rig = story->rig;
    uint32_t ms = pick(story, 1, 80);
    uint32_t count = pick(story, 1, 3);
    switch (kind) {
    case 0: ADD(rig, timeout, .timeout_ms = ms); break;
    case 1: ADD(rig, retry, .max_attempts = count, .delay_ms = ms, .budget = 4 * count); break;
    case 2:
        ADD(rig, breaker, .min_calls = 3, .open_ms = ms, .trials = count, .trial_ms = 10 * HANGS);
        break;
    case 3: ADD(rig, fallback); break;
    case 4: ADD(rig, hedging, .delay_ms = ms); break;
    case 5: ADD(rig, limit, .max_running = count, .max_queued = ms % 4); break;
    default: ADD(rig, cache, .max_entries = count, .ttl_ms = ms, .stale_ms = 100 * (ms % 2)); break;
    }
}

static void write_script(struct story *story)
{
    static const enum hf_status statuses[] = {
        HF_OK,          HF_OK,          HF_OK,      HF_NOT_FOUND,
        HF_UNAVAILABLE, HF_UNAVAILABLE, HF_REFUSED, HF_OUTCOME_UNKNOWN,
        HF_DENIED};
    struct step steps[64];
    for (size_t i = 0; i < HF_COUNT_OF(steps); i++) {
        steps[i] = (struct step){.status = statuses[pick(story, 0, HF_COUNT_OF(statuses) - 1)]};
        steps[i].takes_ms = pick(story, 0, 3) == 0 ? 0 : pick(story, 1, 120);
        steps[i].retry_after_ms = steps[i].status == HF_REFUSED ? pick(story, 0, 50) : 0;
        steps[i].last = pick(story, 0, 20) == 0;
    }
    rig_script(story->rig, steps, HF_COUNT_OF(steps));
}

static void cancel_one(struct story *story)
{
    size_t i = pick(story, 0, CALLS - 1);
    if (i < story->call_count && !story->calls[i].done) {
        story->cancelled[i] = true;
        hf_run_cancel(story->calls[i].run);
    }
}

/* Cancelling from a callback reaches a run in the middle of a step. */
static void meddle(struct rig *rig, const struct hf_policy_event *event)
{
    struct story *story = rig->owner;
    story->events[event->kind]++;
    if (pick(story, 0, 3) == 0)
        cancel_one(story);
}

static void start_one(struct story *story)
{
    struct rig *rig = story->rig;
    rig->work.cache_tag = pick(story, 0, 2);
    rig->work.cache_key = hf_slice_of("abc", pick(story, 0, 3));
    rig->work.timeout_ms = pick(story, 0, 1) == 0 ? 0 : pick(story, 1, 200);
    size_t i = story->call_count++;
    story->cancelled[i] = false;
    story->deadline_ms[i] =
        rig->work.timeout_ms == 0 ? HF_NEVER : rig_now_ms(rig) + rig->work.timeout_ms;
    rig_start(rig, &story->calls[i]);
}

static void act(struct story *story)
{
    struct rig *rig = story->rig;
    struct hf_policy *policy = rig->policies[pick(story, 0, (uint32_t)rig->policy_count - 1)];
    switch (pick(story, 0, 9)) {
    case 0: cancel_one(story); break;
    case 1: hf_cache_invalidate(policy, pick(story, 0, 2)); break;
    case 2: rig->on_cancel = pick(story, IGNORES, COMPLETES); break;
    case 3:
    case 4:
    case 5: rig_pass(rig, pick(story, 0, 40)); break;
    default: start_one(story); break;
    }
}

static void check_outcome(struct story *story, size_t i)
{
    const struct call *call = &story->calls[i];
    bool reads = story->rig->work.effect == HF_WORK_READS;
    CHECK(story, call->done && call->released);
    CHECK(story, call->done_ms <= story->deadline_ms[i]);
    CHECK(story, call->status != HF_CANCELLED || story->cancelled[i]);
    if (call->status == HF_OUTCOME_UNKNOWN)
        CHECK(story, call->may_have_applied && !reads);
    else if (call->may_have_applied && !reads)
        CHECK(story, call->status == HF_OK || call->status == HF_NOT_FOUND);
}

/* A slot that was lost would keep a limit full or a breaker half open. */
static void check_recovery(struct story *story)
{
    struct rig *rig = story->rig;
    rig->on_event = NULL;
    rig->work.cache_key.size = 0;
    rig->work.timeout_ms = 0;
    rig_pass(rig, 1000);
    SCRIPT(rig, {.status = HF_OK});
    for (int i = 0; i < 3; i++) {
        rig->asynchronous = i % 2 == 0;
        CHECK(story, rig_call(rig).value == (int)rig->attempts);
    }
    for (size_t i = 0; i < rig->policy_count; i++)
        CHECK(story, hf_breaker_state(rig->policies[i]) == HF_BREAKER_CLOSED);
}

static void tell(struct story *story)
{
    void *state;
    rig_open_asynchronous(&state);
    struct rig *rig = story->rig = state;
    rig->owner = story;
    rig->on_event = meddle;
    rig->work.effect = pick(story, HF_WORK_WRITES, HF_WORK_RESUMABLE);
    for (uint32_t count = pick(story, 1, 6); count > 0; count--)
        add_policy(story, pick(story, 0, KINDS - 1));
    write_script(story);

    story->call_count = 0;
    while (story->call_count < CALLS)
        act(story);
    rig_drain(rig);
    for (size_t i = 0; i < CALLS; i++)
        check_outcome(story, i);

    rig->asynchronous = false;
    write_script(story);
    for (int i = 0; i < 4; i++)
        rig_call(rig);
    check_recovery(story);
    rig_close(&state);
}

static void every_call_ends_once_truthfully_and_leaves_nothing(void **state)
{
    (void)state;
    struct story story = {0};
    for (story.seed = 1; story.seed <= SEEDS; story.seed++) {
        story.prng = story.seed;
        tell(&story);
    }
    for (int kind = HF_ON_TIMEOUT; kind <= HF_ON_CACHE_EVICTED; kind++)
        assert_int_not_equal(story.events[kind], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_call_ends_once_truthfully_and_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
