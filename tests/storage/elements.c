#include "elements.h"

#include "base/random.h"

enum {
    USUAL_NAME_COUNT = 8, /* Most edits keep to these, so that collections also become empty. */
    FIRST_LONG_NAME = ELEMENT_NAME_COUNT - 4,
    RANK_SIZE = 6
};

/* Name 0 is empty, and the last few are on either side of LMDB's limit, or at ours. */
static size_t name_size(size_t number)
{
    static const size_t long_sizes[] = {496, 497, 700, HF_KEY_LIMIT};
    if (number >= FIRST_LONG_NAME)
        return long_sizes[number - FIRST_LONG_NAME];
    return number == 0 ? 0 : 1 + number % 20;
}

static size_t number_of(struct hf_slice name)
{
    return name.size == 0 ? 0 : (unsigned char)name.data[name.size - 1];
}

/* Borrows from `room`. */
static struct hf_element element_at(const struct model_elements *elements, size_t number,
                                    struct hf_buffer *room)
{
    size_t size = name_size(number);
    hf_buffer_clear(room);
    char *name = memset(hf_buffer_extend(room, size), 'n', size);
    if (size > 0)
        name[size - 1] = (char)number;
    fill_bytes(room, elements->values[number].size, elements->values[number].seed);
    return (struct hf_element){hf_slice_of(hf_buffer_data(room), size),
                               hf_slice_skip(hf_buffer_view(room), size)};
}

static bool has(const struct model_elements *elements, size_t number)
{
    return elements->values[number].seed != 0;
}

static bool one_in(uint64_t *random, uint64_t count)
{
    return hf_prng_next(random) % count == 0;
}

static size_t draw_number(uint64_t *random)
{
    return hf_prng_next(random) % (one_in(random, 8) ? ELEMENT_NAME_COUNT : USUAL_NAME_COUNT);
}

/* Both return whether the store had to write. */
static bool put(struct model_elements *elements, struct hf_collection *collection, size_t number,
                uint64_t *random, struct hf_buffer *room)
{
    bool is_new = !has(elements, number);
    bool is_hash = collection->type == HF_TYPE_HASH;
    uint64_t size_limit = one_in(random, 20) ? 4000 : 40;
    elements->count += is_new;
    elements->values[number].seed = (uint16_t)hf_prng_between(random, 1, UINT16_MAX);
    elements->values[number].size = is_hash ? (uint16_t)hf_prng_between(random, 0, size_limit) : 0;
    assert_int_equal(hf_collection_put(collection, element_at(elements, number, room)), is_new);
    return is_new || is_hash;
}

static bool take(struct model_elements *elements, struct hf_collection *collection, size_t number,
                 struct hf_buffer *room)
{
    bool was_there = has(elements, number);
    assert_int_equal(hf_collection_remove(collection, element_at(elements, number, room).name),
                     was_there);
    elements->count -= was_there;
    elements->values[number].seed = 0;
    return was_there;
}

bool elements_edit(struct model_elements *elements, struct hf_collection *collection,
                   uint64_t *random)
{
    struct hf_buffer room = {0};
    bool is_wide = one_in(random, 40);
    bool puts = !one_in(random, 3);
    bool wrote = false;
    size_t count = is_wide ? ELEMENT_NAME_COUNT - (puts ? 10 : 0) : hf_prng_between(random, 1, 4);
    for (size_t i = 0; i < count; i++) {
        size_t number = is_wide ? i : draw_number(random);
        wrote |= puts ? put(elements, collection, number, random, &room)
                      : take(elements, collection, number, &room);
        puts ^= !is_wide && one_in(random, 4);
    }
    assert_int_equal(collection->count, elements->count);
    hf_buffer_free(&room);
    return wrote;
}

struct tally {
    const struct model_elements *elements;
    uint64_t *random;
    bool seen[ELEMENT_NAME_COUNT];
    size_t count;
    struct hf_buffer room;
};

static bool tally_element(void *context, struct hf_element element)
{
    struct tally *tally = context;
    size_t number = number_of(element.name);
    assert_true(number < ELEMENT_NAME_COUNT && has(tally->elements, number) &&
                !tally->seen[number]);
    struct hf_element expected = element_at(tally->elements, number, &tally->room);
    assert_true(hf_slice_equal(element.name, expected.name));
    assert_true(hf_slice_equal(element.value, expected.value));
    tally->seen[number] = true;
    tally->count++;
    return !one_in(tally->random, 30);
}

void elements_compare(const struct model_elements *elements, const struct hf_collection *collection,
                      uint64_t *random)
{
    struct tally tally = {.elements = elements, .random = random};
    struct hf_tour tour = {
        .stop_at_us = UINT64_MAX, .wants_values = true, .visit = tally_element, .context = &tally};
    while (tour.rank != HF_RANK_END)
        hf_collection_walk(collection, &tour);
    assert_int_equal(tally.count, elements->count);
    assert_int_equal(collection->count, elements->count);

    for (int i = 0; i < 3; i++) {
        size_t number = draw_number(random);
        struct hf_element expected = element_at(elements, number, &tally.room);
        struct hf_slice value = {0};
        assert_int_equal(hf_collection_get(collection, expected.name, &value),
                         has(elements, number));
        assert_true(!has(elements, number) || hf_slice_equal(value, expected.value));
    }
    hf_buffer_free(&tally.room);
}

static size_t counted_size(size_t size)
{
    return size + (size < 128 ? 1 : size < 128 * 128 ? 2 : 3);
}

uint64_t elements_size(const struct model_elements *elements, enum hf_type type, bool is_spread)
{
    uint64_t size = is_spread ? HF_ROOT_SIZE : 0;
    for (size_t i = 0; i < ELEMENT_NAME_COUNT; i++) {
        size_t value_size = elements->values[i].size;
        if (has(elements, i) && is_spread)
            size += RANK_SIZE + name_size(i) + value_size;
        else if (has(elements, i))
            size +=
                counted_size(name_size(i)) + (type == HF_TYPE_HASH ? counted_size(value_size) : 0);
    }
    return size;
}
