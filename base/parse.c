#include "base/parse.h"

/* The two arguments of a "%.*s". A long text must leave room for the example. */
#define QUOTE(text) (int)hf_min((text).size, 64), (text).data

struct unit {
    uint64_t scale;
    const char *names[5];
};

static const struct unit size_units[] = {
    {1, {"b", "byte", "bytes"}},   {1000, {"kb"}},
    {HF_KIB, {"k", "kib"}},        {1000000, {"mb"}},
    {HF_MIB, {"m", "mib"}},        {1000000000, {"gb"}},
    {HF_GIB, {"g", "gib"}},        {1000000000000, {"tb"}},
    {HF_GIB * 1024, {"t", "tib"}}, {0},
};

static const struct unit duration_units[] = {
    {1, {"ms", "msec", "millisecond", "milliseconds"}},
    {1000, {"s", "sec", "secs", "second", "seconds"}},
    {60000, {"m", "min", "mins", "minute", "minutes"}},
    {3600000, {"h", "hr", "hrs", "hour", "hours"}},
    {86400000, {"d", "day", "days"}},
    {604800000, {"w", "week", "weeks"}},
    {0},
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static struct hf_slice take_while(struct hf_slice *text, bool (*belongs)(char))
{
    struct hf_slice taken = {text->data, 0};
    while (taken.size < text->size && belongs(text->data[taken.size]))
        taken.size++;
    *text = hf_slice_skip(*text, taken.size);
    return taken;
}

static bool append_digits(struct hf_slice digits, uint64_t *value)
{
    for (size_t i = 0; i < digits.size; i++) {
        if (!is_digit(digits.data[i]) || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, digits.data[i] - '0', value))
            return false;
    }
    return true;
}

bool hf_parse_u64(struct hf_slice text, uint64_t *value)
{
    uint64_t parsed = 0;
    if (text.size == 0 || (text.size > 1 && text.data[0] == '0') || !append_digits(text, &parsed))
        return false;
    *value = parsed;
    return true;
}

bool hf_parse_i64(struct hf_slice text, int64_t *value)
{
    bool negative = text.size > 0 && text.data[0] == '-';
    uint64_t magnitude;
    if (!hf_parse_u64(hf_slice_skip(text, negative), &magnitude) ||
        magnitude - negative > INT64_MAX) /* "-0" wraps around, and is refused too. */
        return false;
    *value = negative ? -(int64_t)(magnitude - 1) - 1 : (int64_t)magnitude;
    return true;
}

static uint64_t scale_of(struct hf_slice name, const struct unit *units)
{
    for (; units->scale != 0; units++) {
        for (size_t i = 0; i < HF_COUNT_OF(units->names) && units->names[i] != NULL; i++) {
            if (hf_slice_is_word(name, units->names[i]))
                return units->scale;
        }
    }
    return 0;
}

/* Multiplies 0.DIGITS by `scale`, rounding down. Refuses a fraction that would be lost altogether,
 * such as half a byte. */
static bool scale_fraction(struct hf_slice digits, uint64_t scale, uint64_t *part)
{
    bool is_zero = true;
    *part = 0;
    for (size_t i = digits.size; i > 0; i--) {
        uint64_t digit = (uint64_t)(digits.data[i - 1] - '0');
        *part = (*part + digit * scale) / 10;
        is_zero = is_zero && digit == 0;
    }
    return is_zero || *part > 0;
}

/* Takes one number with its unit. A number without one has `bare_scale`; 0 refuses it. */
static bool take_quantity(struct hf_slice *text, const struct unit *units, uint64_t bare_scale,
                          uint64_t *quantity)
{
    struct hf_slice whole = take_while(text, is_digit);
    struct hf_slice fraction = {0};
    if (hf_slice_starts_with(*text, HF_LITERAL("."))) {
        *text = hf_slice_skip(*text, 1);
        fraction = take_while(text, is_digit);
    }
    *text = hf_slice_trim(*text);
    struct hf_slice name = take_while(text, is_letter);
    *text = hf_slice_trim(*text);

    uint64_t scale = name.size == 0 ? bare_scale : scale_of(name, units);
    uint64_t value = 0;
    uint64_t part;
    if (whole.size == 0 || scale == 0 || !append_digits(whole, &value) ||
        __builtin_mul_overflow(value, scale, &value) || value > INT64_MAX ||
        !scale_fraction(fraction, scale, &part))
        return false;
    *quantity = value + part;
    return *quantity <= INT64_MAX;
}

static bool read_size(struct hf_slice text, uint64_t *bytes)
{
    struct hf_slice rest = hf_slice_trim(text);
    uint64_t size;
    if (!take_quantity(&rest, size_units, 1, &size) || rest.size > 0)
        return false;
    *bytes = size;
    return true;
}

static bool read_duration(struct hf_slice text, uint64_t *ms)
{
    struct hf_slice rest = hf_slice_trim(text);
    uint64_t bare_scale = hf_slice_is_word(rest, "0");
    uint64_t total = 0;
    do {
        uint64_t part;
        if (!take_quantity(&rest, duration_units, bare_scale, &part) || part > INT64_MAX - total)
            return false;
        total += part;
    } while (rest.size > 0);
    *ms = total;
    return true;
}

enum hf_status hf_parse_size_slice(struct hf_slice text, uint64_t *bytes, struct hf_error *err)
{
    if (!read_size(text, bytes))
        return hf_fail(err, HF_INVALID, "'%.*s' is not a size: write it like 64MiB or 1GB",
                       QUOTE(text));
    return HF_OK;
}

enum hf_status hf_parse_size(const char *text, uint64_t *bytes, struct hf_error *err)
{
    return hf_parse_size_slice(hf_slice_of_text(text), bytes, err);
}

enum hf_status hf_parse_duration_slice(struct hf_slice text, uint64_t *ms, struct hf_error *err)
{
    if (!read_duration(text, ms))
        return hf_fail(err, HF_INVALID,
                       "'%.*s' is not a duration: write it like 250ms, 30s, 15m or 12h",
                       QUOTE(text));
    return HF_OK;
}

enum hf_status hf_parse_duration(const char *text, uint64_t *ms, struct hf_error *err)
{
    return hf_parse_duration_slice(hf_slice_of_text(text), ms, err);
}

/* For a size that has been read. 10k is 10,000 requests to one reader, and 10,240 bytes to another.
 */
static bool has_unclear_unit(struct hf_slice size)
{
    size = hf_slice_trim(size);
    char last = size.data[size.size - 1];
    return is_letter(last) && last != 'b' && last != 'B' && !is_letter(size.data[size.size - 2]);
}

enum hf_status hf_parse_amount(struct hf_slice text, uint64_t *amount, struct hf_error *err)
{
    uint64_t size;
    if (!read_size(text, &size))
        return hf_fail(err, HF_INVALID, "'%.*s' is not an amount: write it like 5 or 25MB",
                       QUOTE(text));
    if (has_unclear_unit(text))
        return hf_fail(
            err, HF_INVALID,
            "'%.*s' could count in 1000s or in 1024s: write it like 10000, 10KB or 10KiB",
            QUOTE(text));
    *amount = size;
    return HF_OK;
}

/* Splits at the first "/" or "per". */
static bool split_rate(struct hf_slice text, struct hf_slice *amount, struct hf_slice *window)
{
    for (struct hf_slice rest = text; rest.size > 0;) {
        *amount = hf_slice_of(text.data, text.size - rest.size);
        struct hf_slice token = take_while(&rest, is_letter);
        if (token.size == 0) {
            token.size = 1;
            rest = hf_slice_skip(rest, 1);
        }
        if (token.data[0] == '/' || hf_slice_is_word(token, "per")) {
            *window = hf_slice_trim(rest);
            return true;
        }
    }
    return false;
}

/* A unit alone means one of it. */
static bool read_window(struct hf_slice text, uint64_t *ms)
{
    if (text.size == 0 || !is_letter(text.data[0]))
        return read_duration(text, ms);
    *ms = scale_of(text, duration_units);
    return *ms != 0;
}

enum hf_status hf_parse_rate(struct hf_slice text, uint64_t *amount, uint64_t *window_ms,
                             struct hf_error *err)
{
    struct hf_slice amount_text;
    struct hf_slice window_text;
    uint64_t size;
    uint64_t ms;
    const char *fault = NULL;
    if (!split_rate(text, &amount_text, &window_text) || !read_size(amount_text, &size) ||
        !read_window(window_text, &ms))
        fault = "is not a rate";
    else if (has_unclear_unit(amount_text))
        fault = "could count in 1000s or in 1024s";
    else if (size == 0)
        fault = "allows nothing";
    else if (ms == 0 || ms > HF_WINDOW_LIMIT_MS)
        fault = "needs a window of 1ms to 36500d";
    if (fault != NULL)
        return hf_fail(err, HF_INVALID, "'%.*s' %s: write it like 10/s, 20/hour, 100/5m or 1GB/d",
                       QUOTE(text), fault);
    *amount = size;
    *window_ms = ms;
    return HF_OK;
}
