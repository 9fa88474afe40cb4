/* A page that overflows is split, and one that empties is freed; none are merged.
 *
 * Each slot of a branch counts the places below it, except along the tree's two edges, where that
 * count means nothing. Queues add at one edge and remove at the other, and so leave the branches
 * alone. A slot comes off an edge only when its page is split, which counts it afresh. */
#include "server/queues/timetable.h"

enum {
    PAGE_CAPACITY = 32,
    HEIGHT_LIMIT = 16, /* Each level takes at least 16 times as many additions as the last. */
};

struct slot {
    struct hf_queue_place
        place; /* In a branch, the least that belongs below, unless it is the first. */
    uint64_t child;
    uint64_t count;
};

struct page {
    uint64_t number;
    bool is_leaf;
    size_t size;
    struct slot slots[PAGE_CAPACITY + 1];

    /* Of the way through it. In a leaf, `at` is the first slot after the place that was sought. */
    size_t at;
    bool is_leftmost;
    bool is_rightmost;
};

struct path {
    struct page pages[HEIGHT_LIMIT]; /* The root first. */
    size_t height;
};

static uint64_t record_of(struct hf_timetable_ref ref, uint64_t page_number)
{
    return page_number * HF_TIMETABLE_LIMIT + ref.id;
}

static bool load(struct hf_timetable_ref ref, uint64_t number, struct page *page)
{
    struct hf_reader reader = hf_records_get(ref.records, HF_RECORD_PAGE, record_of(ref, number));
    page->number = number;
    page->is_leaf = hf_take_u8(&reader) != 0;
    page->size = 0;
    for (uint64_t time_ms = 0; reader.rest.size > 0 && page->size < PAGE_CAPACITY;) {
        struct slot *slot = &page->slots[page->size++];
        slot->place.time_ms = time_ms += hf_take_number(&reader);
        slot->place.number = hf_take_number(&reader);
        slot->child = page->is_leaf ? 0 : hf_take_number(&reader);
        slot->count = page->is_leaf ? 1 : hf_take_number(&reader);
    }
    bool is_sound = page->size > 0 && !reader.overrun && reader.rest.size == 0;
    hf_records_expect(ref.records, is_sound);
    return is_sound;
}

static void save(struct hf_timetable_ref ref, const struct page *page)
{
    struct hf_buffer *out = hf_records_draft(ref.records);
    hf_put_u8(out, page->is_leaf);
    uint64_t time_ms = 0;
    for (const struct slot *slot = page->slots; slot < page->slots + page->size; slot++) {
        hf_put_number(out, slot->place.time_ms - time_ms);
        hf_put_number(out, slot->place.number);
        time_ms = slot->place.time_ms;
        if (!page->is_leaf) {
            hf_put_number(out, slot->child);
            hf_put_number(out, slot->count);
        }
    }
    hf_records_put(ref.records, HF_RECORD_PAGE, record_of(ref, page->number));
}

static void discard(struct hf_timetable_ref ref, const struct page *page)
{
    hf_records_delete(ref.records, HF_RECORD_PAGE, record_of(ref, page->number));
}

static size_t find_way(const struct page *page, struct hf_queue_place place)
{
    size_t after = page->is_leaf ? 0 : 1;
    while (after < page->size && !hf_queue_place_is_before(place, page->slots[after].place))
        after++;
    return page->is_leaf ? after : after - 1;
}

/* From the page with this number down to a leaf, which it returns; NULL after a failure. */
static struct page *descend(struct hf_timetable_ref ref, uint64_t number,
                            struct hf_queue_place place, struct path *path)
{
    bool is_leftmost = true;
    bool is_rightmost = true;
    for (path->height = 0; path->height < HEIGHT_LIMIT;) {
        struct page *page = &path->pages[path->height++];
        if (!load(ref, number, page))
            return NULL;
        page->at = find_way(page, place);
        page->is_leftmost = is_leftmost;
        page->is_rightmost = is_rightmost;
        if (page->is_leaf)
            return page;
        is_leftmost &= page->at == 0;
        is_rightmost &= page->at == page->size - 1;
        number = page->slots[page->at].child;
    }
    hf_records_expect(ref.records, false);
    return NULL;
}

static uint64_t count_slots(const struct page *page, size_t from, size_t to)
{
    uint64_t count = 0;
    for (size_t i = from; i < to; i++)
        count += page->slots[i].count;
    return count;
}

static struct slot slot_for(const struct page *page)
{
    return (struct slot){page->slots[0].place, page->number, count_slots(page, 0, page->size)};
}

static void insert_slot(struct page *page, size_t at, struct slot slot)
{
    memmove(&page->slots[at + 1], &page->slots[at], (page->size - at) * sizeof(slot));
    page->slots[at] = slot;
    page->size++;
}

static void remove_slot(struct page *page, size_t at)
{
    page->size--;
    memmove(&page->slots[at], &page->slots[at + 1], (page->size - at) * sizeof(page->slots[0]));
}

/* Saves the page at `level`, which has gained or lost a place, and the counts above it. */
static void save_upwards(struct hf_timetable_ref ref, struct path *path, size_t level, int change)
{
    save(ref, &path->pages[level]);
    for (; level > 0 && !path->pages[level].is_leftmost && !path->pages[level].is_rightmost;
         level--) {
        struct page *parent = &path->pages[level - 1];
        parent->slots[parent->at].count += (uint64_t)change;
        save(ref, parent);
    }
}

/* Saves both halves, and returns the slot for the right one. Adding in order leaves full pages. */
static struct slot split(struct hf_timetable_ref ref, struct page *page)
{
    size_t added_at = page->is_leaf ? page->at : page->at + 1;
    size_t kept = page->is_rightmost && added_at == PAGE_CAPACITY ? added_at : PAGE_CAPACITY / 2;
    struct page right = {
        .number = ++ref.timetable->last_page, .is_leaf = page->is_leaf, .size = page->size - kept};
    memcpy(right.slots, &page->slots[kept], right.size * sizeof(right.slots[0]));
    page->size = kept;
    save(ref, page);
    save(ref, &right);
    return slot_for(&right);
}

static void plant_root(struct hf_timetable_ref ref, struct page *root)
{
    ref.timetable->root_page = root->number = ++ref.timetable->last_page;
    save(ref, root);
}

static void add_to_tree(struct hf_timetable_ref ref, struct slot slot)
{
    struct path path;
    struct page *page = descend(ref, ref.timetable->root_page, slot.place, &path);
    if (page == NULL)
        return;
    insert_slot(page, page->at, slot);
    size_t level = path.height - 1;
    while (page->size > PAGE_CAPACITY) {
        struct slot right = split(ref, page);
        struct slot left = slot_for(page);
        if (level == 0) {
            plant_root(ref, &(struct page){.size = 2, .slots = {left, right}});
            return;
        }
        page = &path.pages[--level];
        page->slots[page->at].count = left.count;
        insert_slot(page, page->at + 1, right);
    }
    save_upwards(ref, &path, level, +1);
}

void hf_timetable_add(struct hf_timetable_ref ref, struct hf_queue_place place)
{
    struct hf_timetable *timetable = ref.timetable;
    struct slot slot = {.place = place, .count = 1};
    if (timetable->count == 0)
        plant_root(ref, &(struct page){.is_leaf = true, .size = 1, .slots = {slot}});
    else
        add_to_tree(ref, slot);
    if (timetable->count++ == 0 || hf_queue_place_is_before(place, timetable->first))
        timetable->first = place;
}

/* Takes the slot before `at` out of the leaf, and every page that this empties out of the tree. */
static void remove_along(struct hf_timetable_ref ref, struct path *path)
{
    size_t level = path->height - 1;
    struct page *page = &path->pages[level];
    remove_slot(page, page->at - 1);
    while (page->size == 0) {
        discard(ref, page);
        if (level == 0)
            return;
        page = &path->pages[--level];
        remove_slot(page, page->at);
    }
    if (level > 0 || page->is_leaf || page->size > 1) {
        save_upwards(ref, path, level, -1);
        return;
    }
    do { /* A root with one child gives way to it. */
        discard(ref, page);
        ref.timetable->root_page = page->slots[0].child;
    } while (load(ref, ref.timetable->root_page, page) && !page->is_leaf && page->size == 1);
}

void hf_timetable_remove(struct hf_timetable_ref ref, struct hf_queue_place place)
{
    struct hf_timetable *timetable = ref.timetable;
    struct path path;
    const struct page *leaf = descend(ref, timetable->root_page, place, &path);
    if (leaf == NULL ||
        !hf_records_expect(ref.records,
                           timetable->count > 0 && leaf->at > 0 &&
                               !hf_queue_place_is_before(leaf->slots[leaf->at - 1].place, place)))
        return;
    remove_along(ref, &path);
    if (--timetable->count == 0) {
        *timetable = (struct hf_timetable){0};
    } else if (!hf_queue_place_is_before(timetable->first, place)) {
        if (leaf->size == 0)
            leaf = descend(ref, timetable->root_page, (struct hf_queue_place){0}, &path);
        if (leaf != NULL)
            timetable->first = leaf->slots[0].place;
    }
}

/* The places below a page on the left edge, whose own slot does not count them. */
static uint64_t count_leftmost(struct hf_timetable_ref ref, uint64_t number)
{
    struct path path;
    if (descend(ref, number, (struct hf_queue_place){0}, &path) == NULL)
        return 0;
    uint64_t count = 1;
    for (const struct page *page = path.pages; page < path.pages + path.height; page++)
        count += count_slots(page, 1, page->size);
    return count;
}

uint64_t hf_timetable_count_due(struct hf_timetable_ref ref, uint64_t now_ms)
{
    struct path path;
    struct hf_queue_place end = {now_ms, UINT64_MAX};
    if (!hf_timetable_is_due(ref.timetable, now_ms) ||
        descend(ref, ref.timetable->root_page, end, &path) == NULL)
        return 0;
    uint64_t count = 0;
    for (const struct page *page = path.pages; page < path.pages + path.height; page++) {
        if (page->is_leftmost && !page->is_leaf && page->at > 0)
            count += count_leftmost(ref, page->slots[0].child) + count_slots(page, 1, page->at);
        else
            count += count_slots(page, 0, page->at);
    }
    return count;
}
