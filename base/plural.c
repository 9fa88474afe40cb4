#include "base/plural.h"

#include <inttypes.h>
#include <stdio.h>

struct hf_plural hf_plural(uint64_t count, const char *one, const char *many)
{
    struct hf_plural phrase;
    snprintf(phrase.text, sizeof(phrase.text), "%" PRIu64 " %s", count, count == 1 ? one : many);
    return phrase;
}
