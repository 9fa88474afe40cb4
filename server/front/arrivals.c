#include "server/front/arrivals.h"

enum {
    MARK_LIMIT = 128,
    STREAM_OVERLAPS = 2, /* A pipeline may come in two pieces. */
    OVERLAP_LIMIT = 16,
};

struct mark {
    uint64_t end; /* Counted from the first byte of all. */
    struct hf_arrival arrival;
};

void hf_arrivals_free(struct hf_arrivals *arrivals)
{
    hf_buffer_free(&arrivals->marks);
}

bool hf_arrivals_is_stream(const struct hf_arrivals *arrivals)
{
    return arrivals->overlaps >= STREAM_OVERLAPS;
}

static void count_overlap(struct hf_arrivals *arrivals, enum hf_occasion occasion)
{
    if (occasion == HF_OCCASION_BUSY)
        arrivals->overlaps += arrivals->overlaps < OVERLAP_LIMIT;
    else if (occasion == HF_OCCASION_IDLE)
        arrivals->overlaps = arrivals->overlaps / 2;
}

void hf_arrivals_add(struct hf_arrivals *arrivals, size_t input_size, struct hf_arrival arrival,
                     enum hf_occasion occasion)
{
    if (arrivals->backed_up_us != 0)
        arrival.sent_us = hf_min(arrival.sent_us, arrivals->backed_up_us);
    else if (arrivals->has_had_turn)
        count_overlap(arrivals, occasion);
    arrivals->has_had_turn = false;

    struct mark mark = {arrivals->taken_size + input_size, arrival};
    if (hf_buffer_size(&arrivals->marks) == MARK_LIMIT * sizeof(mark))
        hf_buffer_truncate(&arrivals->marks, (MARK_LIMIT - 1) * sizeof(mark));
    hf_buffer_append(&arrivals->marks, hf_slice_of(&mark, sizeof(mark)));
}

void hf_arrivals_begin_turn(struct hf_arrivals *arrivals, bool is_drained, uint64_t now_us)
{
    arrivals->has_had_turn = true;
    if (is_drained)
        arrivals->backed_up_us = 0;
    else if (arrivals->backed_up_us == 0)
        arrivals->backed_up_us = now_us;
}

struct hf_arrival hf_arrivals_find(struct hf_arrivals *arrivals, size_t size)
{
    for (struct mark mark;; hf_buffer_consume(&arrivals->marks, sizeof(mark))) {
        struct hf_slice marks = hf_buffer_view(&arrivals->marks);
        HF_ASSERT(marks.data != NULL && marks.size >= sizeof(mark));
        memcpy(&mark, marks.data, sizeof(mark));
        if (mark.end >= arrivals->taken_size + size)
            return mark.arrival;
    }
}

void hf_arrivals_forget(struct hf_arrivals *arrivals)
{
    hf_buffer_clear(&arrivals->marks);
}
