#include "server/storage/cleaner.h"

#include "server/storage/prefetch.h"

/* Garbage that is never worth cleaning. */
#define TOLERATED_GARBAGE (256 * HF_KIB)
/* What even the smallest batch may spend. */
#define ALLOWANCE (4 * HF_MIB)

enum {
    /* On average at most half of a stretch is live, so spending twice what a batch adds holds the
     * file level. The rest catches up after a stretch where everything was live. */
    PACE = 3,
    /* However little room there is: freeing the last of the garbage moves every record. */
    LIVE_PER_TOLERATED = 32,
    BYTES_PER_KEY = 128, /* About what one takes in the tree. */
    KEYS_PER_STEP = 256,
};

uint64_t hf_excess_garbage(const struct hf_disk_state *state, const struct hf_gauge *gauge)
{
    uint64_t room_size = atomic_load(&gauge->room_size);
    uint64_t spare_size = room_size - hf_min(room_size, hf_gauge_urgent_size(gauge));
    uint64_t affordable = hf_max(spare_size / 2, state->live_size / LIVE_PER_TOLERATED);
    uint64_t allowed = state->live_size + hf_min(state->live_size, affordable) + TOLERATED_GARBAGE;
    uint64_t used = state->tail - state->head;
    return used - hf_min(used, allowed);
}

/* Nothing is freed until the lap ends, so the stretch is no longer than it takes to outweigh what
 * is written meanwhile. */
static struct hf_lap plan_lap(const struct hf_disk_state *state, const struct hf_gauge *gauge,
                              uint64_t budget)
{
    uint64_t tree_size = hf_summary_record_count(&state->summary) * BYTES_PER_KEY;
    uint64_t size = hf_min(hf_excess_garbage(state, gauge), budget + 2 * tree_size);
    return (struct hf_lap){.end = size > 0 ? state->head + size : 0, .next_head = state->tail};
}

void hf_cleaner_begin(struct hf_cleaner *cleaner, struct hf_writer *writer,
                      const struct hf_lap *lap, const struct hf_gauge *gauge, size_t batch_size)
{
    uint64_t budget = PACE * batch_size + ALLOWANCE;
    *cleaner = (struct hf_cleaner){
        .writer = writer,
        .lap = lap->end > 0 ? *lap : plan_lap(&writer->state, gauge, budget),
    };
    /* Cleaning takes room before it gives any. A stretch may be cut short at any time. */
    uint64_t in_room = hf_max(atomic_load(&gauge->room_size) / 4, HF_BLOCK_SIZE);
    cleaner->lap.end = hf_min(cleaner->lap.end, writer->state.head + in_room);
    cleaner->budget = cleaner->lap.end > 0 ? budget : 0;
    writer->clean_below = cleaner->lap.end;
}

static void spend(struct hf_cleaner *cleaner, uint64_t size)
{
    cleaner->budget -= hf_min(cleaner->budget, size);
}

/* Returns true if the key under the walk is to move. */
static bool examine(struct hf_cleaner *cleaner, const struct hf_walk *walk)
{
    struct hf_lap *lap = &cleaner->lap;
    struct hf_key_record record;
    spend(cleaner, BYTES_PER_KEY);
    if (hf_key_record_address_hint(walk->record) >= lap->next_head ||
        !hf_walk_decode(walk, &record))
        return false;
    if (record.address >= lap->end) {
        lap->next_head = record.address;
        return false;
    }
    size_t size = hf_record_size(record.key_size, record.value_size);
    spend(cleaner, size);
    struct hf_slice bytes = hf_view_glimpse(walk->view, record.address);
    hf_prefetch(hf_slice_of(bytes.data, hf_min(bytes.size, size)));
    return true;
}

/* The lap frees the blocks of any key that it skips, so it checks where it rests and resumes. */
static void seek_mover(struct hf_cleaner *cleaner)
{
    struct hf_slice from = hf_stored_key_view(&cleaner->lap.next_key);
    struct hf_key_record record;
    struct hf_walk walk;
    hf_walk_open(&walk, &cleaner->writer->view, from);
    if (from.size > 0 && !(walk.valid && hf_slice_equal(walk.stored, from)))
        (void)hf_view_find(walk.view, from, &record); /* Deleted, or damage misled the search. */
    for (size_t count = 0; walk.valid && count < KEYS_PER_STEP; count++) {
        cleaner->has_mover = examine(cleaner, &walk);
        if (cleaner->has_mover)
            break;
        hf_walk_next(&walk);
    }
    if (walk.valid && (cleaner->has_mover || hf_walk_decode(&walk, &record)))
        hf_stored_key_copy(&cleaner->lap.next_key, walk.stored);
    cleaner->has_lapped = !walk.valid;
    hf_walk_close(&walk);
}

bool hf_cleaner_step(struct hf_cleaner *cleaner, struct hf_slice stored)
{
    struct hf_slice next = hf_stored_key_view(&cleaner->lap.next_key);
    bool has_work = cleaner->has_mover || (cleaner->budget > 0 && !cleaner->has_lapped);
    if (!has_work || (stored.size > 0 && hf_slice_compare(next, stored) >= 0))
        return false;
    if (cleaner->has_mover) {
        cleaner->has_mover = false;
        hf_writer_apply(cleaner->writer, &(struct hf_row){.stored = next});
    } else {
        seek_mover(cleaner);
    }
    return true;
}

void hf_cleaner_end(struct hf_cleaner *cleaner)
{
    if (!cleaner->has_lapped)
        return;
    cleaner->writer->state.head = cleaner->lap.next_head;
    cleaner->lap = (struct hf_lap){0};
}
