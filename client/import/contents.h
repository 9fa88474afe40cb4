/* One key's value on its way to the group. A collection that is too large for one request goes
 * ahead in pieces, under a staging key with a short deadline, which HF.IMPORTFROM then renames: so
 * no client sees half of it, and an import that dies leaves nothing for long.
 * Threads: the target's. */
#pragma once

#include "client/import/target.h"

enum value_type {
    TYPE_STRING,
    TYPE_HASH,
    TYPE_SET,
};

struct contents {
    enum value_type type;
    uint64_t count;     /* Of elements. A string is one. */
    uint64_t digest;    /* The same for the same elements in any order. */
    struct words words; /* What is not staged. */
    bool is_staged;

    /* Private. */
    struct target *target;
    unsigned database;
    char staging_key[sizeof("holdfast:import:0123456789abcdef")];
};

void contents_init(struct contents *contents, struct target *target);
void contents_free(struct contents *contents);

void contents_begin(struct contents *contents, unsigned database, enum value_type type);

/* A string has no name, and a set's member no value. Both are within the group's limits. */
void contents_add(struct contents *contents, struct hf_slice name, struct hf_slice value);

/* Writes the command that imports it. If the value is staged, that command must be answered
 * before the next value begins. */
void contents_spell(struct contents *contents, struct hf_slice key, const struct words *deadlines,
                    struct words *command);

/* For a value that will not be spelt. */
void contents_abandon(struct contents *contents);
