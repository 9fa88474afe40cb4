/* SCAN's cursors. Redis clients want a number, but a place in the store is bytes, so the number
 * names a place in this table. Forgetting one is safe: that scan starts again.
 * Private to this folder. Threads: one at a time. */
#pragma once

#include "server/commands/command.h"

enum {
    HF_OPEN_SCAN_LIMIT = 4096 /* Past it, the scan that has been idle longest is forgotten. */
};

/* Borrowed until the table next changes. Empty, the beginning, for 0 and any unknown cursor. */
struct hf_slice hf_cursors_place(struct hf_cursors *cursors, uint64_t cursor);

/* Notes that the page after `cursor` ended at `place`, and returns the cursor for that: random,
 * not 0, and below 2^53 so that JavaScript holds it exactly. `cursor` stays good until the new one
 * is advanced in turn, so that a page whose reply was lost can be asked for again. */
uint64_t hf_cursors_advance(struct hf_cursors *cursors, uint64_t cursor, struct hf_slice place);

/* Notes that the page after `cursor` was the last, which makes its scan the first to forget. */
void hf_cursors_finish(struct hf_cursors *cursors, uint64_t cursor);

/* Where in a database RANDOMKEY goes on. */
struct hf_buffer *hf_cursors_random_place(struct hf_cursors *cursors, unsigned database);
