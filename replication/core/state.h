/* A replica's state, and the moves that every role shares. Private to the core. */
#pragma once

#include "replication/core/history.h"
#include "replication/core/lag.h"
#include "replication/core/replica.h"

#define HF_POLL_LIFE_US UINT64_C(1000000) /* More than the longest wait between two soundings. */
#define HF_ANSWERING_US (2 * HF_HEARTBEAT_US) /* One that is silent for longer has missed one. */

/* What is known of each member, as numbers of which a quorum can be taken. 0 is "nothing". */
enum hf_mark {
    HF_MARK_GRANTED,   /* 1 if it said yes in the current roll call, sounding or election. */
    HF_MARK_SYNCED,    /* Its disk matches our log up to this index. */
    HF_MARK_HEARD_US,  /* When it last answered us as its primary. */
    HF_MARK_LEASE_US,  /* When we sent the newest heartbeat that it answered. */
    HF_MARK_ROUND,     /* That heartbeat's round. */
    HF_MARK_WALL,      /* What its wall clock read when our own clock read 0. */
    HF_MARK_POLLED_US, /* When it last answered a sounding or an enquiry. */
    HF_MARK_COUNT,
};

enum hf_flow {
    HF_FLOW_PROBING,   /* Looking for where the logs agree, with empty appends. */
    HF_FLOW_STREAMING, /* Sending entries without waiting for answers. */
    HF_FLOW_COPYING,   /* The caller is sending a full copy. */
};

struct hf_peer {
    struct hf_id id;
    uint64_t incarnation; /* Whom the marks are about: the data directory that spoke last. */
    uint64_t marks[HF_MARK_COUNT];
    uint64_t spoke_us;       /* Its latest message of any kind; 0 once its port refuses. */
    struct hf_position last; /* As of HF_MARK_POLLED_US. */

    /* On the primary. */
    uint64_t met_round; /* The newest round that had begun when that data directory was met. */
    enum hf_flow flow;
    uint64_t next_index;
    uint64_t synced_us;   /* When its HF_MARK_SYNCED last moved. */
    uint64_t due_us;      /* When it gets new entries, even if no reply waits for its disk. */
    uint64_t probe_at_us; /* When to ask again if it has not moved. */
    struct hf_lag lag;
    enum hf_health health;
    bool stopping;
};

enum {
    HF_ACTION_LIMIT = 3 * HF_SEAT_LIMIT + 8
};

struct hf_replica {
    struct hf_id id;
    uint64_t incarnation;
    uint64_t max_lag_us;
    uint64_t random;
    struct hf_group founding;
    bool joining;
    struct hf_instant now;
    uint64_t started_us;
    uint64_t recovered_commit_index;

    struct hf_replica_view view;
    struct hf_history history;
    uint64_t written_index;
    struct hf_id voted_for;
    bool vote_saved;
    struct hf_peer peers[HF_SEAT_LIMIT];
    size_t peer_count;

    struct hf_fork fork;    /* Our history: the group's, unless a refill has yet to reach it. */
    bool has_strayed;       /* It may be half refilled, from a history that it has forgotten. */
    uint64_t highest_epoch; /* Of any message. */

    /* Group time and the agreed wall clock, each as what it read when our own clock read 0. */
    uint64_t time_origin_ms;
    uint64_t wall_origin_ms;
    bool time_is_kept; /* This process has been or has followed a primary. */

    struct {
        uint64_t stand_at_us;
        uint64_t promised_until_us; /* A primary's lease may rest on our not voting until then. */
        uint64_t round;
        uint64_t sounding_until_us; /* When the answers to this round grow too old to count. */
        uint64_t yielding_until_us; /* When to stop making way for others; 0 before it begins. */
        unsigned failures;          /* Elections in a row that chose nobody. */
        enum hf_news_kind reason;
        bool reply_owed;    /* To voted_for, once the vote is saved. */
        bool has_held_back; /* It has let the fitter members go first. */
        bool is_forcing;    /* The forced entry has yet to reach the disk. */

        /* What lets a member stand under manual failover, besides being the appointed one. */
        uint64_t ordered_until_us;
        uint64_t patron_until_us;
        struct hf_id patron; /* It may stand, but our log is more complete. */
        bool as_regent;      /* This candidacy, and the office, are on the patron's behalf. */
    } election;

    struct {
        uint64_t heard_us;
        uint64_t round;
        uint64_t matched_index; /* Our log is known to equal this epoch's primary's so far. */
        uint64_t reported_index;
        bool dismissed;
    } secondary;

    struct {
        uint64_t elected_us;
        uint64_t first_index;
        uint64_t heartbeat_at_us;
        struct hf_lag commit_lag;
        struct hf_id heir;
        uint64_t heir_goal_index;
        uint64_t handover_until_us; /* For the stage that it is in. */
        uint64_t handover_limit_us; /* For all of it. */
        uint64_t step_down_at_us;   /* 0 until the heir has everything. */
    } primary;

    /* An heir may be unable to win, so each try waits longer, until one has led us. */
    struct {
        uint64_t at_us; /* No handover begins unasked before then. */
        unsigned tries;
    } making_way;

    struct {
        uint64_t exit_by_us;
        uint64_t heir_due_us; /* Until then, an election that we asked for may be under way. */
    } stop;

    /* What the current step gives back. */
    struct hf_action actions[HF_ACTION_LIMIT];
    size_t action_count;
    struct hf_buffer own_entry;
};

#define HF_FOR_EACH_PEER(peer, replica)                                                            \
    for (struct hf_peer * (peer) = (replica)->peers;                                               \
         (peer) < (replica)->peers + (replica)->peer_count; (peer)++)

void hf_act(struct hf_replica *replica, struct hf_action action);
void hf_announce(struct hf_replica *replica, enum hf_news_kind kind, const struct hf_id *peer);

/* Fills in the fields that every message has. */
void hf_send(struct hf_replica *replica, const struct hf_id *to, struct hf_message message);

struct hf_peer *hf_find_peer(const struct hf_replica *replica, const struct hf_id *id);

/* Makes `peers` the other members of the group in force, and notes its history. */
void hf_update_peers(struct hf_replica *replica);

void hf_clear_mark(struct hf_replica *replica, enum hf_mark mark);

/* NULL if that data directory has no vote. */
const struct hf_seat *hf_own_seat(const struct hf_replica *replica);
const struct hf_seat *hf_peer_seat(const struct hf_replica *replica, const struct hf_peer *peer);

/* How many members have a lower id. */
uint64_t hf_rank(const struct hf_replica *replica);

/* At most this much of the newest writes is missing from its disk. On a primary. */
uint64_t hf_peer_lag_us(const struct hf_replica *replica, const struct hf_peer *peer);

/* The highest value of the mark that a quorum has reached, ours being `own`. */
uint64_t hf_quorum(const struct hf_replica *replica, enum hf_mark mark, uint64_t own);

/* The same for a majority of that group's voters, whoever has the tie-break. */
uint64_t hf_majority(const struct hf_replica *replica, const struct hf_group *group,
                     enum hf_mark mark, uint64_t own);

static inline bool hf_group_is_committed(const struct hf_replica *replica)
{
    return replica->history.group_index <= replica->view.commit_index;
}

static inline bool hf_is_sole_voter(const struct hf_replica *replica)
{
    const struct hf_group *group = &replica->history.group;
    return hf_own_seat(replica) != NULL && !hf_group_is_joint(group) &&
           hf_group_voter_count(group) == 1;
}

/* 0 is never. */
static inline bool hf_is_recent(const struct hf_replica *replica, uint64_t us, uint64_t within_us)
{
    return us != 0 && replica->now.us - us < within_us;
}

/* Records an entry that is being added to the log. A GROUP entry's payload has been checked. */
void hf_note_entry(struct hf_replica *replica, const struct hf_entry *entry);

/* Appends an entry of the current epoch. At most once in a step. */
void hf_append(struct hf_replica *replica, enum hf_entry_kind kind, struct hf_slice payload);
void hf_append_group(struct hf_replica *replica, const struct hf_group *group);

void hf_save_vote(struct hf_replica *replica);

/* Leaves any other role, for this epoch or a newer one, and starts to wait for a primary. */
void hf_become_secondary(struct hf_replica *replica, uint64_t epoch);
void hf_await_silence(struct hf_replica *replica);
