#include "server/repair/losses.h"

#include <inttypes.h>
#include <stdio.h>

#include "server/commands/describe.h"
#include "server/queues/describe.h"
#include "server/sessions/describe.h"
#include "server/storage/packed.h"

/* The rest of the file is for its header, and for the records that say what is missing. */
#define RECORDS_LIMIT (HF_LOST_FILE_LIMIT - 4 * HF_KIB)

void hf_losses_begin(struct hf_losses *losses, const struct hf_summary *summary)
{
    *losses = (struct hf_losses){0};
    hf_summary_copy(&losses->summary, summary);
}

void hf_losses_free(struct hf_losses *losses)
{
    hf_buffer_free(&losses->records);
    hf_buffer_free(&losses->room);
    hf_summary_free(&losses->summary);
}

static void add(struct hf_losses *losses, const struct hf_lost_write *write)
{
    size_t size = hf_buffer_size(&losses->records);
    if (losses->omitted_count == 0) {
        hf_lost_put(&losses->records, write);
        if (hf_buffer_size(&losses->records) <= RECORDS_LIMIT) {
            losses->count++;
            return;
        }
        hf_buffer_truncate(&losses->records, size);
        losses->first_omitted = write->position;
    }
    losses->omitted_count++;
}

/* Returns false for mere totals. A flush is what gives a database a later generation. */
static bool follow_database(struct hf_losses *losses, const struct hf_effect *effect)
{
    struct hf_database *database = &losses->summary.databases[effect->database];
    bool flushes = effect->generation > database->generation;
    database->generation = effect->generation;
    return flushes;
}

static const char *operation_of(const struct hf_effect *effect)
{
    switch (effect->kind) {
    case HF_EFFECT_PUT: return "set";
    case HF_EFFECT_DELETE: return "delete";
    case HF_EFFECT_DEADLINE: return effect->deadline_ms == 0 ? "persist" : "expire";
    case HF_EFFECT_COUNT:
    case HF_EFFECT_DATABASE:
    case HF_EFFECT_DROP:
    case HF_EFFECT_MESSAGE: break;
    }
    return "flush";
}

static void add_element(struct hf_losses *losses, struct hf_lost_write write, enum hf_type type,
                        struct hf_element element, bool is_put)
{
    hf_buffer_clear(&losses->room);
    hf_buffer_append(&losses->room, element.name);
    if (type == HF_TYPE_HASH && is_put) {
        hf_put_u8(&losses->room, '=');
        hf_buffer_append(&losses->room, element.value);
    }
    write.operation = hf_slice_of_text(type == HF_TYPE_HASH ? (is_put ? "hset" : "hdel")
                                                            : (is_put ? "sadd" : "srem"));
    write.value = hf_buffer_view(&losses->room);
    add(losses, &write);
}

/* A packed collection is in the entry whole. Of a spread one there are the changes, which come
 * before its root, or none if it was given this name. */
static void add_collection(struct hf_losses *losses, const struct hf_effect *effect,
                           struct hf_lost_write write)
{
    enum hf_type type = effect->shape.type;
    write.value = hf_slice_of_text(hf_type_name(type));
    write.operation = effect->shape.is_spread ? HF_LITERAL("rename") : HF_LITERAL("replace");
    if (losses->elements.size == 0)
        add(losses, &write);
    struct hf_slice packed = effect->shape.is_spread ? (struct hf_slice){0} : effect->value;
    for (struct hf_element element; hf_packed_take(&packed, type, &element);)
        add_element(losses, write, type, element, true);
    for (struct hf_effect change; hf_effect_take(&losses->elements, &change);)
        add_element(losses, write, type,
                    (struct hf_element){hf_element_name(change.key), change.value},
                    change.kind == HF_EFFECT_PUT);
}

static void add_queue(struct hf_losses *losses, unsigned shelf, const struct hf_effect *effect,
                      struct hf_lost_write write)
{
    for (struct hf_effect element;
         shelf == HF_SHELF_QUEUES && hf_effect_take(&losses->elements, &element);) {
        if (hf_backlog_describe_element(effect, &element, &write, &losses->room))
            add(losses, &write);
    }
    if (hf_backlog_describe(shelf, effect, &write, &losses->room))
        add(losses, &write);
}

static void add_shelved(struct hf_losses *losses, unsigned shelf, const struct hf_effect *effect,
                        struct hf_lost_write write)
{
    struct hf_buffer *room = &losses->room;
    if (shelf == HF_SHELF_QUEUES || shelf == HF_SHELF_DELIVERIES) {
        add_queue(losses, shelf, effect, write);
    } else if (shelf == HF_SHELF_SPACES || shelf == HF_SHELF_TOMBSTONES) {
        for (size_t line = 0; hf_spaces_describe(shelf, effect, line, &write, room); line++)
            add(losses, &write);
    } else if (shelf == HF_SHELF_SETTINGS) {
        if (hf_accounts_describe(effect, &write, room))
            add(losses, &write);
    } else if (shelf == HF_SHELF_LIMITS ? hf_limits_describe(effect, &write)
                                        : hf_sessions_describe(shelf, effect, &write, room)) {
        add(losses, &write);
    }
}

static void add_effect(struct hf_losses *losses, const struct hf_effect *effect,
                       struct hf_lost_write write)
{
    bool is_totals = effect->kind == HF_EFFECT_COUNT || effect->kind == HF_EFFECT_DATABASE;
    if (effect->kind == HF_EFFECT_MESSAGE || (is_totals && !follow_database(losses, effect)))
        return;
    unsigned database = (unsigned)effect->generation; /* Until it is first flushed. */
    bool is_known = hf_summary_find(&losses->summary, effect->generation, &database) ||
                    effect->generation < HF_DATABASE_COUNT;
    write.deadline_ms = effect->deadline_ms;
    if (is_known && database >= HF_DATABASE_COUNT) {
        add_shelved(losses, database, effect, write);
        return;
    }
    char number[sizeof("4294967295")] = "";
    if (is_known)
        snprintf(number, sizeof(number), "%u", database);
    write.database = hf_slice_of_text(number);
    write.operation = hf_slice_of_text(operation_of(effect));
    write.key = effect->key;
    write.value = effect->value;
    if (effect->shape.type == HF_TYPE_STRING)
        add(losses, &write);
    else
        add_collection(losses, effect, write);
}

void hf_losses_add(struct hf_losses *losses, const struct hf_entry *entry, struct hf_slice effects,
                   bool is_certain)
{
    struct hf_lost_write write = {
        .position = entry->position, .time_ms = entry->time_ms, .is_certain = is_certain};
    losses->elements = hf_slice_of(effects.data, 0);
    for (struct hf_effect effect; effects.size > 0 && hf_effect_take(&effects, &effect);) {
        if (effect.kind != HF_EFFECT_DROP && hf_is_element_generation(effect.generation)) {
            losses->elements.size = (size_t)(effects.data - losses->elements.data);
            continue;
        }
        if (effect.kind != HF_EFFECT_DROP)
            add_effect(losses, &effect, write);
        losses->elements = hf_slice_of(effects.data, 0);
    }
}

/* Its text is in `room`. */
static void add_note(struct hf_losses *losses, struct hf_position position)
{
    hf_lost_put(&losses->records, &(struct hf_lost_write){.position = position,
                                                          .operation = HF_LITERAL("not-saved"),
                                                          .value = hf_buffer_view(&losses->room)});
    losses->count++;
}

void hf_losses_add_gap(struct hf_losses *losses, uint64_t first_index, uint64_t last_index)
{
    hf_buffer_clear(&losses->room);
    hf_buffer_printf(&losses->room,
                     "entries %" PRIu64 " to %" PRIu64 " were no longer in the log, or damaged",
                     first_index, last_index);
    add_note(losses, (struct hf_position){.index = first_index});
}

void hf_losses_end(struct hf_losses *losses)
{
    if (losses->omitted_count == 0)
        return;
    hf_buffer_clear(&losses->room);
    hf_buffer_printf(&losses->room, "%" PRIu64 " more changes did not fit in this file",
                     losses->omitted_count);
    add_note(losses, losses->first_omitted);
}
