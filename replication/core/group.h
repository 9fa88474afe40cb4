/* Who is in the group and how it replicates, as a GROUP entry records it. Threads: any. */
#pragma once

#include "base/address.h"
#include "base/buffer.h"
#include "proto/entry.h"
#include "proto/limits.h"

/* A member's id, padded with NULs so that it compares as memory. Empty names nobody. */
struct hf_id {
    char text[HF_NAME_SIZE];
};

enum hf_mode {
    HF_MODE_SYNC,
    HF_MODE_ASYNC
};

enum hf_failover {
    HF_FAILOVER_AUTOMATIC,
    HF_FAILOVER_MANUAL /* The primary changes only when an operator says so. */
};

/* What a member is meant to be. Whether it has a vote yet is a matter of its tenure. */
enum hf_seat_kind {
    HF_SEAT_VOTER,
    HF_SEAT_WITNESS,   /* Votes, stands last, and hands over as soon as it can. */
    HF_SEAT_NON_VOTING /* Only follows the log. */
};

/* While any seat is entering or leaving, the group is joint: every decision needs a quorum of the
 * old seats and a quorum of the new. */
enum hf_tenure {
    HF_TENURE_STAYING,
    HF_TENURE_ENTERING,
    HF_TENURE_LEAVING,
    HF_TENURE_VOTELESS /* Non-voting, or a newcomer that has yet to catch up. */
};

/* A vote belongs to one data directory, not to a name, so an emptied disk cannot cast it. */
struct hf_seat {
    struct hf_id member;
    uint64_t incarnation; /* 0 if it is voteless. */
    enum hf_tenure tenure;
    enum hf_seat_kind kind;
    struct hf_address address;
};

enum {
    HF_SEAT_LIMIT = HF_MEMBER_LIMIT + 1
}; /* A member being readmitted has two. */

/* Where a forced history began. All zeros for the history that began with the founding. */
struct hf_fork {
    uint64_t id;
    uint64_t epoch;
    uint64_t parent_id;          /* Of the history that it left. */
    struct hf_position position; /* The last entry that it took over. */
    uint64_t commit_index;       /* How much of that was known to be committed. */
    struct hf_id author;         /* The member that was forced. Older releases leave it empty. */
    uint64_t author_incarnation; /* 0 unless it was sure of its vote until then. */
};

struct hf_group {
    uint64_t id; /* 0 until the group is founded. */
    enum hf_mode mode;
    enum hf_failover failover;
    struct hf_id appointed; /* Under manual failover, the one member that stands by itself. */

    /* A quorum is a majority of the voters or, in a pair, any set that holds the tie-break. While
     * the two differ the tie-break is moving, and the group is joint. Empty if there is none. */
    struct hf_id tie_break;
    struct hf_id old_tie_break;
    bool degraded; /* A pair that acknowledges writes on one disk. */

    struct hf_fork fork;
    size_t seat_count;
    struct hf_seat seats[HF_SEAT_LIMIT]; /* In order of id. */
};

/* Accepts 1 to 63 letters, digits, '.', '-' and '_'. */
bool hf_id_parse(struct hf_slice text, struct hf_id *id);

static inline bool hf_id_equal(const struct hf_id *a, const struct hf_id *b)
{
    return memcmp(a, b, sizeof(*a)) == 0;
}

static inline bool hf_id_is_empty(const struct hf_id *id)
{
    return id->text[0] == '\0';
}

/* Of two histories, every member prefers the same one. */
static inline bool hf_fork_is_newer(const struct hf_fork *a, const struct hf_fork *b)
{
    return a->epoch != b->epoch ? a->epoch > b->epoch : a->id > b->id;
}

static inline bool hf_fork_is_well_formed(const struct hf_fork *fork)
{
    return (fork->id == 0) == (fork->epoch == 0) && fork->epoch <= INT64_MAX;
}

void hf_group_encode(const struct hf_group *group, struct hf_buffer *out);
bool hf_group_decode(struct hf_slice payload, struct hf_group *group);

bool hf_group_is_joint(const struct hf_group *group);

/* How many seats have a vote once the transition, if any, has ended. Two make a pair. */
size_t hf_group_voter_count(const struct hf_group *group);

/* Whether the new seats are a pair, or the old were one that had a tie-break. */
bool hf_group_is_pair(const struct hf_group *group);

/* The seat of that data directory, or NULL if it has no vote. */
const struct hf_seat *hf_group_seat(const struct hf_group *group, const struct hf_id *member,
                                    uint64_t incarnation);

/* That member's seat, with a vote or without; the newer if it has two. NULL if it has none. */
const struct hf_seat *hf_group_find(const struct hf_group *group, const struct hf_id *member);

/* Given one value for each seat, the highest that a quorum has reached. */
uint64_t hf_group_quorum(const struct hf_group *group, const uint64_t values[HF_SEAT_LIMIT]);

/* The same for a majority of the voters, which in a pair is both. */
uint64_t hf_group_majority(const struct hf_group *group, const uint64_t values[HF_SEAT_LIMIT]);

/* Lists a member without a vote or, if it is listed, gives it that kind and address. */
void hf_group_list(struct hf_group *group, const struct hf_id *member, enum hf_seat_kind kind,
                   const struct hf_address *address);

/* The first step of joint consensus. Readmission gives a listed member's vote, old or first, to
 * that data directory. A member without a vote is removed in this one step. The caller then sets
 * `tie_break` to suit the new seats. */
void hf_group_begin_readmission(struct hf_group *group, const struct hf_id *member,
                                uint64_t incarnation);
void hf_group_begin_removal(struct hf_group *group, const struct hf_id *member);

void hf_group_end_transition(struct hf_group *group);

/* Takes every vote but that of one listed member. */
void hf_group_leave_one_vote(struct hf_group *group, const struct hf_id *member,
                             uint64_t incarnation);
