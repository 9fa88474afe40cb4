#include "server/storage/effects.h"

#include "base/bytes.h"
#include "proto/shelf.h"

enum {
    DIGIT_BITS = 7,
    MORE_DIGITS = 1 << DIGIT_BITS,
    NUMBER_SIZE_LIMIT = 10
};

/* Unsigned LEB128. */
static void put_number(struct hf_buffer *out, uint64_t number)
{
    char *digits = hf_buffer_reserve(out, NUMBER_SIZE_LIMIT);
    size_t size = 0;
    for (; number >= MORE_DIGITS; number >>= DIGIT_BITS)
        digits[size++] = (char)(number | MORE_DIGITS);
    digits[size++] = (char)number;
    hf_buffer_commit(out, size);
}

static uint64_t take_number(struct hf_reader *reader)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        uint8_t digit = hf_take_u8(reader);
        number |= (uint64_t)(digit % MORE_DIGITS) << shift;
        if (digit < MORE_DIGITS)
            return number;
    }
    *reader = (struct hf_reader){.overrun = true};
    return 0;
}

static void put_bytes(struct hf_buffer *out, struct hf_slice bytes)
{
    put_number(out, bytes.size);
    hf_buffer_append(out, bytes);
}

static struct hf_slice take_bytes(struct hf_reader *reader)
{
    return hf_take(reader, take_number(reader));
}

void hf_effect_put(struct hf_buffer *out, const struct hf_effect *effect)
{
    hf_put_u8(out, (uint8_t)effect->kind);
    put_number(out, effect->generation);
    if (effect->kind == HF_EFFECT_DATABASE || effect->kind == HF_EFFECT_COUNT) {
        hf_put_u8(out, (uint8_t)effect->database);
        put_number(out, effect->count);
        if (effect->kind == HF_EFFECT_DATABASE)
            put_number(out, effect->size);
        return;
    }
    put_bytes(out, effect->key);
    if (effect->kind != HF_EFFECT_DELETE)
        put_number(out, effect->deadline_ms);
    if (effect->kind == HF_EFFECT_PUT)
        put_bytes(out, effect->value);
}

bool hf_effect_take(struct hf_slice *effects, struct hf_effect *effect)
{
    struct hf_reader reader = {.rest = *effects};
    uint8_t kind = hf_take_u8(&reader);
    *effect = (struct hf_effect){.kind = kind, .generation = take_number(&reader)};
    switch (kind) {
    case HF_EFFECT_PUT:
        effect->key = take_bytes(&reader);
        effect->deadline_ms = take_number(&reader);
        effect->value = take_bytes(&reader);
        break;
    case HF_EFFECT_DELETE: effect->key = take_bytes(&reader); break;
    case HF_EFFECT_DEADLINE:
        effect->key = take_bytes(&reader);
        effect->deadline_ms = take_number(&reader);
        break;
    case HF_EFFECT_COUNT:
    case HF_EFFECT_DATABASE:
        effect->database = hf_take_u8(&reader);
        effect->count = take_number(&reader);
        effect->size = kind == HF_EFFECT_DATABASE ? take_number(&reader) : 0;
        break;
    default: return false;
    }
    *effects = reader.rest;
    return !reader.overrun && effect->generation < UINT64_MAX && effect->key.size <= HF_KEY_LIMIT &&
           effect->value.size <= HF_VALUE_LIMIT && effect->database < HF_SHELF_END;
}
