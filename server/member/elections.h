/* The elections that this run of a member has heard of, and why each happened.
 *
 * Only the winner knows why it stood, and only the primary before it why it handed over. So the one
 * says it beside its heartbeats, and the other beside TAKE_OVER. Threads: the loop's. */
#pragma once

#include "server/member/member.h"

/* The numbers travel between members. */
enum hf_election_cause {
    HF_CAUSE_UNKNOWN = 0,
    HF_CAUSE_FOUNDING = 1,
    HF_CAUSE_START = 2,
    HF_CAUSE_SILENCE = 3,
    HF_CAUSE_GONE = 4,
    HF_CAUSE_LOST_MAJORITY = 5,
    HF_CAUSE_SWITCHOVER = 6,
    HF_CAUSE_STOP = 7,
    HF_CAUSE_REMOVAL = 8,
    HF_CAUSE_STALLED_DISK = 9,
    HF_CAUSE_FULL_DISK = 10,
    HF_CAUSE_DAMAGE = 11,
    HF_CAUSE_WITNESS = 12,
    HF_CAUSE_ORDER = 13,
    HF_CAUSE_REGENCY = 14,
    HF_CAUSE_FORCE = 15,
    HF_CAUSE_RESTORE = 16,
    HF_CAUSE_COUNT
};

const char *hf_cause_text(enum hf_election_cause cause); /* "the primary's disk stalled" */

enum {
    HF_RECENT_ELECTION_LIMIT = 16
};

struct hf_election {
    uint64_t wall_ms; /* By the winner's clock. */
    uint64_t epoch;
    struct hf_id primary;
    struct hf_id previous; /* Empty if the winner knew of none. */
    enum hf_election_cause cause;
};

struct hf_elections {
    uint64_t total;
    size_t count;
    struct hf_election recent[HF_RECENT_ELECTION_LIMIT]; /* Newest first. */

    /* The rest is for this folder. */
    struct hf_id last_primary;
    enum hf_election_cause standing; /* Why we would be elected now. */
    enum hf_election_cause parting;  /* Why we would hand over now. */
    enum hf_election_cause told;     /* Beside the last TAKE_OVER. */
};

const struct hf_elections *hf_member_elections(const struct hf_member *member);

/* For this folder. Hearing comes before the core's step. */
void hf_elections_note(struct hf_member *member, const struct hf_news *news);
void hf_elections_attach(struct hf_member *member, const struct hf_message *message,
                         Hf__Election *room, Hf__Envelope *envelope);
void hf_elections_hear(struct hf_member *member, const struct hf_id *sender,
                       const Hf__Envelope *envelope);
