/* One connection's pending requests in order, with the words and the reply of each. It only keeps
 * them; conveyor.h decides what happens to them. Threads: the loop's. */
#pragma once

#include "proto/session_id.h"
#include "server/front/request.h"
#include "server/member/member.h"

/* What a reply needs besides its content. */
struct hf_ticket {
    bool native;
    bool is_muted;        /* The client wants no reply. */
    bool is_kept;         /* The reply goes to the conveyor's owner instead. */
    bool tells_members;   /* Its response carries their addresses. */
    uint64_t id;          /* Of a native request. */
    uint64_t timeout_us;  /* Runs while the connection makes no progress. */
    uint64_t sent_us;     /* As in struct hf_arrival. */
    uint64_t deadline_us; /* It is not begun after this; 0 for none. */
    /* Unless it is empty, it takes the place of a reply that is no error. It never leaves here. */
    char issued_id[HF_SESSION_ID_LENGTH + 1];
};

static inline bool hf_ticket_is_past_deadline(const struct hf_ticket *ticket, uint64_t now_us)
{
    return ticket->deadline_us != 0 && now_us > ticket->deadline_us;
}

enum hf_stage {
    HF_STAGE_QUEUED,
    HF_STAGE_PARKED,
    HF_STAGE_HELD,
    HF_STAGE_AWAY,
    HF_STAGE_ANSWERED
};

/* Part of queue->replies, or of queue->words counted from the first byte it ever held. */
struct hf_span {
    uint64_t offset;
    size_t size;
};

struct hf_pending {
    enum hf_stage stage;
    struct hf_ticket ticket;
    uint64_t arrived_us;
    uint64_t ran_us; /* If it was run here. */
    /* Without its words. The command is NULL if the reply was final from the start. */
    struct hf_request request;
    uint64_t wait_until_us; /* Once a request that may wait has been begun; otherwise 0. */
    struct hf_span words;
    struct hf_span reply;     /* Empty until there is one. */
    struct hf_gate gate;      /* While HELD. */
    struct hf_position entry; /* Where this write was logged, if we know. */
    bool untraceable;         /* A full copy may have taken the place of its receipt. */
};

/* Zero it. Requests are numbered in order, and those from `first` to `end` are pending. */
struct hf_queue {
    struct hf_pending *ring;
    size_t capacity;
    uint64_t first;
    uint64_t end;
    struct hf_buffer words;
    uint64_t words_dropped;
    struct hf_buffer replies;
    size_t reply_bytes; /* The part of `replies` that is still needed. */
};

void hf_queue_free(struct hf_queue *queue);

/* The memory that it holds. Trimming gives that back, if the queue is empty. */
size_t hf_queue_footprint(const struct hf_queue *queue);
void hf_queue_trim(struct hf_queue *queue);

/* Pointers and slices are borrowed until the queue next changes. */
static inline struct hf_pending *hf_queue_at(const struct hf_queue *queue, uint64_t sequence)
{
    return &queue->ring[sequence & (queue->capacity - 1)];
}

/* Copies the request, which may be NULL. */
struct hf_pending *hf_queue_push(struct hf_queue *queue, const struct hf_request *request);
void hf_queue_pop(struct hf_queue *queue);

struct hf_slice hf_queue_words(const struct hf_queue *queue, const struct hf_pending *pending);
struct hf_slice hf_queue_reply(const struct hf_queue *queue, const struct hf_pending *pending);
void hf_queue_set_reply(struct hf_queue *queue, struct hf_pending *pending, struct hf_slice reply);
