/* One run: a group of real servers on the simulated system, their clients, and the faults. */
#pragma once

#include "base/arena.h"
#include "os/network.h"
#include "server/member/member.h"

enum {
    LIST_COUNT = 3,    /* Keys that clients append to. */
    BALLAST_COUNT = 4, /* Keys that hold nothing but weight. */
    CLIENT_LIMIT = 8,
    EPOCH_LIMIT = 256
};

/* What the seed has chosen. */
struct plan {
    size_t founder_count;
    bool async;
    bool manual_failover;
    uint64_t max_lag_ms;
    uint64_t request_timeout_ms;
    uint64_t checkpoint_kib;
    uint64_t retention_kib;
    uint64_t min_copies;
    uint64_t max_data_kib; /* 0 for no quota. */
    struct weather weather;
    uint64_t sync_us;

    size_t client_count;
    size_t list_count;
    uint64_t think_us;       /* A client's usual pause between requests. */
    uint64_t ballast_one_in; /* Writes that also carry kilobytes, to bring checkpoints about. */

    uint64_t faults; /* A bit for each row of the table in faults.c. */
    uint64_t fault_gap_us;
    uint64_t strike_one_in; /* Lines of a log that a fault follows at once. */
    uint64_t faults_until_us;
};

/* A member's data at one position in the log. */
struct contents {
    struct hf_position position;
    struct hf_slice lists[LIST_COUNT];
    uint64_t digest;
    uint64_t data_size; /* As the member counts it for the quota. */
};

/* What the operator wants of a member. */
enum standing {
    STANDING_BELONGS,
    STANDING_LEAVING,
    STANDING_GONE
};

struct member {
    struct machine machine;
    struct world *world;
    enum standing standing;
    enum hf_seat_kind kind;
    bool joins;          /* It starts with --join, not --members. */
    uint64_t wiped_us;   /* 0 if it has never lost a disk. */
    bool is_scrapped;    /* It never starts again. */
    bool may_lack_space; /* Its disk has been full since it started. */
    struct timer restart;

    /* What watch.c has seen. */
    struct hf_member *inside; /* NULL unless it is running. */
    uint64_t incarnation;     /* 0 until its disk has one. */
    bool seated;              /* A settled group has given this disk its seat. */
    uint64_t fork_epoch;
    uint64_t most_synced_index; /* On any disk that it has had. */
    struct contents contents;
};

struct epoch {
    uint64_t number;
    const struct member *primary;
    bool handed_over;
    uint64_t last_write_us;  /* When the newest write that it acknowledged began. */
    uint64_t safe_before_us; /* What it acknowledged before then may not be lost, async or not. */
};

/* Which promises are in force. Those of a moment held ever since, if the numbers are the same. */
struct terms {
    uint64_t reign;      /* Goes up with each new primary, except by a switchover. */
    uint64_t async_turn; /* Odd while an acknowledged write may be uncommitted. */
    uint64_t fork_turn;  /* Odd from a force until no member is left in an older history. */
};

struct world {
    struct plan plan;
    struct member members[MACHINE_LIMIT];
    size_t member_count;
    struct client *clients[CLIENT_LIMIT];
    struct workers *workers; /* NULL in most runs. */
    struct history *history;
    struct timer next_fault;
    bool calm;       /* The faults have ended. */
    bool inspecting; /* Members' contents are wanted. */
    bool clocks_disturbed;
    uint64_t most_time_lag_ms; /* Of a serving primary's group time, behind the true time. */
    bool roster_changed;
    uint64_t roster_index; /* The log that far has every change of members that was seen. */
    bool disk_was_filled;
    bool degraded;
    struct member *to_force; /* NULL unless the operator has set out to force one. */
    uint64_t force_until_us;

    struct epoch epochs[EPOCH_LIMIT];
    size_t epoch_count;
    uint64_t newest_epoch; /* That has had a primary. */
    uint64_t fork_epoch;   /* The first of the newest forced history, or 0. */
    struct terms terms;
};

#define FOR_EACH_MEMBER(each, world)                                                               \
    for (struct member * (each) = (world)->members;                                                \
         (each) < (world)->members + (world)->member_count; (each)++)

static inline struct member *member_on(struct machine *machine)
{
    return HF_CONTAINER_OF(machine, struct member, machine);
}

static inline bool belongs(const struct member *member)
{
    return member->standing == STANDING_BELONGS;
}

static inline const char *list_key(size_t list)
{
    static const char *const keys[LIST_COUNT] = {"x", "y", "z"};
    return keys[list];
}
