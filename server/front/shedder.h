/* Decides when a member is overloaded, and what it then refuses (docs/overload.md).
 *
 * Time is cut into windows, in which each connection has one vote: it is late if even its quickest
 * request waited longer than the target. Shedding begins once a crowd has been late in every window
 * for a while, and ends when a crowd is no longer being refused.
 *
 * It reads no clock and owns no memory. Threads: one at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How a connection sends. One that waits for its replies slows down with the member, so it takes
 * more of those to make a crowd. */
enum hf_manner {
    HF_MANNER_BATCHES, /* A pipeline, or as much as its socket takes; then it waits. */
    HF_MANNER_SINGLY,  /* A few requests at most; then it waits. */
    HF_MANNER_STREAM,  /* Whenever it likes, whatever is unanswered. */
};

enum {
    HF_CROWD = 8 /* Of streams. */
};

/* One connection's vote. Zero it. */
struct hf_ballot {
    uint64_t window;
    unsigned weight; /* 0 unless it is late. */
    uint64_t wait_us;
};

struct hf_shedder {
    bool is_shedding;
    uint64_t wait_us; /* The mean of the last window's votes. */

    /* Private. */
    bool is_enabled;
    uint64_t target_us;
    struct hf_voting_window {
        uint64_t number;
        uint64_t begun_us;
        size_t turn_count;
        size_t count; /* Of votes. */
        uint64_t wait_sum_us;
        size_t late_count;
        size_t late_weight;
        uint64_t late_sum_us;
        size_t judged_count;
        size_t refused_count;
    } window;
    uint64_t onset_us; /* When shedding begins if every window is late till then; or 0. */
    size_t heat;       /* Calm windows that it takes to end shedding. */
    uint64_t cache_admitted_us;
    uint64_t others_late_us;

    /* The time that a read and a write take once begun, with nothing in their way. */
    struct hf_trip {
        uint64_t us;
        bool is_known;
    } trips[2];
    uint64_t oldest_us[HF_CROWD]; /* Of this pass's begun requests, in order. */
    size_t oldest_count;
    uint64_t lag_us;
};

void hf_shedder_init(struct hf_shedder *shedder, bool is_enabled, uint64_t target_us);

/* How much of the time since a request was begun counts as waiting: what is past the usual for the
 * disks and the network. */
uint64_t hf_shedder_excess_us(const struct hf_shedder *shedder, uint64_t under_way_us);

/* A request has been answered, so long after it was begun. */
static inline void hf_shedder_note_trip(struct hf_shedder *shedder, bool is_write, uint64_t trip_us)
{
    struct hf_trip *trip = &shedder->trips[is_write];
    if (!trip->is_known || trip_us < trip->us)
        *trip = (struct hf_trip){trip_us, true};
}

/* Each at most once in a connection's turn: when its oldest unanswered request was begun, how long
 * the quickest of those that were answered had waited, and that some were refused as late. */
void hf_shedder_note_under_way(struct hf_shedder *shedder, uint64_t begun_us);
void hf_shedder_note_wait(struct hf_shedder *shedder, struct hf_ballot *ballot,
                          enum hf_manner manner, uint64_t wait_us);
void hf_shedder_note_refusal(struct hf_shedder *shedder, struct hf_ballot *ballot,
                             enum hf_manner manner);

/* `has_served_all` if every connection with work had a turn. */
void hf_shedder_end_pass(struct hf_shedder *shedder, uint64_t now_us, bool has_served_all);

/* Ends shedding, and forgets the votes. Waits say nothing of the load while there is no primary. */
void hf_shedder_reset(struct hf_shedder *shedder, uint64_t now_us);

/* A request that has yet to begin. */
struct hf_applicant {
    bool is_cache;
    uint64_t waited_us;
    uint64_t ahead_us; /* How long its connection's oldest request has been under way; or 0. */
};

enum hf_shed_verdict {
    HF_ADMITTED,
    HF_TOO_LATE,
    HF_OUTRANKED, /* Cache traffic, while other traffic is late. */
};

/* Only while it is shedding. */
enum hf_shed_verdict hf_shedder_judge(struct hf_shedder *shedder, struct hf_applicant applicant,
                                      uint64_t now_us);
