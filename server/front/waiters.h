/* Requests that are parked on the primary until a key changes or a time comes.
 *
 * Those with one topic form a line. A change wakes the first, and each that leaves wakes the next,
 * so a released lock costs two tries however many want it, and goes to whoever asked first.
 * Threads: the loop's. */
#pragma once

#include "base/list.h"
#include "server/front/request.h"
#include "server/member/payload.h"

enum {
    HF_WAITER_BUCKETS = 1024
};

struct hf_waiter {
    struct hf_tag tag;         /* Who is owed the answer. A boot id of 0 means this member. */
    struct hf_request request; /* Its words are in `words`. */
    struct hf_buffer words;
    uint64_t until_us;

    /* Private. */
    uint64_t topic;
    uint64_t due_us;
    struct hf_list all;
    struct hf_list of_topic;
    struct hf_list of_connection;
    struct hf_list woken;
};

/* Stays in place from hf_waiters_init() on. */
struct hf_waiters {
    size_t count;
    size_t size;
    uint64_t due_us; /* None is due before this. */
    struct hf_list all;
    struct hf_list woken;
    struct hf_list of_topic[HF_WAITER_BUCKETS];
    struct hf_list of_connection[HF_WAITER_BUCKETS];
};

void hf_waiters_init(struct hf_waiters *waiters);
void hf_waiters_clear(struct hf_waiters *waiters);

/* Copies the request. The table owns the result, which is NULL if the table is full. */
struct hf_waiter *hf_waiters_add(struct hf_waiters *waiters, const struct hf_request *request,
                                 struct hf_tag tag, uint64_t now_us);

/* Until the topic changes, or `retry_us` or the end of its wait comes. It keeps its place in line.
 */
void hf_waiters_park(struct hf_waiters *waiters, struct hf_waiter *waiter, uint64_t topic,
                     uint64_t retry_us);

void hf_waiters_remove(struct hf_waiters *waiters, struct hf_waiter *waiter);
void hf_waiters_withdraw(struct hf_waiters *waiters, uint64_t boot_id, uint64_t connection);
void hf_waiters_withdraw_all(struct hf_waiters *waiters, uint64_t boot_id);

void hf_waiters_wake(struct hf_waiters *waiters, uint64_t topic);

/* Whether nobody is ahead of it in the topic's line, which it need not have joined yet. */
bool hf_waiters_is_first(struct hf_waiters *waiters, const struct hf_waiter *waiter,
                         uint64_t topic);

/* Wakes the other copies of a tagged write that has its answer. */
void hf_waiters_wake_copies(struct hf_waiters *waiters, const struct hf_waiter *answered);

/* The next one to run again, which the caller then parks or removes; NULL if there is none. */
struct hf_waiter *hf_waiters_next(struct hf_waiters *waiters, uint64_t now_us);

/* When hf_waiters_next() may next have one. */
uint64_t hf_waiters_due_us(const struct hf_waiters *waiters);
