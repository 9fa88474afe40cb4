/* Follows the records of one checkpoint in the order of their stored keys, to tell which are live
 * and whether any is missing. Roots come before all elements, so it knows by then which generations
 * have an owner. A zeroed one is at the start. Threads: one at a time. */
#pragma once

#include "server/storage/summary.h"
#include "server/storage/table.h"

struct hf_census {
    uint64_t counts[HF_SHELF_END];
    uint64_t element_counts[HF_SHELF_END]; /* As the roots state them. */
    struct hf_buffer roots; /* Those not yet passed, each counting the elements still to come. */
    bool is_among_elements;
    bool has_miscount;
};

/* Whether the records of this generation are live. Generations may only rise. */
bool hf_census_wants(struct hf_census *census, const struct hf_summary *summary,
                     uint64_t generation);

/* Counts a record of the generation that was last wanted. */
void hf_census_add(struct hf_census *census, const struct hf_summary *summary,
                   const struct hf_row *row);

/* Frees the census. Returns what is wrong with the counts, or NULL. */
const char *hf_census_end(struct hf_census *census, const struct hf_summary *summary);
