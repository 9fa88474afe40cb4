/* Unsigned LEB128 numbers, and bytes that follow their size in that form. Threads: any. */
#pragma once

#include "base/bytes.h"

enum {
    HF_DIGIT_BITS = 7,
    HF_MORE_DIGITS = 1 << HF_DIGIT_BITS,
    HF_NUMBER_SIZE_LIMIT = 10
};

static inline void hf_put_number(struct hf_buffer *out, uint64_t number)
{
    char *digits = hf_buffer_reserve(out, HF_NUMBER_SIZE_LIMIT);
    size_t size = 0;
    for (; number >= HF_MORE_DIGITS; number >>= HF_DIGIT_BITS)
        digits[size++] = (char)(number | HF_MORE_DIGITS);
    digits[size++] = (char)number;
    hf_buffer_commit(out, size);
}

static inline uint64_t hf_take_number(struct hf_reader *reader)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += HF_DIGIT_BITS) {
        uint8_t digit = hf_take_u8(reader);
        number |= (uint64_t)(digit % HF_MORE_DIGITS) << shift;
        if (digit < HF_MORE_DIGITS)
            return number;
    }
    *reader = (struct hf_reader){.overrun = true};
    return 0;
}

static inline void hf_put_counted(struct hf_buffer *out, struct hf_slice bytes)
{
    hf_put_number(out, bytes.size);
    hf_buffer_append(out, bytes);
}

static inline struct hf_slice hf_take_counted(struct hf_reader *reader)
{
    return hf_take(reader, hf_take_number(reader));
}
