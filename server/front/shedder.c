#include "server/front/shedder.h"

#include "base/check.h"

#define WATCHING_WINDOW_US UINT64_C(20000)
#define SHEDDING_WINDOW_US UINT64_C(100000)
#define LONGEST_WINDOW_US UINT64_C(2000000)
#define PATIENCE_US UINT64_C(40000)
#define LONGEST_PATIENCE_US UINT64_C(2500000)
#define CACHE_MEMORY_US UINT64_C(100000)

enum {
    CROWD_WEIGHT = 512,
    HEAT_LIMIT = 5,
    STALL_FACTOR = 4,     /* A backlog clears in so many times its length, at 80% of capacity. */
    UNDECIDED_ONE_IN = 5, /* Late votes. */
    UNDECIDED_TURNS = 2,  /* For each vote. */
    NEEDED_ONE_IN = 10,   /* Requests that are refused. */
    ALLOWANCE_LIMIT = 10, /* Times the target. */
};

static const unsigned weights[] = {
    [HF_MANNER_BATCHES] = 1,
    [HF_MANNER_SINGLY] = CROWD_WEIGHT / 64,
    [HF_MANNER_STREAM] = CROWD_WEIGHT / HF_CROWD,
};

void hf_shedder_init(struct hf_shedder *shedder, bool is_enabled, uint64_t target_us)
{
    *shedder =
        (struct hf_shedder){.is_enabled = is_enabled, .target_us = target_us, .window.number = 1};
}

/* A write may just miss a sync, and so take two. The target has room for a quick disk's. */
uint64_t hf_shedder_excess_us(const struct hf_shedder *shedder, uint64_t under_way_us)
{
    uint64_t usual_us = 2 * hf_max(shedder->trips[0].us, shedder->trips[1].us);
    uint64_t allowance_us = hf_min(usual_us - hf_min(usual_us, shedder->target_us / 2),
                                   ALLOWANCE_LIMIT * shedder->target_us);
    return under_way_us - hf_min(under_way_us, allowance_us);
}

void hf_shedder_note_under_way(struct hf_shedder *shedder, uint64_t begun_us)
{
    size_t at = shedder->oldest_count;
    shedder->oldest_count += at < HF_CROWD;
    for (; at > 0 && shedder->oldest_us[at - 1] > begun_us; at--) {
        if (at < HF_CROWD)
            shedder->oldest_us[at] = shedder->oldest_us[at - 1];
    }
    if (at < HF_CROWD)
        shedder->oldest_us[at] = begun_us;
}

/* Returns false if the connection has voted in this window. */
static bool enrol(struct hf_voting_window *window, struct hf_ballot *ballot, uint64_t wait_us)
{
    window->turn_count++;
    if (ballot->window == window->number)
        return false;
    *ballot = (struct hf_ballot){.window = window->number, .wait_us = wait_us};
    window->count++;
    window->wait_sum_us += wait_us;
    return true;
}

static void vote_late(struct hf_voting_window *window, struct hf_ballot *ballot,
                      enum hf_manner manner)
{
    if (ballot->weight == 0) {
        window->late_count++;
        window->late_sum_us += ballot->wait_us;
    }
    window->late_weight += (size_t)weights[manner] - ballot->weight;
    ballot->weight = weights[manner];
}

static void retract(struct hf_voting_window *window, struct hf_ballot *ballot)
{
    window->late_count--;
    window->late_weight -= ballot->weight;
    window->late_sum_us -= ballot->wait_us;
    ballot->weight = 0;
}

void hf_shedder_note_wait(struct hf_shedder *shedder, struct hf_ballot *ballot,
                          enum hf_manner manner, uint64_t wait_us)
{
    bool is_first = enrol(&shedder->window, ballot, wait_us);
    if (shedder->is_shedding)
        return; /* Waits are short because of the refusals, so only those vote. */
    bool is_late = wait_us > shedder->target_us;
    if (is_late && (is_first || ballot->weight != 0))
        vote_late(&shedder->window, ballot, manner);
    else if (!is_late && ballot->weight != 0)
        retract(&shedder->window, ballot);
}

void hf_shedder_note_refusal(struct hf_shedder *shedder, struct hf_ballot *ballot,
                             enum hf_manner manner)
{
    (void)enrol(&shedder->window, ballot, shedder->target_us);
    vote_late(&shedder->window, ballot, manner);
}

static void begin_window(struct hf_shedder *shedder, uint64_t now_us)
{
    shedder->window =
        (struct hf_voting_window){.number = shedder->window.number + 1, .begun_us = now_us};
}

void hf_shedder_reset(struct hf_shedder *shedder, uint64_t now_us)
{
    shedder->is_shedding = false;
    shedder->onset_us = 0;
    begin_window(shedder, now_us);
}

/* Overload makes waits creep past the target. A stall makes them jump, and its backlog is given
 * time to clear. */
static uint64_t patience_us(const struct hf_shedder *shedder)
{
    uint64_t wait_us = shedder->window.late_sum_us / shedder->window.late_count;
    uint64_t jump_us = wait_us - hf_min(wait_us, shedder->target_us + WATCHING_WINDOW_US);
    return hf_min(PATIENCE_US + STALL_FACTOR * jump_us, LONGEST_PATIENCE_US);
}

static void watch(struct hf_shedder *shedder, bool is_late, uint64_t now_us)
{
    if (!is_late) {
        shedder->onset_us = 0;
    } else if (shedder->onset_us == 0) {
        shedder->onset_us = now_us + patience_us(shedder);
    } else if (now_us >= shedder->onset_us && shedder->is_enabled) {
        shedder->is_shedding = true;
        shedder->heat = HEAT_LIMIT;
        shedder->onset_us = 0;
    }
}

/* Any hiccup brings a few refusals, which must not keep shedding going. */
static void cool(struct hf_shedder *shedder, bool is_late)
{
    const struct hf_voting_window *window = &shedder->window;
    bool is_needed = is_late && window->refused_count * NEEDED_ONE_IN >= window->judged_count;
    shedder->heat = is_needed ? hf_min(shedder->heat + 1, HEAT_LIMIT) : shedder->heat - 1;
    shedder->is_shedding = shedder->heat > 0;
}

/* Where requests are costly or connections many, a crowd takes longer than a window to vote. */
static bool is_undecided(const struct hf_shedder *shedder)
{
    const struct hf_voting_window *window = &shedder->window;
    if (window->count == 0)
        return shedder->onset_us != 0;
    return window->late_count * UNDECIDED_ONE_IN >= window->count &&
           window->turn_count <= UNDECIDED_TURNS * window->count;
}

static void count_votes(struct hf_shedder *shedder, uint64_t now_us)
{
    const struct hf_voting_window *window = &shedder->window;
    uint64_t length_us = now_us - window->begun_us;
    if (length_us < (shedder->is_shedding ? SHEDDING_WINDOW_US : WATCHING_WINDOW_US))
        return;
    bool is_late = window->late_weight >= CROWD_WEIGHT;
    if (!is_late && is_undecided(shedder) && length_us < LONGEST_WINDOW_US)
        return;
    shedder->wait_us = window->wait_sum_us / hf_max(window->count, 1);
    if (shedder->is_shedding)
        cool(shedder, is_late);
    else
        watch(shedder, is_late, now_us);
    begin_window(shedder, now_us);
}

void hf_shedder_end_pass(struct hf_shedder *shedder, uint64_t now_us, bool has_served_all)
{
    /* A few connections that are far behind say nothing of the wait that others will have. */
    shedder->lag_us =
        shedder->oldest_count == HF_CROWD ? now_us - shedder->oldest_us[HF_CROWD - 1] : 0;
    /* The next to begin has nothing in its way, and shows whether the disks have slowed. */
    if (shedder->oldest_count == 0 && has_served_all)
        shedder->trips[0].is_known = shedder->trips[1].is_known = false;
    shedder->oldest_count = 0;
    count_votes(shedder, now_us);
}

static bool is_within(uint64_t then_us, uint64_t span_us, uint64_t now_us)
{
    return then_us != 0 && now_us - then_us < span_us;
}

static enum hf_shed_verdict judge(struct hf_shedder *shedder, struct hf_applicant applicant,
                                  uint64_t now_us)
{
    uint64_t limit_us = shedder->target_us / 2; /* The rest is for what cannot be foreseen. */
    uint64_t expected_us =
        applicant.waited_us +
        hf_shedder_excess_us(shedder, hf_max(shedder->lag_us, applicant.ahead_us));
    if (applicant.is_cache) {
        if (expected_us > limit_us / 2)
            return HF_TOO_LATE;
        if (is_within(shedder->others_late_us, limit_us, now_us))
            return HF_OUTRANKED;
        shedder->cache_admitted_us = now_us;
        return HF_ADMITTED;
    }
    if (expected_us <= limit_us)
        return HF_ADMITTED;
    shedder->others_late_us = now_us;
    /* Refusing the cache may yet make the room. */
    bool has_reserve = is_within(shedder->cache_admitted_us, CACHE_MEMORY_US, now_us);
    return has_reserve && expected_us <= limit_us + CACHE_MEMORY_US ? HF_ADMITTED : HF_TOO_LATE;
}

enum hf_shed_verdict hf_shedder_judge(struct hf_shedder *shedder, struct hf_applicant applicant,
                                      uint64_t now_us)
{
    enum hf_shed_verdict admission = judge(shedder, applicant, now_us);
    shedder->window.judged_count++;
    shedder->window.refused_count += admission != HF_ADMITTED;
    return admission;
}
