#include "client/wire.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "proto/frame.h"

/* A field's first byte has its number, and whether a varint follows or a length and bytes. */
#define NUMBER(field) ((field) << 3)
#define BYTES(field) ((field) << 3 | 2)

enum key {
    REQUEST_ID = NUMBER(1),
    REQUEST_TIMEOUT = NUMBER(2),
    REQUEST_COMMAND = BYTES(4),
    COMMAND_WORD = BYTES(1),
    COMMAND_TAG = BYTES(2),
    COMMAND_MAX_AGE = NUMBER(3),
    TAG_LANE = BYTES(1),
    TAG_SEQUENCE = NUMBER(2),
    TAG_EXPIRES = NUMBER(3),
    RESPONSE_ID = NUMBER(1),
    RESPONSE_VALUE = BYTES(4),
    VALUE_NULL = NUMBER(1),
    VALUE_INTEGER = NUMBER(2),
    VALUE_BULK = BYTES(3),
    VALUE_SIMPLE = BYTES(4),
    VALUE_ARRAY = NUMBER(5),
    VALUE_MAP = NUMBER(6),
};

enum {
    HEAD_LIMIT = 11, /* A key and a varint. */
    TRAILER_LIMIT = 128,
    /* These bound the room that is taken before it is known whether a response is a usual one. */
    DIRECT_VALUE_LIMIT = 128,
    DIRECT_SIZE_LIMIT = 16 * 1024,
};

/* ---- Requests ---- */

static char *put_head(char *at, enum key key, uint64_t number)
{
    *at++ = (char)key;
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    return at;
}

static char *put_bytes(char *at, enum key key, struct hf_slice bytes)
{
    at = put_head(at, key, bytes.size);
    return bytes.size == 0 ? at : mempcpy(at, bytes.data, bytes.size);
}

static char *put_tag(char *at, const struct hf_write_tag *tag)
{
    char room[HF_LANE_SIZE + 3 * HEAD_LIMIT];
    char *end = put_bytes(room, TAG_LANE, hf_slice_of(tag->lane, sizeof(tag->lane)));
    end = put_head(end, TAG_SEQUENCE, tag->sequence);
    end = put_head(end, TAG_EXPIRES, tag->expires_ms);
    return put_bytes(at, COMMAND_TAG, hf_slice_of(room, (size_t)(end - room)));
}

/* What follows the op's own words in a Command. */
static size_t put_trailer(char room[TRAILER_LIMIT], const struct hf_wire_command *command)
{
    char *at = room;
    if (command->wait_ms != 0) {
        char text[sizeof("18446744073709551615")];
        snprintf(text, sizeof(text), "%" PRIu64, command->wait_ms);
        at = put_bytes(at, COMMAND_WORD, HF_LITERAL("WAIT"));
        at = put_bytes(at, COMMAND_WORD, hf_slice_of_text(text));
    }
    if (command->tag != NULL)
        at = put_tag(at, command->tag);
    if (command->max_age_ms != 0)
        at = put_head(at, COMMAND_MAX_AGE, command->max_age_ms);
    return (size_t)(at - room);
}

void hf_wire_put_command(struct hf_buffer *out, const struct hf_wire_command *command)
{
    char trailer[TRAILER_LIMIT];
    size_t trailer_size = put_trailer(trailer, command);
    size_t size = trailer_size;
    for (struct hf_reader words = {.rest = command->words}; words.rest.size > 0;) {
        char head[HEAD_LIMIT];
        size_t word_size = hf_take_sized(&words).size;
        size += (size_t)(put_head(head, COMMAND_WORD, word_size) - head) + word_size;
    }

    char *frame = hf_buffer_reserve(out, HF_FRAME_HEADER_SIZE + 3 * HEAD_LIMIT + size);
    char *at = put_head(frame + HF_FRAME_HEADER_SIZE, REQUEST_ID, command->id);
    at = put_head(at, REQUEST_TIMEOUT, command->timeout_ms);
    at = put_head(at, REQUEST_COMMAND, size);
    for (struct hf_reader words = {.rest = command->words}; words.rest.size > 0;)
        at = put_bytes(at, COMMAND_WORD, hf_take_sized(&words));
    if (trailer_size > 0)
        at = mempcpy(at, trailer, trailer_size);
    hf_store_u32(frame, (uint32_t)(at - frame - HF_FRAME_HEADER_SIZE));
    hf_buffer_commit(out, (size_t)(at - frame));
}

/* ---- Responses ---- */

struct cursor {
    uint8_t *at;
    const uint8_t *end;
};

/* Takes a key and its varint. Returns 0, which is no key, unless they are whole, as short
 * as can be and below 2^63. */
static inline unsigned take_head(struct cursor *cursor, uint64_t *number)
{
    if (cursor->end - cursor->at < 2)
        return 0;
    unsigned key = *cursor->at++;
    *number = 0;
    for (unsigned shift = 0; shift < 63 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return shift == 0 || byte != 0 ? key : 0;
    }
    return 0;
}

static bool read_value(struct cursor cursor, Hf__Value *value)
{
    uint64_t number = 0;
    unsigned key = take_head(&cursor, &number);
    *value = (Hf__Value)HF__VALUE__INIT;
    value->kind_case = (Hf__Value__KindCase)(key >> 3);
    switch (key) {
    case VALUE_NULL: value->null = number != 0; break;
    case VALUE_INTEGER: value->integer = (int64_t)(number >> 1 ^ -(number & 1)); break;
    case VALUE_ARRAY:
    case VALUE_MAP: value->array = (uint32_t)number; break; /* They share a place. */
    case VALUE_BULK:
    case VALUE_SIMPLE:
        value->bulk = (ProtobufCBinaryData){.len = number, .data = cursor.at};
        return number == (uint64_t)(cursor.end - cursor.at);
    default: return false;
    }
    return cursor.at == cursor.end;
}

/* A primary's success: an id, and then values. */
static bool read_success(struct cursor cursor, Hf__Response *response, struct hf_arena *arena)
{
    *response = (Hf__Response)HF__RESPONSE__INIT;
    if (take_head(&cursor, &response->id) != RESPONSE_ID)
        return false;
    response->values = hf_arena_alloc(arena, DIRECT_VALUE_LIMIT * sizeof(void *));
    Hf__Value *values = hf_arena_alloc(arena, DIRECT_VALUE_LIMIT * sizeof(*values));
    while (cursor.at < cursor.end) {
        uint64_t size = 0;
        size_t index = response->n_values++;
        if (index == DIRECT_VALUE_LIMIT || take_head(&cursor, &size) != RESPONSE_VALUE ||
            size > (uint64_t)(cursor.end - cursor.at) ||
            !read_value((struct cursor){cursor.at, cursor.at + size}, &values[index]))
            return false;
        response->values[index] = &values[index];
        cursor.at += size;
    }
    return true;
}

Hf__Response *hf_wire_unpack_response(struct hf_slice frame, struct hf_arena *arena)
{
    if (frame.size > 0 && frame.size <= DIRECT_SIZE_LIMIT) {
        Hf__Response *response = hf_arena_alloc(arena, sizeof(*response));
        uint8_t *copy = memcpy(hf_arena_alloc(arena, frame.size), frame.data, frame.size);
        if (read_success((struct cursor){copy, copy + frame.size}, response, arena))
            return response;
    }
    return hf_message_unpack(&hf__response__descriptor, frame, arena);
}
