/* Reads and checks the structs of callers that were compiled against any release. Threads: any. */
#pragma once

#include "base/error.h"

#define HF_DURATION_LIMIT_MS (UINT64_C(10) * 366 * 24 * 60 * 60 * 1000)

/* Fills *to from `given`, which may be NULL, with 0 in the fields that it lacks. `last` ended the
 * struct in the release that introduced it. HF_INCOMPATIBLE if a newer field is set. */
#define HF_SETTINGS_READ(given, to, last, err)                                                     \
    hf_settings_read((given), (to), sizeof(*(to)),                                                 \
                     (size_t)((char *)(&(to)->last + 1) - (char *)(to)), (err))

enum hf_status hf_settings_read(const void *given, void *settings, size_t size, size_t first_size,
                                struct hf_error *err);

#define HF_SET_DEFAULT(field, value) ((field) = (field) != 0 ? (field) : (value))

/* HF_INVALID, naming `field`, if `value` is over `limit`. */
enum hf_status hf_setting_check(const char *field, uint64_t value, uint64_t limit,
                                struct hf_error *err);
