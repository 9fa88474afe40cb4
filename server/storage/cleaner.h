/* Frees the oldest stretch of the blocks. One *lap* through `keys` finds the records that are still
 * live there, and they move to the tail; the dead ones are never read. A lap shares the batches'
 * own pass over the tree, and in a large store is spread over several.
 *
 * Threads: the disk's one writer. */
#pragma once

#include "server/storage/gauge.h"
#include "server/storage/writer.h"

/* A zeroed one is between two laps. It is not saved: after a restart the lap begins again, and
 * finds nothing to move where it had been. */
struct hf_lap {
    uint64_t end;       /* Of the stretch. */
    uint64_t next_head; /* The first record after the stretch that has been seen to be live. */
    struct hf_stored_key next_key;
};

struct hf_cleaner {
    struct hf_writer *writer;
    struct hf_lap lap;
    uint64_t budget; /* Bytes of keys to read, and of records to move, in this batch. */
    bool has_lapped;
    bool has_mover; /* The key at `lap.next_key` is to move. */
};

/* As much garbage as live data is tolerated, but less as room runs out. */
uint64_t hf_excess_garbage(const struct hf_disk_state *state, const struct hf_gauge *gauge);

/* Does a batch's share of `lap`, or of a new one if there is garbage in excess. */
void hf_cleaner_begin(struct hf_cleaner *cleaner, struct hf_writer *writer,
                      const struct hf_lap *lap, const struct hf_gauge *gauge, size_t batch_size);

/* Takes one short step with the keys before `stored`, or with all if that is empty. Returns false
 * if there was none to take. The caller then applies its row for `stored`, if it has one. */
bool hf_cleaner_step(struct hf_cleaner *cleaner, struct hf_slice stored);

/* Moves the writer's head if the lap is complete. Once that has committed, `cleaner->lap` is what
 * the next batch goes on with. Accepts a zeroed cleaner. */
void hf_cleaner_end(struct hf_cleaner *cleaner);
