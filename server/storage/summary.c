#include "server/storage/summary.h"

/* Shelves are never flushed, so they keep generations that no count of flushes will reach. */
#define SHELF_GENERATION_BASE (UINT64_C(1) << 48)

static uint64_t first_generation(unsigned database)
{
    return database < HF_DATABASE_COUNT ? database : SHELF_GENERATION_BASE + database;
}

void hf_summary_init(struct hf_summary *summary)
{
    *summary = (struct hf_summary){.next_generation = HF_DATABASE_COUNT, .is_sized = true};
    for (unsigned i = 0; i < HF_SHELF_END; i++)
        summary->databases[i].generation = first_generation(i);
}

void hf_summary_free(struct hf_summary *summary)
{
    hf_buffer_free(&summary->group);
}

void hf_summary_copy(struct hf_summary *to, const struct hf_summary *from)
{
    struct hf_buffer group = to->group;
    hf_buffer_clear(&group);
    hf_buffer_append(&group, hf_buffer_view(&from->group));
    *to = *from;
    to->group = group;
}

void hf_summary_put(struct hf_buffer *out, const struct hf_summary *summary)
{
    unsigned size_count = summary->is_sized ? HF_SHELF_END : 0;
    hf_put_u8(out, (uint8_t)size_count);
    for (unsigned i = 0; i < size_count; i++)
        hf_put_u64(out, summary->databases[i].size);
    hf_put_u64(out, summary->position.epoch);
    hf_put_u64(out, summary->position.index);
    hf_put_u64(out, summary->time_ms);
    hf_put_u64(out, summary->next_generation);
    for (unsigned i = 0; i < HF_DATABASE_COUNT; i++) {
        hf_put_u64(out, summary->databases[i].generation);
        hf_put_u64(out, summary->databases[i].count);
    }
    hf_put_sized(out, hf_buffer_view(&summary->group));
    for (unsigned i = HF_DATABASE_COUNT; i < HF_SHELF_END; i++)
        hf_put_u64(out, summary->databases[i].count);
}

void hf_summary_take(struct hf_reader *reader, uint32_t format, struct hf_summary *summary)
{
    size_t size_count = format == 1 ? 0 : hf_take_u8(reader);
    struct hf_reader sizes = {.rest = hf_take(reader, size_count * sizeof(uint64_t))};
    summary->position.epoch = hf_take_u64(reader);
    summary->position.index = hf_take_u64(reader);
    summary->time_ms = hf_take_u64(reader);
    summary->next_generation = hf_take_u64(reader);
    for (unsigned i = 0; i < HF_DATABASE_COUNT; i++) {
        summary->databases[i] = (struct hf_database){.generation = hf_take_u64(reader)};
        summary->databases[i].count = hf_take_u64(reader);
    }
    hf_buffer_clear(&summary->group);
    hf_buffer_append(&summary->group, hf_take_sized(reader));
    for (unsigned i = HF_DATABASE_COUNT; i < HF_SHELF_END; i++)
        summary->databases[i] = (struct hf_database){
            .generation = first_generation(i),
            .count = reader->rest.size > 0 ? hf_take_u64(reader) : 0,
        };
    summary->is_sized = size_count > 0;
    for (unsigned i = 0; i < HF_SHELF_END && sizes.rest.size > 0; i++)
        summary->databases[i].size = hf_take_u64(&sizes);
}

bool hf_summary_find(const struct hf_summary *summary, uint64_t generation, unsigned *database)
{
    for (unsigned i = 0; i < HF_SHELF_END; i++) {
        if (summary->databases[i].generation == generation) {
            *database = i;
            return true;
        }
    }
    return false;
}
