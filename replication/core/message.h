/* What replicas say to each other. Any message may be lost, late, repeated or out of order. */
#pragma once

#include "proto/entry.h"
#include "replication/core/group.h"

/* The numbers travel between members. */
enum hf_message_kind {
    HF_MESSAGE_ROLL_CALL = 1, /* Are you empty too, so that we may found the group? */
    HF_MESSAGE_ROLL_CALL_REPLY = 2,
    HF_MESSAGE_PRE_VOTE = 3, /* Would you vote for me in the next epoch? Changes nothing. */
    HF_MESSAGE_PRE_VOTE_REPLY = 4,
    HF_MESSAGE_VOTE = 5,
    HF_MESSAGE_VOTE_REPLY = 6,
    HF_MESSAGE_HEARTBEAT = 7,
    HF_MESSAGE_HEARTBEAT_REPLY = 8,
    HF_MESSAGE_APPEND = 9,
    HF_MESSAGE_APPEND_REPLY = 10,
    HF_MESSAGE_TAKE_OVER = 11, /* I have stepped down for you: stand at once. */
    HF_MESSAGE_ENQUIRY = 12,   /* I have no primary, and may not stand. How are you? */
    HF_MESSAGE_ENQUIRY_REPLY = 13,
    HF_MESSAGE_NEWER_HISTORY = 14, /* The answer to anything from an older one. */
    HF_MESSAGE_LAST_KIND = HF_MESSAGE_NEWER_HISTORY
};

/* The state of a member's disk, best first. The numbers travel between members. */
enum hf_health {
    HF_HEALTH_GOOD = 0,
    HF_HEALTH_SHORT_OF_ROOM = 1,
    HF_HEALTH_STALLED = 2, /* Its log or its checkpoint has made no progress for HF_STALL_US. */
};

struct hf_message {
    enum hf_message_kind kind;
    struct hf_id peer;    /* The receiver of one that goes out; the sender of one that comes in. */
    uint64_t incarnation; /* The sender's. */
    uint64_t group_id;    /* 0 from a member that is empty. */
    uint64_t epoch;       /* The sender's. */
    uint64_t wall_ms;     /* The sender's wall clock. */
    struct hf_fork fork;  /* The sender's history. */

    /* In replies. For an APPEND: the logs match up to the entry that it named. */
    bool accepted;

    /* PRE_VOTE and VOTE: the candidate's last entry. APPEND: the entry before `entries`.
     * A refused APPEND: the newest entry of the secondary that might match.
     * PRE_VOTE_REPLY and ENQUIRY_REPLY: the sender's last entry. */
    struct hf_position position;

    bool handed_over; /* VOTE: the last primary gave up its lease, so nobody need wait for it. */
    bool ordered;     /* PRE_VOTE: an operator chose the sender. */

    /* ROLL_CALL, PRE_VOTE and HEARTBEAT number their rounds, and replies repeat the number. */
    uint64_t round;
    uint64_t sent_us; /* HEARTBEAT, on the primary's clock; the reply repeats it. */

    /* From the primary. */
    uint64_t commit_index;
    uint64_t time_ms;          /* HEARTBEAT: group time. */
    uint64_t everywhere_index; /* HEARTBEAT: every member has synced the log this far. */
    struct hf_slice entries;   /* APPEND: a run, perhaps empty. */
    bool dismissed; /* HEARTBEAT: you said that you are stopping, and we can do without you. */

    /* From a secondary. */
    uint64_t synced_index;   /* Its disk matches the primary's log this far. */
    uint64_t received_index; /* APPEND_REPLY: its log does. If refused, the index that was named. */
    enum hf_health health;   /* HEARTBEAT_REPLY. */
    bool stopping;           /* HEARTBEAT_REPLY. */
};

/* Whether it answers a question of the receiver's. NEWER_HISTORY is not one: it answers anything.
 */
bool hf_message_is_reply(const struct hf_message *message);

/* Whether any rightful member could have sent it, judged by the message alone. */
bool hf_message_is_well_formed(const struct hf_message *message);
