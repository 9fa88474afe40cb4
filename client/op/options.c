#include "client/op/options.h"

#include "base/error.h"

#define PLAUSIBLE_SIZE_LIMIT (4 * HF_KIB)

/* A caller need not zero padding, so a field that was later put there would hold garbage. */
_Static_assert(sizeof(struct hf_client_options) == 16 + 2 * sizeof(struct hf_slice), "no padding");
_Static_assert(sizeof(struct hf_call_options) == 16, "no padding");
_Static_assert(sizeof(struct hf_write_options) == 40, "no padding");

enum hf_status hf_options_read(const void *given, void *options, size_t size, size_t first_size,
                               struct hf_error *err)
{
    memset(options, 0, size);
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
    memcpy(options, given, hf_min(size, given_size));
    return HF_OK;
}

enum hf_status hf_client_options_read(const struct hf_client_options *given,
                                      struct hf_client_options *options, struct hf_error *err)
{
    return hf_options_read(given, options, sizeof(*options),
                           HF_SIZE_THROUGH(struct hf_client_options, secret), err);
}

enum hf_status hf_call_options_read(const struct hf_call_options *given,
                                    struct hf_call_options *options, struct hf_error *err)
{
    return hf_options_read(given, options, sizeof(*options),
                           HF_SIZE_THROUGH(struct hf_call_options, timeout_ms), err);
}

enum hf_status hf_write_options_read(const struct hf_write_options *given,
                                     struct hf_write_options *options, struct hf_error *err)
{
    return hf_options_read(given, options, sizeof(*options),
                           HF_SIZE_THROUGH(struct hf_write_options, version), err);
}
