/* The rows of the command table. Private to this folder. Threads: any. */
#pragma once

#include "server/commands/handlers.h"

enum {
    HF_COMMAND_NAME_SIZE = 40
};

/* The section of the reference that has a command, and its group in COMMAND DOCS. */
enum hf_subject {
    HF_SUBJECT_STRINGS,
    HF_SUBJECT_KEYS,
    HF_SUBJECT_HASHES,
    HF_SUBJECT_SETS,
    HF_SUBJECT_TRANSACTIONS,
    HF_SUBJECT_SCRIPTS,
    HF_SUBJECT_MESSAGES,
    HF_SUBJECT_CONNECTION,
    HF_SUBJECT_SERVER,
    HF_SUBJECT_SENTINEL,
    /* holdfast's own. */
    HF_SUBJECT_VERSIONS,
    HF_SUBJECT_SESSIONS,
    HF_SUBJECT_LOCKS,
    HF_SUBJECT_SPACES,
    HF_SUBJECT_LIMITS,
    HF_SUBJECT_QUEUES,
    HF_SUBJECT_USERS,
    HF_SUBJECT_COUNT
};

struct hf_command {
    char name[HF_COMMAND_NAME_SIZE]; /* In lower case; "client|id" for a subcommand. */
    int arity;                       /* Words, the name included; -N for at least N. */
    enum hf_access access;
    hf_handler *run; /* NULL if the second word names a subcommand, and there must be one. */

    /* Which words are keys. A `first` of 0 means none, and a `last` of -1 the last word. */
    struct {
        int first;
        int last;
        int step;
    } keys;
    uint8_t key_count_word; /* Or, unless it is 0, the word that says how many keys follow it. */
    uint8_t id_word;        /* Which word, if there are that many, is a session's id; 0 for none. */
    bool issues_id;
    bool may_wait; /* Its last two words may be WAIT MILLISECONDS. */

    /* Who may run it: see users/permits.h. To a user with prefixes, a command that reads or writes
     * is refused unless it has keys, a `name_word`, or a handler that `minds_prefixes`. */
    uint8_t needs;     /* Bits such as HF_MAY_READ, all of them. 0 is for admins alone. */
    uint8_t name_word; /* Which word is a name that is no key, such as a lock's; 0 for none. */
    bool minds_prefixes;
    bool is_audited;

    bool has_subcommands; /* Though it runs without one too. */
    bool waits_turn;
    bool is_lookup;
    bool may_renew; /* It may only move its key's deadline: see spaces/renewal.h. */
    /* Unless it is NULL: gives the row for these words, which may be one with another access. */
    const struct hf_command *(*refine)(const struct hf_command *command, struct hf_words words);
    const struct hf_command *declined; /* See hf_command_declined(). */
    bool outlasts_primary; /* A read that the member's own data answers when there is none. */
    bool never_shed;       /* It may be a logout, ends admitted work, or administers. */
    bool before_login;
    bool for_discovery; /* Also before a login, provided that Redis clients have a way to log in. */
    bool while_subscribed; /* A RESP2 connection that has subscriptions may send it. */
    bool not_in_scripts;
    bool not_in_transactions;
    bool fails_whole;  /* Its error ends and undoes the transaction or script that it is in. */
    bool never_queued; /* It runs at once inside MULTI. */
    /* For HF_ACCESS_CONNECTION: it needs only the login's database and dialect, so the primary can
     * run it as a step (steps.h). */
    bool in_steps;
    enum hf_cue cue;

    struct {
        enum hf_subject subject;
        const char *usage;   /* What follows the name. */
        const char *summary; /* One sentence. */
    } about;
};

/* The rows, from 0; NULL past the last. */
const struct hf_command *hf_command_at(size_t number);

/* The keys among words whose number suits the command: every `step`th from `first`, short of `end`.
 * A count of keys that is wrong gives none. */
struct hf_key_words {
    size_t first;
    size_t end;
    size_t step;
};
struct hf_key_words hf_command_keys(const struct hf_command *command, struct hf_words words);

static inline bool hf_command_takes(const struct hf_command *command, size_t word_count)
{
    return command->arity < 0 ? word_count >= (size_t)-command->arity
                              : word_count == (size_t)command->arity;
}

/* Both ignore letter case, and return NULL for an unknown name. */
const struct hf_command *hf_command_find(struct hf_slice name);
const struct hf_command *hf_subcommand_find(const struct hf_command *parent, struct hf_slice name);

/* The row of a command or of its subcommand, or NULL. `words` are not empty. */
const struct hf_command *hf_command_of(struct hf_words words);

/* What a member hands on to the primary for a client. No client can name these. */
const struct hf_command *hf_internal_command_find(struct hf_slice name);

/* Adds how a command is typed, such as "CLIENT SETNAME name". */
void hf_command_put_syntax(struct hf_buffer *out, const struct hf_command *command);
