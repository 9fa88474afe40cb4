#include "server/queues/header.h"

#include <stddef.h>

#define NUMBER(field) offsetof(struct hf_backlog_header, field)

/* In the order in which they are stored. */
static const size_t number_offsets[] = {
    NUMBER(settings.max_length), NUMBER(settings.max_size), NUMBER(settings.max_attempts),
    NUMBER(settings.lease_ms),   NUMBER(configured_index),  NUMBER(acked_count),
    NUMBER(purged_count),        NUMBER(delayed_count),     NUMBER(passed_count),
    NUMBER(delivery_count),      NUMBER(redelivery_count),  NUMBER(dead_letter_count),
};

struct hf_backlog_header hf_backlog_header_default(void)
{
    return (struct hf_backlog_header){
        .settings = {.max_length = 10000000, .max_attempts = 5, .lease_ms = 30000}};
}

static void put_timetable(struct hf_buffer *out, const struct hf_timetable *timetable)
{
    hf_put_number(out, timetable->count);
    if (timetable->count == 0)
        return;
    hf_put_number(out, timetable->root_page);
    hf_put_number(out, timetable->last_page);
    hf_put_number(out, timetable->first.time_ms);
    hf_put_number(out, timetable->first.number);
}

static void take_timetable(struct hf_reader *reader, struct hf_timetable *timetable)
{
    *timetable = (struct hf_timetable){.count = hf_take_number(reader)};
    if (timetable->count == 0)
        return;
    timetable->root_page = hf_take_number(reader);
    timetable->last_page = hf_take_number(reader);
    timetable->first.time_ms = hf_take_number(reader);
    timetable->first.number = hf_take_number(reader);
}

void hf_backlog_header_put(struct hf_buffer *out, const struct hf_backlog_header *header)
{
    hf_put_u8(out, HF_QUEUE_FORMAT);
    for (size_t i = 0; i < HF_COUNT_OF(number_offsets); i++)
        hf_put_number(out, *(const uint64_t *)((const char *)header + number_offsets[i]));
    for (size_t side = 0; side < HF_SIDE_COUNT; side++) {
        put_timetable(out, &header->waiting[side]);
        put_timetable(out, &header->leased[side]);
    }
}

bool hf_backlog_header_read(struct hf_slice record, struct hf_backlog_header *header)
{
    struct hf_reader reader = {.rest = record};
    bool is_known = hf_take_u8(&reader) == HF_QUEUE_FORMAT;
    for (size_t i = 0; i < HF_COUNT_OF(number_offsets); i++)
        *(uint64_t *)((char *)header + number_offsets[i]) = hf_take_number(&reader);
    for (size_t side = 0; side < HF_SIDE_COUNT; side++) {
        take_timetable(&reader, &header->waiting[side]);
        take_timetable(&reader, &header->leased[side]);
    }
    return is_known && !reader.overrun && reader.rest.size == 0;
}
