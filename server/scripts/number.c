#include "server/scripts/number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define INTEGER_LIMIT 0x1p62

enum {
    PLAIN_ZEROS_LIMIT = 7,    /* After the digits of a whole number. */
    PLAIN_DECIMALS_LIMIT = 6, /* A fraction with more is plain only if it is near 1: */
    PLAIN_EXPONENT_LIMIT = 3
};

/* d.ddd times ten to the `exponent`. */
struct decimal {
    char digits[DBL_DECIMAL_DIG + 1];
    int count;
    int exponent;
};

static struct decimal shortest_decimal(double magnitude)
{
    char text[sizeof(struct hf_number_text)];
    int count = magnitude < DBL_MIN ? 0 : DBL_DIG - 1;
    do
        snprintf(text, sizeof(text), "%#.*e", count++, magnitude);
    while (count < DBL_DECIMAL_DIG && strtod(text, NULL) != magnitude);

    struct decimal decimal = {.digits = {text[0]},
                              .exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10)};
    while (count > 1 && text[count] == '0')
        count--;
    memcpy(decimal.digits + 1, text + 2, count - 1);
    decimal.count = count;
    return decimal;
}

static int format_fraction(double number, char *text, size_t size)
{
    static const char zeros[] = "0000000";
    struct decimal decimal = shortest_decimal(fabs(number));
    const char *sign = number < 0 ? "-" : "";
    const char *digits = decimal.digits;
    int exponent = decimal.exponent;
    int decimals = decimal.count - 1 - exponent;
    if (decimals <= 0 && -decimals <= PLAIN_ZEROS_LIMIT)
        return snprintf(text, size, "%s%s%.*s", sign, digits, -decimals, zeros);
    if (decimals <= 0 || (decimals > PLAIN_DECIMALS_LIMIT && abs(exponent) > PLAIN_EXPONENT_LIMIT))
        return snprintf(text, size, "%s%c%s%se%+d", sign, digits[0], decimal.count > 1 ? "." : "",
                        digits + 1, exponent);
    if (exponent < 0)
        return snprintf(text, size, "%s0.%.*s%s", sign, -exponent - 1, zeros, digits);
    return snprintf(text, size, "%s%.*s.%s", sign, exponent + 1, digits, digits + exponent + 1);
}

struct hf_slice hf_number_format(double number, struct hf_number_text *room)
{
    if (isnan(number))
        return HF_LITERAL("nan");
    if (isinf(number))
        return number < 0 ? HF_LITERAL("-inf") : HF_LITERAL("inf");
    bool is_integer = fabs(number) <= INTEGER_LIMIT && number == (double)(int64_t)number;
    int size = is_integer ? snprintf(room->bytes, sizeof(room->bytes), "%" PRId64, (int64_t)number)
                          : format_fraction(number, room->bytes, sizeof(room->bytes));
    return hf_slice_of(room->bytes, size);
}
