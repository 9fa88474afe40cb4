/* What takes a layer back to a recent entry, so that a rollback costs what it drops and a little
 * more, not the whole layer. Threads: the store's, even once the layer is frozen. */
#pragma once

#include "server/storage/summary.h"
#include "server/storage/table.h"

struct hf_layer;

struct hf_savepoints {
    struct hf_buffer points;   /* Oldest first. */
    struct hf_buffer old_rows; /* Each row as it was before its first change after a point. */
    uint64_t forgotten_size;   /* Of what has left the front of `old_rows`. */
    uint64_t newest_index;     /* Of the newest point's entry. */
    size_t next_log_size;      /* At which the layer is due for another. */
};

void hf_savepoints_free(struct hf_savepoints *savepoints);

/* Call before each entry. */
void hf_savepoints_add_if_due(struct hf_layer *layer, size_t spacing);

/* Call before changing a row that the table had already. */
void hf_savepoints_keep_row(struct hf_savepoints *savepoints, struct hf_row *row);

/* Forgets how to go back before `settled_index`. */
void hf_savepoints_trim(struct hf_savepoints *savepoints, uint64_t settled_index);

/* Takes the layer back to its newest point that is not after `index`. Rows cannot leave a table, so
 * those that came later turn blank. */
void hf_savepoints_return(struct hf_layer *layer, uint64_t index);
