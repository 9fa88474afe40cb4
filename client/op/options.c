#include "client/op/options.h"

#include "client/resilience/settings.h"

/* A caller need not zero padding, so a field that was later put there would hold garbage. */
_Static_assert(sizeof(struct hf_client_options) ==
                   48 + 3 * sizeof(struct hf_slice) + 8 * sizeof(void *),
               "no padding");
_Static_assert(sizeof(struct hf_call_options) == 16, "no padding");
_Static_assert(sizeof(struct hf_write_options) == 40, "no padding");

enum hf_status hf_client_options_read(const struct hf_client_options *given,
                                      struct hf_client_options *options, struct hf_error *err)
{
    return HF_SETTINGS_READ(given, options, secret, err);
}

enum hf_status hf_call_options_read(const struct hf_call_options *given,
                                    struct hf_call_options *options, struct hf_error *err)
{
    return HF_SETTINGS_READ(given, options, timeout_ms, err);
}

enum hf_status hf_write_options_read(const struct hf_write_options *given,
                                     struct hf_write_options *options, struct hf_error *err)
{
    return HF_SETTINGS_READ(given, options, version, err);
}
