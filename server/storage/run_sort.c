/* A radix sort of a run's rows, one byte of their stored keys at a time. */
#include "server/storage/table.h"

enum {
    BUCKET_COUNT = 257, /* One for the key that ends here, and one for each byte. */
    FEW_ROWS = 16,
};

/* A stretch of the order whose keys agree in their first `depth` bytes. */
struct stretch {
    uint16_t first;
    uint16_t count;
    uint16_t depth;
};

struct sorter {
    struct hf_run *run;
    struct stretch waiting[HF_RUN_CAPACITY / 2]; /* They are apart, and have two rows or more. */
    size_t waiting_count;
    uint16_t buckets[HF_RUN_CAPACITY];
    uint16_t moved[HF_RUN_CAPACITY];
};

static struct hf_slice rest_of(const struct hf_run *run, uint16_t row, size_t depth)
{
    return hf_slice_skip(run->rows[row].stored, depth);
}

static void insert_each(struct hf_run *run, struct stretch stretch)
{
    uint16_t *order = run->order + stretch.first;
    for (size_t next = 1; next < stretch.count; next++) {
        uint16_t row = order[next];
        struct hf_slice rest = rest_of(run, row, stretch.depth);
        size_t at = next;
        for (; at > 0 && hf_slice_compare(rest_of(run, order[at - 1], stretch.depth), rest) > 0;
             at--)
            order[at] = order[at - 1];
        order[at] = row;
    }
}

/* How many more bytes all of its keys share. */
static size_t shared_size(const struct hf_run *run, struct stretch stretch)
{
    const uint16_t *order = run->order + stretch.first;
    struct hf_slice shared = rest_of(run, order[0], stretch.depth);
    for (size_t i = 1; i < stretch.count && shared.size > 0; i++) {
        struct hf_slice rest = rest_of(run, order[i], stretch.depth);
        if (hf_slice_starts_with(rest, shared))
            continue;
        size_t size = 0;
        while (size < rest.size && rest.data[size] == shared.data[size])
            size++;
        shared.size = size;
    }
    return shared.size;
}

static void split(struct sorter *sorter, struct stretch stretch)
{
    uint16_t *order = sorter->run->order + stretch.first;
    size_t depth = stretch.depth + shared_size(sorter->run, stretch);
    uint16_t places[BUCKET_COUNT] = {0};
    for (size_t i = 0; i < stretch.count; i++) {
        struct hf_slice rest = rest_of(sorter->run, order[i], depth);
        sorter->buckets[i] = rest.size == 0 ? 0 : 1 + (unsigned char)rest.data[0];
        places[sorter->buckets[i]]++;
    }
    for (size_t bucket = 0, place = 0; bucket < BUCKET_COUNT; bucket++) {
        uint16_t count = places[bucket];
        if (count > 1) /* No two keys are equal, so these do not end here. */
            sorter->waiting[sorter->waiting_count++] =
                (struct stretch){(uint16_t)(stretch.first + place), count, (uint16_t)(depth + 1)};
        places[bucket] = (uint16_t)place;
        place += count;
    }
    for (size_t i = 0; i < stretch.count; i++)
        sorter->moved[places[sorter->buckets[i]]++] = order[i];
    memcpy(order, sorter->moved, stretch.count * sizeof(*order));
}

void hf_run_sort_whole(struct hf_run *run)
{
    struct sorter sorter = {
        .run = run, .waiting = {{.count = (uint16_t)run->count}}, .waiting_count = 1};
    for (size_t row = 0; row < run->count; row++)
        run->order[row] = (uint16_t)row;
    while (sorter.waiting_count > 0) {
        struct stretch stretch = sorter.waiting[--sorter.waiting_count];
        if (stretch.count <= FEW_ROWS)
            insert_each(run, stretch);
        else
            split(&sorter, stretch);
    }
    run->sorted_count = run->count;
}
