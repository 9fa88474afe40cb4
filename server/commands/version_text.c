#include "server/commands/version_text.h"

#include "base/parse.h"

static bool parse_version(struct hf_slice text, struct hf_position *version)
{
    const char *dot = text.size == 0 ? NULL : memchr(text.data, '.', text.size);
    if (dot == NULL)
        return false;
    struct hf_slice epoch = hf_slice_of(text.data, dot - text.data);
    return hf_parse_u64(epoch, &version->epoch) &&
           hf_parse_u64(hf_slice_skip(text, epoch.size + 1), &version->index);
}

bool hf_read_version(struct hf_call *call, struct hf_slice text, struct hf_position *version)
{
    if (parse_version(text, version))
        return true;
    hf_reply_error(call->reply, HF_INVALID,
                   "ERR invalid version: expected EPOCH.INDEX, such as 3.1042");
    return false;
}

/* Writes backwards from `end`, and returns where the digits start. */
static char *prepend_decimal(char *end, uint64_t number)
{
    do {
        *--end = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    return end;
}

/* Without snprintf(), for every page view comes this way. */
void hf_reply_version(struct hf_reply *reply, struct hf_position version)
{
    char text[2 * sizeof("18446744073709551615")];
    char *end = text + sizeof(text);
    char *start = prepend_decimal(end, version.index);
    *--start = '.';
    start = prepend_decimal(start, version.epoch);
    hf_reply_bulk(reply, hf_slice_of(start, end - start));
}
