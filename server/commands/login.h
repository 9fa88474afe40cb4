/* What a connection remembers between its commands. Threads: the event loop's. */
#pragma once

#include "proto/entry.h"
#include "server/commands/reply.h"

/* MULTI's queue, and what names the connection's watches on the primary. */
struct hf_transaction {
    bool is_open;
    bool is_doomed; /* A command could not be queued. */
    bool writes;
    size_t command_count;
    size_t word_count;
    struct hf_buffer steps;     /* What the primary runs. */
    struct hf_buffer own_steps; /* What this member runs, once the primary has. */
    size_t gap_count;           /* Those of them whose replies the primary leaves out. */

    uint64_t watch_round; /* Counts the WATCHes that were the first since an EXEC or the like. */
    uint64_t watch_count; /* WATCHes in that round; 0 once it is over. */
    uint64_t abandoned_round; /* Unless it is 0, the owner tells the primary, and zeroes it. */
    bool has_spent_watches;   /* The EXEC that awaits its reply ended a round. */
};

enum hf_reply_mode {
    HF_REPLIES_ON,
    HF_REPLIES_OFF,
    HF_REPLIES_SKIP_NEXT,
    HF_REPLIES_SKIP,
};

/* What a connection began with, after AUTH and HELLO. */
enum hf_opening {
    HF_OPENING_NONE,
    HF_OPENING_DATA,
    HF_OPENING_SENTINEL,
};

/* Its owner zeroes it, sets the first four fields, and ends it with hf_login_free(). */
struct hf_login {
    uint64_t id;
    enum hf_dialect dialect;
    bool authenticated; /* From the start, where clients need no password. */
    uint64_t principal; /* See users/rights.h. */
    unsigned database;
    bool quitting; /* Close once the replies so far are sent. */
    enum hf_reply_mode reply_mode;
    struct hf_transaction transaction;
    struct hf_position last_write;    /* The owner sets it for a command that waits its turn. */
    struct hf_subscriber *subscriber; /* NULL unless it has subscriptions. */

    /* Only shown. */
    enum hf_opening opening;
    struct hf_buffer name;
    struct hf_buffer library_name;
    struct hf_buffer library_version;
    const struct hf_command *last_command; /* Or NULL. */
    bool no_evict;
    bool no_touch;
};

void hf_login_free(struct hf_login *login);

static inline bool hf_login_only_listens(const struct hf_login *login)
{
    return login->subscriber != NULL && login->dialect == HF_DIALECT_RESP2;
}
