/* Messages in order of a time: a B+ tree whose pages are records.
 *
 * The store's own order would not do. A walk there must pass every key that was deleted since the
 * last checkpoint, and a queue deletes all that it writes. Here each operation reads one page of
 * each level, and one at either end usually writes only that leaf. Threads: the store's. */
#pragma once

#include "server/queues/records.h"

/* Ordered by time, and then by number. */
struct hf_queue_place {
    uint64_t time_ms;
    uint64_t number; /* Of a message. */
};

static inline bool hf_queue_place_is_before(struct hf_queue_place a, struct hf_queue_place b)
{
    return a.time_ms != b.time_ms ? a.time_ms < b.time_ms : a.number < b.number;
}

/* Its owner stores it. A zeroed one is empty. */
struct hf_timetable {
    uint64_t count;
    uint64_t root_page;
    uint64_t last_page; /* The highest number that a page has had. */
    struct hf_queue_place first;
};

static inline bool hf_timetable_is_due(const struct hf_timetable *timetable, uint64_t now_ms)
{
    return timetable->count > 0 && timetable->first.time_ms <= now_ms;
}

/* Up to HF_TIMETABLE_LIMIT timetables may share `records`, each with an `id` below that. */
enum {
    HF_TIMETABLE_LIMIT = 4
};
struct hf_timetable_ref {
    struct hf_records *records;
    struct hf_timetable *timetable;
    unsigned id;
};

/* The place must not be there already. */
void hf_timetable_add(struct hf_timetable_ref ref, struct hf_queue_place place);

/* The place must be there. */
void hf_timetable_remove(struct hf_timetable_ref ref, struct hf_queue_place place);

/* How many places have a time of `now_ms` or before. */
uint64_t hf_timetable_count_due(struct hf_timetable_ref ref, uint64_t now_ms);
