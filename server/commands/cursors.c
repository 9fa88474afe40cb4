/* A scan keeps one slot however many pages it takes, so a fast scan cannot push out a slow one.
 * A cursor's low bits are its slot. */
#include "server/commands/cursors.h"

#include <stdlib.h>

#include "base/list.h"
#include "base/memory.h"
#include "base/random.h"

#define CURSOR_LIMIT (UINT64_C(1) << 53)

struct mark {
    uint64_t cursor; /* 0 if unused. */
    size_t place_size;
    char place[HF_SCAN_PLACE_LIMIT];
};

struct slot {
    struct hf_list link;
    struct mark marks[2]; /* The start and the end of the latest page, in either order. */
};

struct hf_cursors {
    struct hf_buffer random_places[HF_DATABASE_COUNT];
    struct hf_list open; /* Least recently used first. */
    struct hf_list finished;
    size_t used_count; /* Later slots are in neither list, and their memory is untouched. */
    struct slot slots[HF_OPEN_SCAN_LIMIT];
};

struct hf_cursors *hf_cursors_create(void)
{
    struct hf_cursors *cursors = hf_alloc(sizeof(*cursors));
    hf_cursors_clear(cursors);
    return cursors;
}

void hf_cursors_clear(struct hf_cursors *cursors)
{
    hf_list_init(&cursors->open);
    hf_list_init(&cursors->finished);
    cursors->used_count = 0;
}

void hf_cursors_free(struct hf_cursors *cursors)
{
    for (size_t i = 0; i < HF_DATABASE_COUNT; i++)
        hf_buffer_free(&cursors->random_places[i]);
    free(cursors);
}

static struct slot *find_slot(struct hf_cursors *cursors, uint64_t cursor)
{
    size_t index = cursor % HF_OPEN_SCAN_LIMIT;
    if (cursor == 0 || index >= cursors->used_count)
        return NULL;
    struct slot *slot = &cursors->slots[index];
    return slot->marks[0].cursor == cursor || slot->marks[1].cursor == cursor ? slot : NULL;
}

static struct slot *claim_slot(struct hf_cursors *cursors)
{
    struct slot *slot;
    if (!hf_list_is_empty(&cursors->finished)) {
        slot = HF_CONTAINER_OF(cursors->finished.next, struct slot, link);
    } else if (cursors->used_count < HF_OPEN_SCAN_LIMIT) {
        slot = &cursors->slots[cursors->used_count++];
        hf_list_init(&slot->link);
    } else {
        slot = HF_CONTAINER_OF(cursors->open.next, struct slot, link);
    }
    slot->marks[0].cursor = slot->marks[1].cursor = 0;
    return slot;
}

static void move_to_back(struct hf_list *list, struct slot *slot)
{
    hf_list_remove(&slot->link);
    hf_list_add(list, &slot->link);
}

struct hf_slice hf_cursors_place(struct hf_cursors *cursors, uint64_t cursor)
{
    const struct slot *slot = find_slot(cursors, cursor);
    if (slot == NULL)
        return (struct hf_slice){0};
    const struct mark *mark = &slot->marks[slot->marks[0].cursor == cursor ? 0 : 1];
    return hf_slice_of(mark->place, mark->place_size);
}

uint64_t hf_cursors_advance(struct hf_cursors *cursors, uint64_t cursor, struct hf_slice place)
{
    HF_ASSERT(place.size > 0 && place.size <= HF_SCAN_PLACE_LIMIT);
    struct slot *slot = find_slot(cursors, cursor);
    if (slot == NULL)
        slot = claim_slot(cursors);
    move_to_back(&cursors->open, slot);

    struct mark *mark = &slot->marks[slot->marks[0].cursor == cursor ? 1 : 0];
    uint64_t tag = 1 + hf_random_id() % (CURSOR_LIMIT / HF_OPEN_SCAN_LIMIT - 1);
    mark->cursor = tag * HF_OPEN_SCAN_LIMIT + (uint64_t)(slot - cursors->slots);
    mark->place_size = place.size;
    memcpy(mark->place, place.data, place.size);
    return mark->cursor;
}

void hf_cursors_finish(struct hf_cursors *cursors, uint64_t cursor)
{
    struct slot *slot = find_slot(cursors, cursor);
    if (slot != NULL)
        move_to_back(&cursors->finished, slot);
}

struct hf_buffer *hf_cursors_random_place(struct hf_cursors *cursors, unsigned database)
{
    return &cursors->random_places[database];
}
