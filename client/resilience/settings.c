#include "client/resilience/settings.h"

#include <inttypes.h>
#include <string.h>

#define PLAUSIBLE_SIZE_LIMIT (4 * HF_KIB)

enum hf_status hf_settings_read(const void *given, void *settings, size_t size, size_t first_size,
                                struct hf_error *err)
{
    memset(settings, 0, size);
    if (given == NULL)
        return HF_OK;

    uint32_t given_size;
    memcpy(&given_size, given, sizeof(given_size));
    if (given_size < first_size || given_size > PLAUSIBLE_SIZE_LIMIT)
        return hf_fail(err, HF_INVALID, "the options' size is %u: set it to the struct's sizeof",
                       given_size);
    for (size_t i = size; i < given_size; i++) {
        if (((const char *)given)[i] != 0)
            return hf_fail(err, HF_INCOMPATIBLE,
                           "an option is newer than libholdfast " HF_RELEASE ": upgrade it");
    }
    memcpy(settings, given, hf_min(size, given_size));
    return HF_OK;
}

enum hf_status hf_setting_check(const char *field, uint64_t value, uint64_t limit,
                                struct hf_error *err)
{
    if (value > limit)
        return hf_fail(err, HF_INVALID, "%s is %" PRIu64 ", but may be at most %" PRIu64, field,
                       value, limit);
    return HF_OK;
}
