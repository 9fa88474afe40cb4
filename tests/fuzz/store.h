/* The command table on a real store, for the targets that need either. Each is a `struct fixture`.
 */
#pragma once

#include "tests/commands/fixture.h"
#include "tests/fuzz/target.h"

/* A target's `open` and `close`. */
void *fuzz_store_open(void);
void fuzz_store_close(void *fixture);

/* Forgets every entry, and whatever the connection chose. */
void fuzz_store_reset(struct fixture *fixture);

/* Calls `visit` for each key of each database and shelf, in order. */
struct fuzz_key {
    unsigned database;
    struct hf_slice key;
    struct hf_item item;
};
void fuzz_store_visit(struct fixture *fixture, void (*visit)(void *, const struct fuzz_key *),
                      void *context);

/* Appends every live key, value and deadline. */
void fuzz_store_dump(struct fixture *fixture, struct hf_buffer *out);

/* Runs inline commands for as long as they parse, and checks that each gives one whole reply, and
 * that one which fails stores nothing. A blank line lets time pass. Returns whether all parsed. */
bool fuzz_store_run(struct fixture *fixture, struct hf_slice script);
