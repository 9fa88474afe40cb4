#include "server/front/arrivals.h"

enum {
    MARK_LIMIT = 128,
    STREAM_OVERLAPS = 2, /* A pipeline may be sent in two parts. */
    OVERLAP_LIMIT = 16,
};

struct mark {
    uint64_t end;           /* Counted from the first byte of all. */
    uint64_t overlap_start; /* Where it began, if requests were unanswered then; or 0. */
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

bool hf_arrivals_is_bulk(const struct hf_arrivals *arrivals)
{
    return arrivals->overlaps == 0 && arrivals->backed_up_us != 0;
}

void hf_arrivals_add(struct hf_arrivals *arrivals, size_t input_size, struct hf_arrival arrival,
                     enum hf_occasion occasion)
{
    struct mark mark = {.end = arrivals->taken_size + input_size, .arrival = arrival};
    if (arrivals->backed_up_us != 0)
        mark.arrival.sent_us = hf_min(arrival.sent_us, arrivals->backed_up_us);
    else if (arrivals->has_had_turn && occasion == HF_OCCASION_BUSY)
        mark.overlap_start = arrivals->read_size;
    else if (arrivals->has_had_turn && occasion == HF_OCCASION_IDLE)
        arrivals->overlaps /= 2;
    arrivals->has_had_turn = false;
    arrivals->read_size = mark.end;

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

/* A read that begins within a request is only the next piece of a long send. */
static void count_overlap(struct hf_arrivals *arrivals, const struct mark *mark)
{
    if (mark->overlap_start <= arrivals->counted_start)
        return;
    arrivals->counted_start = mark->overlap_start;
    if (mark->overlap_start == arrivals->taken_size)
        arrivals->overlaps += arrivals->overlaps < OVERLAP_LIMIT;
    else
        arrivals->overlaps -= arrivals->overlaps > 0;
}

struct hf_arrival hf_arrivals_find(struct hf_arrivals *arrivals, size_t size)
{
    for (struct mark mark;; hf_buffer_consume(&arrivals->marks, sizeof(mark))) {
        struct hf_slice marks = hf_buffer_view(&arrivals->marks);
        HF_ASSERT(marks.data != NULL && marks.size >= sizeof(mark));
        memcpy(&mark, marks.data, sizeof(mark));
        count_overlap(arrivals, &mark);
        if (mark.end >= arrivals->taken_size + size)
            return mark.arrival;
    }
}

void hf_arrivals_forget(struct hf_arrivals *arrivals)
{
    hf_buffer_clear(&arrivals->marks);
}
