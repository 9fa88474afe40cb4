/* A strict limit's log of the grants that still count. Each entry is a time and an amount; the
 * grants of one slot of time share an entry, which has the time of the last. So a grant may count
 * for too long, and never for too short. Looking and adding decode only the entries that lapse.
 * Threads: any. */
#pragma once

#include "base/bytes.h"

struct hf_window {
    uint64_t length_ms;
    uint64_t used; /* The sum of the entries. If it is 0 there are none. */

    /* Private. */
    uint64_t newest_ms;
    uint64_t newest_amount;
    struct hf_slice older; /* Oldest first: the time since the entry before, and the amount. */
    uint64_t base_ms;      /* What the first of those times counts from... */
    uint64_t older_end_ms; /* ...and what they add up to. */
};

/* Fills a window that has only its length, and leaves out what has lapsed. It borrows the bytes. */
void hf_window_read(struct hf_window *window, struct hf_reader *record, uint64_t now_ms);

/* How long it is until no more than `most` is used. */
uint64_t hf_window_wait_ms(const struct hf_window *window, uint64_t most, uint64_t now_ms);

/* Writes the window with one more grant, which must keep it within `capacity`. */
void hf_window_write_with(const struct hf_window *window, uint64_t cost, uint64_t capacity,
                          uint64_t now_ms, struct hf_buffer *record);
