#include "client/wire.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/fields.h"
#include "proto/frame.h"

enum {
    TRAILER_LIMIT = 128,
    /* These bound the room that is taken before it is known whether a response is a usual one. */
    DIRECT_VALUE_LIMIT = 128,
    DIRECT_SIZE_LIMIT = 16 * 1024,
};

/* ---- Requests ---- */

static char *put_tag(char *at, const struct hf_write_tag *tag)
{
    char room[HF_LANE_SIZE + 3 * HF_HEAD_LIMIT];
    char *end =
        hf_field_put_bytes(room, HF_FIELD_TAG_LANE, hf_slice_of(tag->lane, sizeof(tag->lane)));
    end = hf_field_put_head(end, HF_FIELD_TAG_SEQUENCE, tag->sequence);
    end = hf_field_put_head(end, HF_FIELD_TAG_EXPIRES, tag->expires_ms);
    return hf_field_put_bytes(at, HF_FIELD_COMMAND_TAG, hf_slice_of(room, (size_t)(end - room)));
}

/* What follows the op's own words in a Command. */
static size_t put_trailer(char room[TRAILER_LIMIT], const struct hf_wire_command *command)
{
    char *at = room;
    if (command->wait_ms != 0) {
        char text[sizeof("18446744073709551615")];
        snprintf(text, sizeof(text), "%" PRIu64, command->wait_ms);
        at = hf_field_put_bytes(at, HF_FIELD_COMMAND_WORD, HF_LITERAL("WAIT"));
        at = hf_field_put_bytes(at, HF_FIELD_COMMAND_WORD, hf_slice_of_text(text));
    }
    if (command->tag != NULL)
        at = put_tag(at, command->tag);
    if (command->max_age_ms != 0)
        at = hf_field_put_head(at, HF_FIELD_COMMAND_MAX_AGE, command->max_age_ms);
    return (size_t)(at - room);
}

void hf_wire_put_command(struct hf_buffer *out, const struct hf_wire_command *command)
{
    char trailer[TRAILER_LIMIT];
    size_t trailer_size = put_trailer(trailer, command);
    size_t size = trailer_size;
    for (struct hf_reader words = {.rest = command->words}; words.rest.size > 0;) {
        size_t word_size = hf_take_sized(&words).size;
        size += hf_head_size(word_size) + word_size;
    }

    char *frame = hf_buffer_reserve(out, HF_FRAME_HEADER_SIZE + 4 * HF_HEAD_LIMIT + size);
    char *at = hf_field_put_head(frame + HF_FRAME_HEADER_SIZE, HF_FIELD_REQUEST_ID, command->id);
    at = hf_field_put_head(at, HF_FIELD_REQUEST_TIMEOUT, command->timeout_ms);
    at = hf_field_put_head(at, HF_FIELD_REQUEST_COMMAND, size);
    for (struct hf_reader words = {.rest = command->words}; words.rest.size > 0;)
        at = hf_field_put_bytes(at, HF_FIELD_COMMAND_WORD, hf_take_sized(&words));
    if (trailer_size > 0)
        at = mempcpy(at, trailer, trailer_size);
    if (command->deadline_ms != 0)
        at = hf_field_put_head(at, HF_FIELD_REQUEST_DEADLINE, command->deadline_ms);
    hf_store_u32(frame, (uint32_t)(at - frame - HF_FRAME_HEADER_SIZE));
    hf_buffer_commit(out, (size_t)(at - frame));
}

/* ---- Responses ---- */

static bool read_value(struct hf_slice rest, Hf__Value *value)
{
    uint64_t number = 0;
    unsigned key = hf_field_take_head(&rest, &number);
    *value = (Hf__Value)HF__VALUE__INIT;
    value->kind_case = (Hf__Value__KindCase)(key >> 3);
    switch (key) {
    case HF_FIELD_VALUE_NULL: value->null = number != 0; break;
    case HF_FIELD_VALUE_INTEGER: value->integer = (int64_t)(number >> 1 ^ -(number & 1)); break;
    case HF_FIELD_VALUE_ARRAY:
    case HF_FIELD_VALUE_MAP: value->array = (uint32_t)number; break; /* They share a place. */
    case HF_FIELD_VALUE_BULK:
    case HF_FIELD_VALUE_SIMPLE: value->bulk = hf_field_of(rest); return number == rest.size;
    default: return false;
    }
    return rest.size == 0;
}

/* A primary's success: an id, and then values. */
static bool read_success(struct hf_slice rest, Hf__Response *response, struct hf_arena *arena)
{
    *response = (Hf__Response)HF__RESPONSE__INIT;
    if (!hf_field_take_number(&rest, HF_FIELD_RESPONSE_ID, &response->id))
        return false;
    response->values = hf_arena_alloc(arena, DIRECT_VALUE_LIMIT * sizeof(void *));
    Hf__Value *values = hf_arena_alloc(arena, DIRECT_VALUE_LIMIT * sizeof(*values));
    for (struct hf_slice value; hf_field_take_bytes(&rest, HF_FIELD_RESPONSE_VALUE, &value);) {
        size_t index = response->n_values++;
        if (index == DIRECT_VALUE_LIMIT || !read_value(value, &values[index]))
            return false;
        response->values[index] = &values[index];
    }
    return rest.size == 0;
}

Hf__Response *hf_wire_unpack_response(struct hf_slice frame, struct hf_arena *arena)
{
    if (frame.size > 0 && frame.size <= DIRECT_SIZE_LIMIT) {
        Hf__Response *response = hf_arena_alloc(arena, sizeof(*response));
        if (read_success(hf_arena_copy(arena, frame), response, arena))
            return response;
    }
    return hf_message_unpack(&hf__response__descriptor, frame, arena);
}
