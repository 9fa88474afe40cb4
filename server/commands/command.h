/* The command table. A command is written once, against the store; it knows nothing of sockets or
 * replication, and both protocols are codecs in front of it.
 * Threads: the event loop's. A call borrows everything that it points to. */
#pragma once

#include "base/address.h"
#include "base/secret.h"
#include "proto/limits.h"
#include "server/commands/clients.h"
#include "server/commands/words.h"
#include "server/storage/txn.h"

enum hf_access {
    HF_ACCESS_CONNECTION, /* Runs at once, on the member that the client is connected to. */
    HF_ACCESS_READ,       /* Runs on the primary, and may be run again. */
    HF_ACCESS_WRITE,      /* Runs on the primary, once. */
};

/* What INFO, ROLE and HELLO tell about the member. */
struct hf_standing {
    bool is_primary;
    const struct hf_address *primary; /* NULL while there is none. */
    const char *id;
    const char *group;
    const struct hf_address *address;
    bool async;
    bool degraded;
    uint64_t epoch;
    uint64_t last_index;
    uint64_t uptime_ms;
    uint64_t synced_index;
    uint64_t data_size;
    uint64_t key_counts[HF_DATABASE_COUNT];
    const struct hf_tls *tls; /* Or NULL. */
    bool is_shedding;
    uint64_t wait_us; /* How long requests have lately waited. */
    size_t client_memory;
    size_t client_count;
    size_t waiting_count;   /* Those whose request waits, as it asked to. */
    size_t secondary_count; /* Those that are up, and only on the primary. */
    struct {
        const struct hf_address *address;
        uint64_t synced_index;
        uint64_t lag_ms;
    } secondaries[HF_MEMBER_LIMIT];
};

/* Since the member started, or CONFIG RESETSTAT. */
struct hf_stats {
    uint64_t connection_count;
    uint64_t rejected_count; /* Of connections past --max-clients that sent a Redis command. */
    uint64_t command_count;
    uint64_t shed_count;
    uint64_t shed_cache_count;
    uint64_t overdue_count;        /* Requests that were dropped for their deadline. */
    uint64_t timed_out_count;      /* Those that waited in vain for a primary or a majority. */
    uint64_t evicted_client_count; /* Closed for --max-client-memory. */
    uint64_t hit_count;            /* Keys that were read here and found. */
    uint64_t miss_count;
    uint64_t evicted_key_count;
    uint64_t evicted_session_count;
    uint64_t dropped_save_count;
};

/* A connection, anywhere in the group. A boot id of 0 means this member. */
struct hf_caller {
    uint64_t boot_id;
    uint64_t connection;
};

/* What commands need of the member that runs them. */
struct hf_host {
    const struct hf_secret *password; /* Of size 0 if there is none. */
    bool is_open;                     /* Clients need no login. */
    uint64_t default_principal;       /* Of the user "default". */
    const struct hf_accounts *accounts;
    struct hf_doorman *doorman;
    size_t value_limit;
    uint64_t data_limit; /* 0 if there is none. */
    size_t client_limit;
    uint64_t run_limit_ms; /* How long one request may hold the event loop. */
    size_t script_memory_limit;
    struct hf_scripts *scripts;
    struct hf_cursors *cursors;
    struct hf_changes *changes;
    struct hf_watches *watches;
    struct hf_spaces *spaces;
    struct hf_stats *stats;
    struct hf_slowlog *slowlog;
    struct hf_audience *audience;    /* For applications' messages, and Sentinel's events. */
    struct hf_audience *discoverers; /* For Sentinel's events alone. */
    const struct hf_roll *roll;
    struct hf_clients clients;
    void (*describe)(void *context, struct hf_standing *standing);
    /* Whether the primary's log surely has, or had, an entry that was acknowledged. */
    bool (*has_entry)(void *context, struct hf_position position);
    /* Begins a transaction on the member's own copy, for reading. NULL if that is not sound. */
    struct hf_txn *(*glance)(void *context);
    void *context;
};

/* What would change the mind of a command that says no. */
struct hf_hope {
    uint64_t topic;       /* A change to this key; 0 if nothing would. */
    uint64_t retry_at_ms; /* Or, unless it is 0, that group time. */
    bool is_shared; /* All who wait for the topic want the same, so only the first is timed. */
};

/* Why a login that was refused might succeed in a moment. */
enum hf_doubt {
    HF_DOUBT_NONE,
    HF_DOUBT_UNTRIED,  /* Its password has yet to be hashed. */
    HF_DOUBT_OUTDATED, /* The member may have yet to hear of the user, or of that password. */
};

struct hf_call {
    struct hf_words words;
    struct hf_reply *reply;
    const struct hf_host *host;
    uint64_t wall_ms;   /* What clients' clocks should read at now_ms: EXAT and its like use it. */
    uint64_t principal; /* Who asks: see users/rights.h. */

    /* For HF_ACCESS_CONNECTION only. */
    struct hf_login *login;
    struct hf_arena *arena;
    /* Set in place of a reply, from the arena: the words of an internal command, which the primary
     * is to answer. */
    struct hf_words handed_on;
    /* Set besides an error. Nothing has changed, so the command may be received again instead. */
    enum hf_doubt doubt;

    /* For the others only. */
    struct hf_txn *txn;
    struct hf_caller caller;
    unsigned database;
    uint64_t now_ms; /* Group time. */

    /* Set by a command that may wait, besides its reply. While it has time left, its caller drops
     * that reply and runs it again when the hope comes true. */
    struct hf_hope hope;

    /* Set by a read that says there is no such session. That logs a user out, so it must not rest
     * on stale data. */
    bool denies_session;

    /* Set by a write that says no and changes nothing, if its row has `declined`. It then counts as
     * a read: it leaves no entry, receipt or kept answer. */
    bool has_declined;

    /* Set by a command whose changes stand although it answers with an error, as a script's do. */
    bool keeps_changes;

    /* The table's own: the caller leaves them 0. */
    uint64_t stop_at_us;
    bool was_in_slack;   /* It was a renewal, and the key's deadline will do as it is. */
    bool fails_whole;    /* Its error is that of a command whose row says so, however nested. */
    bool counts_lookups; /* As hits and misses, which in Redis those of a write are not. */
    const struct hf_txn_mark *mark; /* Where the step began that this call is, or is part of. */
};

struct hf_command;

/* Finds the row for `words`, which are not empty, and checks their number, the length of their keys
 * and that the client has logged in. Otherwise it writes an error and returns NULL, except that a
 * client who must log in first gets an HF_ACCESS_CONNECTION row that does nothing but say so: the
 * remedy depends on the host. */
const struct hf_command *hf_command_admit(struct hf_words words, bool authenticated,
                                          struct hf_reply *reply);

/* The same for words from another member, which may name an internal command too. */
const struct hf_command *hf_command_admit_forwarded(struct hf_words words, struct hf_reply *reply);

/* Lists at most `room` of the keys that `words`, which are not empty, would look up if they were
 * admitted. Returns how many. */
size_t hf_command_wishes(struct hf_words words, unsigned database, struct hf_wish *wishes,
                         size_t room);

/* Does all that the client's own member does with what hf_command_admit() gave, NULL included: it
 * queues the command in a transaction, or runs it if it is the connection's. Returns NULL if the
 * reply is written, and otherwise the row that the primary must run, for call->words as they now
 * are. Afterwards call->login->reply_mode says whether the client wants that reply. */
const struct hf_command *hf_command_receive(const struct hf_command *command, struct hf_call *call);

/* Logs call->login in, as "default" if `user` is empty. A failure writes the error, may set
 * call->doubt, and leaves an earlier login as it was. */
bool hf_log_in(struct hf_call *call, struct hf_slice user, struct hf_slice password);

/* Whether it may be received only once the connection's earlier requests have been answered. */
bool hf_command_waits_turn(const struct hf_command *command);

/* What else its member must wait for before it receives a command of the connection's. */
enum hf_cue {
    HF_CUE_NONE,
    HF_CUE_MESSAGES,        /* The delivery of those acknowledged so far. Without it, fail. */
    HF_CUE_MESSAGES_IF_ANY, /* The same, but only while there is a primary, and briefly. */
    HF_CUE_PRIMARY,         /* The end of an election that may be under way. */
    HF_CUE_LIVE_PRIMARY,    /* The same, and briefly for the primary's answer to a new probe. */
};
enum hf_cue hf_command_cue(const struct hf_command *command, const struct hf_call *call);

enum hf_access hf_command_access(const struct hf_command *command);

bool hf_command_may_wait(const struct hf_command *command);

/* Whether it is a read that a member with no primary answers from its own committed data. */
bool hf_command_outlasts_primary(const struct hf_command *command);

/* Whether it reads one value at most, and its reply follows from the data and the time alone. Any
 * member can then work out, at little cost, what the primary would have answered. */
bool hf_command_is_lookup(const struct hf_command *command);

/* For a write that may decline: a read that says no to the same words. Otherwise NULL. */
const struct hf_command *hf_command_declined(const struct hf_command *command);

/* How long these words, which were admitted, ask the command to wait; usually 0. */
uint64_t hf_command_wait_ms(const struct hf_command *command, struct hf_words words);

/* Where the words next hold a session's id, which must give way to its digest before the command
 * runs; 0 if nowhere. *place is 0 at first, and moves on. Only a batch has more than one. */
size_t hf_command_next_id(const struct hf_command *command, struct hf_words words, size_t *place);

/* Whether it takes a new id's digest as one more word. Its reply, unless that is an error, is "OK",
 * in whose place the client gets the id. */
bool hf_command_issues_id(const struct hf_command *command);

/* Writes exactly one reply. A command that answers with an error has changed nothing, unless it
 * set `keeps_changes`, but for deleting the keys that it found expired. The caller then checks
 * hf_txn_status() for HF_CORRUPT and HF_IO, which make the reply worthless. */
void hf_command_run(const struct hf_command *command, struct hf_call *call);

/* The bounded table of places that SCAN's cursors name. The caller owns it, and clears it when the
 * epoch changes. */
struct hf_cursors *hf_cursors_create(void);
void hf_cursors_clear(struct hf_cursors *cursors);
void hf_cursors_free(struct hf_cursors *cursors);
