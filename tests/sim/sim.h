/* A whole group on simulated time: the real replication core in every member, and around it models
 * of the clocks, the network, the disks and the clients. One seeded generator makes every choice,
 * so a seed replays a run exactly. The promises are checked after every step of every member.
 *
 * Threads: one at a time. */
#pragma once

#include "base/random.h"
#include "clock.h"
#include "disk.h"
#include "totals.h"

enum sim_node {
    NODE_A,
    NODE_B,
    NODE_C,
    NODE_D,
    NODE_E,
    SIM_NODE_LIMIT
};

enum {
    SIM_WAITING_LIMIT = 256,
    SIM_FIRST_PORT = 7379
};

/* The surroundings. They may change during a run. Chances are in thousandths. */
struct sim_weather {
    uint64_t delay_us; /* A message takes from half of this to all of it, so some overtake. */
    uint64_t loss_chance;
    uint64_t repeat_chance;
    uint64_t late_chance;       /* Of a message taking up to a second. */
    uint64_t sync_us;           /* The longest that a sync takes. */
    uint64_t run_limit;         /* Entries in one APPEND. */
    uint64_t checkpoint_chance; /* At each round of a member's chores, about 20 times a second. */
    uint64_t retained_entries;  /* Kept behind the checkpoint for a member that lacks them. */
    uint64_t extra_tick_chance; /* Likewise at each round of chores. */
};

struct sim_options {
    uint64_t seed;
    size_t size; /* At its founding. */
    enum hf_mode mode;
    enum hf_failover failover;
    bool reshapes; /* Members may come and go, or be forced, so no wall clock may be wrong. */
    uint64_t max_lag_us;
    struct sim_weather weather;
    FILE *trace;                       /* May be NULL. */
    void (*fail)(const char *message); /* Told of the first broken promise. Does not return. */
};

/* Times here and below are true times, which no member can read. */
struct sim_link {
    uint64_t blocked_until_us;
    bool connected;
};

/* What a member has told the others, as the checks overheard it. It outlives the process. */
struct sim_statements {
    uint64_t standing_epoch;
    struct hf_position standing_with;
    uint64_t promised_epoch; /* Of the last heartbeat that it answered. */
    uint64_t promised_until_us;
    uint64_t handed_over_epoch;
    uint64_t kept_index; /* When it last gave up its data. */
    bool has_followed;   /* Since its start. */

    /* What it has been told, which under manual failover lets it lead or hand over. */
    uint64_t ordered_us;
    bool may_serve; /* As of its latest candidacy. */
    bool told_to_hand_over;
};

struct sim_member {
    enum sim_node node;
    struct hf_id id;
    struct sim_clock clock;
    struct sim_disk disk;
    struct sim_link links[SIM_NODE_LIMIT]; /* From this member. */
    bool powered;
    int64_t highest_wall_error_ms;
    struct sim_statements said;
    struct sim_branch *branch;

    /* The process. */
    struct hf_replica *replica; /* NULL while it is down. */
    const struct hf_replica_view *view;
    uint64_t boot_count;
    uint64_t paused_until_us;
    uint64_t disk_stalled_until_us;
    uint64_t disk_short_until_us;
    uint64_t disk_moved_us; /* When it was last idle, or made progress. */
    uint64_t down_after_exit_us;
    uint64_t overdue_ticks;
    struct sim_entry *installing; /* A full copy. Until it is in place, there are no ticks. */
    struct sim_request *waiting[SIM_WAITING_LIMIT];
    size_t waiting_count;

    uint64_t boot_due_us;
    uint64_t tick_due_us;
    uint64_t disk_due_us;
    uint64_t stream_due_us;
    uint64_t chores_due_us;
    uint64_t install_due_us;
    uint64_t exit_due_us; /* After a clean stop, or to give up its data. */
};

struct sim {
    struct sim_options options;
    uint64_t prng;
    uint64_t now_us;
    struct hf_arena arena;
    struct hf_group founding;
    struct sim_entry *origin;
    struct sim_member members[SIM_NODE_LIMIT];
    size_t size; /* The machines in use, whether the group lists them or not. */
    struct sim_branch *branches;
    bool has_been_manual;
    uint64_t last_value; /* Each write stores a new one. */
    struct sim_member *latest_actor;
    struct sim_network *network;
    struct sim_checks *checks;
    struct sim_totals totals;
};

#define SIM_FOR_EACH(member, sim)                                                                  \
    for (struct sim_member * (member) = (sim)->members; (member) < (sim)->members + (sim)->size;   \
         (member)++)

/* Fast disks and a network that loses nothing. */
struct sim_weather sim_fair_weather(void);

/* Every member is empty and down. The caller owns the result. */
struct sim *sim_create(const struct sim_options *options);
void sim_free(struct sim *sim); /* Accepts NULL. */

/* The next machine, empty and down. */
struct sim_member *sim_add_machine(struct sim *sim);

struct hf_address sim_address(unsigned port);

/* Makes the next thing happen. If nothing is due by `until_us`, moves there and returns false. */
bool sim_step(struct sim *sim, uint64_t until_us);
void sim_run_for(struct sim *sim, uint64_t duration_us);

/* The running member that serves the newest epoch of the newest history, or NULL. */
struct sim_member *sim_primary(struct sim *sim);

/* Whether every listed member runs, follows one primary, has committed all of its log and has the
 * vote that it should; and neither the office nor a tie-break is due to move. */
bool sim_is_settled(struct sim *sim);

struct sim_member *sim_member_named(struct sim *sim, const struct hf_id *id); /* Or NULL. */

_Noreturn void sim_fail(const struct sim *sim, const char *format, ...) HF_PRINTF(2, 3);

static inline uint64_t sim_between(struct sim *sim, uint64_t low, uint64_t high)
{
    return hf_prng_between(&sim->prng, low, high);
}

static inline bool sim_chance(struct sim *sim, uint64_t thousandths)
{
    return sim_between(sim, 0, 999) < thousandths;
}

static inline uint64_t sim_after(const struct sim *sim, uint64_t duration_us)
{
    return duration_us == NEVER ? NEVER : sim->now_us + duration_us;
}
