#include "server/storage/merge.h"

#include <stdlib.h>

#include "base/memory.h"

/* The first unvisited row of one run. The heads form a binary heap, least key on top. */
struct hf_merge_head {
    const struct hf_row *row;
    const struct hf_run *run;
    size_t rank;
};

static struct hf_merge_head head_at(const struct hf_run *run, size_t rank)
{
    /* Runs take turns, so these arrive long before they are compared. */
    if (rank + 2 < run->sorted_count) {
        const struct hf_row *later = &run->rows[run->order[rank + 2]];
        __builtin_prefetch(later);
        __builtin_prefetch(&later->changed_index);
        __builtin_prefetch(run->rows[run->order[rank + 1]].stored.data);
    }
    return (struct hf_merge_head){.row = &run->rows[run->order[rank]], .run = run, .rank = rank};
}

static bool precedes(const struct hf_merge_head *a, const struct hf_merge_head *b)
{
    int order = hf_slice_compare(a->row->stored, b->row->stored);
    return order < 0 || (order == 0 && b->row->kind == HF_ROW_BLANK);
}

static void push(struct hf_merge *merge, struct hf_merge_head head)
{
    if (merge->count == merge->capacity) {
        merge->capacity = hf_max(merge->capacity * 2, 16);
        merge->heap = hf_resize(merge->heap, merge->capacity * sizeof(head));
    }
    size_t at = merge->count++;
    for (; at > 0 && precedes(&head, &merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
        merge->heap[at] = merge->heap[(at - 1) / 2];
    merge->heap[at] = head;
}

static void replace_top(struct hf_merge *merge, struct hf_merge_head head)
{
    size_t at = 0;
    for (size_t child = 1; child < merge->count; child = 2 * at + 1) {
        if (child + 1 < merge->count && precedes(&merge->heap[child + 1], &merge->heap[child]))
            child++;
        if (!precedes(&merge->heap[child], &head))
            break;
        merge->heap[at] = merge->heap[child];
        at = child;
    }
    merge->heap[at] = head;
}

static void add_run(struct hf_merge *merge, const struct hf_run *run, struct hf_slice from)
{
    size_t rank = hf_run_rank(run, from);
    if (rank < run->sorted_count)
        push(merge, head_at(run, rank));
}

void hf_merge_add(struct hf_merge *merge, const struct hf_table *table, struct hf_slice from)
{
    for (size_t i = 0; i < table->run_count; i++)
        add_run(merge, table->runs[i], from);
}

void hf_merge_add_generation(struct hf_merge *merge, const struct hf_table *table,
                             struct hf_slice from)
{
    uint64_t generation = hf_stored_key_generation(from);
    for (size_t i = 0; i < table->run_count; i++) {
        if (hf_run_may_hold(table->runs[i], generation))
            add_run(merge, table->runs[i], from);
    }
}

const struct hf_row *hf_merge_peek(const struct hf_merge *merge)
{
    return merge->count == 0 ? NULL : merge->heap[0].row;
}

void hf_merge_pass(struct hf_merge *merge, struct hf_slice stored)
{
    while (merge->count > 0 && hf_slice_equal(merge->heap[0].row->stored, stored)) {
        struct hf_merge_head top = merge->heap[0];
        if (top.rank + 1 < top.run->sorted_count)
            replace_top(merge, head_at(top.run, top.rank + 1));
        else
            replace_top(merge, merge->heap[--merge->count]);
    }
}

void hf_merge_clear(struct hf_merge *merge)
{
    merge->count = 0;
}

void hf_merge_free(struct hf_merge *merge)
{
    free(merge->heap);
    *merge = (struct hf_merge){0};
}
