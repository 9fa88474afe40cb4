/* The fields of client.proto that every command and its reply have, for code that writes and reads
 * them without protobuf-c. Such code leaves whatever is unusual to protobuf-c, and is tested
 * against it. Threads: any. */
#pragma once

#include "base/bytes.h"

/* A field's first byte has its number, and whether a varint follows or a length and bytes. */
#define HF_FIELD_OF_NUMBER(field) ((field) << 3)
#define HF_FIELD_OF_BYTES(field) ((field) << 3 | 2)

enum hf_field {
    HF_FIELD_REQUEST_ID = HF_FIELD_OF_NUMBER(1),
    HF_FIELD_REQUEST_TIMEOUT = HF_FIELD_OF_NUMBER(2),
    HF_FIELD_REQUEST_COMMAND = HF_FIELD_OF_BYTES(4),
    HF_FIELD_REQUEST_DEADLINE = HF_FIELD_OF_NUMBER(15),
    HF_FIELD_COMMAND_WORD = HF_FIELD_OF_BYTES(1),
    HF_FIELD_COMMAND_TAG = HF_FIELD_OF_BYTES(2),
    HF_FIELD_COMMAND_MAX_AGE = HF_FIELD_OF_NUMBER(3),
    HF_FIELD_TAG_LANE = HF_FIELD_OF_BYTES(1),
    HF_FIELD_TAG_SEQUENCE = HF_FIELD_OF_NUMBER(2),
    HF_FIELD_TAG_EXPIRES = HF_FIELD_OF_NUMBER(3),
    HF_FIELD_RESPONSE_ID = HF_FIELD_OF_NUMBER(1),
    HF_FIELD_RESPONSE_VALUE = HF_FIELD_OF_BYTES(4),
    HF_FIELD_RESPONSE_PRIMARY = HF_FIELD_OF_BYTES(6),
    HF_FIELD_VALUE_NULL = HF_FIELD_OF_NUMBER(1),
    HF_FIELD_VALUE_INTEGER = HF_FIELD_OF_NUMBER(2),
    HF_FIELD_VALUE_BULK = HF_FIELD_OF_BYTES(3),
    HF_FIELD_VALUE_SIMPLE = HF_FIELD_OF_BYTES(4),
    HF_FIELD_VALUE_ARRAY = HF_FIELD_OF_NUMBER(5),
    HF_FIELD_VALUE_MAP = HF_FIELD_OF_NUMBER(6),
};

/* A head is a field's first byte and a varint: its number, or its length. */
enum {
    HF_HEAD_LIMIT = 11
};

static inline size_t hf_head_size(uint64_t number)
{
    size_t size = 2;
    for (; number >= 0x80; number >>= 7)
        size++;
    return size;
}

/* Both write at `at`, which has the room, and return the end. */
static inline char *hf_field_put_head(char *at, enum hf_field field, uint64_t number)
{
    *at++ = (char)field;
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    return at;
}

static inline char *hf_field_put_bytes(char *at, enum hf_field field, struct hf_slice bytes)
{
    at = hf_field_put_head(at, field, bytes.size);
    return bytes.size == 0 ? at : mempcpy(at, bytes.data, bytes.size);
}

/* Returns the field, or 0 unless its head is whole, as short as can be and below 2^63. */
static inline unsigned hf_field_take_head(struct hf_slice *rest, uint64_t *number)
{
    if (rest->size < 2)
        return 0;
    const uint8_t *head = (const uint8_t *)rest->data;
    size_t last = 1;
    *number = head[last] & 0x7f;
    while (head[last] >= 0x80) {
        if (++last == hf_min(rest->size, HF_HEAD_LIMIT - 1) || head[last] == 0)
            return 0;
        *number |= (uint64_t)(head[last] & 0x7f) << 7 * (last - 1);
    }
    *rest = hf_slice_of(head + last + 1, rest->size - last - 1);
    return head[0];
}

/* Both return false, and change nothing, unless that field comes next, as above and whole. */
static inline bool hf_field_take_number(struct hf_slice *rest, enum hf_field field,
                                        uint64_t *number)
{
    struct hf_slice after = *rest;
    uint64_t taken = 0;
    if (hf_field_take_head(&after, &taken) != field)
        return false;
    *number = taken;
    *rest = after;
    return true;
}

static inline bool hf_field_take_bytes(struct hf_slice *rest, enum hf_field field,
                                       struct hf_slice *bytes)
{
    struct hf_slice after = *rest;
    uint64_t size = 0;
    if (hf_field_take_head(&after, &size) != field || size > after.size)
        return false;
    *bytes = hf_slice_of(after.data, size);
    *rest = hf_slice_of(after.data + size, after.size - size);
    return true;
}
