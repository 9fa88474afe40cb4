#include "server/storage/effects.h"

#include "proto/shelf.h"
#include "server/storage/numbers.h"

/* The longer spellings of two kinds. */
enum {
    SHAPED_PUT = 6,
    DATABASE_WITH_ELEMENTS = 7
};

static uint8_t code_of(const struct hf_effect *effect)
{
    if (effect->kind == HF_EFFECT_PUT && effect->shape.type != HF_TYPE_STRING)
        return SHAPED_PUT;
    if (effect->kind == HF_EFFECT_DATABASE && effect->element_count > 0)
        return DATABASE_WITH_ELEMENTS;
    return (uint8_t)effect->kind;
}

static void put_totals(struct hf_buffer *out, uint8_t code, const struct hf_effect *effect)
{
    hf_put_u8(out, (uint8_t)effect->database);
    hf_put_number(out, effect->count);
    if (code != HF_EFFECT_COUNT)
        hf_put_number(out, effect->size);
    if (code == DATABASE_WITH_ELEMENTS)
        hf_put_number(out, effect->element_count);
}

static bool take_totals(struct hf_reader *reader, uint8_t code, struct hf_effect *effect)
{
    effect->database = hf_take_u8(reader);
    effect->count = hf_take_number(reader);
    if (code != HF_EFFECT_COUNT)
        effect->size = hf_take_number(reader);
    if (code == DATABASE_WITH_ELEMENTS) {
        effect->kind = HF_EFFECT_DATABASE;
        effect->element_count = hf_take_number(reader);
    }
    return effect->database < HF_SHELF_END && !hf_is_element_generation(effect->generation);
}

static void put_change(struct hf_buffer *out, uint8_t code, const struct hf_effect *effect)
{
    if (code == SHAPED_PUT)
        hf_put_u8(out, hf_shape_code(effect->shape));
    hf_put_counted(out, effect->key);
    if (effect->kind != HF_EFFECT_DELETE)
        hf_put_number(out, effect->deadline_ms);
    if (effect->kind == HF_EFFECT_PUT)
        hf_put_counted(out, effect->value);
}

static bool take_change(struct hf_reader *reader, uint8_t code, struct hf_effect *effect)
{
    if (code == SHAPED_PUT) {
        effect->kind = HF_EFFECT_PUT;
        if (!hf_shape_decode(hf_take_u8(reader), &effect->shape))
            return false;
    }
    effect->key = hf_take_counted(reader);
    if (effect->kind != HF_EFFECT_DELETE)
        effect->deadline_ms = hf_take_number(reader);
    if (effect->kind == HF_EFFECT_PUT)
        effect->value = hf_take_counted(reader);
    return hf_record_is_allowed(effect->generation, effect->shape, effect->key, effect->value);
}

static bool take_message(struct hf_reader *reader, struct hf_effect *effect)
{
    effect->key = hf_take_counted(reader);
    effect->value = hf_take_counted(reader);
    return effect->generation == 0 && effect->key.size <= HF_CHANNEL_LIMIT &&
           effect->value.size <= HF_VALUE_LIMIT;
}

void hf_effect_put(struct hf_buffer *out, const struct hf_effect *effect)
{
    uint8_t code = code_of(effect);
    hf_put_u8(out, code);
    hf_put_number(out, effect->generation);
    switch (effect->kind) {
    case HF_EFFECT_PUT:
    case HF_EFFECT_DELETE:
    case HF_EFFECT_DEADLINE: put_change(out, code, effect); break;
    case HF_EFFECT_COUNT:
    case HF_EFFECT_DATABASE: put_totals(out, code, effect); break;
    case HF_EFFECT_DROP: break;
    case HF_EFFECT_MESSAGE:
        hf_put_counted(out, effect->key);
        hf_put_counted(out, effect->value);
        break;
    }
}

bool hf_effect_take(struct hf_slice *effects, struct hf_effect *effect)
{
    struct hf_reader reader = {.rest = *effects};
    uint8_t code = hf_take_u8(&reader);
    *effect = (struct hf_effect){.kind = code, .generation = hf_take_number(&reader)};
    bool is_sound = false;
    switch (code) {
    case HF_EFFECT_PUT:
    case SHAPED_PUT:
    case HF_EFFECT_DELETE:
    case HF_EFFECT_DEADLINE: is_sound = take_change(&reader, code, effect); break;
    case HF_EFFECT_COUNT:
    case HF_EFFECT_DATABASE:
    case DATABASE_WITH_ELEMENTS: is_sound = take_totals(&reader, code, effect); break;
    case HF_EFFECT_DROP: is_sound = hf_is_element_generation(effect->generation); break;
    case HF_EFFECT_MESSAGE: is_sound = take_message(&reader, effect); break;
    default: break;
    }
    *effects = reader.rest;
    return is_sound && !reader.overrun;
}
