/* When each part of a connection's input arrived, and what that shows of its client.
 * Threads: one at a time. */
#pragma once

#include "base/buffer.h"

struct hf_arrival {
    uint64_t sent_us; /* An estimate, which counts the time in the kernel's buffers. */
    uint64_t read_us; /* It had surely been sent by then. */
};

/* Zero it. */
struct hf_arrivals {
    struct hf_buffer marks; /* Oldest first. */
    uint64_t read_size;     /* Of all the input so far. */
    uint64_t taken_size;
    uint64_t counted_start; /* Of the last read that `overlaps` reflects. */
    uint64_t backed_up_us;  /* Since when the kernel has held more than we read; or 0. */
    unsigned overlaps;      /* Rises when the client sends without waiting for its replies. */
    bool has_had_turn;      /* Since the last read. */
};

void hf_arrivals_free(struct hf_arrivals *arrivals);

/* What a connection was doing when more input came. */
enum hf_occasion {
    HF_OCCASION_IDLE,
    HF_OCCASION_BUSY,  /* It had requests that were unanswered. */
    HF_OCCASION_OTHER, /* One that says nothing of the client. */
};

/* A read has brought the input to `input_size` bytes. */
void hf_arrivals_add(struct hf_arrivals *arrivals, size_t input_size, struct hf_arrival arrival,
                     enum hf_occasion occasion);

/* Call at the start of each turn, with whether the socket has been read to its end. */
void hf_arrivals_begin_turn(struct hf_arrivals *arrivals, bool is_drained, uint64_t now_us);

/* Of the request that ends `size` bytes into the input: that of its last byte. The bytes before it
 * are not asked about again. */
struct hf_arrival hf_arrivals_find(struct hf_arrivals *arrivals, size_t size);

static inline void hf_arrivals_consume(struct hf_arrivals *arrivals, size_t size)
{
    arrivals->taken_size += size;
}

/* The input holds no whole request, so none of it has begun to wait. */
void hf_arrivals_forget(struct hf_arrivals *arrivals);

/* Whether the client keeps sending new requests while it has some unanswered. */
bool hf_arrivals_is_stream(const struct hf_arrivals *arrivals);

/* Whether all that it does is keep its socket full, and so goes at our pace. */
bool hf_arrivals_is_bulk(const struct hf_arrivals *arrivals);
