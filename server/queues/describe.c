#include "server/queues/describe.h"

#include <inttypes.h>

#include "server/queues/messages.h"

static bool describe(struct hf_lost_write *write, const char *operation, struct hf_slice name,
                     const struct hf_buffer *value)
{
    write->database = HF_LITERAL("queue");
    write->operation = hf_slice_of_text(operation);
    write->key = name;
    write->value = hf_buffer_view(value);
    return true;
}

bool hf_backlog_describe(unsigned shelf, const struct hf_effect *effect,
                         struct hf_lost_write *write, struct hf_buffer *room)
{
    hf_buffer_clear(room);
    if (shelf == HF_SHELF_QUEUES)
        return effect->kind == HF_EFFECT_DELETE && describe(write, "delete", effect->key, room);

    struct hf_backlog_header header;
    if (effect->key.size == 0 || effect->key.data[0] != HF_HEADER_MARK ||
        !hf_backlog_header_read(effect->value, &header) ||
        header.configured_index != write->position.index)
        return false;
    const struct hf_backlog_settings *settings = &header.settings;
    hf_buffer_printf(
        room, "MAXLENGTH %" PRIu64 " MAXSIZE %" PRIu64 " MAXATTEMPTS %" PRIu64 " LEASE %" PRIu64,
        settings->max_length, settings->max_size, settings->max_attempts, settings->lease_ms);
    return describe(write, "config", hf_slice_skip(effect->key, 1), room);
}

bool hf_backlog_describe_element(const struct hf_effect *root, const struct hf_effect *element,
                                 struct hf_lost_write *write, struct hf_buffer *room)
{
    if (element->generation != hf_root_decode(root->value).generation)
        return false;
    hf_buffer_clear(room);
    uint64_t number = hf_record_number(element->key);
    if (element->kind == HF_EFFECT_DELETE) {
        hf_buffer_printf(room, "%" PRIu64, number);
        return describe(write, "remove", root->key, room);
    }
    struct hf_reader record = {.rest = element->value};
    (void)hf_take_u8(&record); /* Its format. */
    hf_buffer_append(room, hf_stored_message_take(&record, number).body);
    return describe(write, "put", root->key, room);
}
