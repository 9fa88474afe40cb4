/* The rows of the command table. Private to this folder. Threads: any. */
#pragma once

#include "server/commands/handlers.h"

enum {
    HF_COMMAND_NAME_SIZE = 24
};

struct hf_command {
    char name[HF_COMMAND_NAME_SIZE]; /* In lower case; "client|id" for a subcommand. */
    int arity;                       /* Words, the name included; -N for at least N. */
    enum hf_access access;
    hf_handler *run; /* NULL if the second word names a subcommand. */
    /* Which words are keys. A `first` of 0 means none, and a `last` of -1 the last word. */
    struct {
        int first;
        int last;
        int step;
    } keys;
    bool before_login;
    bool walks_keys; /* It calls hf_txn_scan(), which cannot follow a change. */
    uint8_t id_word; /* Which word, if there are that many, is a session's id; 0 for none. */
    bool issues_id;
    bool may_wait; /* Its last two words may be WAIT MILLISECONDS. */
};

/* Both ignore letter case, and return NULL for an unknown name. */
const struct hf_command *hf_command_find(struct hf_slice name);
const struct hf_command *hf_subcommand_find(const struct hf_command *parent, struct hf_slice name);
