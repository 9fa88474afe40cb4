/* Walks the rows of several tables in the order of their stored keys. A zeroed merge is empty.
 * Rows may be added to a table meanwhile, and are not seen, but it may not be sorted again.
 * Threads: one at a time. */
#pragma once

#include "server/storage/table.h"

struct hf_merge {
    struct hf_merge_head *heap;
    size_t count;
    size_t capacity;
};

/* Adds the table's sorted rows, from the first that is not before `from`. */
void hf_merge_add(struct hf_merge *merge, const struct hf_table *table, struct hf_slice from);

/* The same for a walk that ends with the generation of `from`. Later rows may be left out. */
void hf_merge_add_generation(struct hf_merge *merge, const struct hf_table *table,
                             struct hf_slice from);

/* The first row, or NULL. Of rows with the same key, one that is not blank comes first. */
const struct hf_row *hf_merge_peek(const struct hf_merge *merge);

/* Moves past the rows at the front whose key is `stored`. */
void hf_merge_pass(struct hf_merge *merge, struct hf_slice stored);

void hf_merge_clear(struct hf_merge *merge);
void hf_merge_free(struct hf_merge *merge);
