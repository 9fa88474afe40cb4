/* docs/records.md lays out the records that a restore keeps. All but its place are among the
 * answers, where a key that is not as long as a lane is nobody else's. */
#include "server/storage/restore.h"

#include <inttypes.h>

#include "server/storage/copy_format.h"
#include "server/storage/elements.h"
#include "server/storage/internal.h"

#define PLACE_KEY HF_LITERAL("restore")
#define SETTINGS_KEY HF_LITERAL("settings")
#define DONE_KEY HF_LITERAL("restored")
#define DONE_LIFE_MS UINT64_C(3600000)
#define LONG_PAST_MS UINT64_C(1)             /* Nothing expires until the restore is over. */
#define SUMMARY_LIMIT HF_MIB                 /* It is kept in one record. */
#define GENERATION_LIMIT (UINT64_C(1) << 40) /* Far below those that shelves start with. */

enum {
    FORMAT = 1,
    ITEMS_PER_STEP = 2000,
    OWNER_KEY_SIZE = 1 + sizeof(uint64_t),
};

struct place {
    uint64_t id;
    uint64_t epoch;
    uint64_t offset;
    uint64_t loaded_size; /* Of that frame's contents. */
    uint64_t checksum;    /* Of the frame before. */
    uint64_t generation;  /* In the copy, of the last item. */
    uint64_t shift;       /* From a collection's generation in the copy to its own here. */
    uint32_t format;
    struct hf_slice summary;
};

/* The spread collection whose elements are arriving. */
struct owner {
    uint64_t generation; /* In the copy; 0 if there is none. */
    unsigned database;
    struct hf_slice key;
    uint64_t full_count;
    struct hf_item item;
    struct hf_root root;
};

struct step {
    struct hf_txn *txn;
    struct place place;
    struct hf_summary summary; /* The copy's. */
    struct owner owner;
    struct hf_buffer record;
};

static bool get_place(struct hf_txn *txn, struct place *place, struct hf_item *item)
{
    if (!hf_txn_get(txn, HF_SHELF_SETTINGS, PLACE_KEY, item))
        return false;
    struct hf_reader reader = {.rest = item->value};
    bool is_known = hf_take_u8(&reader) == FORMAT;
    place->id = hf_take_u64(&reader);
    place->epoch = hf_take_u64(&reader);
    place->offset = hf_take_u64(&reader);
    place->loaded_size = hf_take_u64(&reader);
    place->checksum = hf_take_u64(&reader);
    place->generation = hf_take_u64(&reader);
    place->shift = hf_take_u64(&reader);
    place->format = hf_take_u32(&reader);
    place->summary = reader.rest;
    return is_known && !reader.overrun;
}

static void put_record(struct step *step, unsigned shelf, struct hf_slice key, uint64_t deadline_ms)
{
    hf_txn_put(step->txn, shelf, key, hf_buffer_view(&step->record), deadline_ms);
    hf_buffer_clear(&step->record);
}

static void put_place(struct step *step)
{
    const struct place *place = &step->place;
    const uint64_t numbers[] = {place->id,          place->epoch,    place->offset,
                                place->loaded_size, place->checksum, place->generation,
                                place->shift};
    hf_put_u8(&step->record, FORMAT);
    for (size_t i = 0; i < HF_COUNT_OF(numbers); i++)
        hf_put_u64(&step->record, numbers[i]);
    hf_put_u32(&step->record, place->format);
    hf_buffer_append(&step->record, place->summary);
    put_record(step, HF_SHELF_SETTINGS, PLACE_KEY, HF_NO_DEADLINE);
}

bool hf_restore_is_unfinished(struct hf_txn *txn)
{
    struct hf_item item;
    return hf_txn_peek(txn, HF_SHELF_SETTINGS, PLACE_KEY, &item);
}

bool hf_restore_find(struct hf_txn *txn, uint64_t id, struct hf_restore *restore)
{
    struct place place;
    struct hf_item item;
    if (get_place(txn, &place, &item)) {
        *restore = (struct hf_restore){id, place.epoch, place.offset, item.version.index, false};
        return place.id == id;
    }
    if (!hf_txn_get(txn, HF_SHELF_ANSWERS, DONE_KEY, &item))
        return false;
    *restore = (struct hf_restore){.id = id, .index = item.version.index, .is_done = true};
    struct hf_reader reader = {.rest = item.value};
    return hf_take_u8(&reader) == FORMAT && hf_take_u64(&reader) == id;
}

static bool read_summary(struct step *step)
{
    struct hf_reader reader = {.rest = step->place.summary};
    hf_summary_take(&reader, step->place.format, &step->summary);
    return !reader.overrun && reader.rest.size == 0 &&
           step->summary.next_generation < GENERATION_LIMIT;
}

static enum hf_status end_step(struct step *step, enum hf_status status)
{
    hf_summary_free(&step->summary);
    hf_buffer_free(&step->record);
    return status;
}

/* ---- The first step ---- */

static enum hf_status check_room(struct step *step, uint64_t data_limit, struct hf_error *err)
{
    uint64_t own_count = 0;
    uint64_t size = 0;
    for (unsigned i = 0; i < HF_SHELF_END; i++) {
        own_count += hf_is_charged(i) ? hf_txn_count(step->txn, i) : 0;
        size += hf_is_charged(i) ? step->summary.databases[i].size : 0;
    }
    if (own_count > 0 && !hf_restore_is_unfinished(step->txn))
        return hf_fail(err, HF_INVALID,
                       "the group is not empty, so nothing was restored: start a new group on "
                       "empty data directories, and keep apps away until the restore is over");
    if (data_limit != 0 && size > data_limit)
        return hf_fail(err, HF_FULL,
                       "the backup has %" PRIu64 " bytes of data, so nothing was restored: raise "
                       "--max-data from %" PRIu64,
                       size, data_limit);
    return HF_OK;
}

enum hf_status hf_restore_begin(struct hf_txn *txn, const struct hf_restore_plan *plan,
                                struct hf_error *err)
{
    struct step step = {txn,
                        .place = {plan->id, plan->epoch, HF_COPY_HEADER_SIZE + plan->summary.size,
                                  .format = plan->format}};
    if (hf_copy_check_format(plan->format, err) != HF_OK)
        return HF_INCOMPATIBLE;
    if (plan->summary.size > SUMMARY_LIMIT ||
        !hf_copy_open_frame(plan->summary, &step.place.checksum, &step.place.summary) ||
        !read_summary(&step))
        return end_step(&step, hf_fail(err, HF_INCOMPATIBLE,
                                       "the backup's summary is malformed, or from a newer "
                                       "holdfast, so nothing was restored"));
    enum hf_status status = check_room(&step, plan->data_limit, err);
    if (status != HF_OK)
        return end_step(&step, status);

    for (unsigned i = 0; i < HF_SHELF_END; i++) {
        if (i != HF_SHELF_SETTINGS)
            hf_txn_flush(txn, i);
    }
    /* Dropping the generation after the copy's last sets all of those before it aside. */
    step.place.shift = hf_txn_new_generation(txn);
    hf_effect_put(&txn->effects,
                  &(struct hf_effect){.kind = HF_EFFECT_DROP,
                                      .generation = HF_FIRST_ELEMENT_GENERATION + step.place.shift +
                                                    step.summary.next_generation});
    hf_txn_raise_format(txn);
    put_place(&step);
    return end_step(&step, HF_OK);
}

/* ---- Items ---- */

static struct hf_slice owner_key(char room[OWNER_KEY_SIZE], uint64_t generation)
{
    room[0] = 'o';
    hf_store_u64(room + 1, generation);
    return hf_slice_of(room, OWNER_KEY_SIZE);
}

static void put_root(struct hf_txn *txn, const struct owner *owner)
{
    char room[HF_ROOT_SIZE];
    struct hf_item item = owner->item;
    item.value = hf_root_encode(room, owner->root);
    hf_txn_put_item(txn, owner->database, owner->key, &item);
}

/* Its elements come much later. It starts empty, since a full copy or a check may come between.
 * Even one with no elements leaves a note, so that no other can claim its generation. */
static bool load_root(struct step *step, struct owner owner)
{
    struct hf_root whole = hf_root_decode(owner.item.value);
    char room[OWNER_KEY_SIZE];
    struct hf_slice key = owner_key(room, whole.generation);
    if (whole.generation - HF_FIRST_ELEMENT_GENERATION > step->summary.next_generation ||
        hf_txn_peek(step->txn, HF_SHELF_ANSWERS, key, &(struct hf_item){0}))
        return false;
    owner.root.generation = whole.generation + step->place.shift;
    put_root(step->txn, &owner);
    hf_put_u8(&step->record, (uint8_t)owner.database);
    hf_put_u64(&step->record, whole.count);
    hf_buffer_append(&step->record, owner.key);
    put_record(step, HF_SHELF_ANSWERS, key, whole.count > 0 ? HF_NO_DEADLINE : LONG_PAST_MS);
    return true;
}

static void close_owner(struct step *step)
{
    struct owner *owner = &step->owner;
    if (owner->generation == 0)
        return;
    put_root(step->txn, owner);
    char room[OWNER_KEY_SIZE];
    if (owner->root.count == owner->full_count)
        hf_txn_delete(step->txn, HF_SHELF_ANSWERS, owner_key(room, owner->generation));
    owner->generation = 0;
}

static bool open_owner(struct step *step, uint64_t generation)
{
    close_owner(step);
    char room[OWNER_KEY_SIZE];
    struct hf_item note;
    if (!hf_txn_get(step->txn, HF_SHELF_ANSWERS, owner_key(room, generation), &note))
        return false;
    struct hf_reader reader = {.rest = note.value};
    struct owner owner = {generation, .database = hf_take_u8(&reader)};
    owner.full_count = hf_take_u64(&reader);
    owner.key = reader.rest;
    if (owner.full_count == 0 || !hf_txn_get(step->txn, owner.database, owner.key, &owner.item))
        return false;
    owner.root = hf_root_decode(owner.item.value);
    step->owner = owner;
    return owner.item.is_spread && owner.root.generation == generation + step->place.shift;
}

/* The group's own stay in force until the end, or whoever is restoring might lose the right to. */
static bool set_aside_setting(struct step *step, const struct hf_row *row)
{
    struct hf_item earlier;
    if (hf_txn_get(step->txn, HF_SHELF_ANSWERS, SETTINGS_KEY, &earlier))
        hf_buffer_append(&step->record, earlier.value);
    hf_put_sized(&step->record, row->key);
    hf_put_sized(&step->record, row->value);
    hf_put_u64(&step->record, row->deadline_ms);
    if (hf_buffer_size(&step->record) > HF_VALUE_LIMIT)
        return false;
    put_record(step, HF_SHELF_ANSWERS, SETTINGS_KEY, HF_NO_DEADLINE);
    return true;
}

static bool load_item(struct step *step, const struct hf_row *row)
{
    uint64_t generation = hf_stored_key_generation(row->stored);
    if (generation < step->place.generation)
        return false;
    step->place.generation = generation;
    if (hf_is_element_generation(generation))
        return (generation == step->owner.generation || open_owner(step, generation)) &&
               hf_elements_put(step->txn, &step->owner.root, row->key, row->value);

    unsigned database;
    if (!hf_summary_find(&step->summary, generation, &database))
        return false;
    if (database == HF_SHELF_SETTINGS)
        return hf_slice_equal(row->key, PLACE_KEY) || set_aside_setting(step, row);
    if (database == HF_SHELF_ANSWERS && row->key.size != HF_LANE_SIZE)
        return true; /* An earlier restore's. */
    struct hf_item item = {row->shape.type, row->shape.is_spread, row->value,
                           .deadline_ms = row->deadline_ms};
    if (item.is_spread)
        return load_root(step, (struct owner){.database = database, .key = row->key, .item = item});
    hf_txn_put_item(step->txn, database, row->key, &item);
    return true;
}

static bool load_items(struct step *step, struct hf_slice contents, uint64_t checksum)
{
    struct place *place = &step->place;
    struct hf_reader reader = {.rest = contents};
    hf_take(&reader, place->loaded_size);
    for (size_t i = 0; i < ITEMS_PER_STEP && reader.rest.size > 0; i++) {
        struct hf_stored_key room;
        struct hf_row row;
        if (!hf_copy_take_item(&reader, &room, &row) || !load_item(step, &row))
            return false;
    }
    close_owner(step);
    place->loaded_size = contents.size - reader.rest.size;
    if (reader.rest.size == 0) {
        place->offset += HF_COPY_FRAME_HEAD_SIZE + contents.size;
        place->loaded_size = 0;
        place->checksum = checksum;
    }
    put_place(step);
    return !reader.overrun;
}

/* ---- The last step ---- */

static bool has_everything(const struct step *step)
{
    for (unsigned i = 0; i < HF_SHELF_END; i++) {
        const struct hf_database *own = hf_txn_database(step->txn, i);
        const struct hf_database *stated = &step->summary.databases[i];
        if (i != HF_SHELF_ANSWERS && i != HF_SHELF_SETTINGS &&
            (own->count != stated->count || own->element_count != stated->element_count))
            return false;
    }
    return true;
}

static void finish(struct step *step, uint64_t now_ms)
{
    struct hf_item settings = {0};
    (void)hf_txn_get(step->txn, HF_SHELF_ANSWERS, SETTINGS_KEY, &settings);
    hf_txn_flush(step->txn, HF_SHELF_SETTINGS);
    for (struct hf_reader reader = {.rest = settings.value}; reader.rest.size > 0;) {
        struct hf_slice key = hf_take_sized(&reader);
        struct hf_slice value = hf_take_sized(&reader);
        hf_txn_put(step->txn, HF_SHELF_SETTINGS, key, value, hf_take_u64(&reader));
    }
    hf_txn_delete(step->txn, HF_SHELF_ANSWERS, SETTINGS_KEY);
    hf_put_u8(&step->record, FORMAT);
    hf_put_u64(&step->record, step->place.id);
    put_record(step, HF_SHELF_ANSWERS, DONE_KEY, now_ms + DONE_LIFE_MS);
}

enum hf_status hf_restore_load(struct hf_txn *txn, struct hf_slice frame, uint64_t now_ms,
                               struct hf_error *err)
{
    struct step step = {.txn = txn};
    bool is_sound = get_place(txn, &step.place, &(struct hf_item){0}) && read_summary(&step);
    uint64_t offset = step.place.offset;
    uint64_t checksum = step.place.checksum;
    struct hf_slice contents;
    is_sound = is_sound && hf_copy_open_frame(frame, &checksum, &contents) &&
               (contents.size > 0 ? load_items(&step, contents, checksum) : has_everything(&step));
    if (!is_sound)
        return end_step(&step,
                        hf_fail(err, HF_INVALID,
                                "the backup is malformed at byte %" PRIu64 " of its copy", offset));
    if (contents.size == 0)
        finish(&step, now_ms);
    return end_step(&step, HF_OK);
}
