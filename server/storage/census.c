#include "server/storage/census.h"

#include <stdlib.h>

static int compare_roots(const void *left, const void *right)
{
    const struct hf_root *a = left;
    const struct hf_root *b = right;
    return (a->generation > b->generation) - (a->generation < b->generation);
}

static struct hf_root *first_root(const struct hf_census *census)
{
    return hf_buffer_size(&census->roots) == 0 ? NULL : (void *)hf_buffer_data(&census->roots);
}

static void pass_roots_before(struct hf_census *census, uint64_t generation)
{
    if (!census->is_among_elements && first_root(census) != NULL)
        qsort(first_root(census), hf_buffer_size(&census->roots) / sizeof(struct hf_root),
              sizeof(struct hf_root), compare_roots);
    census->is_among_elements = true;
    for (const struct hf_root *root;
         (root = first_root(census)) && root->generation < generation;) {
        census->has_miscount |= root->count != 0;
        hf_buffer_consume(&census->roots, sizeof(*root));
    }
}

bool hf_census_wants(struct hf_census *census, const struct hf_summary *summary,
                     uint64_t generation)
{
    unsigned database;
    if (!hf_is_element_generation(generation))
        return hf_summary_find(summary, generation, &database);
    pass_roots_before(census, generation);
    const struct hf_root *root = first_root(census);
    return root != NULL && root->generation == generation;
}

void hf_census_add(struct hf_census *census, const struct hf_summary *summary,
                   const struct hf_row *row)
{
    unsigned database;
    if (!hf_summary_find(summary, hf_stored_key_generation(row->stored), &database)) {
        struct hf_root *owner = first_root(census);
        HF_ASSERT(owner != NULL);
        owner->count--;
        return;
    }
    census->counts[database]++;
    if (row->shape.is_spread) {
        struct hf_root root = hf_root_decode(row->value);
        census->element_counts[database] += root.count;
        hf_buffer_append(&census->roots, hf_slice_of(&root, sizeof(root)));
    }
}

const char *hf_census_end(struct hf_census *census, const struct hf_summary *summary)
{
    pass_roots_before(census, UINT64_MAX);
    hf_buffer_free(&census->roots);
    for (unsigned i = 0; i < HF_SHELF_END; i++) {
        if (census->counts[i] != summary->databases[i].count)
            return "a database has the wrong number of keys";
        census->has_miscount |= census->element_counts[i] != summary->databases[i].element_count;
    }
    return census->has_miscount ? "a collection has the wrong number of elements" : NULL;
}
