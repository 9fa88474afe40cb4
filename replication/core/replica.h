/* One member's part in deciding who is primary and what is committed: Raft's rules, with pre-vote,
 * leases, async acknowledgement, votes that belong to data directories, and a tie-break for pairs.
 *
 * A pure state machine. An event goes in, actions come out, and it touches no socket, disk or
 * clock, so the server and the simulator drive the same code. It knows each entry's position, but
 * keeps none of their bytes.
 *
 *                 silence              majority             majority
 *     SECONDARY ---------> SOUNDING ------------> CANDIDATE --------> PRIMARY
 *         ^                (pre-vote)                                    |
 *         +---- a newer epoch, a silent majority, or a handover ---------+
 *
 * Threads: one at a time. */
#pragma once

#include "replication/core/message.h"

/* Constants of the group: a lease is safe only if every member waits out the same one. */
#define HF_HEARTBEAT_US UINT64_C(25000)
#define HF_LEASE_US UINT64_C(100000)
#define HF_LEASE_MARGIN_US UINT64_C(10000) /* Covers clocks whose rates differ by a tenth. */
#define HF_SILENCE_MIN_US UINT64_C(400000)
#define HF_SILENCE_MAX_US UINT64_C(600000)

#define HF_STALL_US UINT64_C(2000000) /* A disk that makes no progress for so long is stalled. */
#define HF_STOP_US UINT64_C(3000000)  /* The longest from STOP to `may_exit`. */

struct hf_replica;

struct hf_instant {
    uint64_t us;      /* hf_clock_us(): above 0, and never less than in the previous event. */
    uint64_t wall_ms; /* hf_wall_ms(): may be wrong, and may jump. */
};

struct hf_vote {
    uint64_t epoch;
    struct hf_id member; /* Empty if it has not voted in that epoch. */
};

struct hf_replica_options {
    struct hf_id id;
    uint64_t incarnation;
    uint64_t seed; /* For jitter and for the id of a group that it founds: new at every start. */
    uint64_t max_lag_us;
    struct hf_instant now;
    /* The group to found if every one of its members is empty: the mode, the failover, and a seat
     * with an id and an address for each, as voter or witness. Only the lowest id's is used, and
     * only until a GROUP entry is known. */
    const struct hf_group *founding;
    /* It joins a group that exists, or has given up its data: however empty, it founds nothing and
     * helps nobody to. `founding` may then have no seats. */
    bool joining;

    /* What the disk holds, all of it synced. Entries after the checkpoint follow as RECOVERED. */
    struct hf_vote vote;
    struct hf_position base;          /* The log starts after it. Not past the checkpoint. */
    const struct hf_position *epochs; /* The first entry of each epoch in the log, oldest first. */
    size_t epoch_count;
    struct hf_position checkpoint;
    uint64_t checkpoint_time_ms;
    struct hf_slice checkpoint_group; /* The newest GROUP payload up to there; empty if none. */
    uint64_t committed_index; /* The log is known to have committed that far, if that is further. */
};

/* Copies what it needs. The caller owns the result; NULL if checkpoint_group is malformed. */
struct hf_replica *hf_replica_create(const struct hf_replica_options *options);
void hf_replica_free(struct hf_replica *replica);

enum hf_event_kind {
    /* `entries`: the next run found in the log at start. Before any other kind of event. */
    HF_EVENT_RECOVERED,
    /* Due at hf_replica_next_tick_us(), after the messages that have arrived. Extra ones are fine.
     */
    HF_EVENT_TICK,
    HF_EVENT_MESSAGE, /* `message`. */
    /* `payload`: append a DATA entry. Only while the view says `serving` and not `draining`. */
    HF_EVENT_PROPOSE,
    /* `peer`, `entries`: its link has room for this run, read from hf_replica_wanted_index(). */
    HF_EVENT_STREAM,
    HF_EVENT_DISK,     /* `disk`: how far the log, as it is now, has come. */
    HF_EVENT_RELEASED, /* `position`: the log's new base. */
    /* `peer`: a new connection to it, so what was sent on the last one may be lost. */
    HF_EVENT_RECONNECTED,
    HF_EVENT_REFUSED, /* `peer`: its port refuses connections, so its process is gone. */
    /* Start a round of heartbeats now: a reply is waiting for view.round + 1 to be confirmed. */
    HF_EVENT_CONFIRM,
    /* `peer`: make it the primary, or give up by `limit_us` unless that is 0. Does nothing unless
     * this one is serving, and not handing over. */
    HF_EVENT_HAND_OVER,
    /* `mode`. Does nothing unless the view says `serving` and not `draining` or `changing`. */
    HF_EVENT_SET_MODE,
    HF_EVENT_COPY_ENDED, /* `peer`: the copy that SEND_COPY asked for is over, well or badly. */
    /* `copy`: it has durably replaced this member's data. */
    HF_EVENT_COPY_INSTALLED,
    /* `amendment`. Does nothing unless hf_replica_judge_amendment() allows it. It is over when the
     * view no longer says `changing`, which for the primary's own removal is under its heir. */
    HF_EVENT_AMEND,
    /* An operator wants this member for primary. For 5 s it stands whenever there is none, even
     * under manual failover. Does nothing on a member that has no vote. */
    HF_EVENT_STAND,
    HF_EVENT_HEALTH, /* `health`: of this member's disk, whenever it changes. */
    /* This member is about to exit. Carry on as usual until the view says `may_exit`. */
    HF_EVENT_STOP,
    /* Begin a new history, in which this member alone votes. Does nothing unless
     * hf_replica_judge_force() allows it. Not while a copy is being installed. */
    HF_EVENT_FORCE,
    /* `epoch`: step down, and stand at once for that later epoch. Does nothing unless this one is
     * serving, and is not handing over, changing or stopping. */
    HF_EVENT_LEAP,
};

enum hf_amendment_kind {
    /* `member`, `seat_kind`, `address`. It is listed without a vote, and given one, if its kind has
     * one, when it has caught up. For an id that is listed already this replaces the machine: the
     * seat gets that kind and address, and a new data directory is readmitted as usual. */
    HF_AMEND_ADD,
    HF_AMEND_REMOVE,   /* `member`, which may be the primary. */
    HF_AMEND_ADDRESS,  /* `member`, `address`. */
    HF_AMEND_FAILOVER, /* `failover`. */
};

struct hf_amendment {
    enum hf_amendment_kind kind;
    struct hf_id member;
    enum hf_seat_kind seat_kind;
    struct hf_address address;
    enum hf_failover failover;
};

struct hf_disk_report {
    uint64_t written_index;
    uint64_t synced_index;
    bool vote_saved; /* The newest SAVE_VOTE is on the disk. */
};

struct hf_installed_copy {
    struct hf_position position;
    uint64_t time_ms;
    struct hf_slice group;
};

struct hf_event {
    enum hf_event_kind kind;
    struct hf_instant now;
    const struct hf_id *peer;
    union {
        const struct hf_message *message;
        struct hf_slice entries;
        struct hf_slice payload;
        struct hf_disk_report disk;
        struct hf_position position;
        enum hf_mode mode;
        struct hf_installed_copy copy;
        const struct hf_amendment *amendment;
        enum hf_health health;
        uint64_t limit_us;
        uint64_t epoch;
    };
};

/* The caller starts the actions in order, and the four that change the disk reach it in order.
 * Nothing else need wait for them: the replica holds back what depends on a DISK event. */
enum hf_action_kind {
    HF_ACTION_SEND,      /* `message`. */
    HF_ACTION_APPEND,    /* `entries`: add them to the log. */
    HF_ACTION_CUT,       /* `position`: drop the entries after it. None of them is committed. */
    HF_ACTION_RESTART,   /* `position`: drop every entry; the installed copy is the new base. */
    HF_ACTION_SAVE_VOTE, /* `vote`. */
    HF_ACTION_SEND_COPY, /* `peer`: the log no longer has what it needs. Answer with COPY_ENDED. */
    HF_ACTION_ANNOUNCE,  /* `news`: for the operator's log. */
    /* `index`: a newer history has replaced this member's, and may lack its writes after there.
     * Save those, and start again empty, as `joining`, with a new incarnation and no vote saved.
     * The index may be before the log's base. From now on this replica ignores every event. */
    HF_ACTION_GIVE_UP,
};

enum hf_news_kind {
    HF_NEWS_FOUNDED,
    HF_NEWS_STANDING_AFTER_SILENCE,
    HF_NEWS_STANDING_AFTER_REFUSAL,
    HF_NEWS_STANDING_AFTER_HANDOVER,
    HF_NEWS_ELECTED,
    HF_NEWS_FOLLOWING, /* `peer`. */
    HF_NEWS_DEPOSED,
    HF_NEWS_LOST_MAJORITY,
    HF_NEWS_HANDED_OVER,     /* To `peer`. */
    HF_NEWS_HANDOVER_FAILED, /* `peer` did not catch up in time. */
    HF_NEWS_READMITTING,     /* `peer`. */
    HF_NEWS_ADDING,          /* `peer`. */
    HF_NEWS_PROMOTING,       /* `peer` has caught up, and gets its vote. */
    HF_NEWS_REMOVING,        /* `peer`. */
    HF_NEWS_READDRESSING,    /* `peer`. */
    HF_NEWS_STANDING_BY_ORDER,
    HF_NEWS_STANDING_AS_REGENT, /* Only to bring `peer` up to date, and hand over to it. */
    HF_NEWS_MAKING_WAY,         /* For `peer`, which is fitter to be the primary. */
    HF_NEWS_DEGRADED,           /* The pair goes on without `peer`. */
    HF_NEWS_RESTORED,           /* The pair waits for `peer` again. */
    HF_NEWS_MOVING_TIE_BREAK,   /* To `peer`, which may be this member. */
    HF_NEWS_FORCED,
    HF_NEWS_OUTDATED, /* `peer` belongs to a newer history. */
    HF_NEWS_LAST_KIND = HF_NEWS_OUTDATED
};

struct hf_news {
    enum hf_news_kind kind;
    uint64_t epoch;
    struct hf_id peer;
};

struct hf_action {
    enum hf_action_kind kind;
    union {
        struct hf_message message;
        struct hf_slice entries;
        struct hf_position position;
        struct hf_vote vote;
        struct hf_id peer;
        struct hf_news news;
        uint64_t index;
    };
};

/* Borrowed from the replica until its next step. Slices may point into the event's. */
struct hf_actions {
    const struct hf_action *at;
    size_t count;
};

/* A peer's malformed message is dropped, never asserted on. */
struct hf_actions hf_replica_step(struct hf_replica *replica, const struct hf_event *event);

enum hf_role {
    HF_ROLE_SECONDARY,
    HF_ROLE_SOUNDING,
    HF_ROLE_CANDIDATE,
    HF_ROLE_PRIMARY
};

/* The replica after its latest step.
 *
 * The primary's rule for replies. One that wrote or saw entry I leaves, within the same epoch, when
 * acknowledged_index >= I. One that wrote nothing needs more: the lease, at some moment after its
 * request arrived, or else the confirmation of a round that began after then. */
struct hf_replica_view {
    enum hf_role role;
    uint64_t epoch;
    struct hf_id primary;         /* Empty while none is known. */
    const struct hf_group *group; /* The newest in the log, which is the one in force. */
    struct hf_position last;
    uint64_t commit_index;
    uint64_t synced_index;
    uint64_t everywhere_index; /* Every member has synced the log this far. */
    uint64_t last_time_ms;     /* The group time of the newest entry. */
    enum hf_health health;
    bool outdated; /* It has asked to GIVE_UP. */
    bool stopping;
    bool may_exit; /* It is stopping, and has done what it can for the group to go on. */

    /* On the primary; false or 0 on the others. */
    bool serving;      /* The first entry of its epoch has committed. */
    bool handing_over; /* A HAND_OVER is under way... */
    bool draining;     /* ...and has reached the point of stopping writes. */
    bool changing;     /* A change of members or mode is under way. */
    bool lagging;      /* An uncommitted entry may be older than max_lag_us. */
    bool single_copy;  /* It is the only voter, or the pair is degraded. */
    /* The commit index; in async mode it may be further. In a pair that is not degraded, a sync
     * write also waits for both disks. */
    uint64_t acknowledged_index;
    uint64_t two_copies_index; /* Committed, and on the disks of two voters. */
    uint64_t lease_until_us;
    uint64_t round; /* The newest that has begun. */
    uint64_t confirmed_round;
};

/* Lives as long as the replica, and changes with each step. */
const struct hf_replica_view *hf_replica_view(const struct hf_replica *replica);

uint64_t hf_replica_next_tick_us(const struct hf_replica *replica);

/* The epoch of the entry at `index`; 0 if that is before the base or after the last entry. */
uint64_t hf_replica_epoch_at(const struct hf_replica *replica, uint64_t index);

/* The index from which the peer should be sent entries now, or 0 if it should be sent none. */
uint64_t hf_replica_wanted_index(const struct hf_replica *replica, const struct hf_id *peer);

/* Group time, which deadlines are in. It means something on a primary that is serving. */
uint64_t hf_replica_time_ms(const struct hf_replica *replica, uint64_t now_us);

/* What the wall clocks of a majority read at that moment. Usually it is group time itself. */
uint64_t hf_replica_wall_ms(const struct hf_replica *replica, uint64_t now_us);

/* What is known of another member. A secondary that has a primary knows nothing of the others. */
struct hf_peer_view {
    bool up; /* It has recently answered this primary, or this member that has none. */

    /* On the primary. */
    bool answering; /* It has answered within two heartbeats. One that is merely up may be dead. */
    bool admitted;  /* The data directory that answered has a vote of its own. */
    bool stopping;
    enum hf_health health;
    uint64_t synced_index;
    uint64_t lag_us; /* At most this much of the newest writes is missing from its disk. */

    /* On a member that has no primary, if it is up: what a force here would drop. */
    struct hf_position last;
};

/* Returns false if `peer` is not another member. */
bool hf_replica_peer(const struct hf_replica *replica, const struct hf_id *peer,
                     struct hf_peer_view *view);

/* Whether there is a primary, or this member and those that are `up` could elect one. */
bool hf_replica_hears_quorum(const struct hf_replica *replica);

/* Whether that newer history was forced on a member that ours has since removed or replaced. Then
 * neither gives way to the other. */
bool hf_replica_disowns(const struct hf_replica *replica, const struct hf_fork *fork);

enum hf_ruling {
    HF_RULING_ALLOWED,
    HF_RULING_NEEDLESS, /* The newest group says so already. It may have yet to commit. */
    HF_RULING_BUSY,     /* Ask again soon: another change, a handover or a start is under way. */
    HF_RULING_NOT_PRIMARY,
    HF_RULING_NOT_LISTED,
    HF_RULING_FULL,          /* The group has HF_MEMBER_LIMIT members. */
    HF_RULING_ADDRESS_TAKEN, /* By another member. */
    HF_RULING_HAS_VOTE,      /* To become non-voting, it must first be removed. */
    HF_RULING_NO_MAJORITY,   /* Most of the voters that would be left are not up. */
    HF_RULING_HAS_PRIMARY,   /* A force: this member is or follows one. */
    HF_RULING_EMPTY,         /* A force: this member has no data. */
};

/* What would come of the event, as of the latest step. */
enum hf_ruling hf_replica_judge_amendment(const struct hf_replica *replica,
                                          const struct hf_amendment *amendment);
enum hf_ruling hf_replica_judge_force(const struct hf_replica *replica);
