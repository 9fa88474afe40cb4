/* Requests, and the primary's rule for replies as replica.h states it. Nothing is forwarded: a
 * member that does not serve answers "unavailable". */
#pragma once

#include "sim.h"

#define SIM_REQUEST_TIMEOUT_US (2 * SECOND)

enum sim_operation {
    SIM_WRITE,
    SIM_READ,
    SIM_READ_BY_ROUND, /* Ignores the lease, as a delete that finds nothing does. */
};

enum sim_outcome {
    SIM_PENDING,
    SIM_DONE,
    SIM_UNAVAILABLE,
    SIM_UNKNOWN
};

struct sim_request {
    enum sim_operation operation;
    struct sim_write write; /* The value that it stores, or that it has read. */
    enum sim_outcome outcome;

    /* As of its arrival. */
    uint64_t arrived_us;
    uint64_t epoch;
    uint64_t round;                    /* The first to begin afterwards. */
    struct sim_entry *log;             /* What it ran against, with its own write. */
    const struct sim_entry *committed; /* Anywhere in that member's history. */
    bool leased;                       /* Then or since. */
};

/* The request lives as long as the simulator. */
const struct sim_request *client_send(struct sim *sim, struct sim_member *member,
                                      enum sim_operation operation, struct sim_write write);

void client_arrive(struct sim *sim, struct sim_member *member, struct sim_request *request);
void client_release_replies(struct sim *sim, struct sim_member *member);
void client_drop_requests(struct sim *sim, struct sim_member *member);
