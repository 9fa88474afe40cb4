/* A record is the numbers used, newest_amount and newest_ms, how far base_ms and older_end_ms are
 * before that, and then the older entries. */
#include "server/commands/limits/window.h"

#include "server/storage/numbers.h"

enum {
    SLOT_COUNT = 100
};

/* Returns the time at which that entry lapses. */
static uint64_t drop_oldest(struct hf_window *window)
{
    if (window->older.size == 0) {
        window->used = 0;
        return window->newest_ms + window->length_ms;
    }
    struct hf_reader older = {.rest = window->older};
    window->base_ms += hf_take_number(&older);
    window->used -= hf_take_number(&older);
    window->older = older.rest;
    return window->base_ms + window->length_ms;
}

void hf_window_read(struct hf_window *window, struct hf_reader *record, uint64_t now_ms)
{
    window->used = hf_take_number(record);
    window->newest_amount = hf_take_number(record);
    window->newest_ms = hf_take_number(record);
    window->base_ms = window->newest_ms - hf_take_number(record);
    window->older_end_ms = window->newest_ms - hf_take_number(record);
    window->older = hf_take(record, record->rest.size);

    for (struct hf_window rest = *window; rest.used > 0 && drop_oldest(&rest) <= now_ms;)
        *window = rest;
}

uint64_t hf_window_wait_ms(const struct hf_window *window, uint64_t most, uint64_t now_ms)
{
    struct hf_window rest = *window;
    if (most < rest.newest_amount) /* All of them must lapse. */
        rest.older.size = 0;
    uint64_t free_at_ms = now_ms;
    while (rest.used > most)
        free_at_ms = drop_oldest(&rest);
    return free_at_ms - now_ms;
}

/* A small limit has few entries as it is, and so can be exact. */
static bool is_in_newest_slot(const struct hf_window *window, uint64_t capacity, uint64_t now_ms)
{
    uint64_t slot_ms = capacity <= SLOT_COUNT ? 1 : (window->length_ms - 1) / SLOT_COUNT + 1;
    return now_ms / slot_ms == window->newest_ms / slot_ms;
}

void hf_window_write_with(const struct hf_window *window, uint64_t cost, uint64_t capacity,
                          uint64_t now_ms, struct hf_buffer *record)
{
    struct hf_window old = *window;
    if (old.used == 0)
        old = (struct hf_window){.base_ms = now_ms, .older_end_ms = now_ms};
    now_ms = hf_max(now_ms, old.newest_ms);
    bool opens_entry = old.used > 0 && !is_in_newest_slot(&old, capacity, now_ms);

    hf_put_number(record, old.used + cost);
    hf_put_number(record, opens_entry ? cost : old.newest_amount + cost);
    hf_put_number(record, now_ms);
    hf_put_number(record, now_ms - old.base_ms);
    hf_put_number(record, now_ms - (opens_entry ? old.newest_ms : old.older_end_ms));
    hf_buffer_append(record, old.older);
    if (opens_entry) {
        hf_put_number(record, old.newest_ms - old.older_end_ms);
        hf_put_number(record, old.newest_amount);
    }
}
