#include "server/storage/summary.h"

/* Shelves start with generations that the counter will never reach. */
#define SHELF_GENERATION_BASE (UINT64_C(1) << 48)

static uint64_t first_generation(unsigned database)
{
    return database < HF_DATABASE_COUNT ? database : SHELF_GENERATION_BASE + database;
}

void hf_summary_init(struct hf_summary *summary)
{
    *summary = (struct hf_summary){HF_STORE_FORMAT_OLDER, .next_generation = HF_DATABASE_COUNT,
                                   .is_sized = true};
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
    hf_put_u64(out, summary->position.epoch);
    hf_put_u64(out, summary->position.index);
    hf_put_u64(out, summary->time_ms);
    hf_put_u64(out, summary->next_generation);
    hf_put_sized(out, hf_buffer_view(&summary->group));
    hf_put_u8(out, summary->is_sized);
    for (unsigned i = 0; i < HF_SHELF_END; i++) {
        if (hf_needs_newer_format(i) && summary->format == HF_STORE_FORMAT_OLDER)
            break;
        hf_put_u64(out, summary->databases[i].generation);
        hf_put_u64(out, summary->databases[i].count);
        hf_put_u64(out, summary->databases[i].size);
        hf_put_u64(out, summary->databases[i].element_count);
    }
}

static void take_numbers(struct hf_reader *reader, struct hf_summary *summary)
{
    summary->position.epoch = hf_take_u64(reader);
    summary->position.index = hf_take_u64(reader);
    summary->time_ms = hf_take_u64(reader);
    summary->next_generation = hf_take_u64(reader);
}

static void take_group(struct hf_reader *reader, struct hf_summary *summary)
{
    hf_buffer_clear(&summary->group);
    hf_buffer_append(&summary->group, hf_take_sized(reader));
}

/* Formats 1 and 2. */
static void take_older(struct hf_reader *reader, uint32_t format, struct hf_summary *summary)
{
    size_t size_count = format == 1 ? 0 : hf_take_u8(reader);
    struct hf_reader sizes = {.rest = hf_take(reader, size_count * sizeof(uint64_t))};
    take_numbers(reader, summary);
    for (unsigned i = 0; i < HF_DATABASE_COUNT; i++) {
        summary->databases[i] = (struct hf_database){.generation = hf_take_u64(reader)};
        summary->databases[i].count = hf_take_u64(reader);
    }
    take_group(reader, summary);
    for (unsigned i = HF_DATABASE_COUNT; i < HF_SHELF_END; i++)
        summary->databases[i] = (struct hf_database){
            .generation = first_generation(i),
            .count = !hf_needs_newer_format(i) && reader->rest.size > 0 ? hf_take_u64(reader) : 0,
        };
    summary->is_sized = size_count > 0;
    for (unsigned i = 0; i < HF_SHELF_END && sizes.rest.size > 0; i++)
        summary->databases[i].size = hf_take_u64(&sizes);
}

void hf_summary_take(struct hf_reader *reader, uint32_t format, struct hf_summary *summary)
{
    summary->format = HF_STORE_FORMAT_OLDER;
    if (format < HF_STORE_FORMAT_OLDER) {
        take_older(reader, format, summary);
        return;
    }
    take_numbers(reader, summary);
    take_group(reader, summary);
    summary->is_sized = hf_take_u8(reader) != 0;
    for (unsigned i = 0; i < HF_SHELF_END; i++) {
        struct hf_database *database = &summary->databases[i];
        *database = (struct hf_database){.generation = first_generation(i)};
        if (i >= HF_DATABASE_COUNT && reader->rest.size == 0)
            continue;
        if (hf_needs_newer_format(i))
            summary->format = HF_STORE_FORMAT_NEWER;
        database->generation = hf_take_u64(reader);
        database->count = hf_take_u64(reader);
        database->size = hf_take_u64(reader);
        database->element_count = hf_take_u64(reader);
    }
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

uint64_t hf_summary_record_count(const struct hf_summary *summary)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < HF_SHELF_END; i++)
        count += summary->databases[i].count + summary->databases[i].element_count;
    return count;
}
