/* A connection on a libuv loop, which carries the requests of many errands at once.
 *
 * It calls neither policies nor the user. A trip that it has finished with goes back on its owner's
 * list, and a link that has failed is only marked as closed, for its owner to free. So nothing here
 * is re-entered. Threads: the loop's. */
#pragma once

#include "client/dialler.h"
#include "client/errand.h"

/* An errand on a loop. */
struct hf_trip {
    struct hf_errand errand;
    struct hf_list place;  /* In a list of a link's, or of its owner's. */
    struct hf_link *link;  /* NULL while it is with the owner. */
    uint64_t request_id;   /* 0 until its request is in the output. */
    uint64_t request_ends; /* In the bytes that the link sends. */
};

struct hf_link_owner {
    struct hf_client *client;
    uv_loop_t *loop;
    struct hf_arena arena;
    struct hf_list returned;
    void (*wake)(struct hf_link_owner *owner); /* A trip has returned, or a link has changed. */
};

struct hf_link {
    struct hf_list place; /* The owner's. */
    struct hf_member member;
    bool is_shared;
    bool is_closed;

    /* Private. */
    struct hf_link_owner *owner;
    struct hf_dialler dialler;
    struct hf_uplink uplink;
    struct hf_list unsent;
    struct hf_list sent;
    uint64_t moved_us; /* When it last made progress, or was given work while it had none. */
    bool has_rested;
};

/* A failure to connect comes later, to the trip, which is its first. */
struct hf_link *hf_link_open(struct hf_link_owner *owner, struct hf_trip *trip, bool is_shared);
void hf_link_free(struct hf_link *link); /* It may have no trip. */

bool hf_link_is_idle(const struct hf_link *link);

/* Whether a link that is open is good for another request to that member. */
bool hf_link_serves(const struct hf_link *link, struct hf_member member, uint64_t now_us);

/* Nothing is sent until the next flush, so that many requests share a system call. */
void hf_link_add(struct hf_link *link, struct hf_trip *trip);
void hf_link_flush(struct hf_link *link);

/* Takes a trip back. Returns whether the member may get its request all the same. */
bool hf_link_withdraw(struct hf_link *link, struct hf_trip *trip);

/* Ends a link whose member has been silent for too long. */
void hf_link_check(struct hf_link *link, uint64_t now_us);
