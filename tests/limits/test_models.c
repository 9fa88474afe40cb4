/* Random takes, against a list of every grant. The list is all that the models know. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "tests/commands/fixture.h"

enum {
    SEED_COUNT = 40,
    TAKE_COUNT = 600,
};

typedef __int128 wide;

struct trial {
    struct fixture *fixture;
    uint64_t seed;
    uint64_t random;
    int64_t amount;
    int64_t window_ms;
    int64_t burst; /* 0 for a strict limit. */
    size_t grant_count;
    struct {
        int64_t at_ms;
        int64_t cost;
    } grants[TAKE_COUNT];
};

struct answer {
    int64_t allowed, limit, remaining, retry_ms, reset_ms;
};

#define check(trial, truth)                                                                        \
    do {                                                                                           \
        if (!(truth))                                                                              \
            fail_msg("seed %" PRIu64 ": %s", (trial)->seed, #truth);                               \
    } while (0)

static int64_t draw(struct trial *trial, int64_t low, int64_t high)
{
    return (int64_t)hf_prng_between(&trial->random, low, high);
}

/* Every order of magnitude is as likely. */
static int64_t draw_below_bits(struct trial *trial, int bits)
{
    return draw(trial, 1, INT64_MAX >> draw(trial, 63 - bits, 62));
}

static int64_t next_integer(const char **text)
{
    *text = strchr(*text, ':') + 1;
    return strtoll(*text, NULL, 10);
}

static struct answer take(struct trial *trial, int64_t cost)
{
    struct fixture *fixture = trial->fixture;
    char smooth[40] = "";
    if (trial->burst != 0)
        snprintf(smooth, sizeof(smooth), "smooth burst %" PRId64, trial->burst);
    uint64_t index = fixture->last.index;
    const char *text =
        run(fixture, "limit.take %" PRIu64 " %" PRId64 "/%" PRId64 "ms cost %" PRId64 " %s",
            trial->seed, trial->amount, trial->window_ms, cost, smooth);
    check(trial, fixture->status == HF_OK);
    struct answer answer;
    answer.allowed = next_integer(&text);
    answer.limit = next_integer(&text);
    answer.remaining = next_integer(&text);
    answer.retry_ms = next_integer(&text);
    answer.reset_ms = next_integer(&text);
    check(trial, answer.allowed == (answer.retry_ms == 0));
    check(trial, answer.allowed == (fixture->last.index != index));
    if (answer.allowed) {
        trial->grants[trial->grant_count].at_ms = (int64_t)fixture->now_ms;
        trial->grants[trial->grant_count++].cost = cost;
    }
    return answer;
}

/* What was granted in the `span_ms` up to `at_ms`. */
static wide granted(const struct trial *trial, int64_t at_ms, int64_t span_ms)
{
    wide sum = 0;
    for (size_t i = trial->grant_count; i-- > 0 && trial->grants[i].at_ms > at_ms - span_ms;)
        sum += trial->grants[i].cost;
    return sum;
}

static wide strict_most_room(const struct trial *trial, int64_t at_ms)
{
    return trial->amount - granted(trial, at_ms, trial->window_ms);
}

static wide strict_least_room(const struct trial *trial, int64_t at_ms)
{
    int64_t slack_ms = trial->amount <= 100 ? 0 : trial->window_ms / 100;
    return trial->amount - granted(trial, at_ms, trial->window_ms + slack_ms);
}

/* Since any moment, no more than the burst and the rate's share of the time. */
static wide smooth_room(const struct trial *trial, int64_t at_ms)
{
    wide room = trial->burst;
    wide sum = 0;
    for (size_t i = trial->grant_count; i-- > 0;) {
        sum += trial->grants[i].cost;
        wide share = (wide)trial->amount * (at_ms - trial->grants[i].at_ms) / trial->window_ms;
        if (trial->burst + share - sum < room)
            room = trial->burst + share - sum;
    }
    return room;
}

typedef wide room_model(const struct trial *trial, int64_t at_ms);

/* Where `least` and `most` agree, this leaves one possible answer. */
static void check_takes(struct trial *trial, room_model *least, room_model *most)
{
    int64_t limit = trial->burst != 0 ? trial->burst : trial->amount;
    int64_t takes_to_fill = draw(trial, 1, 200);
    for (size_t i = 0; i < TAKE_COUNT; i++) {
        int64_t now_ms = (int64_t)trial->fixture->now_ms;
        int64_t cost = draw(trial, 1, (int64_t)hf_max(limit / takes_to_fill, 1));
        struct answer answer = take(trial, cost);
        check(trial, answer.limit == limit && answer.remaining >= 0);
        check(trial, answer.remaining >= least(trial, now_ms));
        check(trial, answer.remaining <= most(trial, now_ms));
        check(trial, most(trial, now_ms + answer.reset_ms) == limit);
        check(trial, least(trial, now_ms + answer.reset_ms - 1) < limit);
        if (!answer.allowed) {
            check(trial, answer.remaining < cost);
            check(trial, most(trial, now_ms + answer.retry_ms) >= cost);
            check(trial, least(trial, now_ms + answer.retry_ms - 1) < cost);
        }
        /* Often to the very edge, and never so far that the key has expired. */
        int64_t step_ms = draw(trial, 0, 3) == 0 ? answer.retry_ms - draw(trial, 0, 1)
                                                 : draw(trial, 0, trial->window_ms / takes_to_fill);
        pass_time(trial->fixture, step_ms < 0 ? 0 : hf_min(step_ms, answer.reset_ms));
    }
    check(trial, trial->grant_count > 1);
}

static struct trial begin(void **state, uint64_t seed)
{
    struct trial trial = {.fixture = *state, .seed = seed, .random = seed};
    trial.window_ms = draw_below_bits(&trial, 32);
    return trial;
}

static void a_strict_limit_of_up_to_100_is_exact(void **state)
{
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        struct trial trial = begin(state, seed);
        trial.amount = seed == 0 ? 100 : draw(&trial, 1, 100);
        check_takes(&trial, strict_most_room, strict_most_room);
    }
}

static void a_larger_one_never_allows_more_and_holds_at_most_1_percent_longer(void **state)
{
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        struct trial trial = begin(state, seed);
        trial.amount = (int64_t)hf_max(draw_below_bits(&trial, 63), 101);
        check_takes(&trial, strict_least_room, strict_most_room);
    }
}

static void a_smooth_limit_is_exact(void **state)
{
    for (uint64_t seed = 0; seed < SEED_COUNT / 2; seed++) {
        struct trial trial = begin(state, seed);
        trial.amount = draw_below_bits(&trial, seed % 2 == 0 ? 8 : 61);
        trial.burst = draw(&trial, 1, 4 * trial.amount);
        check_takes(&trial, smooth_room, smooth_room);
    }
}

static void a_busy_limit_stays_small(void **state)
{
    struct fixture *fixture = *state;
    for (int i = 0; i < 20000; i++) {
        assert_contains(run(fixture, "limit.take k 1GB/d cost 100KB"), "*6 :1");
        assert_in_range(hf_store_data_size(fixture->store), 1, 800);
        pass_time(fixture, 10000);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_strict_limit_of_up_to_100_is_exact),
        FIXTURE_TEST(a_larger_one_never_allows_more_and_holds_at_most_1_percent_longer),
        FIXTURE_TEST(a_smooth_limit_is_exact),
        FIXTURE_TEST(a_busy_limit_stays_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
