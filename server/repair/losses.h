/* Turns the effects of lost entries into records for the file of lost writes.
 * Threads: one at a time. */
#pragma once

#include "proto/lost.h"
#include "server/storage/summary.h"

struct hf_losses {
    struct hf_buffer records; /* They fit in the file. */
    uint64_t count;
    uint64_t omitted_count; /* Of changes for which there was no room. */
    struct hf_position first_omitted;
    struct hf_summary summary; /* Tells which database a generation is. */
    struct hf_slice elements;  /* The effects that wait for their root, which has their key. */
    struct hf_buffer room;
};

/* `summary` is best that of the entry before the first that is lost. */
void hf_losses_begin(struct hf_losses *losses, const struct hf_summary *summary);
void hf_losses_free(struct hf_losses *losses);

/* Entries are added in the order of the log. */
void hf_losses_add(struct hf_losses *losses, const struct hf_entry *entry, struct hf_slice effects,
                   bool is_certain);

/* Records that the entries from `first_index` to `last_index` could not be saved. */
void hf_losses_add_gap(struct hf_losses *losses, uint64_t first_index, uint64_t last_index);

/* Records what there was no room for. Nothing may be added afterwards. */
void hf_losses_end(struct hf_losses *losses);
