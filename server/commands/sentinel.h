/* The group as Sentinel's protocol tells of it: each member is a Sentinel, and the group's name is
 * the master's. Threads: any. */
#pragma once

#include "base/address.h"
#include "proto/limits.h"

struct hf_roll_line {
    char id[HF_NAME_SIZE];
    struct hf_address address; /* Where clients reach it. */
    bool is_up;
    bool is_witness;
    bool votes;
};

/* As one member sees it. */
struct hf_roll {
    const char *group;
    const char *own_id;
    uint64_t epoch;
    bool has_quorum;
    /* The last that served. It is down while there is none, and has no id before the first. */
    struct hf_roll_line primary;
    size_t count;
    struct hf_roll_line members[HF_MEMBER_LIMIT];
};

/* A witness is kept from clients that look for somewhere to read. */
static inline bool hf_roll_is_replica(const struct hf_roll *roll, const struct hf_roll_line *line)
{
    return !line->is_witness && strcmp(line->id, roll->primary.id) != 0;
}

/* Forty hexadecimal digits, which every member works out alike. */
struct hf_run_id {
    char text[41];
};
struct hf_run_id hf_run_id_of(const char *group, const char *id);

/* These are all of Redis Sentinel's, though a member publishes on only some. */
bool hf_is_sentinel_channel(struct hf_slice channel);
bool hf_matches_sentinel_channel(struct hf_slice pattern);
