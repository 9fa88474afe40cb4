/* A message from its first take on: leases, attempts and dead letters. Threads: the store's. */
#pragma once

#include "server/queues/messages.h"

struct hf_receipt_parts {
    uint64_t number; /* Of the message. */
    uint64_t token;  /* Of this delivery alone. */
};

/* What is stored about a message that has been taken. */
struct hf_lease {
    struct hf_receipt_parts receipt;
    uint64_t attempt_count;
    enum hf_side side;
    uint64_t ready_ms; /* The place that it goes back to. */
    uint64_t end_ms;   /* 0 once it has gone back. */
};

/* Leases a message that has been popped. */
struct hf_lease hf_leases_grant(struct hf_backlog *backlog, enum hf_side side,
                                const struct hf_ready *ready, uint64_t lease_ms);

/* Returns false if the receipt is stale. */
bool hf_leases_find(struct hf_backlog *backlog, struct hf_receipt_parts receipt,
                    struct hf_lease *lease);

/* These take what hf_leases_find() gave. */
void hf_leases_ack(struct hf_backlog *backlog, struct hf_lease lease);
void hf_leases_nack(struct hf_backlog *backlog, struct hf_lease lease, uint64_t delay_ms);
void hf_leases_extend(struct hf_backlog *backlog, struct hf_lease lease, uint64_t lease_ms);

/* Ends up to `budget` leases that have lapsed, on each side, the oldest first. */
void hf_leases_settle(struct hf_backlog *backlog, size_t budget);

uint64_t hf_leases_attempt_count(struct hf_backlog *backlog, uint64_t number);

/* Puts a dead letter that has been popped at the back of the live side, as if it were new. */
void hf_leases_redrive(struct hf_backlog *backlog, uint64_t number);
