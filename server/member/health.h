/* Watching this member's disk, and the streams to the others'. Private to this folder. */
#pragma once

#include "replication/core/replica.h"
#include "replication/links/links.h"

/* Something that should move while it has work. */
struct hf_watch {
    uint64_t reading;
    uint64_t stuck_us;
};

struct hf_monitor {
    uint64_t looked_us;
    struct hf_watch log;
    struct hf_watch checkpoint;
    struct hf_watch streams[HF_PEER_LIMIT]; /* One for each peer. */
    bool log_is_short;
    enum hf_health health;
    bool is_short;       /* Of room, whether or not it is stalled too. */
    bool group_is_short; /* No majority has room. */
};

struct hf_member;

/* Call in every pass. Tells the core and the operator's log of each change. */
void hf_monitor_look(struct hf_member *member);

/* How much of the `wanted` bytes of old log the disk can afford to keep. */
uint64_t hf_monitor_retention(const struct hf_member *member, uint64_t wanted);

/* How many bytes of entries may wait to be written. */
size_t hf_monitor_backlog_limit(const struct hf_member *member);
